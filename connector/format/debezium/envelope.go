package debezium

import (
	"slices"
	"strings"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/connector/format/shape"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// jsonEncoding is the Encoding of Kafka Connect's JsonConverter.
type jsonEncoding struct {
	builder *Builder
	images  [Images]*jsonImage
	values  *jsonValues

	value        *scan.Scanner
	envelopes    [2]walker // by depth
	source, flat walker
	properties   bool
	valueSchema  schemaReader
	messageKey   messageKey
	shape        shape.Names
	name         []byte

	opened
}

// opened is where the parts of the present value are.
type opened struct {
	event  *Event
	schema *schema
	parts  [2]int // by Part; 0 for one that is null or missing
	depth  int    // of the parts
	end    int    // of the part last read
	// content and contentDepth give the object inside any wrapper. marked is set
	// if it has a field that only a flat row has.
	content, contentDepth int
	marked, hasSource     bool
	schemaErr             error
}

// walker finds some named fields, and after them the attributes that are wanted.
type walker struct {
	*scan.Fields
	attributes []Attribute // by Field.Index
}

// The named fields of an envelope or its wrapper.
const (
	envelopeBefore = iota
	envelopeAfter
	envelopeSource
	envelopeSchema
	envelopePayload
	envelopeDeleted
	envelopeFlatOp
)

// newWalker takes the attributes whose paths are the prefix and then a name that wanted accepts.
func newWalker(b *Builder, prefix string, wanted func(name string) bool, names ...string) walker {
	w := walker{attributes: make([]Attribute, len(names))}
	for _, path := range slices.Concat(attributes[:]...) {
		if name, ok := strings.CutPrefix(path, prefix); ok && wanted(name) && b.Attribute(path) != NoAttribute {
			names, w.attributes = append(names, name), append(w.attributes, b.Attribute(path))
		}
	}
	w.Fields = scan.NewFields(names...)
	return w
}

func newJSONEncoding(d *decoder) *jsonEncoding {
	spec := &d.spec
	e := &jsonEncoding{
		values: newJSONValues(spec.Options), value: scan.New(spec.Env), valueSchema: schemaReader{cache: &d.schemas},
		messageKey: newMessageKey(spec, &d.schemas),
	}
	e.builder = NewBuilder(jsonName, spec, e)
	isFlat := func(name string) bool { return strings.HasPrefix(name, "__") }
	isPlain := func(name string) bool { return !isFlat(name) && !strings.Contains(name, ".") }
	for depth := range e.envelopes {
		e.envelopes[depth] = newWalker(e.builder, "", isPlain, "before", "after", "source", "schema", "payload", "__deleted", "__op")
	}
	e.source, e.flat = newWalker(e.builder, "source.", isPlain), newWalker(e.builder, "", isFlat)
	e.properties = e.builder.ReadsProperties()
	return e
}

func (d *jsonEncoding) Bind(to *Image) {
	if d.images[to.ID] == nil {
		d.images[to.ID] = newJSONImage(to, d.values)
	}
	d.images[to.ID].bind()
}

func (d *jsonEncoding) Read(part Part, to *Image) (missing int, err error) {
	m := d.images[to.ID]
	d.end, err = m.read(d.value, d.parts[part], d.depth, to.Rows, d.schema)
	return m.reader.Missing(), err
}

// Fields trusts a row without a schema only if Debezium wrote it. Others, which
// write no "source", may leave out the fields that are null.
func (d *jsonEncoding) Fields(read bool) []vector.Field {
	switch {
	case d.schema != nil:
		return d.schema.fields
	case !read, !d.hasSource && !d.event.Flat:
		return nil
	}
	return d.shape.Of(d.images[rowImage].reader, d.value, d.parts[After], d.depth)
}

func (d *jsonEncoding) Open(r *format.Record, e *Event) error {
	s := d.value
	d.opened = opened{event: e}
	if err := s.Finish(d.readEnvelope(s.Start(r.Value), 0)); err != nil {
		return err
	}
	if !e.Tombstone && d.builder.Flat(d.marked) {
		// What looked like parts of an envelope were the row's own columns.
		e.Reset()
		e.Flat, d.parts, d.depth = true, [2]int{d.content, d.content}, d.contentDepth
		d.readAttributes(d.flat, d.content, d.contentDepth)
	}
	if d.schema != nil {
		e.Schema = d.schema.text
	}
	return d.schemaErr
}

// readEnvelope reads an envelope, or at depth 0 its wrapper.
func (d *jsonEncoding) readEnvelope(i, depth int) int {
	s, e, w := d.value, d.event, &d.envelopes[depth]
	if s.IsNull(i) {
		e.Tombstone = true
		return i + len("null")
	}
	d.content, d.contentDepth = i, depth
	var wrapped *schema
	payload, hasSchema := 0, false
	at, i := w.First(s, i, depth)
	for ; at.Index != scan.End; at, i = w.Next(s, at, i, depth) {
		switch {
		case at.Index > envelopeFlatOp:
			i = d.readAttribute(w.attributes[at.Index], i, depth+1)
		case at.Index == envelopeBefore:
			if e.HasBefore = d.notePart(Before, i, depth+1); e.HasBefore && d.builder.ReadBefore() {
				i = d.end
			} else {
				i = s.Skip(i, depth+1)
			}
		case at.Index == envelopeAfter:
			if e.HasAfter = d.notePart(After, i, depth+1); e.HasAfter && d.builder.ReadAfter() {
				i = d.end
			} else {
				i = s.Skip(i, depth+1)
			}
		case at.Index == envelopeSource && s.Buf[i] == '{':
			start := i
			if i, d.hasSource = d.readAttributes(d.source, i, depth+1), true; d.properties && s.Err() == nil {
				d.readProperties(start, depth+1)
			}
		case at.Index == envelopeSchema && depth == 0 && (s.Buf[i] == '{' || s.IsNull(i)):
			wrapped, i, d.schemaErr = d.valueSchema.read(s, i)
			hasSchema = true
		case at.Index == envelopePayload && depth == 0 && hasSchema && !d.marked && (s.Buf[i] == '{' || s.IsNull(i)):
			d.schema, payload = wrapped, 0
			i = d.readEnvelope(i, 1)
		case at.Index == envelopePayload && depth == 0:
			payload, i = i, s.Skip(i, 1)
		default:
			d.marked = d.marked || at.Index >= envelopeDeleted
			i = s.Skip(i, depth+1)
		}
	}
	// A flat row may have a column of this name, so there a wrapper needs its schema.
	if payload != 0 && s.Err() == nil && !d.marked && (hasSchema || !d.builder.Flat(false)) {
		d.schema = wrapped
		d.readEnvelope(payload, 1)
	}
	return i
}

// notePart reports whether a row is at i.
func (d *jsonEncoding) notePart(part Part, i, depth int) bool {
	if d.value.Buf[i] == '{' {
		d.parts[part], d.depth = i, depth
		return true
	}
	if !d.value.IsNull(i) {
		d.event.err = errNotARow[part]
	}
	return false
}

var errNotARow = [...]error{
	Before: sqlerr.New(sqlerr.DataException, `field "before" of a Debezium event must be an object or null`),
	After:  sqlerr.New(sqlerr.DataException, `field "after" of a Debezium event must be an object or null`),
}

func (d *jsonEncoding) readAttributes(w walker, i, depth int) int {
	at, i := w.First(d.value, i, depth)
	for at.Index != scan.End {
		at, i = w.Next(d.value, at, d.readAttribute(w.attributes[at.Index], i, depth+1), depth)
	}
	return i
}

func (d *jsonEncoding) readAttribute(a Attribute, i, depth int) int {
	if b := d.value.Buf; b[i] == '"' {
		if end := scan.Plain(b, i+1); b[end] == '"' {
			d.event.SetText(a, b[i+1:end])
			return end + 1
		}
	} else if n, end := scan.Int(b, i); end > 0 {
		d.event.SetInt(a, n)
		return end
	}
	x, end := d.value.Value(i, depth)
	if x.Kind != scan.Null {
		d.event.SetText(a, x.Text)
	}
	return end
}

func (d *jsonEncoding) readProperties(i, depth int) {
	s := d.value
	for name, i := s.Name(i, true); name.Kind != scan.Null; name, i = s.Name(i, false) {
		d.name = append(d.name[:0], name.Text...)
		var x scan.Value
		if x, i = s.Value(i, depth+1); x.Kind == scan.Null {
			x.Text = nil
		}
		d.event.AddProperty(d.name, x.Text)
	}
}
