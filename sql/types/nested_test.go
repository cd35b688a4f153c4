package types

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/sqlerr"
)

var (
	textArray = ArrayOf(Of(Text))
	pair      = RowOf(Column{"n", Of(Int4)}, Column{"Odd name", Of(Text)})
	deep      = MapOf(Of(Int8), ArrayOf(RowOf(Column{"p", pair}, Column{"w", DecimalOf(30, 1)}, Column{"j", Of(JSONB)})))
)

func TestNestedTypesCompareByStructure(t *testing.T) {
	assert.True(t, ArrayOf(Of(Text)) == textArray)
	assert.False(t, ArrayOf(Type{Kind: Text, Precision: 3}) == textArray)
	assert.Equal(t, `MAP<bigint, ROW<p ROW<n integer, "Odd name" text>, w numeric(30,1), j jsonb>[]>`, deep.String())
}

func TestStoredFormOfItems(t *testing.T) {
	v, err := Parse(ArrayOf(pair), []byte(`{"(-300,ab)",NULL,"(0,)"}`))
	require.NoError(t, err)
	assert.Equal(t, []byte{7, 3, 0x57, 2, 3, 'a', 'b', 0, 3, 1, 0}, v.Bytes)
}

func TestNestedText(t *testing.T) {
	long := strings.Repeat("x", 20000)
	for _, c := range []struct {
		t        Type
		in, want string
	}{
		{textArray, ` { a b , "",null,"NULL", c\,\  ,"\"\\"} `, `{"a b","",NULL,"NULL","c, ","\"\\"}`},
		{ArrayOf(textArray), `{{` + long + `},{},NULL}`, `{{` + long + `},{},NULL}`},
		{ArrayOf(Of(Float8)), `{1.5,NaN,-0}`, `{1.5,NaN,-0}`},
		{pair, `( 1 ,"a""b"\\)`, `(1,"a""b\\")`},
		{pair, `(,"")`, `(,"")`},
		{Of(UUID), `{A0EEBC99-9c0b4ef8-bb6d6bb9-bd380a11}`, `a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11`},
		{Of(JSONB), `{"bb":1e2,"c":[-0,1.50,"\u00e9\/\u0001"],"bb":{}}`, `{"c": [0, 1.50, "é/\u0001"], "bb": {}}`},
		{deep, `{"10": null, "9": [], "09": [{"p": {"n": 1}, "w": 2, "j": [1]}]}`, `{"9": [{"p": {"n": 1, "Odd name": null}, "w": 2.0, "j": [1]}], "10": null}`},
	} {
		v, err := Parse(c.t, []byte(c.in))
		require.NoError(t, err, c.in)
		assert.Equal(t, c.want, string(AppendText(nil, c.t, v)))
	}
}

func TestJSONBIsBounded(t *testing.T) {
	_, err := AppendJSONB(nil, bytes.Repeat([]byte("["), 1<<20))
	assert.Equal(t, sqlerr.StatementTooComplex, sqlerr.From(err).Code)
	_, err = AppendJSONB(nil, []byte("["+strings.Repeat("1e100000,", 1000)+"1]"))
	assert.ErrorIs(t, err, ErrOutgrown)
	_, err = Parse(ArrayOf(Of(Numeric)), []byte("{"+strings.Repeat("1e100000,", 1000)+"1}"))
	assert.ErrorIs(t, err, ErrOutgrown)
}

// Whatever is read is written so that it reads back equal, and jsonb accepts
// what encoding/json does, but for the values that it cannot hold.
func FuzzNestedText(f *testing.F) {
	for _, seed := range []string{`{a,"b\"",NULL}`, `{{1},{}}`, `(1,"a""")`, `{"1":[{"p":{"n":1},"j":{"b":1.0,"a":"\ud83d\ude00"}}]}`, `[1.,01]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, typ := range []Type{textArray, ArrayOf(textArray), pair, ArrayOf(pair), deep, Of(JSONB), Of(UUID)} {
			v, err := Parse(typ, text)
			if typ.Kind == JSONB && (err == nil || sqlerr.From(err).Code == sqlerr.InvalidTextRepresentation && !bytes.Contains(text, []byte(`\u`))) {
				require.Equal(t, json.Valid(text), err == nil)
			}
			if err == nil {
				again, err := Parse(typ, AppendText(nil, typ, v))
				require.NoError(t, err)
				require.Equal(t, string(v.Bytes), string(again.Bytes))
				require.Zero(t, Compare(typ, v, again))
			}
		}
	})
}
