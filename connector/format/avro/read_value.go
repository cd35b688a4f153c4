package avro

import (
	"encoding/base64"
	"fmt"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// compiler makes the readers for one writer's schema.
type compiler struct {
	cursor  *cursor // for reading defaults
	readers map[conversion]reader
}

// conversion is a type that was written and the SQL type that it is read as.
type conversion struct {
	from *node
	// declared is the same value's type in the option 'schema', or nil.
	declared *node
	to       types.Type
}

func newCompiler(name string, spec *format.Spec) *compiler {
	return &compiler{cursor: newCursor(name, spec), readers: map[conversion]reader{}}
}

// reader never fails. If a type cannot be read as another, its reader does,
// since a union's records may never take that branch.
func (k *compiler) reader(from, declared *node, to types.Type) reader {
	if declared != nil {
		declared, _ = declared.sole()
	}
	conv := conversion{from, declared, to}
	read, ok := k.readers[conv]
	if !ok {
		if read = k.compile(conv); read == nil {
			read = mismatch(from, to)
		}
		k.readers[conv] = read
	}
	return read
}

func (k *compiler) compile(conv conversion) reader {
	n, to := conv.from, conv.to
	switch sole, _ := n.sole(); {
	case n.kind == nullKind:
		return func(_ *cursor, dst []byte) (types.Value, []byte) { return types.Null, dst }
	case n.kind == unionKind && (sole != n || to.Kind != types.JSONB):
		return k.unionReader(conv)
	case n.isScalar() && (to.Kind != types.JSONB || n.kind == stringKind):
		return scalarReader(n, conv.meaning(), to)
	case to.Kind == types.JSONB, to.Kind == types.Text:
		return jsonReader(n, to)
	case n.kind == recordKind && to.Kind == types.Row:
		return k.rowReader(conv)
	case n.kind == arrayKind && to.Kind == types.Array, n.kind == mapKind && to.Kind == types.Map:
		return k.blocksReader(conv)
	case n.kind == arrayKind && to.Kind == types.Map && n.items.isMapEntry():
		return k.blocksReader(conv)
	}
	return nil
}

// meaning is what the writer says that a value means, or if it says nothing,
// what the option 'schema' does.
func (conv conversion) meaning() logical {
	if n, d := conv.from, conv.declared; n.logical.name == "" && d != nil && d.logical.name != "" && d.logical.suits(n) {
		return d.logical
	}
	return conv.from.logical
}

// isMapEntry reports whether n is what Kafka Connect makes an array of, for a
// map whose keys are not strings.
func (n *node) isMapEntry() bool {
	return len(n.fields) == 2 && n.fields[0].name == "key" && n.fields[1].name == "value"
}

func mismatch(n *node, to types.Type) reader {
	err := sqlerr.New(sqlerr.DatatypeMismatch, "Avro's %s cannot be read as %s", n, to)
	switch {
	case n.isInteger() && n.logical.name == "" && (to.IsTimestamp() || to.Kind == types.Time):
		err = err.Hint("The schema does not say what the number counts. For milliseconds, declare a precision of 3. " +
			"Otherwise give the field a logicalType in the option 'schema', or declare the column as bigint.")
	case n.logical.typ.Kind != types.Unknown:
		err = err.Hint("Declare it as %s.", n.logical.typ)
	default:
		err = err.Hint("A jsonb column can hold any Avro value.")
	}
	return func(c *cursor, dst []byte) (types.Value, []byte) {
		c.fail(err)
		return types.Null, dst
	}
}

func (k *compiler) unionReader(conv conversion) reader {
	branches := make([]reader, len(conv.from.branches))
	for i, branch := range conv.from.branches {
		branches[i] = k.reader(branch, conv.declared, conv.to)
	}
	return func(c *cursor, dst []byte) (types.Value, []byte) {
		if i := c.choice(len(branches), "a union", "branch"); i >= 0 {
			return branches[i](c, dst)
		}
		return types.Null, dst
	}
}

// appendItem reads a value of type t into a nested one.
func (c *cursor) appendItem(dst []byte, t types.Type, read reader) []byte {
	dst, start := types.OpenItem(dst)
	x, dst := read(c, dst)
	if x.Null || t.Layout() != types.BytesLayout {
		return types.AppendItem(dst[:start-1], t, x)
	}
	return types.CloseItem(dst, start)
}

// blocksReader reads an Array or a Map.
func (k *compiler) blocksReader(conv conversion) reader {
	n, to := conv.from, conv.to
	var declared *node
	if conv.declared != nil && conv.declared.kind == n.kind {
		declared = conv.declared.items
	}
	var key, value reader
	switch {
	case to.Kind == types.Array:
		value = k.reader(n.items, declared, to.Elem())
	case n.kind == mapKind:
		key, value = k.reader(stringNode, nil, to.Key()), k.reader(n.items, declared, to.Elem())
	default:
		key, value = k.reader(n.items.fields[0].typ, nil, to.Key()), k.reader(n.items.fields[1].typ, nil, to.Elem())
	}
	return func(c *cursor, dst []byte) (types.Value, []byte) {
		if !c.enter() {
			return types.Null, dst
		}
		start := len(dst)
		for count := c.block(n); count > 0; count = c.block(n) {
			for ; count > 0 && c.fits(len(dst)-start); count-- {
				if key != nil {
					dst = c.appendItem(dst, to.Key(), key)
				}
				dst = c.appendItem(dst, to.Elem(), value)
			}
		}
		if c.leave(); key != nil && c.err == nil {
			dst = types.FinishMap(dst, start, to)
		}
		return types.Value{}, dst
	}
}

var stringNode = &node{kind: stringKind, width: -1, logical: unnamed(stringKind)}

// rowReader reads a Row. The fields may lie in any order, so it first steps
// over the record to find them.
func (k *compiler) rowReader(conv conversion) reader {
	n, columns := conv.from, conv.to.Fields()
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	matches := match(n, conv.declared, names)
	readers := make([]reader, len(columns))
	for i, m := range matches {
		readers[i] = k.fieldReader(n, m, columns[i])
	}
	return func(c *cursor, dst []byte) (types.Value, []byte) {
		if !c.enter() {
			return types.Null, dst
		}
		base, emptyBefore := len(c.starts), c.emptyItems
		for i := 0; i < len(n.skips) && c.err == nil; i++ {
			c.starts = append(c.starts, c.at)
			c.skip(n.skips[i])
		}
		end, emptyAfter := c.at, c.emptyItems
		c.starts, c.emptyItems = append(c.starts, end), emptyBefore
		for i := 0; i < len(matches) && c.err == nil; i++ {
			if f := matches[i].written; f >= 0 {
				c.at = c.starts[base+n.fields[f].skipped]
			}
			if dst = c.appendItem(dst, columns[i].Type, readers[i]); c.err != nil {
				c.err = inField(columns[i].Name, c.err)
			}
		}
		c.starts, c.emptyItems, c.at = c.starts[:base], emptyAfter, max(c.at, end)
		c.leave()
		return types.Value{}, dst
	}
}

// fieldReader returns the reader of a column from record n. If n has no such
// field, it takes no bytes and gives the declared default, or NULL.
func (k *compiler) fieldReader(n *node, m matched, column types.Column) reader {
	var declared *node
	if m.declared != nil {
		declared = m.declared.typ
	}
	if m.written >= 0 {
		return k.reader(n.fields[m.written].typ, declared, column.Type)
	}
	x, data, err := types.Null, []byte(nil), error(nil)
	if m.ambiguous {
		err = sqlerr.New(sqlerr.AmbiguousColumn, "no field has exactly that name, and more than one has when case is ignored").
			Hint("Spell the column as the field that it should read.")
	} else if declared != nil && m.declared.hasDefault() {
		c := k.cursor
		c.start(m.declared.fallback)
		x, data = k.reader(declared, nil, column.Type)(c, nil)
		if c.err != nil {
			err = fmt.Errorf("its default: %w", c.err)
		}
	}
	return func(c *cursor, dst []byte) (types.Value, []byte) {
		if err != nil {
			c.fail(err)
		}
		return x, append(dst, data...)
	}
}

func inField(name string, err error) error { return fmt.Errorf("field %q: %w", name, err) }

// jsonReader reads any value as JSON, into jsonb or text.
func jsonReader(n *node, to types.Type) reader {
	return func(c *cursor, dst []byte) (types.Value, []byte) {
		taken := c.resolve(n)
		if taken.kind == nullKind {
			return types.Null, dst
		}
		c.text = c.appendJSON(c.text[:0], taken)
		if c.err != nil {
			return types.Null, dst
		}
		dst, err := types.AppendParsed(dst, to, c.text)
		if err != nil {
			c.fail(err)
		}
		return types.Value{}, dst
	}
}

// appendJSON appends a value to dst, which holds only the JSON around it.
func (c *cursor) appendJSON(dst []byte, n *node) []byte {
	switch n = c.resolve(n); {
	case !c.fits(len(dst)):
		return dst
	case n.kind == nullKind:
		return append(dst, "null"...)
	case n.isScalar():
		return c.appendScalarAsJSON(dst, n)
	case !c.enter():
		return dst
	}
	brackets := "{}"
	if n.kind == arrayKind {
		brackets = "[]"
	}
	dst = append(dst, brackets[0])
	start := len(dst)
	if n.kind == recordKind {
		for i := 0; i < len(n.fields) && c.err == nil; i++ {
			dst = append(c.appendJSON(append(dst, n.fields[i].jsonKey...), n.fields[i].typ), ',')
		}
	} else {
		for count := c.block(n); count > 0; count = c.block(n) {
			for ; count > 0 && c.err == nil; count-- {
				if n.kind == mapKind {
					dst = append(types.AppendJSONString(dst, c.bytes(stringNode)), ':')
				}
				dst = append(c.appendJSON(dst, n.items), ',')
			}
		}
	}
	c.leave()
	return append(dst[:max(start, len(dst)-1)], brackets[1])
}

func (c *cursor) appendScalarAsJSON(dst []byte, n *node) []byte {
	t := n.logical.typ
	switch {
	case n.logical.isDecimal():
		t = numericType
	case n.kind == stringKind && t.Kind != types.JSONB:
		t = textType
	}
	x := c.scalar(n, &n.logical, t)
	var err error
	switch {
	case c.err != nil:
	case t.Kind == types.Bytea:
		dst = append(base64.StdEncoding.AppendEncode(append(dst, '"'), x.Bytes), '"')
	default:
		dst, err = types.AppendAsJSONB(dst, t, x)
	}
	if err != nil {
		c.fail(err)
	}
	return dst
}
