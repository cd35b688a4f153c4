package shape

import (
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/exec/vector"
)

// Names gives the shapes of JSON objects that have no schema.
type Names struct {
	fields []vector.Field
}

// Of returns the fields of the valid object at i, which lies inside depth others.
// It returns the same slice for as long as they stay the same.
func (n *Names) Of(s *scan.Scanner, i, depth int) []vector.Field {
	count, same := 0, true
	for name, i := s.Name(i, true); name.Kind != scan.Null; name, i = s.Name(s.Skip(i, depth+1), false) {
		if same && (count == len(n.fields) || n.fields[count].Name != string(name.Text)) {
			n.fields, same = n.fields[:count:count], false
		}
		if count++; !same {
			n.fields = append(n.fields, vector.Field{Name: string(name.Text)})
		}
	}
	n.fields = n.fields[:count]
	return n.fields
}
