package operator

import (
	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/expr"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

// Values emits a fixed list of rows. It has no input.
type Values struct {
	Passive
	columns   []types.Type
	rows      [][]scalar.Expr
	batchSize int
	batches   Batches
}

// NewValues returns a Values at its first row.
func NewValues(plan *planner.Values, batchSize int) *Values {
	return &Values{columns: plan.Types(), rows: plan.Rows, batchSize: batchSize}
}

// Push implements Operator.
func (*Values) Push(int, *Batch) error { panic("operator: Values has no input") }

// Pull implements Operator.
func (v *Values) Pull(in Inputs) (*Batch, error) {
	if len(v.rows) == 0 {
		return nil, nil
	}
	b := v.batches.Get()
	b.Seen, b.Len = in.Now, min(v.batchSize, len(v.rows))
	for c, t := range v.columns {
		column := b.AddColumn(t)
		for _, row := range v.rows[:b.Len] {
			value, err := expr.Constant(row[c])
			if err != nil {
				return b, err
			}
			column.Append(value)
		}
	}
	v.rows = v.rows[b.Len:]
	return b, nil
}

// Tend implements Operator.
func (v *Values) Tend(Inputs) Status { return Status{Ended: len(v.rows) == 0} }

// Fingerprint implements Checkpointed.
func (v *Values) Fingerprint() string { return "" }

const valuesFormat = 1

// Save implements Checkpointed.
func (v *Values) Save() []byte {
	var e codec.Encoder
	e.Uint(valuesFormat)
	e.Count(len(v.rows))
	return e.Data
}

// Restore implements Checkpointed.
func (v *Values) Restore(data []byte) error {
	d := codec.NewDecoder("the state of a list of values", data)
	d.Version(valuesFormat)
	v.rows = v.rows[len(v.rows)-int(min(d.Uint(), uint64(len(v.rows)))):]
	return d.Finish()
}
