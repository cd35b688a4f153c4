package avro

import (
	"slices"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/shape"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// decoder reads plain rows.
type decoder struct {
	spec     format.Spec
	declared *node
	targets  []target
	states   format.Pool[decoding]
}

// decoding is the state of one call of Decode.
type decoding struct {
	cursor *cursor
	lookup lookup[rowSchema]
	shapes shape.Log
	cols   []*vector.Vector // by index in the spec
}

// rowSchema is a writer's schema, compiled for a table.
type rowSchema struct {
	root *node
	// rows has one entry, or one for each branch if root is a union.
	rows []row
}

// row is one type that a whole record may have. It is empty for null.
type row struct {
	record  *node
	program *program
	fields  []vector.Field
	err     error
}

func newDecoder(spec format.Spec) (format.Decoder, error) {
	s, err := parseSettings(confluentName, spec)
	if err != nil {
		return nil, err
	}
	d := &decoder{spec: spec, targets: targetsOf(spec.Columns, spec.Read, spec.Key)}
	if s.schema != nil {
		d.declared, _ = s.schema.sole()
		if d.declared, err = asRecord(d.declared, d.targets); err != nil {
			return nil, s.unfit(err)
		}
	}
	schemas := lookup[rowSchema]{writers: newWriters(s.registry), header: valueHeader, compile: func(w *writerSchema) *rowSchema {
		return newCompiler(confluentName, &d.spec).rowSchema(w.root, d.declared, d.targets)
	}}
	if spec.IsKey {
		schemas.header = keyHeader
	}
	d.states.New = func() *decoding {
		return &decoding{cursor: newCursor(confluentName, &d.spec), lookup: schemas, cols: make([]*vector.Vector, len(spec.Columns))}
	}
	return d, nil
}

// asRecord returns n if it is a record, and otherwise a record of that one
// value. Keys are often bare strings and numbers.
func asRecord(n *node, targets []target) (*node, error) {
	switch {
	case n.kind == recordKind && !n.isScalar():
		return n, nil
	case len(targets) != 1:
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "the schema is one %s, not a record, and there are %d columns", n, len(targets))
	}
	return &node{kind: recordKind, width: n.width, fields: []field{{name: targets[0].Name, typ: n}}}, nil
}

// alternatives returns the types that a value of n may have.
func alternatives(n *node) []*node {
	if n.kind == unionKind {
		return n.branches
	}
	return []*node{n}
}

// alternative reads which of its alternatives a value of n has, or returns -1.
func (c *cursor) alternative(n *node) int {
	switch {
	case c.err != nil:
		return -1
	case n.kind == unionKind:
		return c.choice(len(n.branches), "a union", "branch")
	}
	return 0
}

func (k *compiler) rowSchema(root, declared *node, targets []target) *rowSchema {
	s := &rowSchema{root: root}
	for _, n := range alternatives(root) {
		var r row
		if n.kind != nullKind {
			r = k.row(n, declared, targets)
		}
		s.rows = append(s.rows, r)
	}
	return s
}

func (k *compiler) row(n, declared *node, targets []target) row {
	record, err := asRecord(n, targets)
	if err != nil {
		return row{err: err}
	}
	isRead := func(m matched) bool { return m.written >= 0 }
	if isEnvelope(record) && !slices.ContainsFunc(match(record, declared, namesOf(targets)), isRead) {
		return row{err: sqlerr.New(sqlerr.DatatypeMismatch, "the record is a Debezium event, and has none of the table's columns").
			Hint("Use the format '%s'.", debeziumName)}
	}
	return row{record: record, program: k.program(record, declared, targets), fields: fieldsOf(record, declared, targets)}
}

func isEnvelope(n *node) bool { return n.field("op") >= 0 && n.field("after") >= 0 }

// open starts c on a datum, and returns which row it has.
func (s *rowSchema) open(c *cursor, datum []byte) (*row, error) {
	c.start(datum)
	branch := c.alternative(s.root)
	if branch < 0 {
		return nil, c.err
	}
	c.depth = 1
	return &s.rows[branch], s.rows[branch].err
}

func (d *decoder) Decode(records []format.Record, b *vector.Batch) {
	state := d.states.Get()
	for _, c := range d.spec.Read {
		state.cols[c] = b.AddColumn(d.spec.Columns[c].Type)
	}
	var last *row
	for r := range records {
		if records[r].Value == nil {
			continue
		}
		read, err := state.record(&records[r])
		if read != nil && read != last && read.program != nil { // Also for a bad record, whose cause may be a change of schema.
			state.shapes.Note(b, r, read.fields)
			last = read
		}
		if err != nil {
			b.RejectRecord(r, err)
		} else if read.program != nil {
			b.AcceptRecord(r, 1)
		}
	}
	state.cursor.release()
	state.lookup.endBatch()
	d.states.Put(state)
}

func (d *decoding) record(r *format.Record) (*row, error) {
	schema, datum, err := d.lookup.open(r.Value, r.Headers)
	if err != nil {
		return nil, err
	}
	read, err := schema.open(d.cursor, datum)
	if err != nil {
		return nil, err
	}
	if read.program != nil {
		read.program.run(d.cursor, d.cols)
	}
	return read, d.cursor.finish()
}
