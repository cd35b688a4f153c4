package types

import (
	"encoding/hex"
	"strconv"
)

// AppendText appends v, which is not NULL, as Postgres writes it.
func AppendText(dst []byte, t Type, v Value) []byte {
	switch t.Kind {
	case Bool:
		return append(dst, "ft"[v.Int&1])
	case Int2, Int4, Int8:
		return strconv.AppendInt(dst, v.Int, 10)
	case Float4, Float8:
		return appendFloat(dst, v.Float, t.Kind)
	case Decimal:
		if t.Layout() == WideLayout {
			return AppendWideDecimal(dst, v.Wide, t.Scale)
		}
		return AppendNarrowDecimal(dst, v.Int, t.Scale)
	case Bytea:
		return hex.AppendEncode(append(dst, `\x`...), v.Bytes)
	case Date:
		return AppendDate(dst, v.Int)
	case Time:
		return AppendTime(dst, v.Int)
	case Timestamp:
		return AppendTimestamp(dst, v.Int)
	case Timestamptz:
		return append(AppendTimestamp(dst, v.Int), "+00"...)
	case Interval:
		return appendInterval(dst, v.Wide.Interval())
	case UUID:
		return appendUUIDText(dst, v.Bytes)
	case Array:
		return appendArrayText(dst, t, v.Bytes)
	case Row:
		return appendRowText(dst, t, v.Bytes)
	case Map:
		return appendJSON(dst, t, v)
	}
	return append(dst, v.Bytes...)
}
