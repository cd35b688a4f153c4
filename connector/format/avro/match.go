package avro

import (
	"slices"
	"strings"
)

// matched is where a column's value comes from.
type matched struct {
	// written is a place among the writer's fields, or -1.
	written int
	// declared is the column's field in the option 'schema', or nil.
	declared *field
	// ambiguous is set if only ignoring case finds a field, and it finds several.
	ambiguous bool
}

// match finds the field of a record for each name. In turn it tries the name
// itself, the aliases that the declared record gives it, the aliases that the
// writer gives its own fields, and the name in any case. A field serves one name.
func match(record, declared *node, names []string) []matched {
	matches := make([]matched, len(names))
	for i := range matches {
		matches[i].written = -1
	}
	if declared != nil {
		for i, m := range match(declared, nil, names) {
			if m.written >= 0 {
				matches[i].declared = &declared.fields[m.written]
			}
		}
	}
	rules := []func(i int, f *field) bool{
		func(i int, f *field) bool { return f.name == names[i] },
		func(i int, f *field) bool {
			d := matches[i].declared
			return d != nil && (f.name == d.name || slices.Contains(d.aliases, f.name))
		},
		func(i int, f *field) bool { return slices.Contains(f.aliases, names[i]) },
		func(i int, f *field) bool { return strings.EqualFold(f.name, names[i]) },
	}
	taken := make([]bool, len(record.fields))
	for rule, fits := range rules {
		for i := range matches {
			m := &matches[i]
			if m.written >= 0 {
				continue
			}
			for f := range record.fields {
				switch {
				case taken[f] || !fits(i, &record.fields[f]):
				case m.written < 0:
					m.written = f
				case rule == len(rules)-1:
					m.ambiguous = true
				}
			}
			if m.ambiguous {
				m.written = -1
			} else if m.written >= 0 {
				taken[m.written] = true
			}
		}
	}
	return matches
}
