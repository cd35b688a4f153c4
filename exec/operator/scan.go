package operator

import (
	"slices"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
)

// Scan turns decoded columns into a table's: it computes columns and the watermark.
type Scan struct {
	exprs       programs
	watermarked bool
}

// NewScan compiles the expressions of a scan.
func NewScan(plan *planner.Scan) (*Scan, error) {
	exprs := plan.Output
	if plan.Watermark != nil {
		exprs = append(exprs[:len(exprs):len(exprs)], plan.Watermark)
	}
	compiled, err := compile(exprs)
	return &Scan{exprs: compiled, watermarked: plan.Watermark != nil}, err
}

// Apply implements Transform. It leaves in b.Watermark the greatest watermark
// that any row gives. Rows that are taken away give none.
func (s *Scan) Apply(b *Batch) {
	if b.Len == 0 {
		return
	}
	s.exprs.replaceColumns(b)
	// A removal may hold nothing but its key, and nothing else of it is used.
	b.Failures = slices.DeleteFunc(b.Failures, func(f vector.Failure) bool { return b.Kind(int(f.Row)).Removes() })
	b.DropFailed()
	if !s.watermarked {
		return
	}
	last := len(b.Cols) - 1
	marks := b.Cols[last]
	b.Cols = b.Cols[:last]
	greatest := vector.NoTime
	for i, mark := range marks.Ints {
		if mark > greatest && !marks.IsNull(i) && !b.Kind(i).Removes() {
			greatest = mark
		}
	}
	b.Watermark = greatest
}
