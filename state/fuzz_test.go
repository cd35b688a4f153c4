package state

import (
	"maps"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"
)

func addChangelogs(f *testing.F) {
	for _, seed := range []string{
		goldenChangelog, "\x01\x05a", "\x02\x01a\x01b", "\x0f\x01b\x01a", "\x01\x00\x00", "\x00\x80\x00", "\x00\x81\x00a",
		"\x01\x02a\x00\x01x\x01\x01a\x01y\x00\x02a\x00",
	} {
		f.Add([]byte(seed))
	}
}

// outcome returns the state that records lead to, or false if they are malformed.
func outcome(records []byte) (map[string]string, bool) {
	model := map[string]string{}
	for len(records) > 0 {
		kind, key, value, n := readRecord(records)
		switch records = records[n:]; {
		case n == 0, kind == kindDeleteRange && string(key) >= string(value):
			return nil, false
		case kind == kindSet:
			model[string(key)] = string(value)
		case kind == kindDelete:
			delete(model, string(key))
		default:
			maps.DeleteFunc(model, func(k, _ string) bool { return k >= string(key) && k < string(value) })
		}
	}
	return model, true
}

// FuzzReplay holds Pebble, which decodes the records for itself, to the same reading of them as Load.
func FuzzReplay(f *testing.F) {
	addChangelogs(f)
	f.Fuzz(func(t *testing.T, records []byte) {
		s, err := OpenScratch("/work", Options{FS: vfs.NewMem()})
		require.NoError(t, err)
		defer func() { require.NoError(t, s.Close()) }()
		model, sound := outcome(records)
		if sound {
			require.NoError(t, s.Replay(records))
		} else {
			require.ErrorIs(t, s.Replay(records), ErrBadRecord)
		}
		requireLoads(t, model, s, nil, nil)
		requireHolds(t, model, s)
	})
}

func FuzzSorter(f *testing.F) {
	addChangelogs(f)
	f.Fuzz(func(t *testing.T, records []byte) {
		var s sorter
		model, sound := outcome(records)
		if !sound || !s.load(records) {
			return // Replay gives it no such records
		}
		s.sort(s.items, 0)
		var keys []string
		for _, it := range s.items {
			if it.set && !it.replaced {
				value, _ := readField(records, int(it.end))
				keys = append(keys, string(s.key(it)))
				require.Equal(t, model[string(s.key(it))], string(value))
			}
		}
		require.Equal(t, slices.Sorted(maps.Keys(model)), keys)
	})
}
