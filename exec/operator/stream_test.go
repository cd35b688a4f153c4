package operator

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state"
)

// tuple is a row of integers, with zeros after its last column. The inputs of these tests have (id, k, v, t).
type tuple [8]int64

const (
	idAt, kAt, vAt, tAt = 0, 1, 2, 3
	tupleWidth          = 4
	missing             = -1 // NULL
)

type tupleChange struct {
	kind vector.ChangeKind
	row  tuple
}

// tupleTables has "log", which is append-only, "bag", which changes, and "keyed", which also has the key id.
type tupleTables map[string]*planner.Table

func (c tupleTables) Table(_, name string) *planner.Table       { return c[name] }
func (tupleTables) Names() []string                             { return nil }
func (tupleTables) AcceptsChanges(*planner.Table) (bool, error) { return true, nil }

func (tupleTables) Stream(t *planner.Table) (types.Stream, error) {
	if t.Name == "log" {
		return types.AppendOnly, nil
	}
	return types.Retracting, nil
}

// plannedAs returns the topmost node of a type in the plan of a query or a view, with no columns pruned.
func plannedAs[N planner.Node](t testing.TB, text string) N {
	tables := tupleTables{}
	p := planner.Planner{Catalog: tables, NoRules: true}
	statements, err := sql.Parse(`
		CREATE TABLE log (id bigint, k bigint, v bigint, t timestamp, WATERMARK FOR t AS t) WITH ('connector' = 'kafka');
		CREATE TABLE bag (id bigint, k bigint, v bigint, t timestamp);
		CREATE TABLE keyed (id bigint PRIMARY KEY, k bigint, v bigint, t timestamp);`+text, sql.Limits{})
	require.NoError(t, err)
	var plan *planner.Plan
	for _, s := range statements {
		var table *planner.Table
		switch s := s.AST.(type) {
		case *ast.CreateTable:
			if table, _, err = p.Table(s); err == nil {
				tables[table.Name] = table
			}
		case *ast.CreateMaterializedView:
			plan, _, err = p.View(s)
		case *ast.Select:
			plan, err = p.Query(s)
		}
		require.NoError(t, err)
	}
	for n := plan.Root; ; n = n.Inputs()[0] {
		if found, ok := n.(N); ok {
			return found
		}
	}
}

// tupleInput returns a node that gives the tuples of a table.
func tupleInput(stream types.Stream) planner.Node {
	n := &planner.Values{}
	n.Stream = stream
	for i, kind := range []types.Kind{types.Int8, types.Int8, types.Int8, types.Timestamp} {
		n.Columns = append(n.Columns, planner.Column{Name: fmt.Sprint("c", i), Type: types.Of(kind), Watermarked: i == tAt})
	}
	return n
}

func bigintAt(column int) scalar.Expr { return &scalar.Column{Index: column, T: types.Of(types.Int8)} }

// streamRig runs an operator, holds its output to the contract of its edge, and keeps the rows that are live there.
type streamRig struct {
	t     testing.TB
	node  planner.Node
	build func(Env) (Operator, error)
	env   Env
	op    Operator
	in    Inputs

	live map[tuple]int
	// holders counts the live rows that have each value of the edge's two keys.
	holders [2]map[tuple]int
	// changes are those of the last drain.
	changes       []tupleChange
	watermark     int64
	late, rejects int64
	batches       Batches
	// check, if set, sees each row that is given.
	check func(tuple)
}

func newStreamRig(t testing.TB, node planner.Node, env Env, build func(Env) (Operator, error)) *streamRig {
	var store *state.Store
	env.Store = func() (_ *state.Store, err error) {
		if store == nil {
			store, err = state.OpenScratch("state", state.Options{FS: vfs.NewMem(), Lookups: true})
			t.Cleanup(func() { require.NoError(t, store.Close()) })
		}
		return store, err
	}
	r := &streamRig{t: t, node: node, build: build, env: env, live: map[tuple]int{}, holders: [2]map[tuple]int{{}, {}}, watermark: vector.NoTime}
	r.in = Inputs{Now: 1, Wall: 1e9, Ports: make([]Progress, len(node.Inputs()))}
	var err error
	r.op, err = build(env)
	require.NoError(t, err)
	return r
}

// randomEnv returns conditions that must not change a result.
func randomEnv(random *rand.Rand, durable bool) Env {
	return Env{Durable: durable, BatchSize: []int{1, 3, 64}[random.IntN(3)], Memory: []int64{1, 4 << 10, 1 << 30}[random.IntN(3)]}
}

func (r *streamRig) batch(port int, watermark int64, changes []tupleChange) *Batch {
	b, input := r.batches.Get(), r.node.Inputs()[port].Props()
	b.Len, b.Watermark, b.Seen = len(changes), watermark, r.in.Now
	for c, t := range input.Types() {
		v := b.AddColumn(t)
		for _, change := range changes {
			v.Append(types.Value{Int: change.row[c], Null: change.row[c] == missing})
		}
	}
	for _, change := range changes {
		if input.Stream != types.AppendOnly {
			b.Changes = append(b.Changes, vector.Change{Kind: change.kind})
		}
	}
	return b
}

func (r *streamRig) push(port int, watermark int64, changes ...tupleChange) {
	b := r.batch(port, watermark, changes)
	r.op.Prepare(port, b)
	require.NoError(r.t, r.op.Push(port, b))
}

func inserted(rows ...tuple) (changes []tupleChange) {
	for _, row := range rows {
		changes = append(changes, tupleChange{vector.Insert, row})
	}
	return changes
}

// pull takes one batch, and returns its length, or -1 if there is none.
func (r *streamRig) pull() int {
	b, err := r.op.Pull(r.in)
	require.NoError(r.t, err)
	if b == nil {
		return -1
	}
	defer b.Release()
	r.op.Complete(b)
	require.NoError(r.t, b.Err)
	for i := range b.Len {
		change := tupleChange{kind: b.Kind(i)}
		for c, v := range b.Cols {
			if change.row[c] = v.Ints[i]; v.IsNull(i) {
				change.row[c] = missing
			}
		}
		if (change.kind == vector.UpdateBefore) != (i+1 < b.Len && b.Kind(i+1) == vector.UpdateAfter) || i == 0 && change.kind == vector.UpdateAfter {
			r.t.Fatalf("half an update: %v", change)
		}
		r.apply(change)
	}
	if b.Watermark != vector.NoTime {
		r.watermark = max(r.watermark, b.Watermark)
	}
	r.late, r.rejects = r.late+b.Late, r.rejects+int64(len(b.Rejects))
	return b.Len
}

func (r *streamRig) apply(c tupleChange) {
	edge, sign := r.node.Props(), int(signOf(c.kind))
	if r.changes = append(r.changes, c); r.check != nil {
		r.check(c.row)
	}
	if r.live[c.row] += sign; r.live[c.row] < 0 || sign < 0 && edge.Stream == types.AppendOnly {
		r.t.Fatalf("%v cannot be taken back", c.row)
	} else if r.live[c.row] == 0 {
		delete(r.live, c.row)
	}
	for k, columns := range [][]int{edge.Key, edge.SpareKey()} {
		var key tuple
		for i, column := range columns {
			key[i] = c.row[column]
		}
		if r.holders[k][key] += sign; r.holders[k][key] > 1 && len(columns) > 0 {
			r.t.Fatalf("two live rows have the key %v of %v", columns, c.row)
		}
	}
}

func (r *streamRig) drain() Status {
	for r.changes = nil; r.pull() >= 0; {
		r.op.Tend(r.in)
	}
	return r.op.Tend(r.in)
}

// restart replaces the operator with one that has only what a checkpoint holds, as soon as one may be cut.
func (r *streamRig) restart() {
	for r.op.Tend(r.in).Unsaved {
		require.GreaterOrEqual(r.t, r.pull(), 0, "it holds up a checkpoint, and has nothing to give")
	}
	require.NoError(r.t, r.op.(Caching).WriteBack())
	saved := r.op.(Checkpointed).Save()
	r.op.Close()
	var err error
	r.op, err = r.build(r.env)
	require.NoError(r.t, err)
	require.NoError(r.t, r.op.(Checkpointed).Restore(saved))
}

func (r *streamRig) end() {
	for port := range r.in.Ports {
		r.in.Ports[port].Ended = true
	}
	require.True(r.t, r.drain().Ended)
}

func (r *streamRig) keys() int64 { return r.op.(Stateful).StateSize().Keys }

func (r *streamRig) expect(rows []tuple) {
	want := map[tuple]int{}
	for _, row := range rows {
		want[row]++
	}
	require.Equal(r.t, want, r.live)
}

// tupleSource makes random changes to a table.
type tupleSource struct {
	random *rand.Rand
	// unique gives each row an id of its own.
	changes, unique bool
	rows            []tuple
	ids             int64
}

func (s *tupleSource) row() tuple {
	row := tuple{s.random.Int64N(2), s.random.Int64N(4) - 1, s.random.Int64N(5) - 1}
	if s.ids++; s.unique {
		row[idAt] = s.ids
	}
	return row
}

func (s *tupleSource) next() (changes []tupleChange) {
	for range s.random.IntN(7) {
		row, action := s.row(), s.random.IntN(5)
		if !s.changes || len(s.rows) == 0 || action < 2 {
			s.rows, changes = append(s.rows, row), append(changes, tupleChange{vector.Insert, row})
			continue
		}
		i := s.random.IntN(len(s.rows))
		if action == 2 {
			changes = append(changes, tupleChange{vector.Delete, s.rows[i]})
			s.rows = slices.Delete(s.rows, i, i+1)
			continue
		}
		row[idAt] = s.rows[i][idAt]
		changes = append(changes, tupleChange{vector.UpdateBefore, s.rows[i]}, tupleChange{vector.UpdateAfter, row})
		s.rows[i] = row
	}
	return changes
}

// seeded runs a test with each of a number of seeds.
func seeded(t *testing.T, seeds uint64, test func(t *testing.T, random *rand.Rand)) {
	for seed := range seeds {
		if !t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 0))) }) {
			return
		}
	}
}
