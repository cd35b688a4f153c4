package iceberg

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	ice "github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/asofdb/asof/sql/types"
)

// literal returns v, which is of type t and not NULL, as a value of the primitive type stored.
func literal(stored ice.Type, t types.Type, v types.Value) ice.Literal {
	switch stored := stored.(type) {
	case ice.BooleanType:
		return ice.BoolLiteral(v.Int != 0)
	case ice.Int32Type:
		return ice.Int32Literal(v.Int)
	case ice.Int64Type:
		return ice.Int64Literal(v.Int)
	case ice.Float32Type:
		return ice.Float32Literal(v.Float)
	case ice.Float64Type:
		return ice.Float64Literal(v.Float)
	case ice.DateType:
		return ice.DateLiteral(v.Int)
	case ice.TimeType:
		return ice.TimeLiteral(v.Int)
	case ice.TimestampType, ice.TimestampTzType:
		return ice.TimestampLiteral(v.Int)
	case ice.StringType:
		return ice.StringLiteral(v.Bytes)
	case ice.UUIDType:
		return ice.UUIDLiteral(v.Bytes)
	case ice.DecimalType:
		w := wideOf(t, v)
		return ice.DecimalLiteral{Val: decimal128.New(w.Hi, w.Lo), Scale: stored.Scale()}
	}
	return ice.BinaryLiteral(v.Bytes)
}

func wideOf(t types.Type, v types.Value) types.Wide {
	if t.Layout() == types.WideLayout {
		return v.Wide
	}
	return types.WideOf(v.Int)
}

// valueOf converts a partition value, or what a literal holds. A decimal is given in both widths.
func valueOf(x any) types.Value {
	switch x := x.(type) {
	case bool:
		if x {
			return types.Value{Int: 1}
		}
		return types.Value{}
	case int:
		return types.Value{Int: int64(x)}
	case int32:
		return types.Value{Int: int64(x)}
	case int64:
		return types.Value{Int: x}
	case ice.Date:
		return types.Value{Int: int64(x)}
	case ice.Time:
		return types.Value{Int: int64(x)}
	case ice.Timestamp:
		return types.Value{Int: int64(x)}
	case float32:
		return types.Value{Float: float64(x)}
	case float64:
		return types.Value{Float: x}
	case string:
		return types.TextValue(x)
	case []byte:
		return types.Value{Bytes: x}
	case uuid.UUID:
		return types.Value{Bytes: x[:]}
	case ice.DecimalLiteral:
		return valueOf(ice.Decimal(x))
	case ice.Decimal:
		w := types.Wide{Hi: x.Val.HighBits(), Lo: x.Val.LowBits()}
		return types.Value{Int: narrowed(w), Wide: w}
	}
	return types.Null
}

// narrowed returns w, or if that needs more than 64 bits, a number that fits no narrow decimal.
func narrowed(w types.Wide) int64 {
	if x, ok := w.Int64(); ok {
		return x
	}
	return 1<<63 - 1
}

// wideFromBytes reads a big-endian two's-complement number of at most 16 bytes.
func wideFromBytes(b []byte) types.Wide {
	var full [16]byte
	if len(b) > 0 && b[0] >= 0x80 {
		for i := range full {
			full[i] = 0xff
		}
	}
	copy(full[16-len(b):], b)
	return types.Wide{Hi: int64(binary.BigEndian.Uint64(full[:])), Lo: binary.BigEndian.Uint64(full[8:])}
}

// transformed applies a transform to a value that may be NULL, which gives nil.
func transformed(transform ice.Transform, stored ice.Type, t types.Type, v types.Value) any {
	if v.Null {
		return nil
	}
	if result := transform.Apply(ice.Optional[ice.Literal]{Valid: true, Val: literal(stored, t, v)}); result.Valid {
		return result.Val.Any()
	}
	return nil
}
