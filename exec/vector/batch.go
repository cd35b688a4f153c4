package vector

import (
	"slices"

	"github.com/asofdb/asof/sql/types"
)

// Batch is a run of rows. One goroutine owns it at a time, and changes it in
// place as it passes from a decoder through the operators to a sink.
//
// A vector is never changed once it is filled, so Cols may name one twice. New
// vectors come from NewVector and live until Reset, which lets a batch be used
// again and again without allocating.
type Batch struct {
	Len  int
	Cols []*Vector
	// Changes has an entry for each row, or none if all are plain inserts.
	Changes []Change
	// Records has, for each row, the index of the source record that it came
	// from. It is empty if the rows came from none.
	Records []int32
	// Failures lists the rows that Fail has marked since the last DropFailed.
	Failures []Failure
	// Rejects lists the records that gave no row because something was wrong.
	Rejects []Reject
	// Shapes has an entry for the first record that shows a whole row of a
	// changing table, and for each later one whose columns differ from the last.
	Shapes []Shape
	// MidTransaction is set if the rows end inside a transaction of their source,
	// whose rest follows in the same partition.
	MidTransaction bool

	vectors []*Vector
	used    int
	rows    []int32
}

// Failure is a row for which an expression has no value.
type Failure struct {
	Row int32
	Err error
}

// Reject is a source record that could not be decoded or computed. Record is
// -1 for a row that came from none.
type Reject struct {
	Record int32
	Err    error
	// Retraction is set if the row was one that takes another back.
	Retraction bool
}

// Reset empties b and takes back the vectors that it gave out.
func (b *Batch) Reset() {
	b.Len, b.used = 0, 0
	b.Cols, b.Changes, b.Records = b.Cols[:0], b.Changes[:0], b.Records[:0]
	b.Failures, b.Rejects, b.Shapes, b.MidTransaction = nil, nil, nil, false
}

// NewVector returns an empty vector that is valid until Reset.
func (b *Batch) NewVector(t types.Type) *Vector {
	if b.used == len(b.vectors) {
		b.vectors = append(b.vectors, new(Vector))
	}
	v := b.vectors[b.used]
	b.used++
	v.Reset(t)
	return v
}

// AddColumn appends a new, empty vector to Cols and returns it.
func (b *Batch) AddColumn(t types.Type) *Vector {
	v := b.NewVector(t)
	b.Cols = append(b.Cols, v)
	return v
}

// AcceptRecord counts the n rows that a decoder has appended to the columns as those of a record.
func (b *Batch) AcceptRecord(record, n int) {
	for range n {
		b.Records = append(b.Records, int32(record))
	}
	b.Len += n
}

// RejectRecord takes back whatever a decoder has appended for a record, and notes why.
func (b *Batch) RejectRecord(record int, err error) {
	for _, v := range b.Cols {
		v.Truncate(b.Len)
	}
	b.Rejects = append(b.Rejects, Reject{Record: int32(record), Err: err})
}

// Kind returns what row i does.
func (b *Batch) Kind(i int) ChangeKind {
	if len(b.Changes) == 0 {
		return Insert
	}
	return b.Changes[i].Kind
}

// Size returns about how many bytes the rows take.
func (b *Batch) Size() int {
	size := 0
	for _, v := range b.Cols {
		size += v.Size()
	}
	return size
}

// Fail marks a row as having no value. A row's first failure is the one reported.
func (b *Batch) Fail(row int, err error) {
	b.Failures = append(b.Failures, Failure{Row: int32(row), Err: err})
}

// Selection returns an empty list with room for every row, to be filled and
// passed to Keep. Each call reuses the memory of the one before.
func (b *Batch) Selection() []int32 {
	b.rows = slices.Grow(b.rows[:0], b.Len)
	return b.rows
}

// Keep drops all but the given rows, which are in rising order. An update that
// loses one half becomes a delete or an insert.
func (b *Batch) Keep(rows []int32) {
	if len(rows) == b.Len {
		return
	}
	for c, src := range b.Cols {
		b.Cols[c] = b.NewVector(src.Type)
		b.Cols[c].Gather(src, rows)
	}
	if len(b.Changes) > 0 {
		for i, r := range rows {
			switch c := &b.Changes[r]; {
			case c.Kind == UpdateBefore && (i+1 == len(rows) || rows[i+1] != r+1):
				c.Kind = Delete
			case c.Kind == UpdateAfter && (i == 0 || rows[i-1] != r-1):
				c.Kind = Insert
			}
		}
		b.Changes = gather(b.Changes[:0], b.Changes, rows)
	}
	if len(b.Records) > 0 {
		b.Records = gather(b.Records[:0], b.Records, rows)
	}
	b.Len = len(rows)
}

// DropFailed turns the rows marked by Fail into Rejects, and removes them.
func (b *Batch) DropFailed() {
	if len(b.Failures) == 0 {
		return
	}
	slices.SortStableFunc(b.Failures, func(x, y Failure) int { return int(x.Row - y.Row) })
	failures := slices.CompactFunc(b.Failures, func(x, y Failure) bool { return x.Row == y.Row })
	b.Failures = nil
	keep := b.Selection()
	for row := range int32(b.Len) {
		if len(failures) == 0 || failures[0].Row != row {
			keep = append(keep, row)
			continue
		}
		reject := Reject{Record: -1, Err: failures[0].Err, Retraction: b.Kind(int(row)).Removes()}
		if len(b.Records) > 0 {
			reject.Record = b.Records[row]
		}
		b.Rejects, failures = append(b.Rejects, reject), failures[1:]
	}
	b.Keep(keep)
}

// AppendRows copies the given rows of src to the end of b. A b with no columns
// yet takes those of src.
func (b *Batch) AppendRows(src *Batch, rows []int32) {
	for c, v := range src.Cols {
		if c == len(b.Cols) {
			b.AddColumn(v.Type)
		}
		b.Cols[c].Gather(v, rows)
	}
	if len(src.Changes) > 0 {
		b.Changes = gather(b.Changes, src.Changes, rows)
	}
	if len(src.Records) > 0 {
		b.Records = gather(b.Records, src.Records, rows)
	}
	b.Len += len(rows)
}

// Span returns the row numbers from start up to end.
func Span(start, end int) []int32 {
	rows := make([]int32, end-start)
	for i := range rows {
		rows[i] = int32(start + i)
	}
	return rows
}
