package types

import (
	"slices"

	"github.com/asofdb/asof/sql/sqlerr"
)

var errRagged = sqlerr.New(sqlerr.FeatureNotSupported, "an array whose inner arrays are NULL, empty or of different lengths has no binary format").
	Hint("Cast it to text, or use to_jsonb.")

// appendBinaryArray writes the dimensions, whether an element is NULL, the
// elements' type, each dimension's length and first index, and the elements.
func appendBinaryArray(dst []byte, t Type, items Items) ([]byte, error) {
	var lengths []int
	for level, first := t, items; level.Kind == Array && first.More(); level = level.Elem() {
		lengths = append(lengths, first.Count())
		first = first.Next(level.Elem()).Bytes
	}
	dst = be.AppendUint32(be.AppendUint32(dst, uint32(len(lengths))), 0)
	hasNull := len(dst) - 1
	dst = be.AppendUint32(dst, t.Base().OID())
	for _, n := range lengths {
		dst = be.AppendUint32(be.AppendUint32(dst, uint32(n)), 1)
	}
	var flatten func(elem Type, items Items, lengths []int) error
	flatten = func(elem Type, items Items, lengths []int) (err error) {
		if len(lengths) == 0 || items.Count() != lengths[0] {
			return errRagged
		}
		for items.More() && err == nil {
			v := items.Next(elem)
			if elem.Kind == Array {
				err = flatten(elem.Elem(), v.Bytes, lengths[1:])
			} else if dst, err = AppendBinaryField(dst, elem, v); v.Null {
				dst[hasNull] = 1
			}
		}
		return err
	}
	if !items.More() {
		return dst, nil
	}
	err := flatten(t.Elem(), items, lengths)
	return dst, err
}

func appendBinaryRow(dst []byte, t Type, items Items) (_ []byte, err error) {
	dst = be.AppendUint32(dst, uint32(len(t.Fields())))
	for _, f := range t.Fields() {
		if dst, err = AppendBinaryField(be.AppendUint32(dst, f.Type.OID()), f.Type, items.Next(f.Type)); err != nil {
			break
		}
	}
	return dst, err
}

// binaryReader takes a nested value apart. After its first failure it reads zeros.
type binaryReader struct {
	t     Type
	data  []byte
	limit int // the size of the whole, by which growth is judged
	err   error
}

func parseBinaryNested(t Type, data []byte) (items []byte, err error) {
	r := &binaryReader{t: t, data: data, limit: len(data)}
	if t.Kind == Array {
		items = r.array()
	} else {
		r.require(r.word() == len(t.Fields()))
		for _, f := range t.Fields() {
			r.requireType(f.Type)
			items = r.appendItem(items, f.Type)
		}
	}
	r.require(len(r.data) == 0)
	return items, r.err
}

func (r *binaryReader) require(ok bool) bool {
	if !ok && r.err == nil {
		r.err = errBinary(r.t)
	}
	return r.err == nil
}

func (r *binaryReader) word() (n int) {
	if r.require(len(r.data) >= 4) {
		n, r.data = int(int32(be.Uint32(r.data))), r.data[4:]
	}
	return n
}

func (r *binaryReader) requireType(want Type) {
	oid := uint32(r.word())
	if got, _ := ByOID(oid); r.err == nil && oid != want.OID() && (got.OID() != Of(want.Kind).OID() || want.Kind != Text) {
		r.err = sqlerr.New(sqlerr.DatatypeMismatch, "binary data has items of type %d, where %s has %d", oid, r.t, want.OID())
	}
}

func (r *binaryReader) appendItem(dst []byte, t Type) []byte {
	size := r.word()
	if size == -1 || !r.require(size >= 0 && size <= len(r.data)) {
		return AppendNullItem(dst)
	}
	var v Value
	if v, r.err = ParseBinary(t, r.data[:size]); r.err == nil {
		r.err = CheckGrowth(len(dst)+len(v.Bytes), 8*r.limit)
	}
	r.data = r.data[size:]
	return AppendItem(dst, t, v)
}

func (r *binaryReader) array() []byte {
	dimensions, depth := r.word(), 0
	for level := r.t; level.Kind == Array; level = level.Elem() {
		depth++
	}
	r.word()
	if r.requireType(r.t.Base()); r.err == nil && dimensions != 0 && dimensions != depth {
		r.err = sqlerr.New(sqlerr.DatatypeMismatch, "an array of %d dimensions is not of type %s", dimensions, r.t)
	}
	var lengths []int
	for i := 0; i < dimensions && r.err == nil; i++ {
		lengths = append(lengths, r.word())
		if first := r.word(); r.require(lengths[i] >= 0) && first != 1 && lengths[i] > 0 {
			r.err = sqlerr.New(sqlerr.FeatureNotSupported, "an array that starts at index %d is not supported", first).Hint("Arrays start at 1.")
		}
	}
	if len(lengths) == 0 || slices.Contains(lengths, 0) {
		return nil
	}
	return r.appendLevel(nil, r.t.Elem(), lengths)
}

func (r *binaryReader) appendLevel(dst []byte, elem Type, lengths []int) []byte {
	for i := 0; i < lengths[0] && r.err == nil; i++ {
		if elem.Kind != Array {
			dst = r.appendItem(dst, elem)
			continue
		}
		inner, start := OpenItem(dst)
		dst = CloseItem(r.appendLevel(inner, elem.Elem(), lengths[1:]), start)
	}
	return dst
}
