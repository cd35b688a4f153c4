package iceberg

import (
	"context"
	"fmt"
	"math"
	"slices"

	ice "github.com/apache/iceberg-go"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// positionFields are the columns of a position delete file, with the ids that the format reserves.
var positionFields = []field{
	{id: math.MaxInt32 - 101, path: "file_path", typ: types.Of(types.Text)},
	{id: math.MaxInt32 - 102, path: "pos", typ: types.Of(types.Int8)},
}

// deletes holds a snapshot's delete files by scope. Those of a scope are read
// once, when a data file first needs them, and merged: the cost of a row does
// not grow with the number of files.
type deletes map[string]*scopedDeletes

type scopedDeletes struct {
	files []*dataFile
	// These are nil until the files are read.
	positions  map[string][]int64
	equalities map[string]*equality
}

// equality holds the deleted values of some fields, each with the latest sequence number that deletes it.
type equality struct {
	fields []field
	latest map[string]int64
}

func newDeletes(files []*dataFile) deletes {
	d := deletes{}
	for _, f := range files {
		if d[f.scope] == nil {
			d[f.scope] = &scopedDeletes{}
		}
		d[f.scope].files = append(d[f.scope].files, f)
	}
	return d
}

// over returns the scopes with a file that may delete rows of data.
func (d deletes) over(data *dataFile) (scopes []*scopedDeletes) {
	for _, scope := range slices.Compact([]string{"", data.scope}) {
		if s := d[scope]; s != nil && slices.ContainsFunc(s.files, func(f *dataFile) bool {
			return f.sequence > data.sequence || f.sequence == data.sequence && f.content == ice.EntryContentPosDeletes
		}) {
			scopes = append(scopes, s)
		}
	}
	return scopes
}

func (s *scopedDeletes) load(ctx context.Context, c *connection, m *metadata) error {
	if s.positions != nil {
		return nil
	}
	positions, equalities := map[string][]int64{}, map[string]*equality{}
	var key []byte
	for _, f := range s.files {
		fields, visit := positionFields, func(b *vector.Batch) {
			for i := range b.Len {
				path := string(b.Cols[0].Bytes(i))
				positions[path] = append(positions[path], b.Cols[1].Ints[i])
			}
		}
		if f.content == ice.EntryContentEqDeletes {
			ids := fmt.Sprint(f.equality)
			if equalities[ids] == nil {
				compared, err := equalityFields(m, f)
				if err != nil {
					return err
				}
				equalities[ids] = &equality{compared, map[string]int64{}}
			}
			e := equalities[ids]
			fields, visit = e.fields, func(b *vector.Batch) {
				for i := range b.Len {
					key = appendKey(key[:0], b.Cols, i)
					e.latest[string(key)] = max(e.latest[string(key)], f.sequence)
				}
			}
		}
		if err := c.scan(ctx, m, f, fields, visit); err != nil {
			return err
		}
	}
	for _, rows := range positions {
		slices.Sort(rows)
	}
	s.positions, s.equalities = positions, equalities
	return nil
}

func equalityFields(m *metadata, f *dataFile) (fields []field, err error) {
	for _, id := range f.equality {
		t := natural(m.typeOf(id))
		if t.Kind == types.Unknown || !slices.ContainsFunc(m.Schemas, func(s *ice.Schema) bool {
			return slices.ContainsFunc(s.Fields(), func(top ice.NestedField) bool { return top.ID == id })
		}) {
			return nil, sqlerr.New(sqlerr.FeatureNotSupported, "%s deletes by field %d, which is not a plain column of the table", f.path, id)
		}
		fields = append(fields, field{id: id, path: fmt.Sprint("field ", id), typ: t})
	}
	if len(fields) == 0 {
		return nil, sqlerr.New(sqlerr.BadFileFormat, "%s deletes by equality, and its manifest names no field", f.path)
	}
	return fields, nil
}

// appendKey is vector.AppendKey for keys in which NULL equals NULL.
func appendKey(dst []byte, cols []*vector.Vector, row int) []byte {
	for _, v := range cols {
		dst = vector.AppendSortKey(dst, v, row, false, false)
	}
	return dst
}

// sieve tells which rows of one data file are deleted.
type sieve struct {
	sequence   int64
	positions  [][]int64
	equalities []*equality
	// columns has, for each of equalities, where its fields start among those that are read.
	columns []int
	key     []byte
}

// sieve returns nil if nothing of data can be deleted. It adds the fields that it needs to read.
func (d deletes) sieve(ctx context.Context, c *connection, m *metadata, data *dataFile, read *[]field) (*sieve, error) {
	scopes := d.over(data)
	if len(scopes) == 0 {
		return nil, nil
	}
	s := &sieve{sequence: data.sequence}
	for _, scope := range scopes {
		if err := scope.load(ctx, c, m); err != nil {
			return nil, err
		}
		s.positions = append(s.positions, scope.positions[data.path])
		for _, e := range scope.equalities {
			s.equalities, s.columns = append(s.equalities, e), append(s.columns, len(*read))
			*read = append(*read, e.fields...)
		}
	}
	return s, nil
}

// deleted reports on row i of b, which is at the given position in its file.
func (s *sieve) deleted(b *vector.Batch, i int, position int64) bool {
	if s == nil {
		return false
	}
	for _, positions := range s.positions {
		if _, found := slices.BinarySearch(positions, position); found {
			return true
		}
	}
	for n, e := range s.equalities {
		if s.key = appendKey(s.key[:0], b.Cols[s.columns[n]:][:len(e.fields)], i); e.latest[string(s.key)] > s.sequence {
			return true
		}
	}
	return false
}
