package types

import (
	"encoding/binary"
	"math"

	"github.com/asofdb/asof/sql/sqlerr"
)

// Postgres's binary format counts time from 2000-01-01.
const (
	binaryEpochDays   = 10957
	binaryEpochMicros = binaryEpochDays * MicrosPerDay
	jsonbVersion      = 1
)

// quietNaN is the NaN that Postgres writes, which is not Go's.
const quietNaN = 0x7ff8 << 48

var be = binary.BigEndian

// AppendBinary appends v, which is not NULL, in Postgres's binary format. It
// fails for an array of arrays that is not rectangular.
func AppendBinary(dst []byte, t Type, v Value) ([]byte, error) {
	switch t.Kind {
	case Bool:
		return append(dst, byte(v.Int)), nil
	case Int2:
		return be.AppendUint16(dst, uint16(v.Int)), nil
	case Int4:
		return be.AppendUint32(dst, uint32(v.Int)), nil
	case Int8, Time:
		return be.AppendUint64(dst, uint64(v.Int)), nil
	case Float4:
		return be.AppendUint32(dst, math.Float32bits(float32(v.Float))), nil
	case Float8:
		if math.IsNaN(v.Float) {
			return be.AppendUint64(dst, quietNaN), nil
		}
		return be.AppendUint64(dst, math.Float64bits(v.Float)), nil
	case Decimal, Numeric:
		var room [48]byte
		return appendBinaryNumeric(dst, AppendText(room[:0], t, v)), nil
	case Date:
		return be.AppendUint32(dst, uint32(v.Int-binaryEpochDays)), nil
	case Timestamp, Timestamptz:
		return be.AppendUint64(dst, uint64(v.Int-binaryEpochMicros)), nil
	case Interval:
		x := v.Wide.Interval()
		return be.AppendUint32(be.AppendUint32(be.AppendUint64(dst, uint64(x.Micros)), uint32(x.Days)), uint32(x.Months)), nil
	case JSONB:
		return append(append(dst, jsonbVersion), v.Bytes...), nil
	case Array:
		return appendBinaryArray(dst, t, v.Bytes)
	case Row:
		return appendBinaryRow(dst, t, v.Bytes)
	case Map:
		return AppendText(dst, t, v), nil
	}
	return append(dst, v.Bytes...), nil
}

// AppendBinaryField appends a value after its length, or the length -1 for NULL.
func AppendBinaryField(dst []byte, t Type, v Value) ([]byte, error) {
	dst = be.AppendUint32(dst, math.MaxUint32)
	if v.Null {
		return dst, nil
	}
	start := len(dst)
	dst, err := AppendBinary(dst, t, v)
	be.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst, err
}

// ParseBinary is Parse for Postgres's binary format.
func ParseBinary(t Type, data []byte) (v Value, err error) {
	if size := t.Size(); size > 0 && len(data) != int(size) {
		return v, errBinary(t)
	}
	switch t.Kind {
	case Bool:
		v.Int = int64(min(data[0], 1))
	case Int2:
		v.Int = int64(int16(be.Uint16(data)))
	case Int4:
		v.Int = int64(int32(be.Uint32(data)))
	case Int8:
		v.Int = int64(be.Uint64(data))
	case Float4:
		v.Float = float64(math.Float32frombits(be.Uint32(data)))
	case Float8:
		v.Float = math.Float64frombits(be.Uint64(data))
	case Decimal, Numeric:
		text, ok := binaryNumericText(data)
		if !ok {
			return v, errBinary(t)
		}
		return Parse(t, text)
	case Date:
		v.Int, err = shifted(t, int64(int32(be.Uint32(data))), binaryEpochDays, MinDate, MaxDate)
	case Time:
		v.Int, err = shifted(t, int64(be.Uint64(data)), 0, 0, MicrosPerDay)
		v.Int = RoundMicros(v.Int, t.Scale)
	case Timestamp, Timestamptz:
		v.Int, err = shifted(t, int64(be.Uint64(data)), binaryEpochMicros, MinTimestamp, MaxTimestamp)
		v.Int = RoundTimestamp(v.Int, t.Scale)
	case Interval:
		v.Wide = IntervalValue{Micros: int64(be.Uint64(data)), Days: int32(be.Uint32(data[8:])), Months: int32(be.Uint32(data[12:]))}.Wide()
	case Bytea, UUID:
		v.Bytes = append([]byte{}, data...)
	case JSONB:
		if len(data) == 0 || data[0] != jsonbVersion {
			return v, errBinary(t)
		}
		return Parse(t, data[1:])
	case Array, Row:
		v.Bytes, err = parseBinaryNested(t, data)
	default:
		return Parse(t, data)
	}
	return v, err
}

// shifted moves x to another epoch, in which it must be from least to most.
func shifted(t Type, x, by, least, most int64) (int64, error) {
	if x < least-by || x > most-by {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "%s out of range", t.Kind)
	}
	return x + by, nil
}

func errBinary(t Type) error {
	return sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format for type %s", t)
}
