package kafka

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/sqlerr"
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
	w.add([]byte("k"), []byte("v"), 3)
	w.add([]byte("k"), nil, unstamped)
	w.add(nil, []byte("w"), unstamped)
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

func TestDamagedOutputIsRefused(t *testing.T) {
	_, err := splitOutput([]byte{2})
	requireCode(t, err, sqlerr.FeatureNotSupported, "version 2")
	_, err = splitOutput([]byte{1, 9, 0})
	requireCode(t, err, sqlerr.DataCorrupted)
	for _, block := range [][]byte{{5, 0, 1}, {1, 0, 8}, {2, 4, 2, 9}} {
		requireCode(t, new(unpacked).unpack(block, "t"), sqlerr.DataCorrupted)
	}
}
