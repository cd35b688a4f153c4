package querygen

import (
	"slices"
	"strings"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

// builders are the aggregates whose result shows the order of their input.
var builders = strings.Fields("string_agg array_agg jsonb_agg jsonb_object_agg")

// callsFor returns how many queries an overload gets: more if it takes any type.
func callsFor(f *scalar.Function) int {
	if slices.Contains(f.Params(), "any") {
		return 24
	}
	return 4
}

// aggregateArguments returns columns. The order of a sum of floats is open, so
// they are ones whose sums are exact.
func (g *generator) aggregateArguments(f *scalar.Function) []string {
	if len(f.Args) == 0 {
		return []string{"*"}
	}
	return g.arguments(f, func(domain string) string {
		switch {
		case domain == "key":
			return "coalesce(" + g.column(domain) + ", " + g.pick("'none'", "'none'", "'a'", "NULL") + ")"
		case f.Name == "min" || f.Name == "max" || f.Name == "count" || slices.Contains(builders, f.Name):
			if domain == "ints" || domain == "texts" {
				return domain + "_a"
			}
		case domain == "float4" || domain == "float8":
			return g.column("dyadic") + "::" + domain
		}
		return g.column(domain)
	})
}

// aggregates makes queries for each overload of an aggregate, in groups and over frames.
func (g *generator) aggregates() {
	g.start("aggregates")
	for _, f := range shared(scalar.Aggregate) {
		g.reseed(Signature(f))
		for i := range callsFor(f) {
			args, order, cast := commas(g.aggregateArguments(f)), "", ""
			if slices.Contains(builders, f.Name) {
				order = " ORDER BY id" + g.maybe(2, " DESC")
			}
			if f.Returns == types.Float8 && (strings.HasPrefix(f.Name, "std") || strings.HasPrefix(f.Name, "var")) && i > 0 {
				cast = "::real"
			}
			filter := g.maybe(3, " FILTER (WHERE "+g.column("bool")+")")
			switch i % 4 {
			case 0:
				g.add("SELECT "+f.Name+"("+args+order+") FROM sample", true)
			case 1:
				g.add("SELECT id % 4, "+f.Name+"("+args+order+")"+filter+cast+" FROM sample GROUP BY 1", false)
			case 2:
				g.add("SELECT "+f.Name+"("+args+")"+filter+" OVER (ORDER BY id "+g.frame("ROWS")+")"+cast+" FROM sample ORDER BY id", true)
			default:
				if args != "*" && order == "" && f.Args[0] != types.Interval {
					args = "DISTINCT " + args
				}
				g.add("SELECT "+f.Name+"("+args+order+")"+filter+cast+" FROM sample WHERE id > "+g.pick("0", "0", "2", "11", "12"), true)
			}
		}
	}
}

// frame returns a frame whose offsets are small integers.
func (g *generator) frame(unit string) string {
	offset := func() string { return g.pick("0", "1", "1", "2", "3") }
	starts := []string{"UNBOUNDED PRECEDING", offset() + " PRECEDING", "CURRENT ROW", offset() + " FOLLOWING"}
	ends := []string{offset() + " PRECEDING", "CURRENT ROW", offset() + " FOLLOWING", "UNBOUNDED FOLLOWING"}
	i := g.IntN(len(starts))
	if i < 3 && g.oneIn(5) {
		return unit + " " + starts[i]
	}
	return unit + " BETWEEN " + starts[i] + " AND " + pick(g, ends[max(i-1, 0):])
}

// windows makes queries for each overload of a window function, and for frames by value.
func (g *generator) windows() {
	g.start("windows")
	for _, f := range shared(scalar.Window) {
		g.reseed(Signature(f))
		for range max(callsFor(f), 8) {
			chosen := g.argumentDomains(f)
			args := make([]string, len(chosen))
			for i, name := range chosen {
				if i == 2 {
					name = chosen[0]
				}
				args[i] = g.operand(name)
			}
			order := g.column(pick(g, typeDomains).name) + g.direction()
			if len(args) > 0 || f.Name == "row_number" {
				order += ", id"
			}
			window := g.maybe(2, "PARTITION BY "+g.pick("bool_a", "id % 2", "ordinal_b, bit_a")+" ") + "ORDER BY " + order +
				g.maybe(2, " "+g.frame(g.pick("ROWS", "GROUPS")))
			g.add("SELECT id, "+written(f.Name, args)+" OVER ("+window+") FROM sample", false)
		}
	}
	for range 120 {
		key, offset := g.column(pick(g, numberDomains)), g.pick("0", "1", "2", "10")
		if g.oneIn(3) {
			key, offset = g.column(g.pick("timestamp", "timestamptz", "date")), g.pick("INTERVAL '1 day'", "INTERVAL '2 years'", "INTERVAL '1 month 1 hour'")
		}
		frame := g.fill("«UNBOUNDED PRECEDING|@ PRECEDING|@ PRECEDING|CURRENT ROW» AND «CURRENT ROW|@ FOLLOWING|@ FOLLOWING|UNBOUNDED FOLLOWING»", nil)
		g.add("SELECT id, sum(id) OVER w, count(*) OVER w FROM sample WINDOW w AS (ORDER BY "+key+g.direction()+
			" RANGE BETWEEN "+strings.ReplaceAll(frame, "@", offset)+")", false)
	}
}

func (g *generator) direction() string {
	return g.pick("", "", " ASC", " DESC") + g.pick("", "", " NULLS FIRST", " NULLS LAST")
}

// sets makes queries for each overload of a function that returns rows.
func (g *generator) sets() {
	g.start("sets")
	for _, f := range shared(scalar.Set) {
		g.reseed(Signature(f))
		for i := range 12 {
			args, where := g.arguments(f, g.column), ""
			if f.Name == "generate_series" {
				args = g.seriesArguments(f)
			}
			if len(args) > 0 && f.Args[0] == types.JSONB {
				// Rows that fail for different reasons would leave the error open.
				where = " WHERE jsonb_typeof(" + args[0] + ") = " + g.pick("'array'", "'object'", "'array'", "'object'", "'number'")
			}
			call, from := written(f.Name, args), " FROM (SELECT * FROM sample"+where+" OFFSET 0) AS s"
			switch i % 4 {
			case 0:
				g.add("SELECT id, "+call+from, false)
			case 1:
				g.add("SELECT id, u.*"+from+", "+call+" AS u", false)
			case 2:
				g.add("SELECT id, u.*"+from+" CROSS JOIN LATERAL "+call+" WITH ORDINALITY AS u", false)
			default:
				g.add("SELECT id, u.*"+from+" LEFT JOIN "+call+" AS u (first) ON "+g.pick("true", "bool_a", "first IS NOT NULL"), false)
			}
		}
	}
}

// seriesArguments keeps a series short.
func (g *generator) seriesArguments(f *scalar.Function) []string {
	kind := f.Args[0]
	if kind == types.Timestamp || kind == types.Timestamptz {
		first := domainsOfType[kind.String()][0] + "_a"
		return []string{first, first + " + " + g.column("small") + " * INTERVAL '10 days'", g.pick("INTERVAL '1 month'", "INTERVAL '-7 days'", "INTERVAL '100 hours'")}
	}
	domain := "small"
	if kind == types.Numeric {
		domain = "exponent"
	}
	args := []string{g.operand(domain), g.operand(domain), g.pick("1", "2", "(-1)", "(-3)", "2", g.column(domain))}[:len(f.Args)]
	for i := range args {
		args[i] += "::" + kind.String()
	}
	return args
}
