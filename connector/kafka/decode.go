package kafka

import (
	"fmt"
	"slices"
	"sync"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// decoder turns records into rows. One side of a record gives the rows and the
// metadata: the value, or for upsert-kafka the key, which a tombstone has too.
// Columns that only the other side holds are then filled in.
type decoder struct {
	upsert bool
	// headers is set if anything reads the records' headers.
	headers bool
	rows    *format.TableDecoder
	// other is nil if nothing is needed from the other side.
	other format.Decoder
	// columns has the columns that other gives, and at their places in a batch.
	columns []connector.Column
	at      []int
}

func (t *table) newDecoder(read []int) (_ *decoder, err error) {
	d, binding := &decoder{upsert: t.upsert, headers: t.key.format.ReadsHeaders || t.value.format.ReadsHeaders}, t.binding
	for _, column := range read {
		d.headers = d.headers || t.Columns[column].Metadata == metadataKeys[metaHeaders].Key
	}
	lead, other := t.value, t.key
	if t.upsert {
		lead, other = t.key, t.value
		if binding, err = t.bindKey(); err != nil {
			return nil, err
		}
	}
	if d.rows, err = binding.NewDecoder(read); err != nil {
		return nil, err
	}
	spec := t.spec(other)
	for field, column := range other.columns {
		if at := slices.Index(read, column); at >= 0 && !slices.Contains(lead.columns, column) {
			spec.Read, d.columns, d.at = append(spec.Read, field), append(d.columns, t.Columns[column]), append(d.at, at)
		}
	}
	if t.upsert || len(spec.Read) > 0 {
		d.other, err = other.format.NewDecoder(spec)
	}
	return d, err
}

// bindKey binds the table to its key format, as if the key were the whole record.
func (t *table) bindKey() (*format.Binding, error) {
	def, host := t.Table, t.host(t.key)
	def.Columns = nil
	for i, c := range t.Columns {
		def.Columns = append(def.Columns, t.field(i))
		if c.Metadata == "" && !slices.Contains(t.key.columns, i) {
			host.Omit = append(host.Omit, i)
		}
	}
	return format.Bind(t.key.format, def, t.env, host)
}

// decodeScratch is the memory that decoding the second side of a chunk needs.
type decodeScratch struct {
	keys  []format.Record
	other vector.Batch
	// rowOf gives the row of other that each record gave, or -1.
	rowOf []int32
	// faults holds the first fault found in each record.
	faults []error
}

var decodeScratchPool = sync.Pool{New: func() any { return new(decodeScratch) }}

func (d *decoder) decode(c *chunk, b *vector.Batch) {
	if d.headers {
		c.headers.attach(c.records)
	}
	if d.other == nil {
		d.rows.Decode(c.records, c, b)
		return
	}
	s := decodeScratchPool.Get().(*decodeScratch)
	for _, r := range c.records {
		s.keys = append(s.keys, format.Record{Value: r.Key, Time: r.Time, Headers: r.Headers})
		s.rowOf, s.faults = append(s.rowOf, -1), append(s.faults, nil)
	}
	if d.upsert {
		d.rows.Decode(s.keys, c, b)
		d.other.Decode(c.records, &s.other)
		s.note(b, &s.other)
		s.markDeletes(c, b)
		b.Shapes = s.other.Shapes
	} else {
		d.rows.Decode(c.records, c, b)
		d.other.Decode(s.keys, &s.other)
		s.note(&s.other, b)
	}
	d.fillOther(s, b)
	s.reject(b)

	clear(s.keys)
	clear(s.faults)
	s.keys, s.rowOf, s.faults = s.keys[:0], s.rowOf[:0], s.faults[:0]
	s.other.Reset()
	decodeScratchPool.Put(s)
}

func (s *decodeScratch) fault(record int32, err error) {
	if s.faults[record] == nil {
		s.faults[record] = err
	}
}

// note gathers the faults of both sides, and lines up the other side's rows.
func (s *decodeScratch) note(keys, values *vector.Batch) {
	for _, r := range keys.Rejects {
		s.fault(r.Record, fmt.Errorf("in the record's key: %w", r.Err))
	}
	for _, r := range values.Rejects {
		s.fault(r.Record, r.Err)
	}
	for row, record := range s.other.Records {
		if s.rowOf[record] >= 0 {
			s.fault(record, sqlerr.New(sqlerr.DataException, "the record has several rows, and a keyed record must have one"))
		}
		s.rowOf[record] = int32(row)
	}
}

// markDeletes settles what each record of an upsert topic does.
func (s *decodeScratch) markDeletes(c *chunk, b *vector.Batch) {
	row := 0
	for i, r := range c.records {
		record, first := int32(i), row
		for row < b.Len && b.Records[row] == record {
			row++
		}
		switch {
		case row-first != 1:
			s.fault(record, sqlerr.New(sqlerr.DataException, "the record has no key, and upsert-kafka needs exactly one"))
		case r.Value == nil:
			b.Changes[first].Kind = vector.Delete
		case s.rowOf[record] < 0:
			s.fault(record, sqlerr.New(sqlerr.DataException, "the record's value holds no row, and only a null value deletes"))
		}
	}
}

func (d *decoder) fillOther(s *decodeScratch, b *vector.Batch) {
	for i, column := range d.columns {
		from, to := s.other.Cols[i], b.NewVector(column.Type)
		for row, record := range b.Records {
			if at := s.rowOf[record]; at >= 0 {
				to.Append(from.Value(int(at)))
				continue
			}
			to.AppendNull()
			if column.NotNull && !b.Kind(row).Removes() {
				s.fault(record, sqlerr.New(sqlerr.NotNullViolation, "the record has no key, and column %q is NOT NULL", column.Name))
			}
		}
		b.Cols[d.at[i]] = to
	}
}

// reject leaves b with one reject, and no row, for each record that has a fault.
func (s *decodeScratch) reject(b *vector.Batch) {
	b.Rejects = nil
	for record, err := range s.faults {
		if err != nil {
			b.Rejects = append(b.Rejects, vector.Reject{Record: int32(record), Err: err})
		}
	}
	if len(b.Rejects) == 0 {
		return
	}
	keep := b.Selection()
	for row, record := range b.Records {
		if s.faults[record] == nil {
			keep = append(keep, int32(row))
		}
	}
	b.Keep(keep)
}
