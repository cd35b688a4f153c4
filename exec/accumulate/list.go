package accumulate

import (
	"bytes"
	"slices"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// list builds one value out of all the rows, in their order.
type list struct {
	states[built]
	// extend appends row r to what has been built. It is not given the NULLs if strict is set.
	extend func(dst []byte, first bool, args []*vector.Vector, r int) ([]byte, error)
	strict bool
	// finish appends the value that was built.
	finish func(dst, data []byte) ([]byte, error)
}

// built is a list so far, or if code is set, the message of its failure.
type built struct {
	data    []byte
	code    sqlerr.Code
	started bool
}

// maxListSize keeps a value well within what a vector can address.
const maxListSize = 256 << 20

var (
	errListSize  = sqlerr.New(sqlerr.ProgramLimitExceeded, "the result of an aggregate is larger than %d MB", maxListSize>>20)
	errNullKey   = sqlerr.New(sqlerr.InvalidParameterValue, "field name must not be null")
	errNestedKey = sqlerr.New(sqlerr.InvalidParameterValue, "key value must be scalar, not array, composite, or json")
)

func newList(s Spec) *list {
	l := &list{finish: func(dst, data []byte) ([]byte, error) { return append(dst, data...), nil }}
	switch s.Function {
	case "string_agg":
		l.extend, l.strict = extendString, true
	case "array_agg":
		l.extend = func(dst []byte, _ bool, args []*vector.Vector, r int) ([]byte, error) {
			return types.AppendItem(dst, s.Args[0], args[0].Value(r)), nil
		}
	case "jsonb_agg":
		l.extend = func(dst []byte, first bool, args []*vector.Vector, r int) ([]byte, error) {
			return types.AppendAsJSONB(separate(dst, first), s.Args[0], args[0].Value(r))
		}
		l.finish = func(dst, data []byte) ([]byte, error) { return append(append(append(dst, '['), data...), ']'), nil }
	default:
		l.extend = func(dst []byte, first bool, args []*vector.Vector, r int) ([]byte, error) {
			return appendField(separate(dst, first), s.Args, args[0].Value(r), args[1].Value(r))
		}
		l.finish = func(dst, data []byte) ([]byte, error) {
			return types.AppendJSONB(dst, slices.Concat([]byte("{"), data, []byte("}")))
		}
	}
	return l
}

func extendString(dst []byte, first bool, args []*vector.Vector, r int) ([]byte, error) {
	if !first && !args[1].IsNull(r) {
		dst = append(dst, args[1].Bytes(r)...)
	}
	return append(dst, args[0].Bytes(r)...), nil
}

func separate(dst []byte, first bool) []byte {
	if first {
		return dst
	}
	return append(dst, ", "...)
}

func appendField(dst []byte, of []types.Type, key, value types.Value) ([]byte, error) {
	switch {
	case key.Null:
		return dst, errNullKey
	case of[0].IsNested() || of[0].Kind == types.JSONB:
		return dst, errNestedKey
	}
	return types.AppendAsJSONB(append(types.AppendJSONKey(dst, of[0], key), ':'), of[1], value)
}

func (l *list) Add(slots, rows []int32, args []*vector.Vector, _ int64) {
	for i, slot := range slots {
		s, r := &l.of[slot], int(rows[i])
		if s.code != "" || l.strict && args[0].IsNull(r) {
			continue
		}
		data, err := l.extend(s.data, !s.started, args, r)
		if err == nil && len(data) > maxListSize {
			err = errListSize
		}
		if s.data, s.started = data, true; err != nil {
			s.data, s.code = []byte(err.Error()), sqlerr.From(err).Code
		}
	}
}

func (l *list) Result(slot int32, out *vector.Vector) error {
	switch s := &l.of[slot]; {
	case s.code != "":
		return sqlerr.New(s.code, "%s", s.data)
	case s.started:
		data, err := l.finish(out.Data, s.data)
		return endBytes(out, data, err)
	}
	out.AppendNull()
	return nil
}

// endBytes makes a row of what was appended to out.Data, unless that failed.
func endBytes(out *vector.Vector, data []byte, err error) error {
	if err == nil {
		out.Data = data
		out.EndBytes()
	}
	return err
}

func (l *list) Save(e *codec.Encoder, slot int32) {
	e.Bool(l.of[slot].started)
	e.Text(string(l.of[slot].code))
	e.Bytes(l.of[slot].data)
}

func (l *list) Load(d *codec.Decoder, slot int32) {
	l.of[slot] = built{started: d.Bool(), code: sqlerr.Code(d.Text()), data: bytes.Clone(d.Bytes())}
}

func (l *list) Size(slot int32) int { return l.states.Size(slot) + cap(l.of[slot].data) }
