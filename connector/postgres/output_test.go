package postgres

import (
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// notes returns rows of pairs with the id 1.
func notes(texts ...string) *vector.Batch {
	b := &vector.Batch{Len: len(texts)}
	ids, column := b.AddColumn(types.Of(types.Int4)), b.AddColumn(types.Of(types.Text))
	for _, text := range texts {
		if ids.Append(types.Value{Int: 1}); text == null {
			column.AppendNull()
		} else {
			column.Append(types.Value{Bytes: []byte(text)})
		}
	}
	return b
}

func stored(t *testing.T, key []int, b *vector.Batch) []byte {
	def := pairs(leastJDBC)
	def.Key = key
	sink, err := JDBC.Sink(def, connector.Env{})
	require.NoError(t, err)
	w, err := sink.Open(connector.WriteSpec{Job: "j"})
	require.NoError(t, err)
	w.Encode(b)
	_, err = w.Write(t.Context(), b)
	require.NoError(t, err)
	data, err := w.Cut()(t.Context())
	require.NoError(t, err)
	return data
}

func TestOutputKeepsItsStoredForm(t *testing.T) {
	const names = "\x01\x02\x02id\x04note"
	assert.Equal(t, names+"\x00"+"1\ta\\tb\n1\t\\N\n", string(stored(t, nil, notes("a\tb", null))))

	b := notes("old", "new", "new")
	b.Changes = []vector.Change{{Kind: vector.UpdateBefore}, {Kind: vector.UpdateAfter}, {Kind: vector.Delete}}
	one, _ := vector.AppendKey(nil, b.Cols[:1], 0)
	key := string(rune(len(one))) + string(one)
	assert.Equal(t, names+"\x01\x00"+"\x00"+key+"\x061\tnew\n"+"\x01"+key+"\x021\n", string(stored(t, []int{0}, b)))
}

func FuzzTextReachesPostgresUnchanged(f *testing.F) {
	for _, text := range []string{"", `\N`, `\.`, "a\tb\r\n\\", `\\t`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		out, err := decodeOutput(stored(t, nil, notes(text, null)))
		require.NoError(t, err)
		rows, err := out.rows()
		require.NoError(t, err)
		require.Len(t, rows, 2)
		arrays, err := textArrays([][]byte{rows[0].line, rows[1].line}, 2)
		require.NoError(t, err)
		var got []pgtype.Text
		require.NoError(t, pgtype.NewMap().Scan(pgtype.TextArrayOID, pgtype.BinaryFormatCode, arrays[1], &got))
		if text != null {
			require.Equal(t, []pgtype.Text{{String: text, Valid: true}, {}}, got)
		}
	})
}

func TestMarkerMustFitTheCheckpoint(t *testing.T) {
	m, r := marker{table: "progress"}, connector.Recovery{Confirmed: 3, Pending: make([]connector.Output, 2)}
	for marked := uint64(3); marked <= 5; marked++ {
		published, err := m.judge(marked, r)
		require.NoError(t, err)
		assert.Equal(t, marked, published)
	}
	_, err := m.judge(2, r)
	assert.ErrorContains(t, err, "behind its checkpoint")
	_, err = m.judge(6, r)
	assert.ErrorContains(t, err, "ahead of its checkpoint")
	r.Settling = true
	published, err := m.judge(6, r)
	require.NoError(t, err)
	assert.EqualValues(t, 5, published)
}
