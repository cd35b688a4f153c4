package vector

import "github.com/asofdb/asof/sql/types"

// Shape is the list of columns that a source's table had when it wrote a
// record, whether or not they are declared here.
type Shape struct {
	// Record is the first record of the batch that has this shape.
	Record int32
	// Fields is in the source's order. It may be shared, and is never changed.
	Fields []Field
}

// Field is a column as a source describes it. Its Type is Unknown if the
// records do not say.
type Field struct {
	Name string
	Type types.Type
}
