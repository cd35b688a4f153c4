package operator

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state"
)

// cells is a row as text, in which "~" is NULL. A timestamp is a number of seconds.
type cells []string

func (c cells) String() string { return strings.Join(c, "|") }

type cellChange struct {
	kind vector.ChangeKind
	row  cells
}

// groupRig drives an operator with one input, checks the stream contract on
// its output, and keeps the table that the output amounts to.
type groupRig struct {
	t      *testing.T
	random *rand.Rand
	node   planner.Node
	env    Env
	op     Operator
	in     Inputs

	live            map[string]int
	keys            map[string]bool
	watermark, late int64
	rejects         []error
	batches         Batches
}

func inputOf(stream types.Stream, of ...types.Type) *planner.Values {
	input := &planner.Values{Properties: planner.Properties{Stream: stream}}
	for i, t := range of {
		input.Columns = append(input.Columns, planner.Column{Name: fmt.Sprint("c", i), Type: t})
	}
	return input
}

// eachGroupRig runs a test with state that never fits, that partly does, and that always does.
func eachGroupRig(t *testing.T, node planner.Node, durable bool, test func(r *groupRig)) {
	for seed, memory := range []int64{1, 20_000, 1 << 30} {
		t.Run(fmt.Sprintf("memory %d", memory), func(t *testing.T) {
			store, err := state.OpenScratch(t.TempDir(), state.Options{})
			require.NoError(t, err)
			t.Cleanup(func() { assert.NoError(t, store.Close()) })
			r := newGroupRig(t, node, Env{Store: func() (*state.Store, error) { return store, nil }, Durable: durable, BatchSize: 5, Memory: memory})
			r.random = rand.New(rand.NewPCG(uint64(seed), 7))
			test(r)
		})
	}
}

func newGroupRig(t *testing.T, node planner.Node, env Env) *groupRig {
	r := &groupRig{
		t: t, node: node, env: env, in: Inputs{Now: 1, Wall: 1e15, Ports: make([]Progress, 1)},
		random: rand.New(rand.NewPCG(1, 1)), live: map[string]int{}, keys: map[string]bool{}, watermark: vector.NoTime,
	}
	r.open()
	return r
}

func (r *groupRig) open() {
	var err error
	switch n := r.node.(type) {
	case *planner.Aggregate:
		r.op, err = NewAggregate(n, r.env)
	case *planner.Sessions:
		r.op, err = NewSessions(n, r.env)
	case *planner.TimeWindows:
		r.op = NewTimeWindows(NewWindows(n), r.env)
	}
	require.NoError(r.t, err)
}

func (r *groupRig) restart() {
	require.NoError(r.t, r.op.(Caching).WriteBack())
	saved := r.op.(Checkpointed).Save()
	r.op.Close()
	r.open()
	require.NoError(r.t, r.op.(Checkpointed).Restore(saved))
}

func (r *groupRig) value(t types.Type, text string) types.Value {
	if text == "~" {
		return types.Null
	}
	if t.IsTimestamp() {
		return types.Value{Int: 1e6 * number(text)}
	}
	v, err := types.Parse(t, []byte(text))
	require.NoError(r.t, err)
	return v
}

func number(text string) (n int64) {
	_, _ = fmt.Sscan(text, &n) // NULL gives 0.
	return n
}

// push gives the operator a batch, and takes all that it has to give. A job's may restart between any two.
func (r *groupRig) push(watermark int64, changes ...cellChange) {
	b, input := r.batches.Get(), r.node.Inputs()[0].Props()
	b.Seen, b.Watermark, b.Len = Now(), watermark, len(changes)
	for c, column := range input.Columns {
		v := b.AddColumn(column.Type)
		for _, change := range changes {
			v.Append(r.value(column.Type, change.row[c]))
		}
	}
	for _, change := range changes {
		if input.Stream != types.AppendOnly {
			b.Changes = append(b.Changes, vector.Change{Kind: change.kind})
		}
	}
	r.op.Prepare(0, b)
	require.NoError(r.t, r.op.Push(0, b))
	r.drain()
}

func (r *groupRig) drain() {
	for {
		b, err := r.op.Pull(r.in)
		require.NoError(r.t, err)
		if b != nil {
			r.op.Complete(b)
			r.take(b)
		}
		status := r.op.Tend(r.in)
		if wait, ever := status.Wake-r.in.Now, status.Wake != 0; b == nil && (!ever || wait > Moment(expiryPause)) {
			require.True(r.t, !status.Full && !status.Unsaved && status.Oldest == 0 && status.Ended == r.in.Ports[0].Ended, "%+v", status)
			return
		}
		if r.env.Durable && r.env.TTL == 0 && !status.Unsaved && !status.Ended && r.random.IntN(8) == 0 {
			r.restart()
		}
	}
}

func (r *groupRig) end() {
	r.in.Ports[0].Ended = true
	r.drain()
}

func (r *groupRig) take(b *Batch) {
	defer b.Release()
	props := r.node.Props()
	for i := range b.Len {
		row, kind := rowCells(b, i), b.Kind(i)
		require.True(r.t, kind == vector.Insert || props.Stream != types.AppendOnly)
		require.Equal(r.t, kind == vector.UpdateBefore, i+1 < b.Len && b.Kind(i+1) == vector.UpdateAfter)
		var key cells
		for _, c := range props.Key {
			key = append(key, row[c])
		}
		if len(key) > 0 || props.Single {
			require.Equal(r.t, kind.Removes(), r.keys[key.String()], "the key of %s", row)
			r.keys[key.String()] = !kind.Removes()
		}
		for c, column := range props.Columns {
			if column.Name == "window_end" && props.Stream == types.AppendOnly {
				require.Greater(r.t, b.Cols[c].Ints[i], r.watermark, "%s comes after its watermark", row)
			}
		}
		if !kind.Removes() {
			r.live[row.String()]++
			continue
		}
		require.Positive(r.t, r.live[row.String()], "%s is taken back", row)
		r.live[row.String()]--
	}
	r.watermark, r.late = max(r.watermark, b.Watermark), r.late+b.Late
	for _, reject := range b.Rejects {
		r.rejects = append(r.rejects, reject.Err)
	}
}

func rowCells(b *Batch, i int) (row cells) {
	for _, v := range b.Cols {
		switch x := v.Value(i); {
		case x.Null:
			row = append(row, "~")
		case v.Type.IsTimestamp():
			row = append(row, fmt.Sprint(x.Int/1e6))
		default:
			row = append(row, string(types.AppendText(nil, v.Type, x)))
		}
	}
	return row
}

func (r *groupRig) table() (rows []string) {
	for row, n := range r.live {
		rows = append(rows, slices.Repeat([]string{row}, n)...)
	}
	slices.Sort(rows)
	return rows
}

func (r *groupRig) expect(rows ...string) {
	r.t.Helper()
	require.Equal(r.t, slices.Sorted(slices.Values(rows)), r.table())
}

func (r *groupRig) stateKeys() int64 { return r.op.(Stateful).StateSize().Keys }

func (r *groupRig) oneOf(texts ...string) string { return texts[r.random.IntN(len(texts))] }

// mutate changes a table at random, within what the input's stream allows, and returns the changes.
func (r *groupRig) mutate(table *[]cells, newRow func() cells) (changes []cellChange) {
	for range r.random.IntN(12) {
		i, choice := r.random.IntN(len(*table)+1), r.random.IntN(3)
		switch row := newRow(); {
		case i == len(*table) || choice == 0 || r.node.Inputs()[0].Props().Stream == types.AppendOnly:
			changes, *table = append(changes, cellChange{vector.Insert, row}), append(*table, row)
		case choice == 1:
			changes, (*table)[i] = append(changes, cellChange{vector.UpdateBefore, (*table)[i]}, cellChange{vector.UpdateAfter, row}), row
		default:
			changes = append(changes, cellChange{vector.Delete, (*table)[i]})
			*table = slices.Delete(*table, i, i+1)
		}
	}
	return changes
}

func changesOf(kind vector.ChangeKind, rows ...cells) (changes []cellChange) {
	for _, row := range rows {
		changes = append(changes, cellChange{kind, row})
	}
	return changes
}
