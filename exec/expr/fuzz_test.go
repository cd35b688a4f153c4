package expr_test

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/exec/expr"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Every overload meets every column that it takes, in every pairing of two rows.
func TestNoFunctionPanicsOrBreaksItsPromise(t *testing.T) {
	b := sampleBatch(t, sampleRows*sampleRows, func(i, c int) int { return (i + c*(i/sampleRows)) % sampleRows })
	for _, f := range scalar.FunctionsOf(scalar.Scalar) {
		if f.Kernel == "repeat" || f.Kernel == "pad" || f.Kernel == "numeric_power" {
			continue // The sample's numbers would give them huge results.
		}
		args := make([]scalar.Expr, len(f.Args))
		for turn := range 4 {
			for k, kind := range f.Args {
				var fitting []scalar.Expr
				for c, column := range sample {
					if column.t.Kind == kind || kind == types.Numeric && column.t.Kind == types.Decimal || kind == types.Unknown || kind > types.Map {
						fitting = append(fitting, &scalar.Column{Index: c, T: column.t})
					}
				}
				if args[k] = scalar.Null(types.Of(types.Int4)); len(fitting) > 0 {
					args[k] = fitting[len(fitting)-1-turn*(k+1)%len(fitting)]
				}
			}
			if e, err := scalar.Apply(f.Name, 1, args...); err == nil {
				checkResults(t, e, mustCompile(t, e), b)
			}
		}
	}
}

func checkResults(t *testing.T, e scalar.Expr, p *expr.Program, b *vector.Batch) {
	rewind(b)
	out, name := p.Eval(b), scalar.Format(e, nil)
	require.Equal(t, b.Len, out.Len(), name)
	for _, failure := range b.Failures {
		require.True(t, scalar.CanFail(e), "%s failed, though it cannot: %v", name, failure.Err)
		require.NotEqual(t, sqlerr.InternalError, sqlerr.From(failure.Err).Code, "%s: %v", name, failure.Err)
	}
	for i := range b.Len {
		if !out.IsNull(i) {
			require.NoError(t, types.CheckText(types.AppendText(nil, out.Type, out.Value(i))), name)
		}
	}
}

func FuzzPatternsAndTemplates(f *testing.F) {
	var exprs []scalar.Expr
	var programs []*expr.Program
	for _, text := range []string{
		"regexp_replace(s, v, s, 'g')", "regexp_split_to_array(s, v)", "s SIMILAR TO v", "REGEXP_EXTRACT(s, v, 1)",
		"to_timestamp(s, v)", "to_char(ts, v)", "to_char(-iv, v)", "to_char(d, v)", "to_char(f8, v)",
		"DATE_FORMAT(ts, v)", "UNIX_TIMESTAMP(s, v)", "ts AT TIME ZONE v", "jsonb_set(j, string_to_array(v, ','), to_jsonb(s))",
	} {
		e := mustBind(f, text)
		exprs, programs = append(exprs, e), append(programs, mustCompile(f, e))
	}
	f.Add("2026-01-31 10:00 +02", "YYYY-MM-DD HH24:MI TZH")
	f.Add("Größe 12", `(?i)^[a-z[:digit:]]+?\y(\d{1,2}|\x41)$`)
	f.Add("31 Jan 26 1.5Z", "d MMM yy s.SX")
	f.Add("a,b", `FM9G990D00S"é"`)
	b := sampleBatch(f, sampleRows, inOrder)
	f.Fuzz(func(t *testing.T, s, v string) {
		if types.CheckText([]byte(s+" "+v)) != nil || utf8.RuneCountInString(s+v) > 200 {
			t.Skip()
		}
		for c, column := range sample {
			if text, ok := map[string]string{"s": s, "v": v}[column.name]; ok {
				b.Cols[c].Reset(column.t)
				for range b.Len {
					b.Cols[c].AppendBytes([]byte(text))
				}
			}
		}
		for i, e := range exprs {
			checkResults(t, e, programs[i], b)
		}
	})
}
