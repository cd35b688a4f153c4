package view

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state"
)

var bigint = types.Of(types.Int8)

type row [2]int64

// kept is a view of two numbers, with the rows that it should have.
type kept struct {
	t        *testing.T
	store    *state.Store
	writer   *Writer
	source   *Source
	snapshot *state.Snapshot
	batches  operator.Batches
	rows     []row
}

func newKept(t *testing.T, stream types.Stream, key []int, limit int64) *kept {
	store, err := state.OpenScratch("view", state.Options{FS: vfs.NewMem()})
	require.NoError(t, err)
	props := &planner.Properties{Columns: []planner.Column{{Type: bigint}, {Type: bigint}}, Stream: stream, Key: key}
	k := &kept{t: t, store: store, source: &Source{Name: "v", Layout: LayoutOf(props), Feed: new(Feed)}}
	k.source.Snapshot = func(context.Context) (*state.Snapshot, error) { return k.snapshot.Clone(), nil }
	k.writer, err = NewWriter(props, store, "run", k.source.Feed, limit)
	require.NoError(t, err)
	k.snapshot = store.Snapshot()
	t.Cleanup(func() {
		k.snapshot.Release()
		require.NoError(t, store.Close())
	})
	return k
}

func (k *kept) push(kind vector.ChangeKind, r row, watermark int64) {
	b := k.batches.Get()
	b.AddColumn(bigint).Append(types.Value{Int: r[0]})
	b.AddColumn(bigint).Append(types.Value{Int: r[1]})
	b.Len, b.Changes, b.Watermark = 1, append(b.Changes, vector.Change{Kind: kind}), watermark
	k.writer.Prepare(0, b)
	require.NoError(k.t, k.writer.Push(0, b))
}

func (k *kept) insert(r row) {
	k.push(vector.Insert, r, vector.NoTime)
	k.rows = append(k.rows, r)
}

func (k *kept) delete(i int) {
	k.push(vector.Delete, k.rows[i], vector.NoTime)
	k.rows = append(k.rows[:i], k.rows[i+1:]...)
}

func (k *kept) checkpoint() {
	require.NoError(k.t, k.writer.WriteBack())
	k.snapshot.Release()
	k.snapshot = k.store.Snapshot()
	k.writer.Committed()
}

// follower is a reader that starts again from its position each time.
type follower struct {
	*kept
	name      string
	at        connector.Partition
	has       map[row]int
	watermark int64
}

func (k *kept) follow(name string) *follower {
	k.source.Feed.Hold(name, connector.Partition{})
	from, err := k.source.Start(k.t.Context(), connector.ReadSpec{})
	require.NoError(k.t, err)
	return &follower{kept: k, name: name, at: from[0], has: map[row]int{}}
}

// read takes up to a number of chunks, and reports whether that reached the end.
func (f *follower) read(chunks, size int) (caughtUp bool, err error) {
	r, err := f.source.Open(connector.ReadSpec{Columns: []int{0, 1}, BatchSize: size}, []connector.Partition{f.at})
	require.NoError(f.t, err)
	defer r.Close()
	ends, err := r.Ends(f.t.Context())
	require.NoError(f.t, err)
	for ; chunks > 0 && f.at.Offset < ends[0].Offset; chunks-- {
		c, err := r.Read(f.t.Context())
		if err != nil {
			return false, err
		}
		var b vector.Batch
		c.Decode(&b)
		for i := range b.Len {
			r := row{b.Cols[0].Ints[i], b.Cols[1].Ints[i]}
			if !b.Kind(i).Removes() {
				f.has[r]++
				continue
			}
			require.Positive(f.t, f.has[r], "a row was taken back that was never given")
			if f.has[r]--; f.has[r] == 0 {
				delete(f.has, r)
			}
		}
		f.at, f.watermark = c.After(), c.(connector.Watermarked).Watermark()
	}
	f.source.Feed.Hold(f.name, f.at)
	return f.at.Offset == ends[0].Offset, nil
}

func (k *kept) counted() map[row]int {
	counts := map[row]int{}
	for _, r := range k.rows {
		counts[r]++
	}
	return counts
}

func TestAReaderThatKeepsRestartingGetsExactlyTheRows(t *testing.T) {
	for seed := range uint64(30) {
		keyed, random := seed%2 == 0, rand.New(rand.NewPCG(seed, 0))
		var key []int
		if keyed {
			key = []int{0}
		}
		k := newKept(t, types.Retracting, key, 1<<30)
		var followers []*follower
		for step := range 60 {
			for range random.IntN(12) {
				r := row{random.Int64N(3), random.Int64N(2)}
				if keyed {
					r[0] = random.Int64N(20)
				}
				for i := len(k.rows) - 1; i >= 0; i-- {
					if keyed && k.rows[i][0] == r[0] || random.IntN(25) == 0 {
						k.delete(i)
					}
				}
				k.insert(r)
			}
			if k.checkpoint(); step%10 == 5 {
				followers = append(followers, k.follow(fmt.Sprint(step)))
			}
			for _, f := range followers {
				caughtUp, err := f.read(random.IntN(8)+step/59*1000, 1+random.IntN(4))
				require.NoError(t, err, "seed %d", seed)
				if caughtUp || step == 59 {
					require.Equal(t, k.counted(), f.has, "seed %d", seed)
				}
			}
		}
		k.checkpoint()
		require.Equal(t, k.writer.header.next, k.writer.header.trimmed, "every reader has passed the whole log")
		_, err := scan(k.snapshot, spaceLog, storeKey(spaceLog, nil), func(_, _ []byte) error { return errBadLog })
		require.NoError(t, err)
	}
}

func TestTheLogIsKeptUpToItsLimit(t *testing.T) {
	k := newKept(t, types.Retracting, nil, 100)
	laggard, keen := k.follow("laggard"), k.follow("keen")
	_, err := laggard.read(1, 10)
	require.NoError(t, err)
	for i := range int64(40) {
		k.insert(row{i, i})
		k.checkpoint()
		_, err := keen.read(10, 10)
		require.NoError(t, err)
	}
	require.Equal(t, k.counted(), keen.has)
	_, err = laggard.read(1, 10)
	require.ErrorContains(t, err, "no longer has all its changes")

	keen.at.Identity, keen.at.Offset = "another run", keen.at.Offset-1
	_, err = keen.read(1, 10)
	require.ErrorContains(t, err, "is not one in materialized view")
}

func TestTheWatermarkAndTheEndFollowTheRows(t *testing.T) {
	k := newKept(t, types.AppendOnly, nil, 1)
	k.push(vector.Insert, row{1, 1}, 10)
	k.push(vector.Insert, row{2, 2}, 20)
	k.checkpoint()
	f := k.follow("f")
	step := func() {
		_, err := f.read(1, 1)
		require.NoError(t, err)
	}
	step()
	require.Equal(t, vector.NoTime, f.watermark)
	step()
	require.EqualValues(t, 20, f.watermark)

	alone := k.batches.Get()
	alone.Watermark = 30
	require.NoError(t, k.writer.Push(0, alone))
	k.checkpoint()
	step()
	require.EqualValues(t, 30, f.watermark)
	require.False(t, f.at.Ended())

	k.writer.Tend(operator.Inputs{Ports: []operator.Progress{{Ended: true}}})
	k.checkpoint()
	step()
	require.True(t, f.at.Ended())
	require.Len(t, f.has, 2)
}

func TestALookUpFindsOnlyItsKey(t *testing.T) {
	for _, stream := range []types.Stream{types.AppendOnly, types.Retracting} {
		k := newKept(t, stream, []int{1}, 1)
		for i := range int64(5) {
			k.insert(row{100 + i, 2 * i})
		}
		k.checkpoint()
		for key, want := range map[int64][]int64{4: {102}, 5: nil, 8: {104}} {
			column, found := vector.New(bigint), vector.New(bigint)
			column.Append(types.Value{Int: key})
			require.NoError(t, k.source.Layout.LookUp(k.snapshot, []*vector.Vector{column}, 0, func(stored []byte) error {
				return vector.DecodeRows([][]byte{stored}, k.source.Layout.types, []*vector.Vector{found, nil})
			}))
			require.ElementsMatch(t, want, found.Ints)
		}
	}
}
