package querygen

import (
	"fmt"
	"slices"
)

// A relation is an item of FROM, or the name of a WITH query.
type relation struct {
	sql      string
	columns  []column
	identity []string
}

func (g *generator) alias() string {
	g.aliases++
	return fmt.Sprint("t", g.aliases)
}

func (g *generator) someClasses() []class {
	chosen := []class{integers}
	for range g.IntN(3) {
		chosen = append(chosen, pick(g, classes))
	}
	return chosen
}

// named gives an alias to something whose columns have the classes given, and names them.
func (g *generator) named(sql string, of []class) relation {
	alias, r := g.alias(), relation{}
	var names []string
	for i, c := range of {
		names = append(names, fmt.Sprint("c", i+1))
		r.columns, r.identity = append(r.columns, column{alias + "." + names[i], c}), append(r.identity, alias+"."+names[i])
	}
	r.sql = sql + " AS " + alias + " (" + commas(names) + ")"
	return r
}

func (g *generator) table() relation {
	alias := g.alias()
	r := relation{g.pick("p", "p", "p", "p", "q", "q", "q", "r", "r", "r", "one", "nothing") + " AS " + alias, []column{{alias + ".id", integers}}, []string{alias + ".id"}}
	for _, c := range smallColumns {
		r.columns = append(r.columns, column{alias + "." + c.name, c.class})
	}
	return r
}

// fromItem returns anything but a join. The scope has no columns of its own yet.
func (g *generator) fromItem(s scope) relation {
	switch of := g.someClasses(); {
	case len(s.common) > 0 && g.oneIn(2):
		common := pick(g, s.common)
		of = nil
		for _, c := range common.columns {
			of = append(of, c.class)
		}
		return g.named(common.sql, of)
	case s.depth > 0 && g.oneIn(4):
		return g.named("("+g.query(s.inner(), of...)+")", of)
	case g.oneIn(15):
		return g.named("("+g.valuesList(s, of)+")", of)
	}
	return g.table()
}

// lateralItem returns an item that uses the columns to its left.
func (g *generator) lateralItem(s scope, left relation) relation {
	s.columns = left.columns
	switch of := g.someClasses(); g.IntN(4) {
	case 0:
		return g.named(g.fillIn(s.flat(), "generate_series(1, least(«int», 3))", "", 0), []class{integers})
	case 1:
		c := pick(g, classes)
		return g.named(g.fillIn(s.flat(), "unnest(ARRAY[«R», «R»]) WITH ORDINALITY", c, 0), []class{c, integers})
	default:
		return g.named("LATERAL ("+g.query(s.inner(), of...)+")", of)
	}
}

func joined(left relation, words string, right relation, condition string) relation {
	return relation{left.sql + words + right.sql + condition, slices.Concat(left.columns, right.columns), slices.Concat(left.identity, right.identity)}
}

// joins returns n items, joined.
func (g *generator) joins(s scope, n int) relation {
	if n == 1 {
		return g.fromItem(s)
	}
	split := n - 1
	if g.oneIn(4) {
		split = 1
	}
	left := g.joins(s, split)
	kind := g.pick(" JOIN ", " INNER JOIN ", " LEFT JOIN ", " LEFT OUTER JOIN ", " RIGHT JOIN ", " FULL JOIN ", " CROSS JOIN ")
	var right relation
	switch {
	case n-split > 1:
		right = g.joins(s, n-split)
		right.sql = "(" + right.sql + ")"
	case s.depth > 0 && kind != " RIGHT JOIN " && kind != " FULL JOIN " && g.oneIn(4):
		right = g.lateralItem(s, left)
	default:
		right = g.fromItem(s)
	}
	if kind == " CROSS JOIN " {
		return joined(left, kind, right, "")
	}
	s.columns = slices.Concat(left.columns, right.columns)
	// Postgres can run a full join only on an equality. Each item has an integer.
	condition := g.equality(left.columns, right.columns, "=")
	switch n := g.IntN(6); {
	case kind != " FULL JOIN " && n == 0:
		condition = g.condition(s.flat())
	case kind != " FULL JOIN " && n == 1:
		condition = g.equality(left.columns, right.columns, "<", ">=", "<>", "IS NOT DISTINCT FROM")
	case n == 2:
		condition += " AND " + g.condition(s.flat())
	case n == 3:
		condition += " AND " + g.equality(left.columns, right.columns, "=", "<=")
	}
	return joined(left, kind, right, " ON "+condition)
}

// fromWhere returns the two clauses, and the scope of those that follow.
func (g *generator) fromWhere(s scope) (string, scope) {
	n := pick(g, []int{1, 1, 1, 2})
	if s.outer == nil && g.oneIn(3) {
		n++
	}
	from := g.joins(s, n)
	var conditions []string
	if n == 1 && g.oneIn(8) {
		other := g.fromItem(s)
		conditions = append(conditions, g.equality(from.columns, other.columns, "=", "=", "<"))
		from = joined(from, ", ", other, "")
	}
	s.columns, s.identity = from.columns, from.identity
	if correlation := g.equality(s.columns, s.outer, "=", "=", "=", "<", "<>"); correlation != "" && !g.oneIn(4) {
		conditions = append(conditions, correlation)
	}
	if g.oneIn(2) {
		conditions = append(conditions, g.condition(s))
	}
	text, word := " FROM "+from.sql, " WHERE "
	for _, condition := range conditions {
		text, word = text+word+condition, " AND "
	}
	return text, s
}
