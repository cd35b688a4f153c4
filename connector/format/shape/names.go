package shape

import (
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/exec/vector"
)

// Names gives the shapes of JSON objects that have no schema.
type Names struct {
	fields []vector.Field
	// surprises is the reader's count when fields was last checked.
	surprises uint64
}

// Of returns the fields of the object that r has just read, which is at i and
// lies inside depth others. While they stay the same it returns the same slice,
// and does not look at the object.
func (n *Names) Of(r *json.RowReader, s *scan.Scanner, i, depth int) []vector.Field {
	if r.Surprises() == n.surprises {
		return n.fields
	}
	n.surprises = r.Surprises()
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
