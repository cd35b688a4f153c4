// Package shape reports the columns that a source table has, as its records show them.
package shape

import (
	"slices"

	"github.com/asofdb/asof/exec/vector"
)

// Log fills Batch.Shapes, without allocating while the shape stays the same.
type Log struct {
	// alone is the Shapes of a batch with one shape from its first record on.
	// Batches share it.
	alone []vector.Shape
}

// Note says which columns a record shows. Nil is that it shows none.
func (l *Log) Note(b *vector.Batch, record int, fields []vector.Field) {
	switch n := len(b.Shapes); {
	case len(fields) == 0, n > 0 && sameFields(b.Shapes[n-1].Fields, fields):
	case record > 0:
		b.Shapes = append(b.Shapes, vector.Shape{Record: int32(record), Fields: fields})
	default:
		if l.alone == nil || !sameFields(l.alone[0].Fields, fields) {
			l.alone = []vector.Shape{{Fields: fields}}
		}
		b.Shapes = l.alone
	}
}

func sameFields(x, y []vector.Field) bool {
	return len(x) == len(y) && (&x[0] == &y[0] || slices.Equal(x, y))
}
