package sql

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

func TestOperatorsGroupAsInPostgres(t *testing.T) {
	for text, want := range map[string]string{
		"6 | 1 & 4":                     "((6 | 1) & 4)",
		"1 << 2 + 3 | 4":                "((1 << (2 + 3)) | 4)",
		"- a ^ b ^ c":                   "(((- a) ^ b) ^ c)",
		"a * b ^ c":                     "(a * (b ^ c))",
		"a*-b":                          "(a * (- b))",
		"a<-1":                          "(a < (-1))",
		"a @- b":                        "(a @- b)",
		"a != b":                        "(a <> b)",
		"a <=> b = c":                   "((a <=> b) = c)",
		"a && b OR c":                   "((a && b) OR c)",
		"1--2\n+ 1":                     "(1 + 1)",
		"1 +/* a /* b */ c */ 2":        "(1 + 2)",
		"5 /*! + 1 */":                  "5",
		"-(2147483648)":                 "(-2147483648)",
		"- - 1":                         "1",
		"NOT a IS NULL":                 "(NOT (a IS NULL))",
		"NOT a BETWEEN b AND c":         "(NOT (a BETWEEN b AND c))",
		"a ISNULL NOTNULL":              "((a IS NULL) IS NOT NULL)",
		"a IS TRUE = b":                 "((a IS TRUE) = b)",
		"a = b LIKE c":                  "(a = (b LIKE c))",
		"a IN (1) IN (true)":            "((a IN (1)) IN (true))",
		"a + NOT b IS NULL * c":         "(a + (NOT ((b IS NULL) * c)))",
		"a * ~ b + c":                   "(a * (~ (b + c)))",
		"a BETWEEN ASYMMETRIC b AND c":  "(a BETWEEN b AND c)",
		"(a AND b) AND c":               "((a AND b) AND c)",
		"doc -> 'x' ->> 1 IS NOT FALSE": "(((doc -> 'x') ->> 1) IS NOT FALSE)",
	} {
		assert.Equal(t, want, show(parseExpr(t, text)), text)
	}
}

func randomExpr(t *rapid.T, depth int) ast.Expr {
	sub := func() ast.Expr { return randomExpr(t, depth-1) }
	flag := func() bool { return rapid.Bool().Draw(t, "flag") }
	oneOf := func(words string) string { return rapid.SampledFrom(strings.Fields(words)).Draw(t, "word") }
	optional := func() ast.Expr {
		if flag() {
			return sub()
		}
		return nil
	}
	if depth == 0 {
		if flag() {
			return &ast.Literal{Kind: ast.Number, Text: oneOf("1 -2 3.5")}
		}
		return &ast.ColumnRef{Column: ast.Ident{Name: oneOf("a key rank escape zone interval date div")}}
	}
	switch oneOf("leaf unary binary binary binary logical not is distinct in between like case cast call") {
	case "unary":
		e := &ast.Unary{Op: oneOf("- + ~ @"), Operand: sub()}
		if _, folds := e.Operand.(*ast.Literal); folds && e.Op == "-" {
			return e.Operand
		}
		return e
	case "binary":
		return &ast.Binary{Op: oneOf("= <> < <= > >= + - * / % ^ || | & # << ->> ~"), Left: sub(), Right: sub()}
	case "logical":
		e := &ast.Logical{Op: rapid.SampledFrom([]ast.LogicalOp{ast.And, ast.Or}).Draw(t, "op"), Args: []ast.Expr{sub(), sub()}}
		if flag() {
			e.Args = append(e.Args, sub())
		}
		return e
	case "not":
		return &ast.Not{Operand: sub()}
	case "is":
		return &ast.Is{Operand: sub(), Not: flag(), Test: ast.IsTest(rapid.IntRange(0, 3).Draw(t, "test"))}
	case "distinct":
		return &ast.IsDistinct{Left: sub(), Not: flag(), Right: sub()}
	case "in":
		return &ast.In{Operand: sub(), Not: flag(), List: []ast.Expr{sub(), sub()}}
	case "between":
		return &ast.Between{Operand: sub(), Not: flag(), Low: sub(), High: sub()}
	case "like":
		return &ast.Like{Operand: sub(), Not: flag(), IgnoreCase: flag(), Pattern: sub(), Escape: optional()}
	case "case":
		return &ast.Case{Operand: optional(), Whens: []ast.When{{Cond: sub(), Result: sub()}}, Else: optional()}
	case "cast":
		return &ast.Cast{Operand: sub(), Type: types.Of(types.Kind(rapid.IntRange(int(types.Bool), int(types.Interval)).Draw(t, "kind")))}
	case "call":
		return &ast.Call{Name: ast.Ident{Name: oneOf("coalesce nullif mod")}, Args: []ast.Expr{sub(), sub()}}
	}
	return randomExpr(t, 0)
}

func TestTreesPrintedWithMinimalParenthesesParseBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			e := randomExpr(t, rapid.IntRange(1, 4).Draw(t, "depth"))
			text := printer{minimal: true}.operand(e, 0)
			require.Equal(t, show(e), show(parseExpr(t, text)), text)
		}
	})
}

func TestNodesPointAtTheirOperators(t *testing.T) {
	const text = "SELECT 1; SELECT NOT t.é || f(-1)::text NOT LIKE 'x' OR CASE WHEN b IS NULL THEN CAST(c AS int) END IN (d * 2)"
	statements, err := Parse(text, testLimits)
	require.NoError(t, err)
	var got []string
	ast.Walk(statements[1].AST.(*ast.Select).Items[0].Expr, func(e ast.Expr) bool {
		got = append(got, text[e.Position()-1:][:2])
		return true
	})
	assert.Equal(t, "OR,NO,NO,||,t.,::,f(,-1,'x,IN,CA,IS,b ,CA,c ,* ,d ,2)", strings.Join(got, ","))
}

func TestTypeNames(t *testing.T) {
	for text, want := range map[string]string{
		"BOOL": "boolean", "TINYINT": "smallint", "pg_catalog.int4": "integer", `"int8"`: "bigint",
		"FLOAT": "double precision", "FLOAT(24)": "real", "FLOAT(25)": "double precision", "DOUBLE": "double precision",
		"DOUBLE PRECISION": "double precision", "DECIMAL": "numeric", "DEC(5)": "numeric(5,0)", "NUMERIC(38, 38)": "numeric(38,38)",
		"STRING": "text", "VARCHAR": "text", "VARCHAR(2147483647)": "text", "CHARACTER VARYING(5)": "character varying(5)",
		"BYTES": "bytea", "VARBINARY": "bytea", "DATE": "date", "TIME(0)": "time(0) without time zone",
		"TIMESTAMP(9) WITHOUT TIME ZONE": "timestamp(9) without time zone", "TIMESTAMP WITH TIME ZONE": "timestamp with time zone",
		"TIMESTAMP_LTZ(3)": "timestamp(3) with time zone", "TIMESTAMP(3) WITH LOCAL TIME ZONE": "timestamp(3) with time zone",
		"INTERVAL": "interval",
	} {
		assert.Equal(t, want, parseExpr(t, "a::"+text).(*ast.Cast).Type.String(), text)
		assert.Equal(t, "('v'::"+want+")", show(parseExpr(t, text+" 'v'")), text)
	}
	assert.Equal(t, "(a::interval)", show(parseExpr(t, "a::INTERVAL DAY(3) TO SECOND")))

	for _, text := range []string{
		"§xml", "§CHAR(3)", "§character", "int §MULTISET", "§MULTISET<INT>", "MAP<§INT[], INT>", "ARRAY<§CHAR>",
		"§numeric(39)", "§numeric(2, 3)", "§numeric(2, -1)", "§time with time zone", "§VARBINARY(4)", "interval §day", "interval§(3)",
	} {
		requireError(t, sqlerr.FeatureNotSupported, "SELECT a::"+text)
	}
	for _, text := range []string{"numeric(§0)", "varchar(§0)", "varchar(§99999999999999999999)", "timestamp(§10)", "float(§54)"} {
		requireError(t, sqlerr.InvalidParameterValue, "SELECT a::"+text)
	}
	assert.Contains(t, requireError(t, sqlerr.UndefinedObject, "SELECT a::§bigitn").HintText, `"bigint"`)
}

func TestIntervalQualifiersMoveIntoTheText(t *testing.T) {
	for text, want := range map[string]string{
		"'1 month'":                   "1 month",
		"'5' SECOND":                  "5 second",
		"'-1.25' SECOND(2)":           "-1.25 second",
		"'100' DAY(3)":                "100 day",
		"'5' MINUTES":                 "5 minute",
		"'7' DAY TO MINUTE":           "7 minute",
		"'-1-2' YEAR TO MONTH":        "-1 year -2 month",
		"'1 2' DAY TO HOUR":           "1 day 2 hour",
		"'-1 2:03' DAY TO MINUTE":     "-1 day 2:03:00",
		"'1 2:03:04.5' DAY TO SECOND": "1 day 2:03:04.5",
		"'2:03' HOUR TO MINUTE":       "2:03:00",
		"'-2:03' MINUTE TO SECOND":    "-00:2:03",
	} {
		assert.Equal(t, "('"+want+"'::interval)", show(parseExpr(t, "(INTERVAL "+text+")")), text)
	}
	// Postgres cuts these down to one day and to 1.3 seconds.
	requireError(t, sqlerr.FeatureNotSupported, "SELECT INTERVAL '1.5' §DAY")
	requireError(t, sqlerr.FeatureNotSupported, "SELECT INTERVAL '1.25' §SECOND(1)")
	// In Postgres, this is five seconds under the name minutes.
	requireError(t, sqlerr.SyntaxError, "SELECT INTERVAL '5' §MINUTES FROM t")
}

func TestNestedTypeNames(t *testing.T) {
	for text, want := range map[string]string{
		"json": "jsonb", "uuid[3]": "uuid[]", "int ARRAY": "integer[]", "ARRAY<ARRAY<INT NOT NULL>>[]": "integer[][][]",
		"MAP<STRING, ROW<orderId INT 'why', `a b` ARRAY<DATE>>>": `MAP<text, ROW<"orderId" integer, "a b" date[]>>`,
		"ROW(a INT NULL, b ROW(c TEXT))":                         "ROW<a integer, b ROW<c text>>",
	} {
		cast := parseOne[*ast.Select](t, "SELECT a::"+text+"=b").Items[0].Expr.(*ast.Binary).Left.(*ast.Cast)
		assert.Equal(t, want, cast.Type.String())
	}
}

func TestNestedValuesGroupAsInPostgres(t *testing.T) {
	for text, want := range map[string]string{
		"-a[1 + 2][:n].f::int":              "(- ((a[(1 + 2)][:n]).f::integer))",
		"s.t.r.f.g || (r).f":                "(((s.t.r).f).g || (r).f)",
		"ARRAY[[1], ARRAY[]][2]":            "array<array<1>, array<>>[2]",
		"(a, b + 1) IN (ROW(1, 2), (3, 4))": "(record<a, (b + 1)> IN (record<1, 2>, record<3, 4>))",
		"MAP['k', map['k']]":                "map<'k', map['k']>",
		"NOT a || b = SOME (c) AND d":       "((NOT ((a || b) = ANY(c))) AND d)",
		"a LIKE (b, c)":                     "(a LIKE record<b, c>)",
	} {
		assert.Equal(t, want, show(parseOne[*ast.Select](t, "SELECT "+text).Items[0].Expr), text)
	}
}

func TestKeywordArgumentsBecomeCalls(t *testing.T) {
	for text, want := range map[string]string{
		"FLOOR(a + b TO HOUR)":                     "floor((a + b), 'hour')",
		"TIMESTAMPADD(Day, 1, a)":                  "timestampadd('day', 1, a)",
		"make_interval(1, days => a)":              "make_interval(1, 0, 0, a)",
		"EXTRACT(Year FROM a + b)":                 "extract('year', (a + b))",
		"position(a || b IN c)":                    "position(c, (a || b))",
		"substring(a FOR 2 FROM 3)":                "substring(a, 3, 2)",
		"substring(a FOR 2)":                       "substring(a, 1, (2::integer))",
		"overlay(a PLACING b FROM 1 FOR 2)":        "overlay(a, b, 1, 2)",
		"trim(LEADING 'x' FROM a) || trim(a, b)":   "(ltrim(a, 'x') || btrim(a, b))",
		"a + b::date AT TIME ZONE c[1]::text || d": "((a + timezone((c[1]::text), (b::date))) || d)",
		"a AT TIME ZONE b AT TIME ZONE c":          "timezone(c, timezone(b, a))",
	} {
		assert.Equal(t, want, show(parseOne[*ast.Select](t, "SELECT "+text).Items[0].Expr), text)
	}
}
