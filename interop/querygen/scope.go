package querygen

import (
	"slices"
	"strings"
)

// A column is a name that an expression can use.
type column struct {
	name  string
	class class
}

// A scope is what the expressions of one clause can use.
type scope struct {
	columns []column
	// identity are expressions by which any two rows that differ do so.
	identity []string
	// outer are the columns of the queries around this one.
	outer []column
	// common are the WITH queries that can be read.
	common []relation
	// depth is how many more levels of subqueries there may be.
	depth int
}

// inner returns the scope that a subquery in s starts with.
func (s scope) inner() scope {
	return scope{outer: slices.Concat(s.outer, s.columns), common: s.common, depth: s.depth - 1}
}

// flat returns s for expressions that may hold no subquery.
func (s scope) flat() scope {
	s.depth = 0
	return s
}

// own returns s for expressions that may use only its own columns.
func (s scope) own() scope {
	s.outer = nil
	return s.flat()
}

func ofClass(columns []column, c class) []column {
	return slices.DeleteFunc(slices.Clone(columns), func(column column) bool { return column.class != c })
}

// literals has constants of each class.
var literals = map[class][]string{
	integers: values("0;1;2;3;(-1)"), extremes: values("9223372036854775807;1::bigint"), decimals: values("0.00;1.00;2.50"),
	floats: values("0.5::float8;1::float8;'NaN'::float8"), texts: values("'a'::text;'b'::text;''::text"), booleans: values("true;false"),
	instants: values("TIMESTAMP '2026-01-01';TIMESTAMP '2026-01-01 06:00'"),
}

// expressions has templates that never fail, by the class of their result. A
// slot is an expression of a class, and T is one class throughout.
var expressions = map[class][]string{
	integers: {"(«int» «+|-» «int»)", "(«int» «%|/» 2)", "abs(«int»)", "length(«txt»)", "(«int» * 2)"},
	decimals: {"(«dec» «+|-» «dec»)", "(«dec» + «int»)"},
	floats:   {"(«flt» + «flt»)"},
	texts:    {"(«txt» || «txt»)", "«upper|lower»(«txt»)", "left(«txt», 1)"},
	instants: {"date_trunc('day', «tim»)", "(«tim» + INTERVAL '12 hours')"},
	booleans: {
		"(«T» «=|=|<>|<|<=|>|>=» «T»)", "(«T» «=|<|>» «T»)", "(«int» «=|<|>=» «dec»)", "(«int» «=|<» «flt»)", "(«T» IS «|NOT »NULL)",
		"(«T» IS «|NOT »DISTINCT FROM «T»)", "(«boo» «AND|OR» «boo»)", "(NOT «boo»)", "(«int» «|NOT »IN (1, 2«|, NULL»))",
		"(«int» BETWEEN «int» AND 3)", "(«txt» LIKE 'a%')", "(«boo» IS NOT TRUE)",
	},
}

var anyClassExpressions = []string{"coalesce(«R», «R»)", "CASE WHEN «boo» THEN «R» ELSE «R» END", "nullif(«R», «R»)", "greatest(«R», «R»)"}

// expr returns an expression of a class that has at most so many levels of operators.
func (g *generator) expr(s scope, c class, levels int) string {
	switch {
	case levels == 0:
		return g.leaf(s, c)
	case s.depth > 0 && c == booleans && g.oneIn(3):
		return g.subqueryTest(s)
	case s.depth > 0 && g.oneIn(8):
		return g.scalarSubquery(s, c)
	}
	templates := expressions[c]
	if templates == nil || g.oneIn(5) {
		templates = anyClassExpressions
	}
	return g.fillIn(s, pick(g, templates), c, levels-1)
}

// fillIn fills a template with expressions, where R is the class given.
func (g *generator) fillIn(s scope, template string, result class, levels int) string {
	chosen := map[string]class{"T": g.classIn(s), "R": result}
	return g.fill(template, func(slot string) string {
		c, ok := chosen[slot]
		if !ok {
			c = class(slot)
		}
		return g.expr(s, c, g.IntN(levels+1))
	})
}

// classIn returns the class of one of the columns.
func (g *generator) classIn(s scope) class {
	if len(s.columns) == 0 {
		return pick(g, classes)
	}
	return pick(g, s.columns).class
}

func (g *generator) leaf(s scope, c class) string {
	own, outer := ofClass(s.columns, c), ofClass(s.outer, c)
	switch {
	case len(outer) > 0 && (len(own) == 0 || g.oneIn(5)):
		return pick(g, outer).name
	case len(own) > 0 && !g.oneIn(8):
		return pick(g, own).name
	}
	return pick(g, literals[c])
}

// value returns an expression that is most often a plain column.
func (g *generator) value(s scope, c class) string { return g.expr(s, c, max(g.IntN(5)-2, 0)) }

func (g *generator) condition(s scope) string { return g.expr(s, booleans, 1+g.IntN(2)) }

// equality equates a column of each list, or returns "" if no two can be.
func (g *generator) equality(left, right []column, operators ...string) string {
	for _, i := range g.Perm(len(left)) {
		if matches := ofClass(right, left[i].class); len(matches) > 0 {
			return left[i].name + " " + pick(g, operators) + " " + pick(g, matches).name
		}
	}
	return ""
}

func (g *generator) subqueryTest(s scope) string {
	c, inner := g.classIn(s), s.inner()
	if g.oneIn(3) {
		inner.outer = nil
	}
	switch g.IntN(7) {
	case 0, 1:
		return "(" + g.maybe(2, "NOT ") + "EXISTS (" + g.query(inner, c) + "))"
	case 2, 3:
		return "(" + g.leaf(s, c) + g.maybe(2, " NOT") + " IN (" + g.query(inner, c) + "))"
	case 4:
		return "((" + g.leaf(s, c) + ", " + g.leaf(s, integers) + ")" + g.maybe(2, " NOT") + " IN (" + g.query(inner, c, integers) + "))"
	}
	return "(" + g.leaf(s, c) + g.fill(" «=|<>|<|>=» «ANY|ALL» (", nil) + g.query(inner, c) + "))"
}

// scalarSubquery returns one that has at most one row.
func (g *generator) scalarSubquery(s scope, c class) string {
	if g.oneIn(3) {
		return "(SELECT * FROM (" + g.query(s.inner(), c) + ") AS " + g.alias() + " ORDER BY 1" + g.direction() + " LIMIT 1" + g.maybe(4, " OFFSET 1") + ")"
	}
	from, inner := g.fromWhere(s.inner())
	return "(SELECT " + g.aggregate(inner, c, "") + from + ")"
}

// aggregateTemplates has calls by the class of their result. DISTINCT may go in place of ~.
var aggregateTemplates = map[class][]string{
	integers: {"count(*)", "count(~«T»)", "sum(~«int»::int)", "«min|max»(«int»)", "«bit_or|bit_and»(«int»)"},
	extremes: {"«min|max»(«big»)"},
	decimals: {"sum(~«dec»)", "«min|max»(«dec»)"},
	floats:   {"sum(~«flt»)", "«min|max»(«flt»)"},
	texts:    {"«min|max»(«txt»)"},
	booleans: {"«bool_and|bool_or|every»(«boo»)"},
	instants: {"«min|max»(«tim»)"},
	// Equal values of these may print differently, so nothing more is computed from them.
	"": {"avg(~«int»)", "avg(«dec»)", "avg(«flt»)", "«sum|avg»(«big»)", "«stddev|var_pop»(«int»)", "variance(«dec»)"},
}

// aggregate returns a call over the scope's own columns, with a window if over is one.
func (g *generator) aggregate(s scope, c class, over string) string {
	distinct := ""
	if over == "" {
		distinct = g.maybe(4, "DISTINCT ")
	}
	call := strings.Replace(g.fillIn(s.own(), pick(g, aggregateTemplates[c]), c, g.IntN(2)), "~", distinct, 1)
	if over == "" && c == texts && g.oneIn(2) {
		value := g.leaf(s.own(), texts)
		call = "string_agg(" + distinct + value + ", ',' ORDER BY " + value + g.direction() + ")"
	}
	if g.oneIn(5) {
		call += " FILTER (WHERE " + g.condition(s.own()) + ")"
	}
	return call + over
}

// windowCall returns a call with OVER. Only if it is the query's first may it tell
// equal rows apart: two that did could pair them either way.
func (g *generator) windowCall(s scope, c class, first bool) string {
	s = s.own()
	key := func() string { return pick(g, s.columns).name }
	window := g.maybe(2, "PARTITION BY "+key()+" ") + "ORDER BY " + key() + g.direction()
	total := window + ", " + commas(s.identity)
	switch n := g.IntN(4); {
	case c == integers && n == 0:
		return g.pick("rank", "dense_rank") + "() OVER (" + window + ")"
	case !first || n == 1:
		return g.aggregate(s, c, " OVER ("+g.pick("", "PARTITION BY "+key(), window, window+" "+g.frame("GROUPS"))+")")
	case c == integers && g.oneIn(2):
		return g.pick("row_number()", "ntile(3)") + " OVER (" + total + ")"
	case n == 2:
		return g.aggregate(s, c, " OVER ("+total+" "+g.frame("ROWS")+")")
	}
	call := g.pick("«lag|lead»(«R»«|, 2|, 0»)", "«lag|lead»(«R», 1, «R»)", "«first|last»_value(«R»)", "nth_value(«R», 2)")
	return g.fillIn(s, call, c, 0) + " OVER (" + total + g.maybe(2, " "+g.frame("ROWS")) + ")"
}
