package kafka

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

func TestStoredFormsAreStable(t *testing.T) {
	output := []byte{
		1,                    // version
		14,                   // length of the block
		12,                   // its length once decompressed
		11 * 4,               // S2: a literal of 12 bytes
		7, 1, 'k', 1, 'v', 6, // key, value and timestamp
		1, 1, 'k', // a tombstone
		2, 1, 'w', // no key
	}
	var w blockBuilder
	w.add([]byte("k"), []byte("v"), 3, nil)
	w.add([]byte("k"), nil, unstamped, nil)
	w.add(nil, []byte("w"), unstamped, nil)
	require.Equal(t, output[2:], w.appendTo(nil))

	blocks, err := splitOutput(output)
	require.NoError(t, err)
	require.Len(t, blocks, 1)
	var u unpacked
	require.NoError(t, u.unpack(blocks[0], "t"))
	require.Len(t, u.records, 3)
	require.EqualValues(t, 3, u.records[0].Timestamp.UnixMilli())
	require.Nil(t, u.records[1].Value)
	require.Nil(t, u.records[2].Key)
	require.Equal(t, "w", string(u.records[2].Value))

	marker := newProgress(job).marker(300)
	require.Equal(t, jobProgress, marker.Topic)
	require.Equal(t, "run-1", string(marker.Key))
	require.Equal(t, []byte{1, 0xac, 2}, marker.Value)
}

func TestStoredHeadersAreStable(t *testing.T) {
	var w blockBuilder
	w.add(nil, nil, unstamped, types.AppendNullItem(types.AppendBytesItem(types.AppendBytesItem(types.AppendBytesItem(nil, []byte("a")), nil), []byte("b"))))
	require.Equal(t, []byte{8, 2, 2, 1, 'a', 0, 0, 1, 'b'}, w.records.Data)
	var u unpacked
	require.NoError(t, u.unpack(w.appendTo(nil), "t"))
	require.Equal(t, []kgo.RecordHeader{{Key: "a", Value: []byte{}}, {Key: "b"}}, u.records[0].Headers)
}

func TestDamagedOutputIsRefused(t *testing.T) {
	_, err := splitOutput([]byte{2})
	requireCode(t, err, sqlerr.FeatureNotSupported, "version 2")
	_, err = splitOutput([]byte{1, 9, 0})
	requireCode(t, err, sqlerr.DataCorrupted)
	for _, block := range [][]byte{{5, 0, 1}, {1, 0, 16}, {1, 0, 8}, {2, 4, 2, 9}} {
		requireCode(t, new(unpacked).unpack(block, "t"), sqlerr.DataCorrupted)
	}
}
