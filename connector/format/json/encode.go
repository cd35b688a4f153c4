package json

import (
	"cmp"
	"math"
	"slices"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

type encoder struct {
	columns []encodedColumn
	ValueWriter
}

type encodedColumn struct {
	// lead is `,"name":`. The comma before a row's first field is overwritten by its brace.
	lead []byte
	// short is a copy of lead, if that fits.
	short [16]byte
	kind  types.Kind // Int8 for any integer
}

// output is the memory being written, up to its capacity. A position in it is
// passed around on its own.
type output struct {
	buf []byte
	// minute is the start of the last timestamp's minute, and minuteText its text.
	minute     int64
	minuteText [16]byte
	// err says why the row in hand cannot be written.
	err error
}

// room is enough for a short lead and a cell.
const room = 16 + len(cell{})

// reserve makes room for size bytes at n.
func (o *output) reserve(n, size int) {
	if len(o.buf)-n < size {
		o.grow(n, size)
	}
}

//go:noinline
func (o *output) grow(n, size int) { o.adopt(slices.Grow(o.buf[:n], size)) }

// adopt takes the result of appending to the output, and returns its end.
func (o *output) adopt(appended []byte) int {
	o.buf = appended[:cap(appended)]
	return len(appended)
}

var errBatchTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "the JSON of one batch of rows is larger than 4 GiB")

func newEncoder(spec format.Spec) (format.Encoder, error) {
	e := &encoder{ValueWriter: *NewValueWriter(spec.Options)}
	for _, c := range spec.Columns {
		column := encodedColumn{lead: append(AppendString([]byte{','}, []byte(c.Name)), ':'), kind: c.Type.Kind}
		copy(column.short[:], column.lead)
		if c.Type.IsInteger() {
			column.kind = types.Int8
		}
		e.columns = append(e.columns, column)
	}
	return e, nil
}

func (e *encoder) Encode(b *vector.Batch, cols []*vector.Vector, suffix string) *vector.Vector {
	records := b.NewVector(types.Of(types.Bytea))
	o := output{minute: math.MaxInt64 / 2}
	n := o.adopt(records.Data)
	for row := range b.Len {
		start := n
		n = e.putRow(&o, n, cols, row)
		o.reserve(n, 2+len(suffix))
		if n == start {
			n++
		}
		o.buf[start], o.buf[n] = '{', '}'
		for i := range len(suffix) {
			o.buf[n+1+i] = suffix[i]
		}
		if n += 1 + len(suffix); n > math.MaxUint32 || o.err != nil {
			b.Fail(row, cmp.Or(o.err, error(errBatchTooLarge)))
			n, o.err = start, nil
		}
		records.Offsets = append(records.Offsets, uint32(n))
	}
	records.Data = o.buf[:n]
	return records
}

// putRow writes a row's fields at n, and returns their end.
func (e *encoder) putRow(o *output, n int, cols []*vector.Vector, row int) int {
	columns := e.columns[:len(cols)]
	for i, v := range cols {
		c := &columns[i]
		null := len(v.Nulls) > 0 && v.Nulls.Get(row)
		if null && e.skipNulls {
			continue
		}
		o.reserve(n, len(c.lead)+room)
		space := (*[room]byte)(o.buf[n : n+room : n+room])
		var to *cell
		if size := len(c.lead); size <= 16 {
			short := c.short
			*(*[16]byte)(space[:]), to = short, (*cell)(space[size:])
		} else {
			to = (*cell)(o.buf[n+copy(o.buf[n:], c.lead):])
		}
		switch n += len(c.lead); {
		case null:
			n += copy(to[:4], "null")
		case c.kind == types.Text:
			from, end := int(v.Offsets[row]), int(v.Offsets[row+1])
			if size := end - from; size <= 32 && from+32 <= cap(v.Data) && to.putShortString((*[32]byte)(v.Data[from:from+32:from+32]), size) {
				n += size + 2
			} else {
				n = o.adopt(AppendString(o.buf[:n], v.Data[from:end]))
			}
		case c.kind == types.Int8:
			n += to.putInteger(v.Ints[row])
		case c.kind == types.Timestamp, c.kind == types.Timestamptz:
			micros := v.Ints[row]
			if uint64(micros-o.minute) >= types.MicrosPerMinute {
				o.setMinute(micros, e.separator)
			}
			n += to.putTimestamp(&o.minuteText, uint64(micros-o.minute), c.kind == types.Timestamptz)
		case c.kind == types.Decimal && len(v.Ints) > 0:
			n += len(types.AppendNarrowDecimal(to[:0], v.Ints[row], v.Type.Scale))
		default:
			n = e.putOther(o, n, v, row)
		}
	}
	return n
}

func (e *encoder) putOther(o *output, n int, v *vector.Vector, row int) int {
	written, err := e.Append(o.buf[:n], v.Type, v.Value(row))
	o.err = cmp.Or(o.err, err)
	return o.adopt(written)
}

func (o *output) setMinute(micros int64, separator byte) {
	var text [32]byte
	_, clock := types.SplitTimestamp(micros)
	o.minute = micros - clock%types.MicrosPerMinute
	copy(o.minuteText[:], types.AppendTimestamp(text[:0], o.minute))
	o.minuteText[len("2006-01-02")] = separator
}
