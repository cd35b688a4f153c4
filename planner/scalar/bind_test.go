package scalar_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// The values that expressions give are compared with Postgres's in exec/expr.

var (
	names       = []string{"id", "qty", "price", "rate", "name", "at", "ok", "score"}
	columnTypes = []types.Type{
		types.Of(types.Int8), types.Of(types.Int4), types.DecimalOf(12, 2), types.DecimalOf(8, 4),
		types.Of(types.Text), {Kind: types.Timestamp, Scale: 3}, types.Of(types.Bool), types.Of(types.Float8),
	}
)

type scope struct{}

func (scope) Resolve(ref *ast.ColumnRef) (scalar.Expr, error) {
	i := slices.Index(names, ref.Column.Name)
	if i < 0 {
		return nil, sqlerr.New(sqlerr.UndefinedColumn, "no such column").At(ref.Pos).Hint("Name another.")
	}
	return &scalar.Column{Index: i, T: columnTypes[i]}, nil
}

const prefix = "SELECT "

func parse(t *testing.T, text string) ast.Expr {
	statements, err := sql.Parse(prefix+text, sql.Limits{})
	require.NoError(t, err, text)
	return statements[0].AST.(*ast.Select).Items[0].Expr
}

func bind(t *testing.T, text string) scalar.Expr {
	e, err := scalar.Bind(parse(t, text), scope{})
	require.NoError(t, err, text)
	return e
}

func TestDecimalsStayScaledWhileTheirTypesSettleTheScale(t *testing.T) {
	for text, want := range map[string]string{
		"0.05":                   "numeric(2,2)",
		"price + rate":           "numeric(15,4)",
		"price * rate":           "numeric(20,6)",
		"price * qty":            "numeric(22,2)",
		"price * 3":              "numeric(13,2)",
		"-price":                 "numeric(12,2)",
		"round(rate, 1)":         "numeric(6,1)",
		"COALESCE(price, 0.00)":  "numeric(12,2)",
		"COALESCE(price, NULL)":  "numeric(12,2)",
		"COALESCE(price, 0)":     "numeric",
		"price / 2":              "numeric",
		"price * id * id":        "numeric",
		"COALESCE(at, at, NULL)": "timestamp(3) without time zone",
		"PROCTIME()":             "timestamp(3) with time zone",
		"'a'":                    "unknown",
		"NULL":                   "unknown",
	} {
		assert.Equal(t, want, bind(t, text).Type().String(), text)
	}
}

func TestErrorsPointAtTheirCauseAndGiveAHint(t *testing.T) {
	for _, c := range []struct {
		text, at      string
		code          sqlerr.Code
		message, hint string
	}{
		{"1 + missing", "missing", "42703", "no such column", "another"},
		{"name + 1", "+", "42883", "operator does not exist: text + integer", "casts"},
		{"id ## 1", "##", "42883", "operator does not exist: bigint ## integer", "The operators are"},
		{"'1' * '2'", "*", "42725", "operator is not unique: unknown * unknown", "Cast"},
		{"1 + lowr(name)", "lowr", "42883", "function lowr(text) does not exist", `"lower"`},
		{"levenshtein(name)", "levenshtein", "42883", "function levenshtein(text) does not exist", "docs/functions.md"},
		{"lower(id)", "lower", "42883", "function lower(bigint) does not exist", "lower(text)"},
		{"at > 'soon'", "'soon'", "22007", `invalid input syntax for type timestamp: "soon"`, "2026-01-31"},
		{"ok AND qty", "qty", "42804", "argument of AND must be type boolean, not type integer", "Compare"},
		{"COALESCE(id, name)", "name", "42804", "COALESCE types bigint and text cannot be matched", "Cast"},
		{"id::timestamp", "::", "42846", "cannot cast type bigint to timestamp without time zone", "TO_TIMESTAMP_LTZ"},
		{"to_timestamp_ltz(id, 6)", "to_", "22023", "the precision of to_timestamp_ltz must be the constant 0 or 3", "seconds"},
	} {
		e, err := scalar.Bind(parse(t, c.text), scope{})
		require.Error(t, err, c.text)
		assert.True(t, e == nil, c.text)
		got := sqlerr.From(err)
		assert.Equal(t, c.code, got.Code, c.text)
		assert.Equal(t, c.message, got.Message)
		assert.Equal(t, sqlerr.Pos(len(prefix)+strings.Index(c.text, c.at)+1), got.Pos, c.text)
		assert.Contains(t, got.HintText, c.hint, c.text)
	}
}

func TestAssign(t *testing.T) {
	short := types.Type{Kind: types.Text, Precision: 2}
	for _, c := range []struct {
		text string
		to   types.Type
		want string
	}{
		{"'1.005'", types.DecimalOf(5, 2), "1.01"},
		{"10", types.DecimalOf(5, 2), "10.00"},
		{"NULL", types.Of(types.Date), "NULL"},
		{"'ab  '", short, "'ab'"},
		{"id", types.Of(types.Int4), "CAST(id AS integer)"},
		{"at", types.Of(types.Text), "CAST(at AS text)"},
		{"'abc'", short, "22001"},
		{"'x'", types.Of(types.Int4), "22P02"},
		{"name", types.Of(types.Int4), "42804"},
		{"qty", types.Of(types.Bool), "42804"},
	} {
		e, err := scalar.Assign(bind(t, c.text), c.to, "c", 9)
		if err != nil {
			assert.Equal(t, c.want, string(sqlerr.From(err).Code), c.text)
			assert.Equal(t, sqlerr.Pos(9), sqlerr.From(err).Pos, c.text)
			continue
		}
		assert.Equal(t, c.to, e.Type(), c.text)
		assert.Equal(t, c.want, scalar.Format(e, names))
	}
}

func TestFormatReadsLikeTheSource(t *testing.T) {
	for text, want := range map[string]string{
		"price * qty + 1 > id":                       "((price * qty) + 1.00) > id",
		"NOT ok OR name IS NOT NULL":                 "(NOT ok) OR (NOT (name IS NULL))",
		"qty + 1 BETWEEN 1 AND 5":                    "((qty + 1) >= 1) AND ((qty + 1) <= 5)",
		"qty IN (1, 2)":                              "qty IN (1, 2)",
		"at - INTERVAL '5' SECOND":                   "at - INTERVAL '00:00:05'",
		"lower(name) LIKE 'it''s%'":                  "lower(name) LIKE 'it''s%'",
		"CASE WHEN ok THEN -score END":               "CASE WHEN ok THEN -score ELSE NULL END",
		"COALESCE(ok, true) IS DISTINCT FROM id > 0": "COALESCE(ok, true) IS DISTINCT FROM (id > 0)",
	} {
		assert.Equal(t, want, scalar.Format(bind(t, text), names))
	}
}

func TestColumnNamesFollowPostgres(t *testing.T) {
	for text, want := range map[string]string{
		"t.Price": "price", "price::int": "price", "1::int": "int4", "'a'::varchar(3)": "varchar", "1::int::text": "text",
		"DATE '2026-01-01'": "date", "COALESCE(id, 1)": "coalesce", "CURRENT_TIMESTAMP": "current_timestamp",
		"CASE WHEN ok THEN id END": "case", "CASE WHEN ok THEN 1 ELSE id END": "id", "id + 1": "?column?", "true": "?column?",
	} {
		assert.Equal(t, want, scalar.ColumnName(parse(t, text), nil), text)
	}
}

func TestCanFail(t *testing.T) {
	for _, text := range []string{"qty + 1", "price / rate", "id::int", "name::date", "name LIKE name", `name LIKE 'a\'`, "ok OR at + INTERVAL '1 day' > at"} {
		assert.True(t, scalar.CanFail(bind(t, text)), text)
	}
	for _, text := range []string{"qty = id", "price * qty > 10", "name LIKE 'a%'", "id::varchar(2)", "at::date", "id > score", "qty IN (1, 2) IS TRUE"} {
		assert.False(t, scalar.CanFail(bind(t, text)), text)
	}
}

func TestWalkingAndRebuilding(t *testing.T) {
	e := bind(t, "ok AND (qty > id AND name = 'a') AND (id = 1 OR ok)")
	parts := scalar.Conjuncts(e)
	require.Len(t, parts, 4)
	assert.Equal(t, "(qty > id) AND (name = 'a')", scalar.Format(scalar.And(parts[1:3]), names))
	assert.Same(t, parts[0], scalar.And(parts[:1]))
	assert.Nil(t, scalar.And(scalar.Conjuncts(nil)))

	shifted := scalar.Substitute(e, func(c *scalar.Column) scalar.Expr { return &scalar.Column{Index: c.Index + 10, T: c.T} })
	assert.Equal(t, []int{10, 11, 14, 16}, scalar.Columns(shifted))
	assert.Equal(t, []int{0, 1, 4, 6}, scalar.Columns(e))

	assert.False(t, scalar.Volatile(e))
	assert.True(t, scalar.Volatile(bind(t, "at < now()")))
	assert.True(t, scalar.IsProctime(bind(t, "PROCTIME()")))
	assert.False(t, scalar.IsProctime(bind(t, "now()")))
}

func TestJoinKeysTakeTheTypeOfTheDimension(t *testing.T) {
	for text, want := range map[string]string{
		"qty = id":       "qty",
		"id = qty":       "EXACT_CAST(id AS integer)",
		"rate = price":   "EXACT_CAST(rate AS numeric(12,2))",
		"id::int = id":   "CAST(id AS integer)",
		"id = score":     "TRY_CAST(id AS double precision)",
		"'a' = name":     "'a'",
		"at::date = at":  "CAST(at AS date)",
		"qty + 1 = rate": "EXACT_CAST(qty + 1 AS numeric(8,4))",
	} {
		left, right, ok := scalar.EqualityOperands(bind(t, text))
		require.True(t, ok, text)
		require.IsType(t, &scalar.Column{}, right, text)
		fact, dimension, err := scalar.JoinKey(left, right)
		require.NoError(t, err, text)
		assert.Same(t, right, dimension, text)
		assert.Equal(t, right.Type(), fact.Type(), text)
		assert.Equal(t, want, scalar.Format(fact, names))
	}
	_, _, ok := scalar.EqualityOperands(bind(t, "id <= qty"))
	assert.False(t, ok)
}
