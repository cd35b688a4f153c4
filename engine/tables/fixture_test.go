package tables

import (
	"context"
	"math"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var ctx = context.Background()

// row is a row of the test tables. In one with history, at is the version time.
type row struct {
	key  int64
	text string
	at   int64
}

type change struct {
	kind vector.ChangeKind
	row
	id, time int64
}

func keyless() *Def {
	return &Def{ID: 1, Name: "t", Types: []types.Type{types.Of(types.Int8), types.Of(types.Text), types.Of(types.Int8)}}
}

func keyed() *Def {
	t := keyless()
	t.Key = []int{0}
	return t
}

func versioned() *Def {
	t := keyed()
	t.VersionTime, t.Retention = func(b *vector.Batch) *vector.Vector { return b.Cols[2] }, math.MaxInt64
	return t
}

func batch(rows ...row) *vector.Batch {
	b := &vector.Batch{Len: len(rows)}
	for _, t := range keyless().Types {
		b.AddColumn(t)
	}
	for _, r := range rows {
		b.Cols[0].Append(types.Value{Int: r.key})
		b.Cols[1].AppendBytes([]byte(r.text))
		b.Cols[2].Append(types.Value{Int: r.at})
	}
	return b
}

func testConfig(fs vfs.FS) checkpoint.Config {
	return checkpoint.Config{
		Storage: storage.Local(fs, "/checkpoints"), Name: "tables", WorkDir: "/work", State: state.Options{FS: vfs.NewMem()},
	}
}

func open(t testing.TB, c checkpoint.Config) *Store {
	s, err := Open(ctx, c)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func insert(t require.TestingT, s *Store, def *Def, rows ...row) {
	require.NoError(t, s.Update(ctx, func(tx *Tx) error { return tx.Insert(def, batch(rows...)) }))
}

func requireCode(t require.TestingT, code sqlerr.Code, err error) {
	require.Error(t, err)
	require.Equal(t, code, sqlerr.From(err).Code, err.Error())
}

var allColumns = []int{0, 1, 2, 3}

// decode returns a chunk's changes, and checks that its updates are whole.
func decode(t require.TestingT, c connector.Chunk) (changes []change) {
	defer c.Release()
	var b vector.Batch
	c.Decode(&b)
	require.Empty(t, b.Rejects)
	require.Equal(t, c.Len(), b.Len)
	for i := range b.Len {
		ch := change{kind: b.Kind(i), row: row{b.Cols[0].Ints[i], string(b.Cols[1].Bytes(i)), b.Cols[2].Ints[i]}, id: b.Cols[3].Ints[i]}
		if len(b.Changes) > 0 {
			ch.time = b.Changes[i].Time
		}
		require.Equal(t, ch.kind == vector.UpdateBefore, i+1 < b.Len && b.Kind(i+1) == vector.UpdateAfter)
		require.False(t, i == 0 && ch.kind == vector.UpdateAfter)
		require.Less(t, c.(*chunk).records[b.Records[i]].offset, c.After().Offset)
		changes = append(changes, ch)
	}
	return changes
}

func start(t require.TestingT, src connector.Source, spec connector.ReadSpec) connector.Partition {
	from, err := src.Start(ctx, spec)
	require.NoError(t, err)
	require.Len(t, from, 1)
	return from[0]
}

// read returns the changes in up to the given number of chunks, and moves at past them.
func read(t require.TestingT, src connector.Source, spec connector.ReadSpec, at *connector.Partition, chunks int) (changes []change) {
	spec.Columns = allColumns
	r, err := src.Open(spec, []connector.Partition{*at})
	require.NoError(t, err)
	defer r.Close()
	ends, err := r.Ends(ctx)
	require.NoError(t, err)
	for ; chunks > 0 && at.Offset < ends[0].Offset; chunks-- {
		c, err := r.Read(ctx)
		require.NoError(t, err)
		require.Greater(t, c.After().Offset, at.Offset)
		if spec.BatchSize > 0 {
			require.LessOrEqual(t, c.Len(), max(2, spec.BatchSize))
		}
		*at = c.After()
		changes = append(changes, decode(t, c)...)
	}
	return changes
}

func readAll(t require.TestingT, src connector.Source, spec connector.ReadSpec) []change {
	at := start(t, src, spec)
	return read(t, src, spec, &at, math.MaxInt)
}

type cleaningT interface {
	require.TestingT
	Cleanup(func())
}

func cutOf(t cleaningT, s *Store) *Cut {
	cut := s.Cut()
	require.NoError(t, cut.Take())
	t.Cleanup(cut.Release)
	return cut
}

func inTx(t cleaningT, tx *Tx) *Cut {
	cut := tx.Cut()
	t.Cleanup(cut.Release)
	return cut
}

var present = connector.ReadSpec{Bounded: true}

func rowsOf(changes []change) []row {
	rows := []row{}
	for _, c := range changes {
		rows = append(rows, c.row)
	}
	return rows
}

func idsOf(changes []change) (ids []int64) {
	for _, c := range changes {
		ids = append(ids, c.id)
	}
	return ids
}
