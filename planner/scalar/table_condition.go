package scalar

import (
	"strings"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

const conditionNotes = "`CASE`, `IF`, `COALESCE`, `IFNULL`, `AND` and `OR` go from left to right, and a part that a row does not need raises no\nerror for it."

func conditionEntries() []entry {
	return []entry{
		describe("= <> != < <= > >=", "A comparison, of any type", comparisonRows()...),
		syntax("x BETWEEN a AND b, x IN (a, b)", "The comparisons that they stand for"),
		syntax("a IS DISTINCT FROM b, x IS NULL", "Never NULL"),
		syntax("AND, OR, NOT, IS TRUE, IS FALSE, IS UNKNOWN", "Logic of three values"),
		syntax("CASE WHEN c THEN a ELSE b END, CASE x WHEN ...", "The first branch that holds"),
		syntax("IF(c, a, b)", "Flink: `a` if `c` is true, else `b`"),
		syntax("COALESCE(a, b, ...), IFNULL(a, b)", "The first that is not NULL"),
		syntax("NULLIF(a, b)", "NULL if `a = b`, else `a`"),
		syntax("GREATEST(a, b, ...), LEAST(a, b, ...)", "The greatest or least that is not NULL; in Flink any NULL gives NULL"),
		syntax("CAST(x AS t), x::t", "`x` as another type"),
		syntax("TRY_CAST(x AS t)", "Flink: the same, or NULL where the cast would fail"),
	}
}

func comparisonRows() (rows []*Function) {
	for _, op := range []string{"=", "<>", "<", "<=", ">", ">="} {
		for _, k := range []types.Kind{boolean, int2, int4, int8, text, bytea, date, time, timestamp, timestamptz, interval, jsonb, uuid, array, mapping} {
			rows = append(rows, row(op, "compare", boolean, k, k).total())
		}
		for _, pair := range floatPairs {
			rows = append(rows, row(op, "compare", boolean, pair[:]...).total())
		}
		rows = append(rows, row(op, "compare", boolean, numeric, numeric).total().refinedBy(scaledComparison),
			row(op, "compare", boolean, record, record).total().refinedBy(threeValuedRows))
	}
	return rows
}

// calledForms has the special forms that are written as calls, with how many
// arguments each takes; 0 is any number but none.
var calledForms = map[string]struct {
	arguments int
	usage     string
}{
	"coalesce": {0, "a, b, ..."}, "greatest": {0, "a, b, ..."}, "least": {0, "a, b, ..."},
	"nullif": {2, "a, b"}, "ifnull": {2, "a, b"}, "if": {3, "condition, a, b"},
}

func (b binder) call(e *ast.Call) (Expr, error) {
	name := e.Name.Name
	if err := checkPlain(e); err != nil {
		return nil, err
	}
	if form, ok := calledForms[name]; ok && (len(e.Args) == 0 || form.arguments != 0 && len(e.Args) != form.arguments) {
		return nil, sqlerr.New(sqlerr.SyntaxError, "wrong number of arguments for %s", strings.ToUpper(name)).
			At(e.Pos).Hint("Write %s(%s).", strings.ToUpper(name), form.usage)
	}
	switch name {
	case "coalesce", "ifnull":
		return b.among(coalesceForm, e)
	case "greatest":
		return b.among(greatestForm, e)
	case "least":
		return b.among(leastForm, e)
	case "nullif":
		return b.nullIf(e)
	case "if":
		return b.choice(&ast.Case{Pos: e.Pos, Whens: []ast.When{{Pos: e.Pos, Cond: e.Args[0], Result: e.Args[1]}}, Else: e.Args[2]})
	}
	return b.apply(name, e.Pos, e.Args...)
}
