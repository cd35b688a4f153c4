package avro

import (
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/debezium"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// eventDecoder reads Debezium's events.
type eventDecoder struct {
	spec format.Spec
	// declared is the row in the option 'schema', or nil.
	declared *node
	writers  *writers
	states   format.Pool[eventEncoding]
}

func newEventDecoder(spec format.Spec) (format.Decoder, error) {
	s, err := parseSettings(debeziumName, spec)
	if err != nil {
		return nil, err
	}
	if err := debezium.Check(debeziumName, spec); err != nil {
		return nil, err
	}
	d := &eventDecoder{spec: spec, writers: newWriters(s.registry)}
	if s.schema != nil {
		if d.declared, _ = s.schema.sole(); isEnvelope(d.declared) {
			d.declared, _ = d.declared.fields[d.declared.field("after")].typ.sole()
		}
		if d.declared.kind != recordKind {
			return nil, s.unfit(errNoEnvelope)
		}
	}
	d.states.New = d.newEncoding
	return d, nil
}

var errNoEnvelope = sqlerr.New(sqlerr.DataException, `the schema is not a record with the row in "before" and "after", and an "op"`)

func (d *eventDecoder) Decode(records []format.Record, b *vector.Batch) {
	e := d.states.Get()
	e.builder.Decode(records, b)
	e.walk.release()
	e.rows.release()
	e.values.endBatch()
	e.keys.endBatch()
	d.states.Put(e)
}

// eventEncoding is the debezium.Encoding of Kafka Connect's Avro converters.
type eventEncoding struct {
	decoder *eventDecoder
	builder *debezium.Builder
	values  lookup[eventSchema]
	messageKeys
	// walk goes once over a value, and rows returns to its parts.
	walk, rows *cursor
	// parts has where the rows of the present value start, by debezium.Part.
	parts [2]struct {
		at int
		*part
	}
	text []byte
}

// eventSchema is a writer's schema, compiled for a table.
type eventSchema struct {
	*writerSchema
	envelopes []envelope // for each alternative of the root
}

// envelope says what to do with each field of an event.
type envelope struct {
	record *node
	// flat is not nil if the record is itself the row.
	flat    *part
	members []member
}

// member is a field of an envelope or of its source.
type member struct {
	*field
	attribute debezium.Attribute
	property  bool
	// part is not nil for a row, and source for the record "source".
	part   *part
	source []member
}

// part is a row in an event.
type part struct {
	which    debezium.Part
	record   *node
	compiler *compiler
	programs [debezium.Images]*program
	fields   []vector.Field
}

func (d *eventDecoder) newEncoding() *eventEncoding {
	e := &eventEncoding{decoder: d, walk: newCursor(debeziumName, &d.spec), rows: newCursor(debeziumName, &d.spec)}
	e.builder = debezium.NewBuilder(debeziumName, &d.spec, e)
	e.values = lookup[eventSchema]{writers: d.writers, header: valueHeader, compile: e.compile}
	e.keys = lookup[keySchema]{writers: d.writers, header: keyHeader, compile: func(w *writerSchema) *keySchema { return &keySchema{root: w.root} }}
	return e
}

func (e *eventEncoding) compile(w *writerSchema) *eventSchema {
	spec := &e.decoder.spec
	s, k := &eventSchema{writerSchema: w}, newCompiler(debeziumName, spec)
	newPart := func(which debezium.Part, record *node) *part {
		return &part{which: which, record: record, compiler: k, fields: fieldsOf(record, e.decoder.declared, targetsOf(spec.Columns, nil, nil))}
	}
	for _, n := range alternatives(w.root) {
		env := envelope{record: n}
		if e.builder.Flat(n.field("__deleted") >= 0 || n.field("__op") >= 0) {
			env.flat = newPart(debezium.After, n)
		}
		for i := range n.fields {
			m := member{field: &n.fields[i]}
			switch inner, _ := m.typ.sole(); {
			case env.flat != nil:
				if len(m.name) > 2 && m.name[:2] == "__" {
					m.attribute = e.builder.Attribute(m.name)
				}
			case inner.kind != recordKind:
				m.attribute = e.builder.Attribute(m.name)
			case m.name == "before":
				m.part = newPart(debezium.Before, inner)
			case m.name == "after":
				m.part = newPart(debezium.After, inner)
			case m.name == "source":
				m.source = e.sourceMembers(inner)
			}
			env.members = append(env.members, m)
		}
		s.envelopes = append(s.envelopes, env)
	}
	return s
}

func (e *eventEncoding) sourceMembers(source *node) (members []member) {
	for i := range source.fields {
		f := &source.fields[i]
		members = append(members, member{field: f, attribute: e.builder.Attribute("source." + f.name), property: e.builder.ReadsProperties()})
	}
	return members
}

// Bind has nothing to do: a program is given its vectors at each run.
func (*eventEncoding) Bind(*debezium.Image) {}

func (e *eventEncoding) Open(r *format.Record, event *debezium.Event) error {
	schema, datum, err := e.values.open(r.Value, r.Headers)
	if err != nil {
		return err
	}
	c := e.walk
	c.start(datum)
	branch := c.alternative(schema.root)
	if branch < 0 {
		return c.err
	}
	env := &schema.envelopes[branch]
	switch event.Schema, c.depth = schema.text, 1; {
	case env.record.kind == nullKind:
		event.Tombstone = true
	case env.record.kind != recordKind:
		return errNoEnvelope
	case env.flat != nil:
		event.Flat = true
		for i := range e.parts {
			e.parts[i].at, e.parts[i].part = c.at, env.flat
		}
	}
	e.readMembers(env.members, event)
	if c.finish() == nil && event.HasBefore && len(e.decoder.spec.Key) == 0 && len(r.Key) > 0 && isAvroKey(r) {
		// OnlyKeyInBefore may need the key's schema, and could not report an outage.
		if _, _, err := e.keys.open(r.Key, r.Headers); sqlerr.Transient(err) || sqlerr.NeedsPerson(err) {
			return err
		}
	}
	return c.err
}

func (e *eventEncoding) readMembers(members []member, event *debezium.Event) {
	c := e.walk
	for i := 0; i < len(members) && c.err == nil; i++ {
		m := &members[i]
		switch n := c.resolve(m.typ); {
		case n.kind == nullKind:
			if m.property {
				event.AddProperty([]byte(m.name), nil)
			}
		case m.part != nil:
			e.meetPart(m.part, event)
		case m.source != nil:
			e.readMembers(m.source, event)
		case m.attribute == debezium.NoAttribute && !m.property:
			c.skip(n)
		case n.isInteger() && !m.property:
			event.SetInt(m.attribute, c.long())
		default:
			if text := e.readText(n); c.err == nil {
				if m.attribute != debezium.NoAttribute {
					event.SetText(m.attribute, text)
				}
				if m.property {
					event.AddProperty([]byte(m.name), text)
				}
			}
		}
	}
}

// readText reads any value but null. The text is not nil, and is borrowed until the next.
func (e *eventEncoding) readText(n *node) []byte {
	c := e.walk
	if n.kind != stringKind && n.kind != enumKind {
		e.text = c.appendJSON(e.text[:0], n)
		return e.text
	}
	text := c.bytes(n)
	if !isPlainASCII(text) {
		if err := types.CheckText(text); err != nil {
			c.fail(err)
		}
	}
	return text
}

// meetPart notes where a row starts, and moves past it.
func (e *eventEncoding) meetPart(p *part, event *debezium.Event) {
	c := e.walk
	e.parts[p.which].at, e.parts[p.which].part = c.at, p
	if p.which == debezium.Before {
		event.HasBefore = true
	} else if event.HasAfter = true; e.builder.ReadAfter() && e.rows.err == nil {
		c.at = e.rows.at
		return
	}
	c.skip(p.record)
}

func (e *eventEncoding) Read(which debezium.Part, to *debezium.Image) (missing int, err error) {
	p, c := e.parts[which], e.rows
	if p.programs[to.ID] == nil {
		p.programs[to.ID] = p.compiler.program(p.record, e.decoder.declared, targetsOf(to.Columns, to.Read, to.Key))
	}
	c.start(e.walk.buf)
	c.at, c.depth = p.at, 2
	p.programs[to.ID].run(c, to.Out)
	return p.programs[to.ID].missing, c.err
}

func (e *eventEncoding) Fields(bool) []vector.Field { return e.parts[debezium.After].fields }
