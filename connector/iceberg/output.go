package iceberg

import (
	"fmt"
	"slices"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// An epoch's output is its format, the declared columns as text, and then to its
// end each row: a byte for its kind of change, and its values in stored form.
const outputFormat = 1

func (t *table) outputHeader() []byte {
	var e codec.Encoder
	e.Uint(outputFormat)
	e.Text(t.columnsText())
	return e.Data
}

func (t *table) columnsText() string { return fmt.Sprint(types.RowOf(t.declared()...), t.Key) }

func (w *writer) Encode(b *vector.Batch) {
	for i, c := range w.Columns {
		v := b.Cols[i]
		inKey, mayHoldMap := slices.Contains(w.Key, i), c.Type.IsNested()
		if !mayHoldMap && c.Type.Kind != types.Time && (len(v.Nulls) == 0 || !c.NotNull && !inKey) {
			continue
		}
		for row := range b.Len {
			switch value := v.Value(row); {
			case !inKey && b.Kind(row).Removes(), b.Kind(row) == vector.Truncate:
			case value.Null && (c.NotNull || inKey):
				b.Fail(row, sqlerr.New(sqlerr.NotNullViolation, "null value in column %q, which is NOT NULL", c.Name))
			case !storable(c.Type, value):
				b.Fail(row, sqlerr.New(sqlerr.DataException, "column %q holds a map key that is NULL or the time 24:00, which Iceberg cannot", c.Name))
			}
		}
	}
	encoded := b.NewVector(types.Of(types.Bytea))
	for row := range b.Len {
		encoded.Data = vector.AppendRow(append(encoded.Data, byte(b.Kind(row))), b.Cols, row)
		encoded.EndBytes()
	}
	b.Cols = append(b.Cols[:0], encoded)
}

func storable(t types.Type, v types.Value) bool {
	if v.Null || !t.IsNested() {
		return v.Null || t.Kind != types.Time || v.Int < microsPerDay
	}
	for i, items := 0, types.Items(v.Bytes); items.More(); i++ {
		if item := items.Next(t.Item(i)); item.Null && t.Kind == types.Map && i%2 == 0 || !storable(t.Item(i), item) {
			return false
		}
	}
	return true
}

// decodeOutputs returns the changes of some epochs, in order.
func (t *table) decodeOutputs(outputs ...[]byte) (*vector.Batch, error) {
	b := new(vector.Batch)
	columns := make([]types.Type, len(t.Columns))
	for i, c := range t.Columns {
		columns[i] = b.AddColumn(c.Type).Type
	}
	for _, data := range outputs {
		d := codec.NewDecoder("the output for "+t.String(), data)
		d.Version(outputFormat)
		if was := d.Text(); d.Err() == nil && was != t.columnsText() {
			return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the checkpoint holds output for other columns or another key: %s", was)
		}
		var rows [][]byte
		for d.Err() == nil && d.More() {
			row := d.Bytes()
			if len(row) == 0 || vector.ChangeKind(row[0]) > vector.Delete {
				d.Fail("a row has no kind of change")
				break
			}
			if rows = append(rows, row[1:]); t.keyed() {
				b.Changes = append(b.Changes, vector.Change{Kind: vector.ChangeKind(row[0])})
			}
		}
		if err := d.Finish(); err != nil {
			return nil, err
		}
		if err := vector.DecodeRows(rows, columns, b.Cols); err != nil {
			return nil, err
		}
		b.Len += len(rows)
	}
	return b, nil
}
