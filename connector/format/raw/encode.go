package raw

import (
	"bytes"
	"math"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Encode gives NULL a record that is NULL, unless there is a suffix.
func (c *codec) Encode(b *vector.Batch, cols []*vector.Vector, suffix string) *vector.Vector {
	records := b.NewVector(types.Of(types.Bytea))
	for row := range b.Len {
		x := cols[0].Value(row)
		if x.Null && suffix == "" {
			records.AppendNull()
			continue
		}
		data, err := c.appendValue(records.Data, x, suffix)
		if err == nil && len(data) > math.MaxUint32 {
			err = c.unwritable("makes a batch larger than 4 GiB")
		}
		if err == nil {
			records.Data = data
		} else {
			b.Fail(row, err)
		}
		records.EndBytes()
	}
	return records
}

func (c *codec) unwritable(why string) *sqlerr.Error {
	return sqlerr.New(sqlerr.DataException, "format 'raw' cannot write column %q: its value %s", c.column.Name, why)
}

func (c *codec) appendValue(dst []byte, x types.Value, suffix string) ([]byte, error) {
	if x.Null {
		return nil, c.unwritable("is NULL, which a line cannot hold")
	}
	start := len(dst)
	switch t := c.column.Type; t.Kind {
	case types.Bool:
		return append(dst, byte(x.Int)), nil
	case types.Int2:
		return c.order.AppendUint16(dst, uint16(x.Int)), nil
	case types.Int4:
		return c.order.AppendUint32(dst, uint32(x.Int)), nil
	case types.Int8:
		return c.order.AppendUint64(dst, uint64(x.Int)), nil
	case types.Float4:
		return c.order.AppendUint32(dst, math.Float32bits(float32(x.Float))), nil
	case types.Float8:
		return c.order.AppendUint64(dst, math.Float64bits(x.Float)), nil
	case types.Bytea:
		dst = append(dst, x.Bytes...)
	default:
		dst = types.AppendText(dst, t, x)
	}
	switch value := dst[start:]; {
	case suffix != "" && (bytes.Contains(value, []byte(suffix)) || bytes.HasSuffix(value, []byte("\r"))):
		return nil, c.unwritable("holds a line end, and would be read as other rows")
	case c.delimiter != nil && bytes.Contains(value, c.delimiter):
		return nil, c.unwritable("holds the delimiter, and would be read as other rows")
	}
	if dst = append(append(dst, c.delimiter...), suffix...); c.charset == nil {
		return dst, nil
	}
	converted, err := c.charset.NewEncoder().Bytes(dst[start:])
	if err != nil {
		return nil, c.unwritable("has a character that is not in the character set of 'raw." + charsetOption.Key + "'")
	}
	if suffix != "" {
		converted = bytes.TrimPrefix(converted, []byte("\xfe\xff")) // UTF-16 would mark each line of a file.
	}
	return append(dst[:start], converted...), nil
}
