package versions

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/state"
)

// allowance is a budget that a test can change.
type allowance struct{ allowed, held int64 }

func (a *allowance) Hold(bytes int64) int64 {
	a.held = bytes
	return a.allowed
}

func scratch(t require.TestingT, dir string, fs vfs.FS) *state.Store {
	store, err := state.OpenScratch(dir, state.Options{FS: fs})
	require.NoError(t, err)
	return store
}

func openOn(t require.TestingT, store *state.Store, budget Budget) *Index {
	x, err := Open(Config{Store: store, Prefix: []byte("p"), Budget: budget, Disk: func() (*state.Store, error) { return store, nil }})
	require.NoError(t, err)
	return x
}

func number(i int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(i)) }

func listOf(keys ...[]byte) Keys {
	list := Keys{Offsets: []uint32{0}}
	for _, key := range keys {
		list.Data = append(list.Data, key...)
		list.Offsets = append(list.Offsets, uint32(len(list.Data)))
	}
	return list
}

// probe looks up a batch as a join does.
func probe(t require.TestingT, x *Index, keys Keys, times []int64) (found []string) {
	require.NoError(t, x.Ready())
	rows := make([][]byte, keys.Len())
	if x.Spilled() {
		require.NoError(t, new(Reader).Lookup(x, keys, times, rows))
	} else {
		x.Lookup(keys, times, rows)
	}
	for _, row := range rows {
		found = append(found, string(row))
	}
	x.Trim()
	return found
}

func entries(t require.TestingT, store *state.Store) mapStore {
	all := mapStore{}
	require.NoError(t, store.Scan(nil, nil, func(key, value []byte) error {
		all.Set(key, value)
		return nil
	}))
	return all
}

func walkAll(x *Index, time int64) (rows []string) {
	for more := true; more; x.Trim() {
		more = x.Walk(time, func(row []byte) bool {
			rows = append(rows, string(row))
			return len(rows)%3 != 0
		})
	}
	slices.Sort(rows)
	return rows
}

// pair is an index with a budget, and one with none that gets the same calls.
type pair struct {
	t        *rapid.T
	r        *rand.Rand
	store    *state.Store
	budget   *allowance
	x, whole *Index
	expected mapStore
	watched  map[string]int // nil if nothing watches
	keys     int
	now      int64
}

func (p *pair) both(fn func(x *Index)) {
	fn(p.x)
	fn(p.whole)
}

// key is often 0, whose history is long.
func (p *pair) key() []byte { return number(p.r.IntN(p.keys) * min(p.r.IntN(4), 1)) }

func (p *pair) watch() {
	if p.watched != nil {
		clear(p.watched)
		p.x.Watch(func(key, row []byte, n int) {
			if p.watched[string(key)+string(row)] += n; p.watched[string(key)+string(row)] == 0 {
				delete(p.watched, string(key)+string(row))
			}
		})
	}
}

func (p *pair) change() {
	keys := make([][]byte, 1+p.r.IntN(12))
	for i := range keys {
		keys[i] = p.key()
	}
	p.x.Fetch(listOf(keys...), func(int) bool { return p.r.IntN(2) == 0 })
	for _, key := range keys {
		p.now++
		time, row := p.now-p.r.Int64N(40), fmt.Append(nil, p.now, bytes.Repeat([]byte("r"), p.r.IntN(30)))
		switch n := p.r.IntN(100); {
		case n < 40:
			p.both(func(x *Index) { x.Put(key, time, row) })
		case n < 75 && p.whole.Has(key):
			p.both(func(x *Index) { x.Update(key, time, row) })
		case n < 88:
			p.both(func(x *Index) { x.Delete(key, time) })
		case n < 90:
			p.both(func(x *Index) { x.Forget(key) })
		default:
			require.Equal(p.t, p.whole.Has(key), p.x.Has(key))
			require.Equal(p.t, p.whole.Newest(key), p.x.Newest(key))
			require.Equal(p.t, p.whole.Live(key), p.x.Live(key))
			require.Equal(p.t, string(p.whole.Replaced(key, time)), string(p.x.Replaced(key, time)))
			require.Equal(p.t, string(p.whole.At(key, time)), string(p.x.At(key, time)))
		}
	}
	p.x.Trim()
}

func (p *pair) lookup() {
	keys, times := make([][]byte, 20), make([]int64, 20)
	for i := range keys {
		keys[i], times[i] = p.key(), p.now-p.r.Int64N(1+p.r.Int64N(1000))
	}
	keys[0], keys[1] = nil, number(p.keys)
	require.Equal(p.t, probe(p.t, p.whole, listOf(keys...), times), probe(p.t, p.x, listOf(keys...), times))
}

// prune takes both to the same versions, with lookups in the middle of a pass.
func (p *pair) prune() {
	p.both(func(x *Index) { x.Advance(p.now - 700) })
	p.both(func(x *Index) {
		for x.Pruning() || x.Prunable() {
			if x.Prune(1 + p.r.IntN(100)); p.r.IntN(4) == 0 {
				p.lookup()
			}
		}
	})
}

func (p *pair) check() {
	require.NoError(p.t, p.x.Err())
	require.Equal(p.t, p.expected, entries(p.t, p.store))
	require.Equal(p.t, p.whole.Keys(), p.x.Keys())
	time := p.now - p.r.Int64N(800)
	require.Equal(p.t, walkAll(p.whole, time), walkAll(p.x, time))
	if p.watched != nil {
		rows := map[string]int{}
		for key, row := range p.expected {
			if len(row) > 0 {
				rows[key[1:9]+string(row)]++
			}
		}
		require.Equal(p.t, rows, p.watched)
	}
}

// Whatever its budget is and becomes, an index answers and writes as one with none does.
func TestSpillingChangesNoAnswer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		allow := func() int64 { return []int64{1, 2 << 10, 6 << 10, 20 << 10, 1 << 20}[r.IntN(5)] }
		p := &pair{t: t, r: r, store: scratch(t, "state", vfs.NewMem()), budget: &allowance{allowed: allow()}, expected: mapStore{}, keys: 1 + r.IntN(150)}
		p.x, p.whole = openOn(t, p.store, p.budget), open(t, p.expected)
		defer func() {
			p.x.Close()
			require.NoError(t, p.store.Close())
		}()
		if r.IntN(3) == 0 {
			p.watched = map[string]int{}
		}
		p.watch()
		if r.IntN(2) == 0 {
			for p.now < 2*longVersions {
				p.now++
				p.both(func(x *Index) { x.Put(number(0), p.now, fmt.Append(nil, p.now)) })
			}
		}
		spares := func(row []byte) bool { return len(row)%2 == 0 }
		for range 100 {
			switch n := r.IntN(100); {
			case n < 50:
				p.change()
			case n < 80:
				p.lookup()
			case n < 84:
				p.prune()
			case n < 90: // With the horizon where it was, this only counts keys and fills the filter.
				if p.x.Spilled() && !p.whole.Prunable() {
					p.x.Prune(r.IntN(60))
				}
			case n < 93:
				p.budget.allowed = allow()
			case n < 96:
				p.x.Close()
				p.x = openOn(t, p.store, p.budget)
				p.x.Advance(p.whole.Horizon())
				p.x.Expect(p.whole.Keys())
				p.watch()
			case n < 98:
				time := p.now - r.Int64N(40)
				p.both(func(x *Index) { x.Truncate(time, spares) })
			case n < 99:
				p.both(func(x *Index) { x.ForgetAll(spares) })
			default:
				p.check()
			}
		}
		p.check()
	})
}

func fill(x *Index, keys int) {
	for i := range keys {
		if x.Put(number(i), 10, fmt.Appendf(nil, "%060d", i)); i%1000 == 0 {
			x.Trim()
		}
	}
	x.Trim()
}

func TestHotKeysStayInMemoryAndAbsentOnesAreNotLookedFor(t *testing.T) {
	const keys, hot = 50_000, 500
	store, budget := scratch(t, "state", vfs.NewMem()), &allowance{allowed: 1 << 20}
	defer store.Close()
	x := openOn(t, store, budget)
	defer x.Close()
	fill(x, keys)
	missed := func(first, n int) int {
		var list [][]byte
		for i := range n {
			list = append(list, number(first+i))
		}
		var r Reader
		require.NoError(t, x.Ready())
		require.NoError(t, r.Lookup(x, listOf(list...), slices.Repeat([]int64{10}, n), make([][]byte, n)))
		x.Trim()
		require.LessOrEqual(t, budget.held, budget.allowed+budget.allowed/8)
		return len(r.missed)
	}
	for round := range 100 {
		missed(0, hot)
		missed(round*hot, hot)
	}
	require.Less(t, missed(0, hot), hot/20)
	require.Less(t, missed(keys, 10_000), 100)
	require.Equal(t, keys, x.Keys())
	require.InDelta(t, keys/7, x.Resident(), keys/14)

	cold := number(keys / 2)
	for i := keys / 2; x.cached(cold) != nil || !x.writesBlind(cold, hash(cold)); i++ {
		cold = number(i)
	}
	x.Update(cold, 20, []byte("new"))
	require.Nil(t, x.spilled.reading.cursor, "an update of a key on disk reads nothing")
	require.Equal(t, []string{"new"}, probe(t, x, listOf(cold), []int64{20}))
}

func (x *Index) cached(key []byte) []version {
	_, versions := x.find(key, hash(key))
	return versions
}

func TestARestoreLoadsNoMoreThanItsBudget(t *testing.T) {
	const keys = 30_000
	store := scratch(t, "state", vfs.NewMem())
	defer store.Close()
	whole := openOn(t, store, nil)
	fill(whole, keys)
	whole.Close()

	budget := &allowance{allowed: 256 << 10}
	x := openOn(t, store, budget)
	defer x.Close()
	require.True(t, x.Spilled())
	require.LessOrEqual(t, budget.held, budget.allowed)
	require.Equal(t, []string{fmt.Sprintf("%060d", keys-1), ""}, probe(t, x, listOf(number(keys-1), number(keys)), []int64{10, 10}))
	pruneAll(x)
	require.Equal(t, keys, x.Keys())

	budget.allowed = 64 << 20
	x.Trim()
	require.False(t, x.Spilled())
	require.Equal(t, keys, x.Resident())
}

func TestAFewKeysThatAreLeftDoNotKeepTheMemoryOfTheRest(t *testing.T) {
	budget := &allowance{allowed: 1 << 30}
	x, err := Open(Config{Budget: budget})
	require.NoError(t, err)
	defer x.Close()
	fill(x, 20_000)
	full := budget.held
	for i := range 20_000 {
		if x.Put(number(i), 20, []byte("new")); i%100 != 0 {
			x.Forget(number(i))
		}
	}
	x.Trim()
	require.Less(t, budget.held, full/20)
	require.Equal(t, 200, x.Keys())
	require.Equal(t, []string{fmt.Sprintf("%060d", 100), "new", ""}, probe(t, x, listOf(number(100), number(100), number(101)), []int64{10, 20, 20}))
}

func TestAnIndexWithNoStoreOpensOneToSpill(t *testing.T) {
	var store *state.Store
	x, err := Open(Config{Prefix: []byte("p"), Budget: &allowance{allowed: 64 << 10}, Disk: func() (*state.Store, error) {
		store = scratch(t, "state", vfs.NewMem())
		return store, nil
	}})
	require.NoError(t, err)
	fill(x, 10)
	require.Nil(t, store)
	fill(x, 5000)
	require.Len(t, walkAll(x, 10), 5000)
	x.Close()
	require.NoError(t, store.Close())
}

func TestAMalformedEntryOnDiskIsAnError(t *testing.T) {
	store := scratch(t, "state", vfs.NewMem())
	defer store.Close()
	x := openOn(t, store, &allowance{allowed: 1})
	defer x.Close()
	fill(x, 200)
	store.Set(slices.Concat([]byte("p"), number(7), number(0), []byte("x")), nil)
	require.NoError(t, x.disk.Settle())
	err := new(Reader).Lookup(x, listOf(number(7)), nil, make([][]byte, 1))
	require.Equal(t, sqlerr.DataCorrupted, sqlerr.From(err).Code)
	x.Has(number(7))
	require.Equal(t, sqlerr.DataCorrupted, sqlerr.From(x.Err()).Code)
}

func tableBytes(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil && filepath.Ext(path) == ".sst" {
			size += info.Size()
		}
		return nil
	})
	return size
}

func TestKeysThatAreCreatedAndDeletedLeaveNoState(t *testing.T) {
	keys := 60_000
	if full := os.Getenv("ASOF_FULL"); full != "" && full != "0" {
		keys = 10_000_000
	}
	for name, allowed := range map[string]int64{"resident": 1 << 40, "spilled": int64(keys) * 20} {
		for by, remove := range map[string]func(*Index, []byte){
			"event time":      func(x *Index, key []byte) { x.Delete(key, 20) },
			"processing time": (*Index).Forget,
		} {
			t.Run(name+" by "+by, func(t *testing.T) {
				dir, budget := t.TempDir(), &allowance{allowed: allowed}
				store := scratch(t, dir, nil)
				defer store.Close()
				x := openOn(t, store, budget)
				defer x.Close()
				empty := budget.held
				fill(x, keys)
				require.Equal(t, name == "spilled", x.Spilled())
				require.NoError(t, x.disk.Settle())
				require.Greater(t, tableBytes(dir), int64(keys)*5)
				for i := range keys {
					if remove(x, number(i)); i%1000 == 0 {
						x.Trim()
					}
				}
				for x.Advance(21); x.Prunable() || x.Pruning() || !x.Reclaim(); runtime.Gosched() {
					x.Prune(16 << 10)
					x.Trim()
				}
				x.Trim()
				require.NoError(t, x.Err())
				require.Zero(t, x.Keys())
				require.Equal(t, empty, budget.held)
				require.Eventually(t, func() bool { return tableBytes(dir) == 0 }, 5*time.Minute, 5*time.Millisecond)
			})
		}
	}
}

// BenchmarkSpilledLookup has room for a tenth of the keys, which have two versions each.
func BenchmarkSpilledLookup(b *testing.B) {
	const size, batch = 1 << 19, 2048
	cache := state.NewCache(10 << 20)
	defer cache.Close()
	store, err := state.OpenScratch(b.TempDir(), state.Options{Cache: cache})
	require.NoError(b, err)
	defer store.Close()
	x := openOn(b, store, &allowance{allowed: 16 * size})
	defer x.Close()
	row := make([]byte, 45)
	for i := range 2 * size {
		if i < size {
			x.Put(number(i), 0, row)
		} else {
			x.Update(number(rand.IntN(size)), int64(i), row)
		}
		if i%batch == 0 {
			x.Trim()
		}
	}
	for range 2 { // The second can start once the first has ended.
		for !x.disk.Compact() {
			time.Sleep(time.Millisecond)
		}
	}
	keys := Keys{Offsets: make([]uint32, batch+1), Data: make([]byte, 8*batch)}
	times, rows := make([]int64, batch), make([][]byte, batch)
	var r Reader
	for b.Loop() {
		for i := range batch {
			binary.BigEndian.PutUint64(keys.Data[8*i:], rand.Uint64N(size))
			keys.Offsets[i+1], times[i] = uint32(8*i+8), rand.Int64N(2*size)
		}
		require.NoError(b, x.Ready())
		require.NoError(b, r.Lookup(x, keys, times, rows))
		x.Trim()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batch), "ns/probe")
}
