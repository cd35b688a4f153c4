package vector

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/types"
)

func TestSortKeysCompareAsTheirValuesDo(t *testing.T) {
	for kind, texts := range map[types.Type][]string{
		types.Of(types.Int8):                {"-9223372036854775808", "-256", "-1", "0", "1", "255", "9223372036854775807"},
		types.Of(types.Float8):              {"-Infinity", "-2.5", "-1e-300", "-0", "0", "1e-300", "2.5", "Infinity", "NaN"},
		types.DecimalOf(30, 2):              {"-1e25", "-0.01", "0", "1", "1e25"},
		types.Of(types.Interval):            {"-1 mon", "-1 day 1 hour", "0", "24 hours", "1 day", "30 days", "1 mon", "1 mon -1 sec"},
		types.Of(types.Numeric):             {"-Infinity", "-10", "-9.51", "-9.5", "-9.50", "-0.1", "0", "0.00", "0.05", "9.5", "10", "10.0", "Infinity", "NaN"},
		types.Of(types.Bytea):               {`\x`, `\x00`, `\x0000`, `\x0001`, `\x00ff`, `\x01`, `\xff`, `\xff00`},
		types.ArrayOf(types.Of(types.Text)): {"{}", `{""}`, "{a}", "{a,a}", "{a,NULL}", "{aa}", "{NULL}", "{NULL,a}"},
		types.Of(types.JSONB): {
			"[]", "null", `""`, `"a"`, `"a\n"`, "-1", "1", "1.0", "false", "true", "[[]]", "[2]", "[null]", "[1, 1]", "{}", `{"a": 1}`, `{"aa": 0}`, `{"b": []}`,
		},
	} {
		v := New(kind)
		for _, text := range texts {
			x, err := types.Parse(kind, []byte(text))
			require.NoError(t, err)
			v.Append(x)
		}
		v.AppendNull()
		for _, descending := range []bool{false, true} {
			key := func(i int) []byte { return AppendSortKey(nil, v, i, descending, !descending) }
			for i := range texts {
				require.Equal(t, descending, bytes.Compare(key(i), key(len(texts))) < 0, "%s and NULL", texts[i])
				for j := range texts {
					want := types.Compare(kind, v.Value(i), v.Value(j))
					if descending {
						want = -want
					}
					require.Equal(t, want, bytes.Compare(key(i), key(j)), "%s and %s", texts[i], texts[j])
					require.Equal(t, want == 0, bytes.HasPrefix(key(i), key(j)), "%s and %s", texts[i], texts[j])
				}
			}
		}
	}
}
