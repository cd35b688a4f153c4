package avro

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"github.com/asofdb/asof/sql/types"
)

// kind is one of Avro's types.
type kind uint8

const (
	nullKind kind = iota
	booleanKind
	intKind
	longKind
	floatKind
	doubleKind
	bytesKind
	stringKind
	fixedKind
	enumKind
	recordKind
	arrayKind
	mapKind
	unionKind
)

var kindNames = []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string", "fixed", "enum", "record", "array", "map", "union"}

// maxWidth is more bytes than any record has. Widths stop growing there.
const maxWidth = 1 << 40

// node is a type in a schema. All uses of a named type share one node, so the
// graph has a cycle where the type is recursive. It is never changed once built.
type node struct {
	kind    kind
	name    string
	logical logical
	// width is the number of bytes that every value takes, or -1 if that varies.
	width    int
	fields   []field
	skips    []*node // the types of the fields that take any bytes
	items    *node   // of an array, or the values of a map
	branches []*node
	symbols  [][]byte
	source   *avro.SchemaNode
}

type field struct {
	name    string
	aliases []string
	typ     *node
	// skipped is how many of its record's skips come before the field.
	skipped int
	// jsonKey is the name in quotes, and a colon.
	jsonKey []byte
	source  *avro.SchemaField
	// fallback is the default as it would lie in a record. Only the option 'schema' has these.
	fallback []byte
}

func (n *node) String() string {
	if n.logical.name != "" {
		return fmt.Sprintf("%s (%s)", kindNames[n.kind], n.logical.name)
	}
	return kindNames[n.kind]
}

// nullBranch returns the place of null in a union, or -1.
func (n *node) nullBranch() int {
	return slices.IndexFunc(n.branches, func(b *node) bool { return b.kind == nullKind })
}

// sole returns the one type other than null that n allows, and its place in n
// if that is a union. A union of several such types is returned as it is.
func (n *node) sole() (_ *node, branch int) {
	switch null := n.nullBranch(); {
	case len(n.branches) == 1:
		return n.branches[0], 0
	case len(n.branches) == 2 && null >= 0:
		return n.branches[1-null], 1 - null
	}
	return n, -1
}

// field returns the place of the field of exactly that name, or -1.
func (n *node) field(name string) int {
	return slices.IndexFunc(n.fields, func(f field) bool { return f.name == name })
}

func (f *field) hasDefault() bool { return f.source != nil && f.source.HasDefault }

// encodeDefaults gives the fields in and under n their fallbacks.
func (n *node) encodeDefaults(done map[*node]bool) error {
	if n == nil || done[n] {
		return nil
	}
	done[n] = true
	errs := []error{n.items.encodeDefaults(done)}
	for _, branch := range n.branches {
		errs = append(errs, branch.encodeDefaults(done))
	}
	for i := range n.fields {
		f := &n.fields[i]
		if errs = append(errs, f.typ.encodeDefaults(done)); !f.hasDefault() {
			continue
		}
		// The library writes a default for each field that a map leaves out.
		alone := *n.source
		alone.Fields, alone.Name, alone.Aliases = []avro.SchemaField{*f.source}, "default of "+f.name, nil
		schema, err := alone.Schema(avro.WithLaxNames(nil))
		if err == nil {
			f.fallback, err = schema.Encode(map[string]any{})
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// parseSchema parses the last of texts, which may use the types that the others name.
func parseSchema(texts ...string) (*node, error) {
	var cache avro.SchemaCache
	b := builder{named: map[string]*node{}}
	var root *node
	for _, text := range texts {
		schema, err := cache.Parse(text, avro.WithLaxNames(nil))
		if err != nil {
			return nil, err
		}
		tree := schema.Root()
		b.declare(tree)
		if root = b.build(tree, ""); b.err != nil {
			return nil, b.err
		}
	}
	return root, nil
}

// parseWriterSchema is parseSchema for schemas that records were written with.
// Registries hold many whose defaults or decimals break Avro's rules, and
// neither decides how a record's bytes lie, so they are no reason to refuse one.
func parseWriterSchema(texts []string) (*node, error) {
	root, err := parseSchema(texts...)
	if err == nil {
		return root, nil
	}
	bare := make([]string, len(texts))
	for i, text := range texts {
		var tree any
		if json.Unmarshal([]byte(text), &tree) != nil {
			return nil, err
		}
		dropInessentials(tree)
		encoded, _ := json.Marshal(tree) // It came from JSON.
		bare[i] = string(encoded)
	}
	return parseSchema(bare...)
}

func dropInessentials(tree any) {
	switch tree := tree.(type) {
	case []any:
		for _, child := range tree {
			dropInessentials(child)
		}
	case map[string]any:
		delete(tree, "default")
		delete(tree, "order")
		precision, _ := tree["precision"].(float64)
		if scale, _ := tree["scale"].(float64); tree["logicalType"] == "decimal" && (precision < max(scale, 1) || scale < 0) {
			delete(tree, "logicalType")
		}
		for _, key := range []string{"type", "fields", "items", "values"} {
			dropInessentials(tree[key])
		}
	}
}

// builder turns the library's tree, which refers to types by name, into nodes.
type builder struct {
	named map[string]*node
	err   error
}

func kindOf(t *avro.SchemaNode) (kind, bool) {
	if t.Type == "error" {
		return recordKind, true
	}
	k := slices.Index(kindNames, t.Type)
	// A type may itself be called "record" or "map". Then this is a use of it.
	switch kind(k) {
	case recordKind, enumKind, fixedKind:
		return kind(k), t.Name != ""
	case arrayKind, mapKind:
		return kind(k), t.Items != nil || t.Values != nil
	}
	return kind(k), k >= 0
}

func fullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

// declare gives each named type its node, since a use may come before the definition.
func (b *builder) declare(t *avro.SchemaNode) {
	k, ok := kindOf(t)
	if !ok {
		return
	}
	if k == recordKind || k == enumKind || k == fixedKind {
		name := fullName(t.Name, t.Namespace)
		b.named[name] = &node{kind: k, name: name, width: -1}
	}
	for i := range t.Fields {
		b.declare(&t.Fields[i].Type)
	}
	for i := range t.Branches {
		b.declare(&t.Branches[i])
	}
	if items := cmp.Or(t.Items, t.Values); items != nil {
		b.declare(items)
	}
}

func (b *builder) build(t *avro.SchemaNode, namespace string) *node {
	k, ok := kindOf(t)
	n := &node{kind: k, width: -1}
	switch {
	case !ok:
		if n = cmp.Or(b.named[fullName(t.Type, namespace)], b.named[t.Type]); n == nil {
			b.err = fmt.Errorf("unknown type %q", t.Type)
			return new(node)
		}
		return n
	case k == recordKind, k == enumKind, k == fixedKind:
		n = b.named[fullName(t.Name, t.Namespace)]
	}
	switch k {
	case nullKind:
		n.width = 0
	case booleanKind:
		n.width = 1
	case floatKind:
		n.width = 4
	case doubleKind:
		n.width = 8
	case fixedKind:
		n.width = min(t.Size, maxWidth)
	case enumKind:
		for _, symbol := range t.Symbols {
			n.symbols = append(n.symbols, []byte(symbol))
		}
	case arrayKind:
		n.items = b.build(t.Items, namespace)
	case mapKind:
		n.items = b.build(t.Values, namespace)
	case unionKind:
		for i := range t.Branches {
			n.branches = append(n.branches, b.build(&t.Branches[i], namespace))
		}
	case recordKind:
		b.buildFields(n, t)
	}
	n.source, n.logical = t, logicalOf(n, t)
	return n
}

func (b *builder) buildFields(n *node, t *avro.SchemaNode) {
	namespace, width := n.name[:max(strings.LastIndexByte(n.name, '.'), 0)], 0
	for i := range t.Fields {
		f := &t.Fields[i]
		typ := b.build(&f.Type, namespace)
		n.fields = append(n.fields, field{
			name: f.Name, aliases: f.Aliases, typ: typ, source: f,
			skipped: len(n.skips), jsonKey: append(types.AppendJSONString(nil, []byte(f.Name)), ':'),
		})
		if typ.width != 0 {
			n.skips = append(n.skips, typ)
		}
		if width < 0 || typ.width < 0 {
			width = -1
		} else {
			width = min(width+typ.width, maxWidth)
		}
	}
	n.width = width
}
