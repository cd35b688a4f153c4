package vector

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// The stored form of a row is its columns in order, with nothing between them:
//
//	NULL    0x00
//	int     a byte n+1, then the n (0 to 8) low bytes of the zigzag value, little-endian
//	float   as an int, of its IEEE 754 bits
//	wide    two ints: Hi, then Lo
//	bytes   a uvarint n+1, then the n bytes

// ErrBadRow is returned for bytes that are not a row of the expected types.
var ErrBadRow = sqlerr.New(sqlerr.DataCorrupted, "a stored row does not match its table's columns")

// AppendRow appends the stored form of row i of cols to dst.
func AppendRow(dst []byte, cols []*Vector, i int) []byte {
	for _, v := range cols {
		switch {
		case v.IsNull(i):
			dst = append(dst, 0)
		case len(v.Ints) > 0:
			dst = appendInt(dst, v.Ints[i])
		case len(v.Floats) > 0:
			dst = appendInt(dst, int64(math.Float64bits(v.Floats[i])))
		case len(v.Wides) > 0:
			dst = appendInt(appendInt(dst, v.Wides[i].Hi), int64(v.Wides[i].Lo))
		default:
			b := v.Bytes(i)
			dst = append(binary.AppendUvarint(dst, uint64(len(b))+1), b...)
		}
	}
	return dst
}

// DecodeRows appends rows, each in stored form with the given column types, to
// out. A nil entry of out skips that column, and an empty row gives NULLs. It
// works a column at a time and uses up the slices in rows as it goes.
func DecodeRows(rows [][]byte, columns []types.Type, out []*Vector) error {
	for len(out) > 0 && out[len(out)-1] == nil {
		out = out[:len(out)-1]
	}
	for c, v := range out {
		var ok bool
		switch layout := columns[c].Layout(); {
		case layout == types.BytesLayout:
			ok = decodeBytes(rows, v)
		case v == nil:
			ok = skipFixed(rows, layout == types.WideLayout)
		case layout == types.IntLayout:
			ok = decodeInts(rows, v)
		default:
			ok = decodeOthers(rows, v)
		}
		if !ok {
			return ErrBadRow
		}
	}
	return nil
}

func decodeInts(rows [][]byte, v *Vector) bool {
	base := len(v.Ints)
	v.Resize(base + len(rows))
	out := v.Ints[base:]
	for i, row := range rows {
		if takeNull(rows, i) {
			v.Nulls.Set(base + i)
			out[i] = 0
			continue
		}
		x, n := readInt(row)
		if n == 0 {
			return false
		}
		out[i], rows[i] = x, row[n:]
	}
	return true
}

func decodeOthers(rows [][]byte, v *Vector) bool {
	wide := v.Type.Layout() == types.WideLayout
	for i, row := range rows {
		if takeNull(rows, i) {
			v.AppendNull()
			continue
		}
		x, n := readInt(row)
		if n == 0 {
			return false
		}
		if wide {
			lo, m := readInt(row[n:])
			if m == 0 {
				return false
			}
			v.Wides, n = append(v.Wides, types.Wide{Hi: x, Lo: uint64(lo)}), n+m
		} else {
			v.Floats = append(v.Floats, math.Float64frombits(uint64(x)))
		}
		rows[i] = row[n:]
	}
	return true
}

func skipFixed(rows [][]byte, wide bool) bool {
	for i, row := range rows {
		if takeNull(rows, i) {
			continue
		}
		n := int(row[0])
		if wide && n < len(row) {
			n += int(row[n])
		}
		if n > len(row) {
			return false
		}
		rows[i] = row[n:]
	}
	return true
}

func decodeBytes(rows [][]byte, v *Vector) bool {
	for i, row := range rows {
		if takeNull(rows, i) {
			if v != nil {
				v.AppendNull()
			}
			continue
		}
		size, n := uint64(row[0]), 1
		if size >= 0x80 {
			size, n = binary.Uvarint(row)
		}
		if n <= 0 || size-1 > uint64(len(row)-n) {
			return false
		}
		end := n + int(size-1)
		if v != nil {
			v.AppendBytes(row[n:end])
		}
		rows[i] = row[end:]
	}
	return true
}

// takeNull steps over the next column of rows[i] if it is NULL.
func takeNull(rows [][]byte, i int) bool {
	row := rows[i]
	if len(row) == 0 {
		return true
	}
	if row[0] != 0 {
		return false
	}
	rows[i] = row[1:]
	return true
}

func appendInt(dst []byte, x int64) []byte {
	z := uint64(x<<1 ^ x>>63)
	n := (bits.Len64(z) + 7) / 8
	dst = binary.LittleEndian.AppendUint64(append(dst, byte(n+1)), z)
	return dst[:len(dst)-8+n]
}

// readInt returns the int at the start of b and its length, which is 0 if it is cut short.
func readInt(b []byte) (x int64, n int) {
	if len(b) == 0 || b[0] == 0 || b[0] > 9 || int(b[0]) > len(b) {
		return 0, 0
	}
	n = int(b[0])
	var z uint64
	if cap(b) >= 9 {
		z = binary.LittleEndian.Uint64(b[1:9]) & (1<<(8*uint(n-1)) - 1)
	} else {
		for i := n - 1; i > 0; i-- {
			z = z<<8 | uint64(b[i])
		}
	}
	return int64(z>>1) ^ -int64(z&1), n
}
