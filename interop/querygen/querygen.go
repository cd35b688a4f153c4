// Package querygen makes tables and queries, from a seed, that asof and Postgres
// must answer alike. No query's result depends on the order in which rows are read.
package querygen

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Query is one generated query.
type Query struct {
	// Family names the part of the generator that made it.
	Family string
	SQL    string
	// Ordered is set if the order of its rows is settled.
	Ordered bool
	// Expr is set if the query computes just that for each row of the sample table.
	Expr string
}

// ByRow returns a query for each row that q computes Expr for. One row that
// fails hides the values of the others, which these still show.
func (q Query) ByRow() (queries []string) {
	for id := 1; q.Expr != "" && id <= sampleRows; id++ {
		queries = append(queries, fmt.Sprintf("SELECT %s FROM sample WHERE id = %d", q.Expr, id))
	}
	return queries
}

// Suite is the statements that make the tables, and the queries over them, which all differ.
type Suite struct {
	Setup   []string
	Queries []Query
}

// Generate returns the suite of a seed.
func Generate(seed uint64) Suite {
	g := &generator{seed: seed}
	g.start("tables")
	g.sampleTable()
	g.smallTables()
	g.calls()
	g.forms()
	g.casts()
	g.compositions()
	g.mistypedCalls()
	g.aggregates()
	g.windows()
	g.sets()
	g.relational()
	g.rules()
	seen := map[string]bool{}
	g.Queries = slices.DeleteFunc(g.Queries, func(q Query) bool {
		repeated := seen[q.SQL]
		seen[q.SQL] = true
		return repeated
	})
	return g.Suite
}

type generator struct {
	Suite
	*rand.Rand
	seed   uint64
	family string
	// aliases counts the names given to tables in the query in hand.
	aliases int
}

// start begins a family of queries.
func (g *generator) start(family string) {
	g.family = family
	g.reseed(family)
}

// reseed makes what follows depend on the seed and the label alone, so that a
// new function leaves the queries of the others as they were.
func (g *generator) reseed(label string) {
	var stream uint64
	for _, b := range []byte(label) {
		stream = stream*131 + uint64(b)
	}
	g.Rand = rand.New(rand.NewPCG(g.seed, stream))
}

func (g *generator) add(sql string, ordered bool) {
	g.Queries = append(g.Queries, Query{Family: g.family, SQL: sql, Ordered: ordered})
}

func (g *generator) addExpr(expr string) {
	g.Queries = append(g.Queries, Query{Family: g.family, SQL: "SELECT " + expr + " FROM sample ORDER BY id", Ordered: true, Expr: expr})
}

// oneIn is true once in n calls.
func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) pick(choices ...string) string { return pick(g, choices) }

func pick[T any](g *generator, choices []T) T { return choices[g.IntN(len(choices))] }

// maybe returns text once in n calls, and else nothing.
func (g *generator) maybe(n int, text string) string {
	if g.oneIn(n) {
		return text
	}
	return ""
}

// fill replaces each «slot» of a template, from the left. A slot with bars is
// one of the texts between them, and any other is what expand makes of it.
func (g *generator) fill(template string, expand func(slot string) string) string {
	var b strings.Builder
	for {
		before, rest, found := strings.Cut(template, "«")
		if b.WriteString(before); !found {
			return b.String()
		}
		var slot string
		if slot, template, _ = strings.Cut(rest, "»"); strings.Contains(slot, "|") {
			b.WriteString(pick(g, strings.Split(slot, "|")))
		} else {
			b.WriteString(expand(slot))
		}
	}
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func commas(parts []string) string { return strings.Join(parts, ", ") }

// values splits a list at its semicolons.
func values(list string) []string { return strings.Split(list, ";") }
