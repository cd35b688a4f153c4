package versions

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/asofdb/asof/state"
)

type mapStore map[string][]byte

func (s mapStore) Set(key, value []byte) { s[string(key)] = append([]byte(nil), value...) }
func (s mapStore) Delete(key []byte)     { delete(s, string(key)) }

func (s mapStore) Load(_, _ []byte, fn func([]state.Write) error) error {
	var writes []state.Write
	for _, key := range slices.Sorted(maps.Keys(s)) {
		writes = append(writes, state.Write{Key: []byte(key), Value: s[key]})
	}
	return fn(writes)
}

// logStore loads as a restore does: from an image, and then by repeating the
// writes from some time before the image was made.
type logStore struct {
	mapStore
	log    []state.Write
	random *rand.Rand
}

func (s *logStore) Set(key, value []byte) {
	s.mapStore.Set(key, value)
	s.log = append(s.log, state.Write{Key: bytes.Clone(key), Value: bytes.Clone(value)})
}

func (s *logStore) Delete(key []byte) {
	s.mapStore.Delete(key)
	s.log = append(s.log, state.Write{Key: bytes.Clone(key), Deletes: true})
}

func (s *logStore) Load(_, _ []byte, fn func([]state.Write) error) error {
	image, made := mapStore{}, s.random.IntN(len(s.log)+1)
	for _, w := range s.log[:made] {
		if image.Set(w.Key, w.Value); w.Deletes {
			image.Delete(w.Key)
		}
	}
	return errors.Join(image.Load(nil, nil, fn), fn(s.log[s.random.IntN(made+1):]))
}

func open(t require.TestingT, store Store) *Index {
	x, err := Open(Config{Store: store, Prefix: []byte("p")})
	require.NoError(t, err)
	return x
}

func at(x *Index, key string, time int64) string {
	rows := make([][]byte, 1)
	x.Lookup(Keys{Offsets: []uint32{0, uint32(len(key))}, Data: []byte(key)}, []int64{time}, rows)
	return string(rows[0])
}

func spareNone([]byte) bool { return false }

func pruneAll(x *Index) {
	for x.Prune(7); x.Pruning(); {
		x.Prune(7)
	}
}

func TestHistory(t *testing.T) {
	type change struct {
		time int64
		row  string // empty for a delete
	}
	for name, c := range map[string]struct {
		log  []change
		want map[int64]string
	}{
		"the greatest time at or before": {[]change{{20, "b"}, {10, "a"}}, map[int64]string{9: "", 10: "a", 19: "a", 20: "b"}},
		"the last of equal times":        {[]change{{10, "a"}, {10, "b"}}, map[int64]string{10: "b"}},
		"a delete keeps the past":        {[]change{{10, "a"}, {20, ""}}, map[int64]string{19: "a", 20: ""}},
		"a delete is never early":        {[]change{{5, "a"}, {30, "b"}, {20, ""}}, map[int64]string{25: "a", 30: ""}},
		"a second delete is nothing":     {[]change{{10, "a"}, {20, ""}, {30, ""}, {25, "b"}}, map[int64]string{22: "", 35: "b"}},
		"a write cancels a delete":       {[]change{{10, "a"}, {20, ""}, {15, "b"}}, map[int64]string{12: "a", 25: "b"}},
		"so does one at the same time":   {[]change{{10, "a"}, {20, ""}, {10, "b"}}, map[int64]string{25: "b"}},
		"an older write does not":        {[]change{{10, "a"}, {20, ""}, {5, "b"}}, map[int64]string{7: "b", 25: ""}},
		"nor before an early delete":     {[]change{{30, "a"}, {20, ""}, {10, "b"}}, map[int64]string{25: "b", 35: ""}},
		"a replay changes nothing": {
			[]change{{10, "a"}, {20, ""}, {30, "b"}, {10, "a"}, {20, ""}, {30, "b"}},
			map[int64]string{15: "a", 25: "", 35: "b"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			store := mapStore{}
			x := open(t, store)
			for _, change := range c.log {
				if change.row == "" {
					x.Delete([]byte("k"), change.time)
				} else {
					x.Put([]byte("k"), change.time, []byte(change.row))
				}
			}
			for _, x := range []*Index{x, open(t, store)} {
				for time, want := range c.want {
					require.Equal(t, want, at(x, "k", time), "at %d", time)
				}
			}
		})
	}
}

func TestDiscardedVersionDoesNotUncoverAnOlderOne(t *testing.T) {
	store := mapStore{}
	x := open(t, store)
	x.Put([]byte("k"), 10, []byte("a"))
	x.Put([]byte("k"), 50, []byte("c"))
	x.Advance(100)
	x.Put([]byte("k"), 40, []byte("b"))
	require.Len(t, store, 2)
	require.Empty(t, at(x, "k", 45))
	require.Equal(t, "c", at(x, "k", 55))
}

func TestDeletedKeysEndUpCostingNothing(t *testing.T) {
	store := mapStore{}
	x := open(t, store)
	empty := x.Size()
	for i := range 200_000 {
		x.Put(fmt.Append(nil, i), 10, bytes.Repeat([]byte("r"), 1+i%90))
	}
	x.Truncate(20, spareNone)
	x.Advance(20)
	require.False(t, x.Prunable(), "superseded at the horizon is not before it")
	x.Advance(21)
	require.True(t, x.Prunable())
	pruneAll(x)
	require.Empty(t, store)
	require.Equal(t, empty, x.Size())
	require.False(t, x.Prunable())
}

func TestRowsLargerThanAPage(t *testing.T) {
	x := open(t, nil)
	defer x.Close()
	for i, size := range []int{9 << 20, 3, 20 << 20, 600, 9 << 20} {
		row := bytes.Repeat([]byte{byte('a' + i)}, size)
		x.Put([]byte{byte(i % 3)}, 0, row)
		require.True(t, string(row) == at(x, string([]byte{byte(i % 3)}), 0))
	}
}

// Pruning, growth and reloading must not show: a pruned index answers as one
// that is never pruned does, and the store holds what the index holds.
func TestPruningAndReloadingChangeNoAnswer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		store := &logStore{mapStore: mapStore{}, random: r}
		x, whole := open(t, store), open(t, nil)
		keys := 1 + r.IntN(300)
		for now := range int64(600) {
			key, time := fmt.Appendf(nil, "%03d", r.IntN(keys)), now-r.Int64N(50)
			switch n := r.IntN(100); {
			case n < 70:
				row := bytes.Repeat(fmt.Append(nil, now), 1+r.IntN(1+r.IntN(250)))
				x.Put(key, time, row)
				whole.Put(key, time, row)
			case n < 90:
				x.Delete(key, time)
				whole.Delete(key, time)
			case n < 99:
				x.Advance(now - 60)
				whole.Advance(now - 60)
				x.Prune(r.IntN(40))
			default:
				x = open(t, store)
				x.Advance(whole.Horizon())
			}
			key, time = fmt.Appendf(nil, "%03d", r.IntN(keys)), now-r.Int64N(200)
			require.Equal(t, at(whole, string(key), time), at(x, string(key), time))
		}
		x.Advance(10_000)
		for x.Prunable() || x.Pruning() {
			pruneAll(x)
		}
		require.Len(t, store.mapStore, x.Keys(), "one live version for each key")
		x.ForgetAll(spareNone)
		require.Empty(t, store.mapStore)
		require.Zero(t, open(t, store).Keys())
	})
}

func BenchmarkLookup(b *testing.B) {
	const size, batch = 1 << 20, 2048
	x := open(b, nil)
	defer x.Close()
	row := make([]byte, 45)
	for i := range 2 * size {
		x.Put(binary.BigEndian.AppendUint64(nil, rand.Uint64N(size)), int64(i), row)
	}
	keys := Keys{Offsets: make([]uint32, batch+1), Data: make([]byte, 8*batch)}
	times, rows := make([]int64, batch), make([][]byte, batch)
	for b.Loop() {
		for i := range batch {
			binary.BigEndian.PutUint64(keys.Data[8*i:], rand.Uint64N(size))
			keys.Offsets[i+1], times[i] = uint32(8*i+8), rand.Int64N(2*size)
		}
		x.Lookup(keys, times, rows)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batch), "ns/probe")
}
