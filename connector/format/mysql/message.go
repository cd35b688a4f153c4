package mysql

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// The fields that every dialect has. Its own follow.
const (
	databaseField = iota
	tableField
	typeField
	dataField
	oldField
)

// message finds the fields of one message at a time.
type message struct {
	dialect *Dialect
	scanner *scan.Scanner
	names   []string
	walker  *scan.Fields
	// at has the position of each field's value, or 0 if it is null or missing.
	at []int
}

// field returns the index of a field, and has it found from now on. It is -1 for no name.
func (m *message) field(name string) int {
	if name != "" && !slices.Contains(m.names, name) {
		m.names, m.at = append(m.names, name), append(m.at, 0)
		m.walker = scan.NewFields(m.names...)
	}
	return slices.Index(m.names, name)
}

func (m *message) has(field int) bool { return field >= 0 && m.at[field] != 0 }

// open checks all the syntax of a message, and reports whether it is not null.
func (m *message) open(value []byte) (bool, error) {
	s := m.scanner
	i := s.Start(value)
	if s.IsNull(i) {
		return false, s.Finish(i + len("null"))
	}
	clear(m.at)
	at, i := m.walker.First(s, i, 0)
	for ; at.Index != scan.End; at, i = m.walker.Next(s, at, s.Skip(i, 1), 0) {
		if m.at[at.Index] = i; s.IsNull(i) {
			m.at[at.Index] = 0
		}
	}
	return true, s.Finish(i)
}

// value returns a field, which is borrowed until the scanner's next call.
func (m *message) value(field int) (x scan.Value) {
	if m.has(field) {
		x, _ = m.scanner.Value(m.at[field], 1)
	}
	return x
}

func (m *message) excerpt(field int) string {
	return m.scanner.Excerpt(m.at[field], m.scanner.Skip(m.at[field], 1))
}

// time returns a field that is a time, in microseconds.
func (m *message) time(field int) (types.Value, error) {
	if !m.has(field) {
		return types.Null, nil
	}
	n, err := json.ParseInteger(types.Of(types.Int8), m.value(field))
	micros, ok := m.dialect.Unit.Micros(n)
	if err != nil || !ok {
		return types.Null, sqlerr.New(sqlerr.DatetimeFieldOverflow, "field %q is %s, which is not a count of %s within the years 1 to 9999",
			m.names[field], m.excerpt(field), m.dialect.Unit)
	}
	return types.Value{Int: micros}, nil
}

// filter matches names, and remembers its last answer.
type filter struct {
	pattern        *regexp.Regexp
	last           []byte
	known, matched bool
}

func (f *filter) takes(name []byte) bool {
	if f.pattern != nil && (!f.known || !bytes.Equal(name, f.last)) {
		f.last, f.known, f.matched = append(f.last[:0], name...), true, f.pattern.Match(name)
	}
	return f.pattern == nil || f.matched
}

// metadataColumn is one that is read.
type metadataColumn struct {
	column    *connector.Column
	at, field int            // in the batch, and in the message
	value     *vector.Vector // has one row: that of the present message
}

func (m *message) read(c *metadataColumn) error {
	v := c.value
	switch v.Truncate(0); {
	case v.Type.IsTimestamp():
		x, err := m.time(c.field)
		v.Append(x)
		return err
	case !m.has(c.field):
		v.AppendNull()
	default:
		if err := json.AppendValue(v, m.value(c.field)); err != nil {
			return sqlerr.New(sqlerr.DataException, "field %q: cannot read %s as %s: %w", m.names[c.field], m.excerpt(c.field), v.Type, err)
		}
	}
	return nil
}
