package operator

import (
	"slices"
	"strings"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Rejecter deals with a record that turns out to be bad only against an
// operator's state. If it returns nil, the operator goes on without the row.
type Rejecter func(*Origin, vector.Reject) error

// carrier completes an update that left out the columns which it did not
// change, as Postgres does with large values, from the row that it replaces.
// It works on the timed rows of a scan's output, one at a time.
type carrier struct {
	scan    *planner.Scan
	columns []types.Type
	outputs programs
	// output has, for each decoded column, the column of the output that holds it.
	output []int
	reject Rejecter
	// moves is by the new key.
	moves map[string]move
	batch Batch
}

func newCarrier(scan *planner.Scan, reject Rejecter) (*carrier, error) {
	outputs, err := compile(scan.Output)
	c := &carrier{scan: scan, columns: scan.Types(), outputs: outputs, output: make([]int, len(scan.Read)), reject: reject, moves: map[string]move{}}
	for i, e := range scan.Output {
		if column, ok := e.(*scalar.Column); ok {
			c.output[column.Index] = i
		}
	}
	return c, err
}

// incomplete reports whether row i of b needs the row that it replaces.
func incomplete(b *Batch, i int) bool {
	if len(b.Changes) == 0 || b.Changes[i].Unchanged == nil || b.Changes[i].Kind.Removes() {
		return false
	}
	return slices.ContainsFunc(*b.Changes[i].Unchanged, func(word uint64) bool { return word != 0 })
}

// replaced returns the row of b whose key has the row that row i replaces.
func replaced(b *Batch, i int) int {
	if b.Kind(i) == vector.UpdateAfter {
		return i - 1
	}
	return i
}

// special reports whether row i of b may need more than its own columns.
func special(b *Batch, i int) bool {
	return len(b.Changes) > 0 && (b.Changes[i].Unchanged != nil || b.Changes[i].Rekey != nil)
}

// complete returns the row to store for row i of a batch of keys and rows, or nil
// if it cannot be completed and is to be left out. Given a key of the batch, less
// its first skip bytes, current returns that key's row or nil.
func (c *carrier) complete(b *Batch, i, skip int, current func(key []byte) ([]byte, error)) (row []byte, err error) {
	row = b.Cols[1].Bytes(i)
	var previous []byte
	if rekeyed(b, i) != nil {
		previous, err = c.moveIn(b, i, current)
	}
	if err != nil || !incomplete(b, i) {
		return row, err
	}
	if previous == nil {
		if previous, err = current(b.Cols[0].Bytes(replaced(b, i))[skip:]); err != nil {
			return nil, err
		}
	}
	unchanged := *b.Changes[i].Unchanged
	if previous == nil {
		return nil, c.refuse(b, i, c.nothingToCarry(unchanged))
	}
	both := &c.batch
	both.Reset()
	if err := decodeInto(both, [][]byte{row, previous}, c.columns); err != nil {
		return nil, err
	}
	stored := slices.Clone(both.Cols)
	both.Cols, both.Len = both.Cols[:0], 1
	for decoded, at := range c.output {
		from := 0
		if unchanged.Get(decoded) {
			from = 1
		}
		both.AddColumn(c.columns[at]).Append(stored[at].Value(from))
	}
	if c.outputs.replaceColumns(both); len(both.Failures) > 0 {
		return nil, c.refuse(b, i, both.Failures[0].Err)
	}
	return append(vector.AppendRow(nil, both.Cols, 0), row[len(row)-changeTimeSize:]...), nil
}

func (c *carrier) refuse(b *Batch, i int, err error) error {
	reject := vector.Reject{Record: -1, Err: err}
	if len(b.Records) > 0 {
		reject.Record = b.Records[i]
	}
	return c.reject(b.Origin, reject)
}

func (c *carrier) nothingToCarry(unchanged vector.Bitmap) error {
	var names []string
	for decoded, at := range c.output {
		if unchanged.Get(decoded) {
			names = append(names, c.scan.Columns[at].Name)
		}
	}
	return sqlerr.New(sqlerr.DataException,
		"the update leaves out the unchanged value of \"%s\", and there is no earlier row of its key to take that from", strings.Join(names, `", "`)).
		Hint("Read the table from its snapshot on, or give it REPLICA IDENTITY FULL in Postgres.")
}
