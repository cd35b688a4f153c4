package avro

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// reader reads one Avro value as a value of one SQL type. If that has the bytes
// layout, they are appended to dst. A fault is left in c, and then the results
// mean nothing.
type reader func(c *cursor, dst []byte) (types.Value, []byte)

var (
	textType    = types.Of(types.Text)
	numericType = types.Of(types.Numeric)
)

// scalarReader returns the reader of n as type to, or nil if there is none. l is
// the meaning of n.
func scalarReader(n *node, l logical, to types.Type) reader {
	if assumed, ok := assumedCount(to); ok && n.isInteger() && l.form != countForm {
		l = assumed
	}
	if !canRead(n, &l, to) {
		return nil
	}
	return func(c *cursor, dst []byte) (types.Value, []byte) {
		x := c.scalar(n, &l, to)
		dst, x.Bytes = append(dst, x.Bytes...), nil
		return x, dst
	}
}

func canRead(n *node, l *logical, to types.Type) bool {
	switch {
	case to.Kind == types.Text, to.Kind == l.typ.Kind, n.kind == stringKind, n.kind == enumKind:
		return true
	case to.Kind == types.Bytea:
		return n.kind == bytesKind || n.kind == fixedKind
	case l.form == countForm:
		return isNumber(to) || sameOrigin(l.typ, to) || l.typ.Kind == types.Time && to.Kind == types.Interval
	case n.isInteger(), l.name == connectBits:
		return isNumber(to) || to.Kind == types.Bool
	}
	return isNumber(l.typ) && isNumber(to)
}

// scalar reads a value that canRead allows. Its bytes are borrowed until the next.
func (c *cursor) scalar(n *node, l *logical, to types.Type) types.Value {
	v := &c.cell
	v.Reset(to)
	var err error
	switch {
	case n.isInteger():
		err = c.converter.Int(v, l.connect, c.integer(n.kind))
	case to.Kind == types.Bytea && (n.kind != stringKind || !c.encodedBytes):
		return types.Value{Bytes: c.bytes(n)}
	case l.isDecimal():
		unscaled, scale := c.decimal(n, l)
		err = c.converter.Decimal(v, unscaled, scale)
		// A scale alone can stand for a great many digits, in each of many items.
		c.spelled += len(v.Data)
		c.fits(c.spelled)
	case l.name == connectBits:
		err = c.converter.Bytes(v, l.connect, c.bytes(n))
		c.spelled += len(v.Data)
		c.fits(c.spelled)
	case n.kind == stringKind, n.kind == enumKind, l.typ.Kind == types.Bytea:
		text := c.bytes(n)
		if err = types.CheckText(text); err == nil {
			err = c.converter.Text(v, l.connect, text)
		}
	default:
		return c.otherScalar(n, l, to)
	}
	if err != nil {
		c.fail(err)
	}
	if c.err != nil {
		return types.Null
	}
	return v.Value(0)
}

// otherScalar reads a boolean, a float, a duration or the bytes of a UUID.
func (c *cursor) otherScalar(n *node, l *logical, to types.Type) (x types.Value) {
	switch {
	case n.kind == booleanKind:
		x.Int = c.boolean()
	case l.form == durationForm:
		x.Wide = c.duration()
	case n.kind == fixedKind:
		x.Bytes = c.bytes(n)
	default:
		x.Float = c.float(n)
	}
	switch {
	case c.err != nil:
		return types.Null
	case to == l.typ, n.kind == floatKind && to.Kind == types.Float8:
		return x
	case n.kind == booleanKind:
		c.digits = strconv.AppendBool(c.digits[:0], x.Int == 1)
	default:
		c.digits = types.AppendText(c.digits[:0], l.typ, x)
	}
	if err := c.converter.Text(&c.cell, l.connect, c.digits); err != nil {
		c.fail(err)
		return types.Null
	}
	return c.cell.Value(0)
}

func (c *cursor) duration() types.Wide {
	b := c.take(12)
	if b == nil {
		return types.Wide{}
	}
	months, days, millis := binary.LittleEndian.Uint32(b), binary.LittleEndian.Uint32(b[4:]), binary.LittleEndian.Uint32(b[8:])
	if max(months, days) > math.MaxInt32 {
		c.fail(sqlerr.New(sqlerr.IntervalFieldOverflow, "a duration of %d months and %d days is out of range", months, days))
	}
	return types.IntervalValue{Months: int32(months), Days: int32(days), Micros: int64(millis) * 1000}.Wide()
}

// decimal reads a decimal of any form.
func (c *cursor) decimal(n *node, l *logical) (unscaled []byte, scale int32) {
	switch l.form {
	case variableForm:
		scale = int32(c.integer(intKind))
		unscaled = c.take(c.long())
	case bigForm:
		size := c.long()
		start := c.at
		unscaled = c.take(c.long())
		if scale = int32(c.integer(intKind)); int64(c.at-start) != size {
			c.corrupt("a big-decimal is not as long as it claims")
		}
	default:
		unscaled, scale = c.bytes(n), l.scale
	}
	return unscaled, scale
}
