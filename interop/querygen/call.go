package querygen

import (
	"slices"
	"strings"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

const callsPerOverload = 6

// shared returns the overloads of a class that Postgres has too.
func shared(class scalar.Class) []*scalar.Function {
	return slices.DeleteFunc(scalar.FunctionsOf(class), func(f *scalar.Function) bool { return f.Extra || slices.Contains(f.Args, types.Map) })
}

// Signature returns the name and the parameters of f.
func Signature(f *scalar.Function) string { return f.Name + "(" + commas(f.Params()) + ")" }

// domainsOfType has the domains for a parameter, by the name of its type.
var domainsOfType = map[string][]string{
	"boolean": {"bool"}, "smallint": {"int2"}, "integer": {"int4"}, "bigint": {"int8"}, "real": {"float4"}, "double precision": {"float8"},
	"numeric": {"numeric", "numeric", "narrow", "wide"}, "time without time zone": {"time"}, "timestamp without time zone": {"timestamp"},
	"timestamp with time zone": {"timestamptz"}, "text[]": {"texts"}, "int4[]": {"ints"},
	"unknown": values("bool;int4;int8;float8;numeric;narrow;date;time;timestamp;timestamptz;interval;uuid"),
	"any":     values("bool;int2;int4;float4;float8;numeric;narrow;text;bytea;date;time;timestamp;timestamptz;interval;jsonb;uuid;ints;texts"),
}

// roles names the domains of a function's parameters by their places, where a
// dash is any value of the type. A key is a name, or a whole signature. A role
// holds only for a parameter of its type, and may have alternatives after a bar.
var roles = expandKeys(map[string]string{
	"round trunc left right lpad rpad repeat split_part get_byte << >>": "- small",
	"substr": "- small small", "substring": "- small|regexp small", "overlay": "- - small small", "width_bucket": "- - - small",
	"^ power pow": "- exponent", "exp": "exponent", "chr": "codepoint", "format": "template", "date": "datetext",
	"encode": "- encoding", "decode": "encoded encoding", "convert_from convert_to": "- charset",
	"~~ !~~ ~~* !~~*": "- like|likebytes", "like_escape": "like|likebytes escape|escapebytes", "similar_to_escape": "similar escape",
	"~ ~* !~ !~* regexp_like regexp_match regexp_split_to_array": "- regexp flags",
	"regexp_replace": "- regexp replacement ordinal|flags ordinal flags", "regexp_count": "- regexp ordinal flags",
	"regexp_substr": "- regexp ordinal ordinal flags bit", "regexp_instr": "- regexp ordinal ordinal bit flags bit",
	"extract date_part": "field", "date_trunc": "unit - zone", "timezone": "zone|offset",
	"make_date make_timestamp make_timestamptz": "year month day hour minute second zone", "make_time": "hour minute second",
	"make_interval": "small small small small small small second", "to_timestamp": "epoch",
	"lag lead": "- small", "nth_value": "- ordinal", "ntile": "ordinal", "jsonb_object_agg": "key",
	"-> ->> ?": "- key|small", "#> #>> #- jsonb_set jsonb_insert": "- path", "jsonb_extract_path jsonb_extract_path_text": "- key key key key",
	"jsonb_build_object": "key - key - key", "array_length array_lower array_upper": "- ordinal", "trim_array": "- ordinal",
	"array_position": "- - ordinal", "to_char": "- picture", "to_date": "stamp layout",
}, map[string]string{
	"+(date, integer)": "- small", "+(integer, date)": "small", "-(date, integer)": "- small",
	"-(jsonb, text)": "- key", "-(jsonb, integer)": "- small", "to_timestamp(text, text)": "stamp layout", "to_char(interval, text)": "- clock",
	"to_char(timestamp without time zone, text)": "- calendar", "to_char(timestamp with time zone, text)": "- calendar",
	"*(interval, double precision)": "- factor", "/(interval, double precision)": "- factor", "*(double precision, interval)": "factor",
})

func expandKeys(byNames, bySignature map[string]string) map[string]string {
	for names, role := range byNames {
		for name := range strings.FieldsSeq(names) {
			bySignature[name] = role
		}
	}
	return bySignature
}

// Approximate has the functions whose float8 result depends on Postgres's C library in its last digit.
var Approximate = strings.Fields("^ power pow cbrt ||/ exp ln log log10 sin cos tan cot asin acos atan atan2")

// argumentDomains chooses a domain for each argument of a call of f.
func (g *generator) argumentDomains(f *scalar.Function) []string {
	params := f.Params()
	for f.Variadic() && g.IntN(3) > 0 && len(params) < 5 {
		params = append(params, params[len(params)-1])
	}
	role, ok := roles[Signature(f)]
	if !ok {
		role = roles[f.Name]
	}
	places := strings.Fields(role)
	nested := pick(g, []map[string]string{{"array": "ints", "element": "ordinal"}, {"array": "texts", "element": "key"}})
	chosen := make([]string, len(params))
	for i, param := range params {
		if chosen[i] = param; nested[param] != "" {
			chosen[i] = nested[param]
		} else if choices, ok := domainsOfType[param]; ok {
			chosen[i] = pick(g, choices)
		}
		if i >= len(places) || places[i] == "-" {
			continue
		}
		for name := range strings.SplitSeq(places[i], "|") {
			if domainOf(name).sqlType == param || param == "any" {
				chosen[i] = name
			}
		}
	}
	return chosen
}

func (g *generator) arguments(f *scalar.Function, value func(domain string) string) []string {
	args, wrapper := g.argumentDomains(f), g.pick("", "greatest", "least")
	for i, name := range args {
		if name == "record" {
			// Rows that are written in place are compared by other rules.
			args[i] = wrapper + "(ROW(" + value("ordinal") + ", " + value("text") + "))"
		} else {
			args[i] = value(name)
		}
	}
	return args
}

func isOperator(name string) bool { return strings.Trim(name, "+-*/<>=~!@#%^&|?") == "" }

var keywords = strings.Fields("current_timestamp current_date localtime localtimestamp")

// written returns a call as SQL.
func written(name string, args []string) string {
	switch {
	case isOperator(name) && len(args) == 1:
		return "(" + name + " " + args[0] + ")"
	case isOperator(name):
		return "(" + args[0] + " " + name + " " + args[1] + ")"
	case slices.Contains(keywords, name) && len(args) == 0:
		return name
	case slices.Contains(keywords, name):
		return name + "(3)"
	case name == "extract" || name == "position":
		return "pg_catalog." + name + "(" + commas(args) + ")"
	}
	return name + "(" + commas(args) + ")"
}

func isApproximate(f *scalar.Function) bool {
	return f.Returns == types.Float8 && slices.Contains(Approximate, f.Name)
}

// calls makes queries for each overload. The first has only columns.
func (g *generator) calls() {
	g.start("calls")
	for _, f := range shared(scalar.Scalar) {
		g.reseed(Signature(f))
		call := written(f.Name, g.arguments(f, g.column))
		if f.Volatile {
			g.add("SELECT "+call+" FROM sample WHERE id < 0", true)
			g.addExpr(call + " IS NULL")
			continue
		}
		g.addExpr(call)
		for i := 1; i < callsPerOverload && len(f.Args) > 0; i++ {
			if call = written(f.Name, g.arguments(f, g.operand)); isApproximate(f) {
				call += "::real"
			}
			g.addExpr(call)
		}
	}
}

// compositions makes calls of calls, and calls whose arguments need a cast.
func (g *generator) compositions() {
	g.start("compositions")
	exact := slices.DeleteFunc(shared(scalar.Scalar), func(f *scalar.Function) bool {
		return f.Volatile || len(f.Args) == 0 || slices.Contains(Approximate, f.Name)
	})
	// Comparisons are most of the table, so a name is drawn first.
	byResult := map[string]map[string][]*scalar.Function{}
	names := map[string][]string{}
	for _, f := range exact {
		if f.Returns > types.UUID {
			continue
		}
		result := f.Returns.String()
		if choices, ok := domainsOfType[result]; ok {
			result = choices[0]
		}
		if byResult[result] == nil {
			byResult[result] = map[string][]*scalar.Function{}
		}
		if byResult[result][f.Name] == nil {
			names[result] = append(names[result], f.Name)
		}
		byResult[result][f.Name] = append(byResult[result][f.Name], f)
	}
	var compose func(domain string, depth int) string
	compose = func(domain string, depth int) string {
		if depth == 0 || names[domain] == nil {
			return g.column(domain)
		}
		f := pick(g, byResult[domain][pick(g, names[domain])])
		return written(f.Name, g.arguments(f, func(domain string) string { return compose(domain, g.IntN(depth)) }))
	}
	for range 600 {
		g.addExpr(compose(pick(g, values("bool;int4;int8;float8;numeric;numeric;text;text;text;interval;timestamp;jsonb")), 3))
	}
	for range 300 {
		kinds := pick(g, [][]string{numberDomains, numberDomains, values("date;timestamp;timestamptz")})
		op := g.pick("=", "<", ">=", "<>", "-")
		if len(kinds) == len(numberDomains) && g.oneIn(2) {
			op = g.pick("+", "*", "/", "%")
		}
		g.addExpr(written(op, []string{g.column(pick(g, kinds)), g.operand(pick(g, kinds))}))
	}
}

var numberDomains = values("int2;int4;int8;float4;float8;numeric;narrow;wide")

// mistypedCalls makes calls that have one argument of another type, or of none.
// Postgres refuses most, and takes the rest by its rules for choosing an overload.
func (g *generator) mistypedCalls() {
	g.start("mistyped")
	all := slices.DeleteFunc(shared(scalar.Scalar), func(f *scalar.Function) bool {
		return f.Volatile || len(f.Args) == 0 || slices.Contains(Approximate, f.Name) || slices.Contains(f.Args, types.Row)
	})
	for range 400 {
		f := pick(g, all)
		chosen := g.argumentDomains(f)
		args := make([]string, len(chosen))
		for i, name := range chosen {
			args[i] = name + "_a"
		}
		switch i := g.IntN(len(args)); g.IntN(5) {
		case 0:
			args[i] = "NULL"
		case 1, 2:
			args[i] = quote(pick(g, domainOf(chosen[i]).plain))
		default:
			args[i] = pick(g, typeDomains).name + "_b"
		}
		g.addExpr(written(f.Name, args))
	}
}
