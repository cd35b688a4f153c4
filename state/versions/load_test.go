package versions

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/state"
)

// FuzzLoad takes writes as lines: a key that is deleted, or key=value.
func FuzzLoad(f *testing.F) {
	const at = "\x80\x00\x00\x00\x00\x00\x00"
	f.Add([]byte("k" + at + "\x01=row\nk" + at + "\x02\x00=\nk" + at + "\x03=again\nk" + at + "\x01"))
	f.Add([]byte("k" + at + "\x02\x00=\nk" + at + "\x02\x00"))
	f.Add([]byte("k" + at + "\x02x="))
	f.Add([]byte("short=row"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var writes []state.Write
		for line := range bytes.SplitSeq(data, []byte("\n")) {
			key, value, set := bytes.Cut(line, []byte("="))
			writes = append(writes, state.Write{Key: key, Value: value, Deletes: !set})
		}
		x, err := Open(Config{})
		require.NoError(t, err)
		defer x.Close()
		if err := x.load(writes); err != nil {
			require.Equal(t, sqlerr.DataCorrupted, sqlerr.From(err).Code)
			return
		}
		keys := x.Keys()
		require.NoError(t, x.load(writes))
		require.Equal(t, keys, x.Keys(), "a restore may repeat writes")
		for i := range writes {
			writes[i].Value, writes[i].Deletes = nil, true
		}
		require.NoError(t, x.load(writes))
		require.Zero(t, x.Keys())
	})
}
