package iceberg

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/sqltests/process"
)

func TestMain(m *testing.M) { process.Main(m) }

// fixture is a table (id, name) in a hadoop catalog.
type fixture struct {
	t   testing.TB
	def connector.Table
	env connector.Env
}

func newFixture(t testing.TB, options ...string) fixture {
	return fixture{t: t, env: connector.Env{FileRoot: t.TempDir()}, def: connector.Table{
		Name: "items", Columns: []connector.Column{{Name: "id", Type: types.Of(types.Int8)}, {Name: "name", Type: types.Of(types.Text)}},
		Options: connector.Options{"catalog-type": "hadoop", "warehouse": "lake"},
	}}.with(options...)
}

// with returns another definition of the same table. An empty value removes its option.
func (f fixture) with(options ...string) fixture {
	f.def.Options = maps.Clone(f.def.Options)
	for i := 0; i < len(options); i += 2 {
		if f.def.Options[options[i]] = options[i+1]; options[i+1] == "" {
			delete(f.def.Options, options[i])
		}
	}
	return f
}

func (f fixture) keyed() fixture {
	f.def.Key = []int{0}
	return f
}

func (f fixture) writer(spec connector.WriteSpec) *writer {
	s, err := Connector.Sink(f.def, f.env)
	require.NoError(f.t, err)
	require.NoError(f.t, s.Prepare(f.t.Context(), spec))
	w, err := s.Open(spec)
	require.NoError(f.t, err)
	f.t.Cleanup(w.Close)
	return w.(*writer)
}

// epoch writes a row for each id, and a delete for each negative one. Every third name is NULL.
func (f fixture) epoch(w *writer, epoch uint64, ids ...int64) connector.Output {
	b := &vector.Batch{Len: len(ids)}
	id, name := b.AddColumn(types.Of(types.Int8)), b.AddColumn(types.Of(types.Text))
	for _, n := range ids {
		change := vector.Change{}
		if n < 0 {
			change.Kind, n = vector.Delete, -n
		}
		b.Changes = append(b.Changes, change)
		id.Append(types.Value{Int: n})
		name.Append(types.Value{Null: n%3 == 0, Bytes: fmt.Append(nil, "n", n)})
	}
	w.Encode(b)
	_, err := w.Write(f.t.Context(), b)
	require.NoError(f.t, err)
	data, err := w.Cut()(f.t.Context())
	require.NoError(f.t, err)
	return connector.Output{Epoch: epoch, Data: data}
}

// commit returns the id of the snapshot that it makes.
func (f fixture) commit(ids ...int64) string {
	w := f.writer(connector.WriteSpec{})
	require.NoError(f.t, w.Publish(f.t.Context(), f.epoch(w, 1, ids...)))
	return strconv.FormatInt(f.metadata().current().ID, 10)
}

func (f fixture) metadata() *metadata {
	m, err := f.writer(connector.WriteSpec{}).load(f.t.Context())
	require.NoError(f.t, err)
	return m
}

var readSpec = connector.ReadSpec{Columns: []int{0, 1}, BatchSize: 2}

func (f fixture) start() (connector.Partition, error) {
	s, err := Connector.Source(f.def, f.env)
	if err != nil {
		return connector.Partition{}, err
	}
	at, err := s.Start(f.t.Context(), readSpec)
	if err != nil {
		return connector.Partition{}, err
	}
	return at[0], nil
}

// readFrom reads to the present end. With restarting it takes each chunk from a new reader.
func (f fixture) readFrom(at connector.Partition, restarting bool) (rows []string, _ connector.Partition, err error) {
	s, err := Connector.Source(f.def, f.env)
	require.NoError(f.t, err)
	var r connector.Reader
	for {
		if r == nil || restarting {
			r, err = s.Open(readSpec, []connector.Partition{at})
			require.NoError(f.t, err)
			f.t.Cleanup(r.Close)
		}
		ends, err := r.Ends(f.t.Context())
		if err != nil || at.Offset >= ends[0].Offset {
			return rows, at, err
		}
		c, err := r.Read(f.t.Context())
		if err != nil {
			return rows, at, err
		}
		var b vector.Batch
		c.Decode(&b)
		for i := range b.Len {
			row := fmt.Sprint(b.Cols[0].Ints[i])
			if b.Kind(i) == vector.Delete {
				row = "-" + row
			} else if !b.Cols[1].IsNull(i) {
				row += string(b.Cols[1].Bytes(i))
			}
			rows = append(rows, row)
		}
		for _, reject := range b.Rejects {
			_, payload := c.Describe(reject.Record)
			rows = append(rows, fmt.Sprintf("%s: %v", payload, reject.Err))
		}
		at = c.After()
		c.Release()
	}
}

func (f fixture) try() ([]string, error) {
	at, err := f.start()
	if err != nil {
		return nil, err
	}
	rows, _, err := f.readFrom(at, false)
	return rows, err
}

// read also checks that a restart after each chunk changes nothing.
func (f fixture) read() []string {
	f.t.Helper()
	at, err := f.start()
	require.NoError(f.t, err)
	rows, end, err := f.readFrom(at, false)
	require.NoError(f.t, err)
	again, _, err := f.readFrom(at, true)
	require.NoError(f.t, err)
	require.Equal(f.t, rows, again)
	require.Equal(f.t, f.def.Options["streaming"] != "true", end.Ended())
	return rows
}

var claimed = connector.Recovery{CheckClaim: func(context.Context) error { return nil }}
