package debezium

import (
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// event is what one pass over a message finds. A position of 0 is a part that
// is null or missing.
type event struct {
	tombstone bool
	op        byte
	phase     vector.Phase // that a snapshot row would have
	schema    *schema

	before, after int
	depth         int // of before and after
	// afterRead is set if after is in the batch already, or afterErr says why not.
	afterRead bool
	afterErr  error

	changed, ingested stamp
	hasName           [len(metadataKeys)]bool
	err               error
}

// stamp is a time that an event may give in either unit.
type stamp struct {
	micros         int64
	known, precise bool
}

// The fields of an envelope or its wrapper, and those of its source.
const (
	envelopeBefore = iota
	envelopeAfter
	envelopeSource
	envelopeOp
	envelopeSchema
	envelopePayload
	envelopeMillis
	envelopeMicros
)

const (
	sourceMillis = iota
	sourceMicros
	sourceSnapshot
	sourceDatabase
	sourceSchema
	sourceTable
)

func envelopeFields(d *decoder) *scan.Fields {
	names := []string{"before", "after", "source", "op", "schema", "payload", "ts_ms", "ts_us"}
	if !d.reads(metaIngested) {
		names = names[:envelopeMillis]
	}
	return scan.NewFields(names...)
}

func sourceFields(d *decoder) *scan.Fields {
	names := []string{"ts_ms", "ts_us", "snapshot", "db", "schema", "table"}
	if !d.reads(metaDatabase) && !d.reads(metaSchema) && !d.reads(metaTable) {
		names = names[:sourceDatabase]
	}
	return scan.NewFields(names...)
}

// readEvent fills d.event from a message, and checks all of its syntax.
func (d *decoding) readEvent(message []byte) error {
	s, e := d.value, &d.event
	*e = event{phase: vector.Snapshot}
	if len(message) == 0 {
		e.tombstone = true
		return nil
	}
	if err := s.Finish(d.readEnvelope(s.Start(message), 0)); err != nil {
		return err
	}
	return e.err
}

// readEnvelope reads an envelope, or at depth 0 its wrapper. A keyed table's
// after image is decoded as it is met, since nearly every event comes to that.
func (d *decoding) readEnvelope(i, depth int) int {
	s, e, fields := d.value, &d.event, d.envelopes[depth]
	if s.IsNull(i) {
		e.tombstone = true
		return i + len("null")
	}
	var wrapped *schema
	payload, hasSchema := 0, false
	at, i := fields.First(s, i, depth)
	for ; at.Index != scan.End; at, i = fields.Next(s, at, i, depth) {
		switch {
		case at.Index == envelopeBefore:
			e.before, e.depth = d.imageAt(i, "before"), depth+1
			i = s.Skip(i, depth+1)
		case at.Index == envelopeAfter:
			if e.afterRead {
				d.dropUnfinished()
			}
			e.after, e.depth = d.imageAt(i, "after"), depth+1
			if e.afterRead = e.after != 0 && d.key != nil; e.afterRead {
				i, e.afterErr = d.row.read(s, i, depth+1, d.batch.Len, e.schema)
			} else {
				i = s.Skip(i, depth+1)
			}
		case at.Index == envelopeSource && s.Buf[i] == '{':
			i = d.readSource(i, depth+1)
		case at.Index == envelopeOp:
			i = d.readOp(i, depth+1)
		case at.Index == envelopeMillis, at.Index == envelopeMicros:
			i = d.readStamp(&e.ingested, at.Index == envelopeMicros, "", i, depth+1)
		case at.Index == envelopeSchema && depth == 0:
			var err error
			if wrapped, i, err = d.valueSchema.read(s, i); err != nil {
				e.err = err
			}
			hasSchema = true
		case at.Index == envelopePayload && depth == 0 && hasSchema:
			e.schema, payload = wrapped, 0
			i = d.readEnvelope(i, 1)
		case at.Index == envelopePayload && depth == 0:
			payload, i = i, s.Skip(i, 1)
		default:
			i = s.Skip(i, depth+1)
		}
	}
	if payload != 0 && s.Err() == nil {
		e.schema = wrapped
		d.readEnvelope(payload, 1)
	}
	return i
}

// imageAt returns i if an object is there, and otherwise 0.
func (d *decoding) imageAt(i int, name string) int {
	if d.value.Buf[i] == '{' {
		return i
	}
	if !d.value.IsNull(i) {
		d.event.err = sqlerr.New(sqlerr.DataException, "field %q of a Debezium event must be an object or null", name)
	}
	return 0
}

func (d *decoding) readOp(i, depth int) int {
	x, end := d.value.Value(i, depth)
	if x.Kind == scan.String && len(x.Text) == 1 {
		switch op := x.Text[0]; op {
		case 'c', 'u', 'd', 'r', 't', 'm':
			d.event.op = op
			return end
		}
	}
	d.event.err = sqlerr.New(sqlerr.DataException, `field "op" of a Debezium event is %s, not one of c, u, d, r, t and m`, d.value.Excerpt(i, end))
	return end
}

func (d *decoding) readSource(i, depth int) int {
	s, e := d.value, &d.event
	at, i := d.source.First(s, i, depth)
	for ; at.Index != scan.End; at, i = d.source.Next(s, at, i, depth) {
		if at.Index <= sourceMicros {
			i = d.readStamp(&e.changed, at.Index == sourceMicros, "source.", i, depth+1)
			continue
		}
		var x scan.Value
		if x, i = s.Value(i, depth+1); at.Index == sourceSnapshot {
			e.phase = phaseOf(x.Text)
			continue
		}
		key := at.Index - sourceDatabase + metaDatabase
		d.names[key], e.hasName[key] = append(d.names[key][:0], x.Text...), x.Kind == scan.String
	}
	return i
}

func phaseOf(snapshot []byte) vector.Phase {
	switch string(snapshot) {
	case "last", "last_in_data_collection", "false":
		return vector.SnapshotLast
	case "incremental":
		return vector.Live
	}
	return vector.Snapshot
}

func (d *decoding) readStamp(to *stamp, precise bool, path string, i, depth int) int {
	s, unit, name := d.value, format.Milliseconds, "ts_ms"
	if precise {
		unit, name = format.Microseconds, "ts_us"
	}
	n, end := scan.Int(s.Buf, i)
	if micros, ok := unit.Micros(n); ok && end > 0 {
		if precise || !to.precise {
			*to = stamp{micros: micros, known: true, precise: precise}
		}
		return end
	}
	if end = s.Skip(i, depth); !s.IsNull(i) {
		d.event.err = sqlerr.New(sqlerr.DatetimeFieldOverflow, "field %q is %s, which is not a count of %s within the years 1 to 9999",
			path+name, s.Excerpt(i, end), unit)
	}
	return end
}
