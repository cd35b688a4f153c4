package operator

import (
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
)

// Sort orders all the rows of a bounded input. Under a LIMIT it keeps only
// those that can still come first.
type Sort struct {
	Passive
	order   []planner.SortKey
	columns []types.Type
	batches Batches
	rows    sorter
}

// NewSort returns an empty Sort.
func NewSort(plan *planner.Sort, env Env) *Sort {
	return &Sort{order: plan.Keys, columns: plan.Types(), rows: sorter{env: env, top: plan.Top}}
}

// Prepare implements Operator. It leaves b with two columns: the keys, and the rows.
func (s *Sort) Prepare(_ int, b *Batch) {
	b.Cols = append(b.Cols[:0], sortKeys(b, s.order), storedRows(b, b.Cols))
}

// Push implements Operator.
func (s *Sort) Push(_ int, b *Batch) error {
	defer b.Release()
	for i := range b.Len {
		if err := s.rows.add(b.Cols[0].Bytes(i), b.Cols[1].Bytes(i)); err != nil {
			return err
		}
	}
	return nil
}

// Pull implements Operator.
func (s *Sort) Pull(in Inputs) (*Batch, error) {
	if !in.Ports[0].Ended || s.rows.drained() {
		return nil, nil
	}
	_, rows, err := s.rows.next()
	if err != nil {
		return nil, err
	}
	b := s.batches.Get()
	b.Seen = in.Now
	return b, decodeInto(b, rows, s.columns)
}

// Tend implements Operator.
func (s *Sort) Tend(Inputs) Status { return Status{Ended: s.rows.drained()} }
