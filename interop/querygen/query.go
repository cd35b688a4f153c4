package querygen

import (
	"fmt"
	"slices"
)

// relational makes queries over the small tables, of every shape, with others nested in them.
func (g *generator) relational() {
	shapes := []struct {
		family string
		count  int
		build  func(s scope, of []class) string
	}{
		{"joins", 450, g.plainSelect}, {"groups", 300, g.groupedSelect}, {"frames", 200, g.windowSelect}, {"top", 120, g.topSelect},
		{"setops", 200, g.setOperation}, {"with", 120, g.withQuery}, {"subqueries", 450, g.subquerySelect},
	}
	for _, shape := range shapes {
		g.start(shape.family)
		for range shape.count {
			g.aliases = 0
			of := g.someClasses()
			if shape.family == "groups" && g.oneIn(2) {
				of = append(of, "")
			}
			text := shape.build(scope{depth: 1 + g.IntN(3)/2}, of)
			if shape.family != "top" && g.oneIn(3) {
				g.add(text+g.orderByAll(len(of))+g.maybe(2, g.limit()), true)
			} else {
				g.add(text, false)
			}
		}
	}
}

// query returns one whose columns have the classes given.
func (g *generator) query(s scope, of ...class) string {
	switch g.IntN(14) {
	case 0, 1, 2:
		return g.groupedSelect(s, of)
	case 3:
		return g.windowSelect(s, of)
	case 4:
		return g.topSelect(s, of)
	case 5:
		return g.setOperation(s, of)
	case 6:
		return g.plainSelect(s, of) + g.orderByAll(len(of)) + g.limit()
	case 7:
		if s.depth > 0 {
			return g.withQuery(s, of)
		}
	}
	return g.plainSelect(s, of)
}

func (g *generator) orderByAll(columns int) string {
	var keys []string
	for _, i := range g.Perm(columns) {
		keys = append(keys, fmt.Sprint(i+1, g.direction()))
	}
	return " ORDER BY " + commas(keys)
}

func (g *generator) limit() string {
	return g.pick(" LIMIT 1", " LIMIT 3", " LIMIT 2 OFFSET 1", " OFFSET 2", " FETCH FIRST 2 ROWS ONLY", " LIMIT 5", " LIMIT 0", " LIMIT ALL")
}

// items returns a select list. Some have no alias, so that their names are compared.
func (g *generator) items(of []class, item func(i int, c class) string) string {
	list := make([]string, len(of))
	for i, c := range of {
		list[i] = item(i, c) + g.maybe(3, fmt.Sprint(" AS n", i+1))
	}
	return commas(list)
}

func (g *generator) plainSelect(s scope, of []class) string {
	from, s := g.fromWhere(s)
	return "SELECT " + g.maybe(6, "DISTINCT ") + g.items(of, func(_ int, c class) string { return g.value(s, c) }) + from
}

// subquerySelect has a subquery in its select list or its WHERE.
func (g *generator) subquerySelect(s scope, of []class) string {
	from := g.joins(s.flat(), 1+g.IntN(5)/4)
	s.columns = from.columns
	place := g.IntN(6)
	list := g.items(of, func(i int, c class) string {
		switch {
		case i == 0 && place == 0:
			return "(" + g.subqueryTest(s) + ")::int"
		case i == len(of)-1 && place < 3:
			return g.scalarSubquery(s, c)
		}
		return g.leaf(s, c)
	})
	if place < 3 {
		return "SELECT " + list + " FROM " + from.sql
	}
	return "SELECT " + list + " FROM " + from.sql + " WHERE " + g.subqueryTest(s) + g.maybe(3, g.pick(" AND ", " OR ")+g.condition(s))
}

func (g *generator) groupedSelect(s scope, of []class) string {
	from, s := g.fromWhere(s)
	grouped := s
	grouped.columns = nil
	var keys []string
	for range g.IntN(3) {
		key := pick(g, s.columns)
		if g.oneIn(4) {
			// Postgres does not find a grouped expression inside a subquery.
			key.name, grouped.depth = "coalesce("+key.name+", "+g.expr(s.own(), key.class, 1)+")", 0
		}
		keys, grouped.columns = append(keys, key.name), append(grouped.columns, key)
	}
	list := g.items(of, func(i int, c class) string {
		if c == "" || keys == nil && i == 0 || ofClass(grouped.columns, c) == nil || g.oneIn(2) {
			return g.aggregate(s, c, "")
		}
		return g.value(grouped, c)
	})
	if keys != nil {
		from += " GROUP BY " + commas(keys)
	}
	switch c := g.classIn(s); g.IntN(6) {
	case 0:
		from += " HAVING " + g.aggregate(s, c, "") + g.pick(" > ", " <= ", " <> ") + g.value(grouped, c)
	case 1:
		from += " HAVING " + g.condition(grouped)
	}
	return "SELECT " + list + from
}

func (g *generator) windowSelect(s scope, of []class) string {
	from, s := g.fromWhere(s)
	first := g.IntN(len(of))
	return "SELECT " + g.items(of, func(i int, c class) string {
		if i == first || g.oneIn(3) {
			return g.windowCall(s, c, i == first)
		}
		return g.leaf(s, c)
	}) + from
}

// topSelect keeps the first rows of each partition, in one of the two ways to.
func (g *generator) topSelect(s scope, of []class) string {
	from, s := g.fromWhere(s)
	list := g.items(of, func(_ int, c class) string { return g.value(s.flat(), c) })
	partition, order := pick(g, s.columns).name, pick(g, s.columns).name+g.direction()
	if g.oneIn(3) {
		return "SELECT DISTINCT ON (" + partition + ") " + list + from + " ORDER BY " + commas(slices.Concat([]string{partition, order}, s.identity))
	}
	function := g.pick("row_number", "rank", "dense_rank")
	if function == "row_number" {
		order += ", " + commas(s.identity)
	}
	ranked := g.named("(SELECT "+list+", "+function+"() OVER ("+g.maybe(2, "PARTITION BY "+partition+" ")+"ORDER BY "+order+")"+from+")",
		append(slices.Clone(of), integers))
	kept, rank := ranked.identity[:len(of)], ranked.identity[len(of)]
	if of[0] == integers && g.oneIn(2) {
		kept[0] = rank
	}
	return "SELECT " + commas(kept) + " FROM " + ranked.sql + " WHERE " + rank + g.pick(" = 1", " <= 2", " < 4", " = 2", " BETWEEN 2 AND 3", " < 1")
}

func (g *generator) valuesList(s scope, of []class) string {
	rows := make([]string, 1+g.IntN(3))
	for i := range rows {
		row := make([]string, len(of))
		for j, c := range of {
			if row[j] = g.leaf(s, c); i > 0 && g.oneIn(5) {
				row[j] = "NULL"
			}
		}
		rows[i] = "(" + commas(row) + ")"
	}
	return "VALUES " + commas(rows)
}

func (g *generator) setOperation(s scope, of []class) string {
	operand := func() string {
		switch {
		case g.oneIn(8):
			return g.valuesList(s, of)
		case s.depth > 0 && g.oneIn(3):
			return "(" + g.query(s.inner(), of...) + ")"
		}
		return g.plainSelect(s.flat(), of)
	}
	text := operand()
	for range 1 + g.IntN(4)/3 {
		text += g.fill(" «UNION|INTERSECT|EXCEPT»«| ALL» ", nil) + operand()
	}
	return text
}

func (g *generator) withQuery(s scope, of []class) string {
	var definitions []string
	for range 1 + g.IntN(2) {
		classes := g.someClasses()
		query := g.query(s.inner(), classes...)
		common := relation{sql: "w" + g.alias(), columns: g.named("", classes).columns}
		definitions = append(definitions, common.sql+" AS "+g.maybe(6, "MATERIALIZED ")+"("+query+")")
		s.common = append(slices.Clone(s.common), common)
	}
	return "WITH " + commas(definitions) + " " + pick(g, []func(scope, []class) string{g.plainSelect, g.groupedSelect, g.setOperation})(s, of)
}
