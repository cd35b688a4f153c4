package operator

import (
	"bytes"
	"slices"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
)

// Sort orders all the rows of a bounded input, in memory. Under a LIMIT it
// keeps only those that can still come first.
type Sort struct {
	Passive
	plan      *planner.Sort
	columns   []types.Type
	batchSize int
	batches   Batches
	rows      []sortedRow
	sorted    bool
}

type sortedRow struct {
	keys   []types.Value
	stored []byte
}

// NewSort returns an empty Sort.
func NewSort(plan *planner.Sort, env Env) *Sort {
	return &Sort{plan: plan, columns: plan.Types(), batchSize: env.BatchSize}
}

// Push implements Operator.
func (s *Sort) Push(_ int, b *Batch) error {
	defer b.Release()
	for i := range b.Len {
		row := sortedRow{keys: make([]types.Value, len(s.plan.Keys)), stored: vector.AppendRow(nil, b.Cols, i)}
		for k, key := range s.plan.Keys {
			row.keys[k] = b.Cols[key.Column].Value(i)
			row.keys[k].Bytes = bytes.Clone(row.keys[k].Bytes)
		}
		s.rows = append(s.rows, row)
	}
	if s.plan.Top >= 0 && int64(len(s.rows)-s.batchSize)/2 > s.plan.Top {
		s.sort()
	}
	return nil
}

func (s *Sort) sort() {
	slices.SortStableFunc(s.rows, s.compare)
	if s.plan.Top >= 0 && int64(len(s.rows)) > s.plan.Top {
		s.rows = s.rows[:s.plan.Top]
	}
}

func (s *Sort) compare(a, b sortedRow) int {
	for k, key := range s.plan.Keys {
		x, y := a.keys[k], b.keys[k]
		switch {
		case x.Null && y.Null:
		case x.Null == key.NullsFirst && x.Null != y.Null:
			return -1
		case x.Null != y.Null:
			return 1
		default:
			if key.Descending {
				x, y = y, x
			}
			if order := types.Compare(s.columns[key.Column], x, y); order != 0 {
				return order
			}
		}
	}
	return 0
}

// Pull implements Operator.
func (s *Sort) Pull(in Inputs) (*Batch, error) {
	if in.Ports[0].Ended && !s.sorted {
		s.sort()
		s.sorted = true
	}
	if !s.sorted || len(s.rows) == 0 {
		return nil, nil
	}
	rows := make([][]byte, min(s.batchSize, len(s.rows)))
	for i := range rows {
		rows[i] = s.rows[i].stored
	}
	s.rows = s.rows[len(rows):]
	b := s.batches.Get()
	b.Seen = in.Now
	return b, decodeInto(b, rows, s.columns)
}

// Tend implements Operator.
func (s *Sort) Tend(Inputs) Status { return Status{Ended: s.sorted && len(s.rows) == 0} }
