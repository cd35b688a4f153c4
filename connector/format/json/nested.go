package json

import (
	"fmt"
	"sync"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// nestedReader reads the values of an array, row or map type where they lie in
// a scanner. Each item passes through a vector of one row, so that whatever reads
// a column reads an item too. It is not safe for concurrent use.
type nestedReader struct {
	typ   types.Type
	cells []*vector.Vector // one for each of the type's Fields
	row   *RowReader       // of a Row
	items []valueReader    // of an Array or a Map
}

func newNestedReader(t types.Type, r rules) *nestedReader {
	n := &nestedReader{typ: t}
	var columns []connector.Column
	var all []int
	for i, f := range t.Fields() {
		n.cells = append(n.cells, vector.New(f.Type))
		if t.Kind == types.Row {
			columns, all = append(columns, connector.Column{Name: f.Name, Type: f.Type}), append(all, i)
		} else {
			n.items = append(n.items, r.reader(f.Type))
		}
	}
	if t.Kind == types.Row {
		n.row = r.rowReader(columns, all, nil)
		for i, cell := range n.cells {
			n.row.Into(i, cell)
		}
	}
	return n
}

// Nested returns the Converter of an array, row or map type. inner has a
// Converter for each of the type's Fields; one that is nil or missing is plain
// JSON's. A map is read from an object, or from an array of [key, value] pairs.
// The result checks the syntax of the text that it is given, and is not safe for
// concurrent use.
func Nested(t types.Type, inner ...Converter) Converter {
	n, s := newNestedReader(t, rules{}), scan.New(connector.Env{})
	for i, c := range inner {
		if n.row != nil {
			n.row.Convert(i, c)
		} else {
			n.items[i].convert = c
		}
	}
	return func(v *vector.Vector, x scan.Value) error {
		if !n.reads(x.Kind) {
			return errKind(x.Kind)
		}
		end, err := n.read(s, s.Start(x.Text), 0, v)
		if syntax := s.Finish(end); syntax != nil {
			err = syntax
		}
		s.Shrink()
		return err
	}
}

var plainNested sync.Map // of a *sync.Pool of Converters, by type

func appendNested(v *vector.Vector, x scan.Value) error {
	pool, ok := plainNested.Load(v.Type)
	if t := v.Type; !ok {
		pool, _ = plainNested.LoadOrStore(t, &sync.Pool{New: func() any { return Nested(t) }})
	}
	convert := pool.(*sync.Pool).Get().(Converter)
	defer pool.(*sync.Pool).Put(convert)
	return convert(v, x)
}

func (n *nestedReader) reads(kind scan.Kind) bool {
	return kind == scan.Array && n.typ.Kind != types.Row || kind == scan.Object && n.typ.Kind != types.Array
}

// read appends the value at i to v, as RowReader.Read does.
func (n *nestedReader) read(s *scan.Scanner, i, depth int, v *vector.Vector) (end int, err error) {
	start := len(v.Data)
	switch c := s.Buf[i]; {
	case c == '{' && n.typ.Kind == types.Row:
		end, err = n.fields(s, i, depth, v)
	case c == '{' && n.typ.Kind == types.Map:
		end, err = n.entries(s, i, depth, v)
	case c == '[' && n.typ.Kind != types.Row:
		end, err = n.elements(s, i, depth, v)
	default:
		x, end := s.Value(i, depth)
		return end, cannotRead(s, i, end, n.typ, errKind(x.Kind))
	}
	if err != nil || s.Err() != nil {
		return s.Skip(i, depth), err
	}
	if n.typ.Kind == types.Map {
		v.Data = types.FinishMap(v.Data, start, n.typ)
	}
	v.EndBytes()
	return end, nil
}

func (n *nestedReader) fields(s *scan.Scanner, i, depth int, v *vector.Vector) (int, error) {
	for _, cell := range n.cells {
		cell.Truncate(0)
	}
	end, err := n.row.Read(s, i, depth, 0)
	if err == nil && s.Err() == nil {
		for _, cell := range n.cells {
			v.Data = types.AppendItem(v.Data, cell.Type, cell.Value(0))
		}
	}
	return end, err
}

// item appends the value at i to the value that is open in v, as the type's k'th field.
func (n *nestedReader) item(s *scan.Scanner, i, depth, k int, v *vector.Vector) (int, error) {
	if s.IsNull(i) {
		v.Data = types.AppendNullItem(v.Data)
		return i + len("null"), nil
	}
	cell := n.cells[k]
	cell.Truncate(0)
	end, err := n.items[k].read(s, i, depth, cell)
	if err == nil && s.Err() == nil {
		v.Data = types.AppendItem(v.Data, cell.Type, cell.Value(0))
	}
	return end, err
}

func (n *nestedReader) elements(s *scan.Scanner, from, depth int, v *vector.Vector) (i int, err error) {
	if !s.Enter(depth) {
		return from, nil
	}
	if i = s.Space(from + 1); s.Buf[i] == ']' {
		return i + 1, nil
	}
	for start, place := len(v.Data), 1; ; place++ {
		if n.typ.Kind == types.Map {
			i, err = n.pair(s, i, depth+1, v)
		} else {
			i, err = n.item(s, i, depth+1, 0, v)
		}
		if err == nil {
			err = types.CheckGrowth(len(v.Data)-start, i-from)
		}
		if err != nil {
			return i, within(err, "element %d", place)
		}
		if i = s.Space(i); s.Buf[i] == ']' {
			return i + 1, nil
		}
		if s.Buf[i] != ',' {
			return s.Expected(i, "',' or ']'"), nil
		}
		i = s.Space(i + 1)
	}
}

var errPair = sqlerr.New(sqlerr.DatatypeMismatch, "a map is read from an object, or from an array of [key, value] pairs")

func (n *nestedReader) pair(s *scan.Scanner, i, depth int, v *vector.Vector) (_ int, err error) {
	for k, before := range []byte("[,") {
		if s.Buf[i] != before || !s.Enter(depth) {
			return i, errPair
		}
		if i = s.Space(i + 1); s.Buf[i] == ']' {
			return i, errPair
		}
		if i, err = n.item(s, i, depth+1, k, v); err != nil {
			return i, err
		}
		i = s.Space(i)
	}
	if s.Buf[i] != ']' {
		return i, errPair
	}
	return i + 1, nil
}

func (n *nestedReader) entries(s *scan.Scanner, from, depth int, v *vector.Vector) (int, error) {
	if !s.Enter(depth) {
		return from, nil
	}
	key := n.cells[0]
	for start, i := len(v.Data), from; ; {
		name, at := s.Name(i, i == from)
		if name.Kind == scan.Null {
			return at, nil
		}
		key.Truncate(0)
		err := n.items[0].append(key, name)
		if err != nil {
			return at, within(err, "cannot read the key %s as %s", scan.Quote(name.Text, 80), key.Type)
		}
		v.Data = types.AppendItem(v.Data, key.Type, key.Value(0))
		if i, err = n.item(s, at, depth+1, 1, v); err == nil {
			err = types.CheckGrowth(len(v.Data)-start, i-from)
		}
		if err != nil {
			return i, within(err, "key %s", scan.Quote(types.AppendText(nil, key.Type, key.Value(0)), 80))
		}
	}
}

// within says where in a record an error arose.
func within(err error, format string, args ...any) error {
	cause := sqlerr.From(err)
	cause.Message = fmt.Sprintf(format, args...) + ": " + cause.Message
	return cause
}

func cannotRead(s *scan.Scanner, i, end int, t types.Type, err error) error {
	if s.Err() != nil {
		return s.Err()
	}
	return within(err, "cannot read %s as %s", s.Excerpt(i, end), t)
}
