package json

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

type encoder struct {
	columns   []encodedColumn
	skipNulls bool
	separator byte // between a date and a time
}

type encodedColumn struct {
	// lead is `,"name":`. The comma before a row's first field is overwritten by its brace.
	lead []byte
	// short is a copy of lead, if that fits.
	short [16]byte
	typ   types.Type
}

var errBatchTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "the JSON of one batch of rows is larger than 4 GiB")

func newEncoder(spec format.Spec) (format.Encoder, error) {
	e := &encoder{skipNulls: ignoreNullFields.Get(spec.Options) == "true", separator: ' '}
	if timestampFormat.Get(spec.Options) == "ISO-8601" {
		e.separator = 'T'
	}
	for _, c := range spec.Columns {
		column := encodedColumn{lead: append(appendString([]byte{','}, []byte(c.Name)), ':'), typ: c.Type}
		copy(column.short[:], column.lead)
		e.columns = append(e.columns, column)
	}
	return e, nil
}

func (e *encoder) Encode(b *vector.Batch, cols []*vector.Vector, suffix string) *vector.Vector {
	out := b.NewVector(types.Of(types.Bytea))
	dst := out.Data
	for row := range b.Len {
		start := len(dst)
		dst = append(e.appendRow(dst, cols, row), '}')
		if len(suffix) == 1 {
			dst = append(dst, suffix[0])
		} else {
			dst = append(dst, suffix...)
		}
		if len(dst) > math.MaxUint32 {
			dst = dst[:start]
			b.Fail(row, errBatchTooLarge)
		}
		out.Offsets = append(out.Offsets, uint32(len(dst)))
	}
	out.Data = dst
	return out
}

// appendRow appends an object, all but its closing brace.
func (e *encoder) appendRow(dst []byte, cols []*vector.Vector, row int) []byte {
	start := len(dst)
	for i, v := range cols {
		c, null := &e.columns[i], v.Nulls.Get(row)
		if null && e.skipNulls {
			continue
		}
		if n := len(dst); len(c.lead) <= 16 && cap(dst)-n >= 16 {
			short := c.short
			*(*[16]byte)(dst[n : n+16]) = short
			dst = dst[:n+len(c.lead)]
		} else {
			dst = append(dst, c.lead...)
		}
		switch kind := c.typ.Kind; {
		case null:
			dst = append(dst, "null"...)
		case kind == types.Text:
			dst = appendString(dst, v.Bytes(row))
		case kind == types.Int8, kind == types.Int4, kind == types.Int2:
			dst = appendInteger(dst, v.Ints[row])
		case kind == types.Decimal && c.typ.Precision <= types.MaxNarrowPrecision:
			dst = types.AppendNarrowDecimal(dst, v.Ints[row], c.typ.Scale)
		case kind == types.Timestamp, kind == types.Timestamptz:
			at := len(dst) + len(`"2006-01-02`)
			dst = types.AppendTimestamp(append(dst, '"'), v.Ints[row])
			if dst[at] = e.separator; kind == types.Timestamptz {
				dst = append(dst, 'Z')
			}
			dst = append(dst, '"')
		default:
			dst = appendOther(dst, c.typ, v.Value(row))
		}
	}
	if len(dst) == start {
		return append(dst, '{')
	}
	dst[start] = '{'
	return dst
}

func appendOther(dst []byte, t types.Type, x types.Value) []byte {
	switch t.Kind {
	case types.Bool:
		if x.Int != 0 {
			return append(dst, "true"...)
		}
		return append(dst, "false"...)
	case types.Bytea:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), x.Bytes), '"')
	case types.Unknown:
		return appendString(dst, x.Bytes)
	case types.Decimal:
		return types.AppendText(dst, t, x)
	case types.Float4, types.Float8:
		if !math.IsNaN(x.Float) && !math.IsInf(x.Float, 0) {
			return types.AppendText(dst, t, x)
		}
	case types.Numeric:
		if types.SpecialOf(x.Bytes) == types.Finite {
			return append(dst, x.Bytes...)
		}
	}
	return append(types.AppendText(append(dst, '"'), t, x), '"')
}

// appendString appends text, which is valid UTF-8, as a JSON string. It copies a
// word at a time, and may read text up to its capacity.
func appendString(dst, text []byte) []byte {
	if cap(text)-len(text) < 8 {
		return appendEscaped(dst, text)
	}
	start := len(dst)
	if cap(dst)-start < len(text)+16 {
		dst = slices.Grow(dst, len(text)+16)
	}
	out := dst[start : start+len(text)+16]
	out[0] = '"'
	for i := 0; i < len(text); i += 8 {
		w := scan.Word(text, i)
		binary.LittleEndian.PutUint64(out[i+1:i+9:i+9], w)
		if m := scan.Special(w); m != 0 && i+bits.TrailingZeros64(m)>>3 < len(text) {
			return appendEscaped(dst, text)
		}
	}
	out[len(text)+1] = '"'
	return dst[:start+len(text)+2]
}

var escapes = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

func appendEscaped(dst, text []byte) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for _, c := range text {
		switch {
		case escapes[c] != 0:
			dst = append(dst, '\\', escapes[c])
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

// appendInteger appends x in decimal, eight digits at a time.
func appendInteger(dst []byte, x int64) []byte {
	u := uint64(x)
	if x < 0 {
		dst, u = append(dst, '-'), -u
	}
	if u >= 1e8 {
		return binary.LittleEndian.AppendUint64(appendInteger(dst, int64(u/1e8)), eightDigits(u%1e8)|zeroDigits)
	}
	digits := eightDigits(u)
	zeros := bits.TrailingZeros64(digits|1<<56) >> 3
	dst = binary.LittleEndian.AppendUint64(dst, (digits|zeroDigits)>>(8*zeros&63))
	return dst[:len(dst)-zeros]
}

const zeroDigits = 0x3030303030303030

// eightDigits spreads the digits of u, which is below 10^8, one to a byte with
// the first lowest. Each step splits every lane in two by a reciprocal.
func eightDigits(u uint64) uint64 {
	u = u/1e4 | u%1e4<<32
	high := u * 10486 >> 20 & 0x7f_0000007f
	u = high | (u-100*high)<<16
	high = u * 103 >> 10 & 0x000f_000f_000f_000f
	return high | (u-10*high)<<8
}
