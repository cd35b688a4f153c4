package raw

import (
	"bytes"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

func (c *codec) Decode(records []format.Record, b *vector.Batch) {
	v := b.NewVector(c.column.Type)
	for r := range records {
		if records[r].Value == nil {
			continue
		}
		if err := c.appendRecord(v, records[r].Value); err != nil {
			v.Truncate(b.Len)
			b.Rejects = append(b.Rejects, vector.Reject{Record: int32(r), Err: fmt.Errorf("column %q: %w", c.column.Name, err)})
		}
		for ; b.Len < v.Len(); b.Len++ {
			b.Records = append(b.Records, int32(r))
		}
	}
	if c.read {
		b.Cols = append(b.Cols, v)
	}
}

var errNotInCharset = sqlerr.New(sqlerr.CharacterNotInRepertoire, "the record is not valid in the character set of 'raw.%s'", charsetOption.Key).
	Hint("Set that option, or declare the column as bytea.")

func (c *codec) appendRecord(v *vector.Vector, record []byte) (err error) {
	if len(record) > c.maxRecord {
		return format.TooLarge(int64(len(record)), c.maxRecord)
	}
	if c.size > 0 {
		return c.appendFixed(v, record)
	}
	if c.charset != nil {
		// A decoder puts the replacement character for what it cannot read.
		if record, err = c.charset.NewDecoder().Bytes(record); err != nil || bytes.ContainsRune(record, utf8.RuneError) {
			return errNotInCharset
		}
	}
	if c.delimiter == nil {
		return appendVarying(v, record)
	}
	for value := range bytes.SplitSeq(bytes.TrimSuffix(record, c.delimiter), c.delimiter) {
		if err := appendVarying(v, value); err != nil {
			return err
		}
	}
	return nil
}

func appendVarying(v *vector.Vector, value []byte) (err error) {
	if v.Type.Kind == types.Bytea {
		v.AppendBytes(value)
		return nil
	}
	if v.Data, err = types.AppendParsed(v.Data, v.Type, value); err != nil && !utf8.Valid(value) {
		return errNotInCharset
	}
	v.EndBytes()
	return err
}

func (c *codec) appendFixed(v *vector.Vector, record []byte) error {
	kind := v.Type.Kind
	if kind == types.Int2 && len(record) == 1 {
		v.Ints = append(v.Ints, int64(int8(record[0]))) // Flink's TINYINT is a smallint here.
		return nil
	}
	if len(record) != c.size {
		return sqlerr.New(sqlerr.DataException, "the record has %d bytes, and a raw %s has %d", len(record), kind, c.size).
			Hint("If it is written in digits, declare the column as text and cast it, or use the format 'csv'.")
	}
	switch kind {
	case types.Bool:
		v.Ints = append(v.Ints, int64(min(record[0], 1)))
	case types.Int2:
		v.Ints = append(v.Ints, int64(int16(c.order.Uint16(record))))
	case types.Int4:
		v.Ints = append(v.Ints, int64(int32(c.order.Uint32(record))))
	case types.Int8:
		v.Ints = append(v.Ints, int64(c.order.Uint64(record)))
	case types.Float4:
		v.Floats = append(v.Floats, float64(math.Float32frombits(c.order.Uint32(record))))
	default:
		v.Floats = append(v.Floats, math.Float64frombits(c.order.Uint64(record)))
	}
	return nil
}
