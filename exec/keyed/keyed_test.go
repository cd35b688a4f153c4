package keyed_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/exec/keyed"
	"github.com/asofdb/asof/state"
)

var counter = keyed.Codec[int64]{
	Append: func(dst []byte, v *int64) []byte { return binary.AppendVarint(dst, *v) },
	Load:   func(v *int64, stored []byte) error { *v, _ = binary.Varint(stored); return nil },
	Size:   func(*int64) int { return 8 },
}

func durable(t *testing.T, memory int64) keyed.Config {
	store, err := state.OpenScratch(t.TempDir(), state.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	return keyed.Config{Store: func() (*state.Store, error) { return store, nil }, Durable: true, Prefix: []byte("p"), Memory: memory}
}

func eachMemory(t *testing.T, test func(t *testing.T, c keyed.Config, random *rand.Rand)) {
	for _, memory := range []int64{1, 6000, 1 << 30} {
		t.Run(fmt.Sprint(memory), func(t *testing.T) { test(t, durable(t, memory), rand.New(rand.NewPCG(1, uint64(memory)))) })
	}
}

func TestTimedMapAgreesWithAPlainOneThroughEvictionsAndRestarts(t *testing.T) {
	eachMemory(t, func(t *testing.T, c keyed.Config, random *rand.Rand) {
		space, want := keyed.NewSpace(c), map[string]int64{}
		m := keyed.NewMap(space, keyed.Timed, counter)
		for round := range int64(200) {
			if random.IntN(15) == 0 {
				require.NoError(t, space.WriteBack())
				space = keyed.NewSpace(c)
				m = keyed.NewMap(space, keyed.Timed, counter)
			}
			require.NoError(t, space.Begin(0))
			require.LessOrEqual(t, space.Stats().Bytes, c.Memory)
			require.EqualValues(t, len(want), space.Stats().Keys)
			for range 30 {
				key := append(keyed.AppendTime(nil, round-50+random.Int64N(40)), byte(random.IntN(8)))
				v, slot := m.Edit(key)
				require.Equal(t, want[string(key)], *v)
				*v++
				if want[string(key)]++; random.IntN(5) == 0 {
					m.Delete(slot)
					delete(want, string(key))
				}
			}
			last := int64(math.MinInt64)
			for due := m.Due(round-48, 3); len(due) > 0; due = m.Due(round-48, 3) {
				for _, slot := range due {
					key := m.Key(slot)
					require.True(t, last <= keyed.TimeOf(key) && keyed.TimeOf(key) <= round-48)
					require.Equal(t, want[string(key)], *m.At(slot))
					last = keyed.TimeOf(key)
					delete(want, string(key))
					m.Delete(slot)
				}
				require.NoError(t, space.Begin(0))
			}
			for key := range want {
				require.Greater(t, keyed.TimeOf([]byte(key)), round-48)
			}
		}
	})
}

func TestBagsAgreeWithSortedMaps(t *testing.T) {
	eachMemory(t, func(t *testing.T, c keyed.Config, random *rand.Rand) {
		space, want := keyed.NewSpace(c), []map[string]int64{{}, {}}
		bags := keyed.NewBags(space, bytes.Compare)
		add := func(key int, item string, n int64) {
			want[key][item] += n
			require.Equal(t, want[key][item], bags.Add([]byte{byte(key)}, []byte(item), n))
			if want[key][item] == 0 {
				delete(want[key], item)
			}
		}
		for round := range 60 {
			if random.IntN(6) == 0 {
				require.NoError(t, space.WriteBack())
				space = keyed.NewSpace(c)
				bags = keyed.NewBags(space, bytes.Compare)
			}
			require.NoError(t, space.Begin(0))
			key := round % 2
			for range 250 {
				add(key, fmt.Sprint(random.IntN(20000)), []int64{1, 1, 2, -1}[random.IntN(4)])
			}
			if items := slices.Sorted(maps.Keys(want[key])); round > 50 {
				for _, item := range items[:len(items)/2] {
					add(key, item, -want[key][item])
				}
			}
			first, got := fmt.Sprint(random.IntN(20000)), []string{}
			for item, n := range bags.From([]byte{byte(key)}, []byte(first)) {
				if got = append(got, string(item)); n != want[key][string(item)] {
					require.Fail(t, "wrong count", "of %s", item)
				}
			}
			require.True(t, slices.Equal(slices.DeleteFunc(slices.Sorted(maps.Keys(want[key])), func(s string) bool { return s < first }), got))
		}
		bags.Drop([]byte{0})
		for item, n := range want[1] {
			add(1, item, -n)
		}
		assert.Zero(t, space.Stats().Keys)
		assert.NoError(t, space.Err())
	})
}

func TestKeysExpireByTheirLastChange(t *testing.T) {
	eachMemory(t, func(t *testing.T, c keyed.Config, _ *rand.Rand) {
		const second = int64(1e6)
		c.TTL = 10 * time.Second
		space := keyed.NewSpace(c)
		m := keyed.NewMap(space, keyed.Expiring, counter)
		for _, at := range []int64{100, 105} {
			require.NoError(t, space.Begin(at*second))
			for key := range 200 {
				if at == 100 || key%2 == 0 {
					m.Edit([]byte{byte(key)})
				}
			}
		}
		require.NoError(t, space.WriteBack())
		space = keyed.NewSpace(c)
		m = keyed.NewMap(space, keyed.Expiring, counter)
		for _, step := range [][2]int64{{109, 200}, {112, 100}, {115, 0}} {
			require.NoError(t, space.Begin(step[0]*second))
			for wait, ever := m.NextExpiry(step[0] * second); ever && wait == 0; wait, ever = m.NextExpiry(step[0] * second) {
				for _, slot := range m.Expired(7) {
					m.Delete(slot)
				}
				require.NoError(t, space.Begin(step[0]*second))
			}
			assert.Equal(t, step[1], m.Len())
			assert.Equal(t, step[1] > 0, m.Get([]byte{2}) != nil)
		}
	})
}

func TestOneOffSpaceOpensItsStoreOnlyToSpill(t *testing.T) {
	eachMemory(t, func(t *testing.T, c keyed.Config, _ *rand.Rand) {
		open, opened := c.Store, false
		c.Durable, c.Store = false, func() (*state.Store, error) { opened = true; return open() }
		space := keyed.NewSpace(c)
		m := keyed.NewMap(space, keyed.Lasting, counter)
		for i := range 1000 {
			require.NoError(t, space.Begin(0))
			v, _ := m.Edit(fmt.Append(nil, i%500))
			*v++
		}
		var counts []int64
		for due := m.Due(0, 64); len(due) > 0; due = m.Due(0, 64) {
			for _, slot := range due {
				counts = append(counts, *m.At(slot))
				m.Delete(slot)
			}
		}
		assert.Equal(t, slices.Repeat([]int64{2}, 500), counts)
		assert.Equal(t, c.Memory < 1<<30, opened)
	})
}
