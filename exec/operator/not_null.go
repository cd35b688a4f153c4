package operator

import (
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
)

// NotNull rejects the rows that have NULL where their target table forbids it.
type NotNull struct {
	// errs has, for each writable column of the table, the error for a NULL in it, or nil.
	errs []error
}

// NewNotNull returns the check for a table.
func NewNotNull(target *planner.Table) *NotNull {
	n := new(NotNull)
	for _, i := range target.Writable() {
		var err error
		if c := target.Columns[i]; c.NotNull {
			err = sqlerr.New(sqlerr.NotNullViolation,
				"null value in column %q of relation %q violates not-null constraint", c.Name, target.Name)
		}
		n.errs = append(n.errs, err)
	}
	return n
}

// Apply implements Transform. The table's columns come last: an UPDATE has a
// row id before them, and a DELETE has nothing else.
func (n *NotNull) Apply(b *Batch) {
	if b.Len == 0 || len(b.Cols) < len(n.errs) {
		return
	}
	for c, v := range b.Cols[len(b.Cols)-len(n.errs):] {
		if n.errs[c] == nil || len(v.Nulls) == 0 {
			continue
		}
		for i := range b.Len {
			if v.IsNull(i) {
				b.Fail(i, n.errs[c])
			}
		}
	}
	b.DropFailed()
}
