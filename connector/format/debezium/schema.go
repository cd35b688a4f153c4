package debezium

import (
	"bytes"
	stdjson "encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// schema is what the schema of a key or a value says of a table's columns.
type schema struct {
	text    []byte
	root    *connectSchema
	columns []*connectSchema // nil for one that has no field
	fields  []vector.Field
}

// connectSchema is a Kafka Connect schema. A nil one describes nothing.
type connectSchema struct {
	Type, Name, Field   string
	Fields              []*connectSchema
	Items, Keys, Values *connectSchema
	Parameters          map[string]any

	meaning Logical
}

func (c *connectSchema) logical() Logical {
	if c == nil {
		return Logical{}
	}
	return c.meaning
}

// resolve works out the meaning of c and its parts.
func (c *connectSchema) resolve() (err error) {
	parameters := map[string]string{}
	for name, value := range c.Parameters {
		parameters[name] = fmt.Sprint(value)
	}
	if c.meaning, err = LogicalOf(c.Type, c.Name, parameters); err != nil {
		return fmt.Errorf("field %q: %w", c.Field, err)
	}
	c.Fields = slices.DeleteFunc(c.Fields, func(f *connectSchema) bool { return f == nil })
	for _, part := range append([]*connectSchema{c.Items, c.Keys, c.Values}, c.Fields...) {
		if part != nil && err == nil {
			err = part.resolve()
		}
	}
	return err
}

// find returns the field that a column of this name reads, or nil.
func (c *connectSchema) find(name string) *connectSchema {
	if c == nil {
		return nil
	}
	i := slices.IndexFunc(c.Fields, func(f *connectSchema) bool { return f.Field == name })
	if i < 0 {
		i = slices.IndexFunc(c.Fields, func(f *connectSchema) bool { return strings.EqualFold(f.Field, name) })
	}
	if i < 0 {
		return nil
	}
	return c.Fields[i]
}

// part returns the schema of the i'th of a nested type's Fields, or nil.
func (c *connectSchema) part(t types.Type, i int) *connectSchema {
	switch {
	case c == nil:
		return nil
	case t.Kind == types.Array:
		return c.Items
	case t.Kind == types.Map:
		return [...]*connectSchema{c.Keys, c.Values}[i]
	}
	return c.find(t.Fields()[i].Name)
}

// row returns the schema of an envelope's rows, or else c itself.
func (c *connectSchema) row() *connectSchema {
	if c.find("__deleted") != nil || c.find("__op") != nil {
		return c
	}
	for _, name := range []string{"after", "before"} {
		if image := c.find(name); image != nil && image.Type == "struct" && !image.meaning.VariableDecimal() {
			return image
		}
	}
	return c
}

func parseSchema(text []byte, columns []connector.Column, flat bool) (*schema, error) {
	s := &schema{text: bytes.Clone(text), root: new(connectSchema)}
	if err := stdjson.Unmarshal(text, s.root); err != nil {
		return nil, sqlerr.New(sqlerr.DataException, "the message's schema is not a Kafka Connect schema: %w", err)
	}
	if err := s.root.resolve(); err != nil {
		return nil, err
	}
	row := s.root
	if !flat {
		row = row.row()
	}
	for _, c := range columns {
		s.columns = append(s.columns, row.find(c.Name))
	}
	for _, f := range row.Fields {
		s.fields = append(s.fields, vector.Field{Name: f.Field, Type: f.meaning.Type})
	}
	return s, nil
}

// schemaCache holds the schemas that any goroutine has met.
type schemaCache struct {
	columns []connector.Column
	flat    bool

	mu     sync.Mutex
	parsed map[string]*schema
	bytes  int
}

// maxCachedBytes of schemas is far more than the versions of one table come to.
const maxCachedBytes = 4 << 20

func (c *schemaCache) get(text []byte) (*schema, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.parsed[string(text)]; s != nil {
		return s, nil
	}
	s, err := parseSchema(text, c.columns, c.flat)
	if err != nil {
		return nil, err
	}
	if c.parsed == nil || c.bytes > maxCachedBytes {
		c.parsed, c.bytes = map[string]*schema{}, 0
	}
	c.parsed[string(text)] = s
	c.bytes += len(text)
	return s, nil
}

// schemaReader steps over a schema that is the same as its last by comparing bytes.
type schemaReader struct {
	cache *schemaCache
	last  *schema
}

// read reads a wrapper's schema at i. One that is not an object is nil.
func (r *schemaReader) read(s *scan.Scanner, i int) (_ *schema, end int, err error) {
	if r.last != nil && bytes.HasPrefix(s.Buf[i:], r.last.text) {
		return r.last, i + len(r.last.text), nil
	}
	x, end := s.Value(i, 1)
	if x.Kind != scan.Object {
		return nil, end, nil
	}
	r.last, err = r.cache.get(x.Text)
	return r.last, end, err
}
