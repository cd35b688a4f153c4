package expr_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/exec/expr"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

const (
	sampleRows = 6
	null       = "NULL"
)

type sampleColumn struct {
	name   string
	t      types.Type
	values [sampleRows]string
}

type values = [sampleRows]string

// sample is the table that the tests' expressions read.
var sample = []sampleColumn{
	{"b", types.Of(types.Bool), values{"t", "f", null, "t", "f", "t"}},
	{"i2", types.Of(types.Int2), values{"1", "0", "-7", "32767", "-32768", null}},
	{"i4", types.Of(types.Int4), values{"2", "0", null, "2147483647", "-2147483648", "-1"}},
	{"i8", types.Of(types.Int8), values{"1", null, "5000000000", "9223372036854775807", "-9223372036854775808", "-1"}},
	{"f4", types.Of(types.Float4), values{"1.5", "0", "0.1", null, "3e38", "NaN"}},
	{"f8", types.Of(types.Float8), values{"2", "-0", "0.1", "1e308", null, "-2.5"}},
	{"d", types.DecimalOf(12, 2), values{"1.50", "0", "0.10", "9999999999.99", "-2.50", null}},
	{"rate", types.DecimalOf(8, 4), values{"1.5", "2", null, "0.0001", "-1", "9999.9999"}},
	{"wide", types.DecimalOf(30, 10), values{"1.5", "0", "5000000000", "99999999999999999999.9999999999", null, "-0.0000000005"}},
	{"n", types.Of(types.Numeric), values{"1.500", "0.0", null, "123456789012345678901234567890123456789012.5", "NaN", "-1"}},
	{"s", types.Of(types.Text), values{"abc", "", "12", null, "Größe_%", "1.5"}},
	{"v", types.Type{Kind: types.Text, Precision: 3}, values{"abc", "a%", null, "", "Grö", `a\`}},
	{"bin", types.Of(types.Bytea), values{"abc", "", `\x00ff`, null, "a%", "é"}},
	{"dt", types.Of(types.Date), values{"2026-01-31", "1970-01-01", "2024-02-29", null, "1969-12-31", "1600-03-01"}},
	{"tm", types.Of(types.Time), values{"10:00", "00:00", "23:59:59.999999", "24:00", null, "01:00"}},
	{"ts", types.Of(types.Timestamp), values{"2026-01-31", "1970-01-01 00:00:00.5", null, "2026-03-31 10:00:00.0005", "1969-12-31 23:59:59.25", "1600-03-01"}},
	{"tz", types.Type{Kind: types.Timestamptz, Scale: 3}, values{"2026-01-31", null, "2024-02-29 12:00+02", "2026-03-31 10:00:00.001", "1969-12-31 23:59:59.25", "2000-01-01"}},
	{"iv", types.Of(types.Interval), values{"1 month", "0", "1 day -23:00", "-1 year 2 days 03:04:05.6", "1 day", null}},
	{"u", types.Of(types.UUID), values{"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", null, "00000000000000000000000000000000", "ffffffff-0000-0000-0000-000000000001", "a0eebc999c0b4ef8bb6d6bb9bd380a11", null}},
	{"j", types.Of(types.JSONB), values{`{"a": {"b": [5, "x\ty", null]}, "n": 1.50, "abc": true}`, `[1, [2, 3], {"a": null}, "abc"]`, `"abc"`, null, "null", "2.5"}},
	{"ai", types.ArrayOf(types.Of(types.Int4)), values{"{1,2,3}", "{}", "{NULL,0}", "{2147483647}", null, "{-1,2,-1}"}},
	{"al", types.ArrayOf(types.Of(types.Int8)), values{"{1,2,3}", "{}", "{NULL,0}", "{5000000000}", "{1}", null}},
	{"ad", types.ArrayOf(types.DecimalOf(4, 1)), values{"{1,2,3}", null, "{NULL,0.1}", "{1.5}", "{}", "{-1}"}},
	{"at", types.ArrayOf(types.Of(types.Text)), values{"{a,b,0}", `{"",abc}`, "{12,NULL}", "{}", null, `{"a b",1.5,"\"",n}`}},
}

type sampleScope struct{}

func (sampleScope) Resolve(ref *ast.ColumnRef) (scalar.Expr, error) {
	i := slices.IndexFunc(sample, func(c sampleColumn) bool { return c.name == ref.Column.Name })
	if i < 0 {
		return nil, sqlerr.New(sqlerr.UndefinedColumn, "no column %s", ref.Column.Name).At(ref.Pos)
	}
	return &scalar.Column{Index: i, T: sample[i].t}, nil
}

// sampleBatch has n rows, in which column c of row i is from the sample's row
// rowOf(i, c). The slots of its NULLs hold values that would make trouble.
func sampleBatch(t testing.TB, n int, rowOf func(i, c int) int) *vector.Batch {
	b := &vector.Batch{Len: n}
	for c, column := range sample {
		var parsed [sampleRows]types.Value
		for i, text := range column.values {
			parsed[i] = types.Value{Null: true, Int: math.MinInt64, Float: math.MaxFloat64, Wide: types.Wide{Hi: math.MinInt64}, Bytes: []byte(`\`)}
			if text != null {
				var err error
				parsed[i], err = types.Parse(column.t, []byte(text))
				require.NoError(t, err)
			}
		}
		v := vector.New(column.t)
		for i := range n {
			v.Append(parsed[rowOf(i, c)])
		}
		b.Cols = append(b.Cols, v)
	}
	return b
}

func inOrder(i, _ int) int { return i % sampleRows }

// rewind takes back the vectors and failures of a batch from sampleBatch.
func rewind(b *vector.Batch) {
	n, cols := b.Len, b.Cols
	b.Reset()
	b.Len, b.Cols = n, cols
}

func bind(text string) (scalar.Expr, error) {
	statements, err := sql.Parse("SELECT "+text, sql.Limits{})
	if err != nil {
		return nil, err
	}
	e, err := scalar.Bind(statements[0].AST.(*ast.Select).Items[0].Expr, sampleScope{})
	if err != nil {
		return nil, err
	}
	return scalar.Resolved(e), nil
}

func mustBind(t testing.TB, text string) scalar.Expr {
	e, err := bind(text)
	require.NoError(t, err, text)
	return e
}

func mustCompile(t testing.TB, e scalar.Expr) *expr.Program {
	p, err := expr.Compile(e)
	require.NoError(t, err)
	return p
}
