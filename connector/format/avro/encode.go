package avro

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// encoder writes records of one schema, which it registers when it first has a row.
type encoder struct {
	settings *settings
	// datum appends a row without its schema's id.
	datum func(dst []byte, b *vector.Batch, cols []*vector.Vector, row int) ([]byte, error)

	mu sync.Mutex
	id []byte
}

// writingSettings returns settings that have a subject and a schema. Without the
// option, derive makes the schema.
func writingSettings(name string, spec format.Spec, derive func(*deriver) any) (*settings, error) {
	s, err := parseSettings(name, spec)
	switch {
	case err != nil:
		return nil, err
	case s.subject == "":
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "missing option '%ssubject'", s.prefix).
			Hint("It has a default only for a Kafka table with one topic.")
	case s.schema != nil:
		return s, nil
	}
	if s.schemaText, err = deriveSchema(derive); err != nil {
		return nil, err
	}
	s.schema, err = parseSchema(s.schemaText)
	return s, err
}

// writtenColumns returns the columns of an encoder, with those of its key NOT NULL.
func writtenColumns(spec format.Spec) []connector.Column {
	columns := slices.Clone(spec.Columns)
	for _, k := range spec.Key {
		columns[k].NotNull = true
	}
	return columns
}

func newEncoder(spec format.Spec) (format.Encoder, error) {
	s, err := writingSettings(confluentName, spec, func(d *deriver) any { return d.record(rootName, writtenColumns(spec)) })
	if err != nil {
		return nil, err
	}
	w, err := newRecordWriter(spec.Columns, s.schema)
	if err != nil {
		return nil, s.unfit(err)
	}
	return &encoder{settings: s, datum: func(dst []byte, _ *vector.Batch, cols []*vector.Vector, row int) ([]byte, error) {
		return w.append(dst, cols, row)
	}}, nil
}

// recordWriter writes rows of columns as records.
type recordWriter struct {
	branch []byte // if the record is in a union
	fields []fieldWriter
}

func newRecordWriter(columns []connector.Column, n *node) (*recordWriter, error) {
	w, targets := new(recordWriter), targetsOf(columns, nil, nil)
	if sole, branch := n.sole(); branch >= 0 && !sole.isScalar() {
		n, w.branch = sole, appendLong(nil, int64(branch))
	}
	record, err := asRecord(n, targets)
	if err != nil {
		return nil, err
	}
	fields := make([]types.Column, len(targets))
	for i, t := range targets {
		fields[i] = t.Column
	}
	w.fields, err = fieldWriters(fields, record)
	return w, err
}

func (w *recordWriter) append(dst []byte, cols []*vector.Vector, row int) (_ []byte, err error) {
	dst = append(dst, w.branch...)
	for i := range w.fields {
		f := &w.fields[i]
		if f.column < 0 {
			dst = append(dst, f.constant...)
		} else if dst, err = f.write(dst, cols[f.column].Value(row)); err != nil {
			return dst, inField(f.name, err)
		}
	}
	return dst, nil
}

// register returns the bytes that start every record.
func (e *encoder) register() ([]byte, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.id == nil {
		number, err := e.settings.registry.Register(e.settings.subject, e.settings.schemaText)
		if err != nil {
			return nil, err
		}
		e.id = binary.BigEndian.AppendUint32([]byte{0}, number)
	}
	return e.id, nil
}

func (e *encoder) Encode(b *vector.Batch, cols []*vector.Vector, suffix string) *vector.Vector {
	out := b.NewVector(types.Of(types.Bytea))
	if b.Len == 0 {
		return out
	}
	id, unregistered := e.register()
	for row := range b.Len {
		start, err := len(out.Data), unregistered
		if err == nil {
			out.Data, err = e.datum(append(out.Data, id...), b, cols, row)
		}
		if out.Data = append(out.Data, suffix...); err != nil {
			out.Data = out.Data[:start]
			b.Fail(row, err)
		}
		out.EndBytes()
	}
	return out
}
