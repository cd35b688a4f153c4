package debezium

import (
	"bytes"
	stdjson "encoding/json"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/sql/sqlerr"
)

// schema is what the schema of a key or a value says of a table's columns.
type schema struct {
	text    []byte
	columns []logical
	whole   logical // of a key that is one bare value
}

// logical is the meaning of a field, where its JSON does not show it. The zero
// value is for a field that no schema describes.
type logical struct {
	described bool
	// unit is what a number counts, and origin from when.
	unit   format.Unit
	origin origin
	// decimal is set for base64 digits, with scale of them after the point.
	decimal bool
	scale   int32
	// variable is set for an object that holds such digits and their scale.
	variable bool
}

type origin uint8

const (
	epoch origin = iota
	midnight
	noOrigin // a length of time
)

var logicalTypes = map[string]logical{
	"io.debezium.time.Date":                   {unit: format.Days},
	"io.debezium.time.Timestamp":              {unit: format.Milliseconds},
	"io.debezium.time.MicroTimestamp":         {unit: format.Microseconds},
	"io.debezium.time.NanoTimestamp":          {unit: format.Nanoseconds},
	"io.debezium.time.Time":                   {unit: format.Milliseconds, origin: midnight},
	"io.debezium.time.MicroTime":              {unit: format.Microseconds, origin: midnight},
	"io.debezium.time.NanoTime":               {unit: format.Nanoseconds, origin: midnight},
	"io.debezium.time.MicroDuration":          {unit: format.Microseconds, origin: noOrigin},
	"io.debezium.time.NanoDuration":           {unit: format.Nanoseconds, origin: noOrigin},
	"io.debezium.data.VariableScaleDecimal":   {variable: true},
	"org.apache.kafka.connect.data.Date":      {unit: format.Days},
	"org.apache.kafka.connect.data.Timestamp": {unit: format.Milliseconds},
	"org.apache.kafka.connect.data.Time":      {unit: format.Milliseconds, origin: midnight},
	"org.apache.kafka.connect.data.Decimal":   {decimal: true},
}

// connectSchema is a Kafka Connect schema.
type connectSchema struct {
	Type, Name, Field string
	Fields            []connectSchema
	Parameters        struct{ Scale stdjson.Number }
}

func (c *connectSchema) logical() (logical, error) {
	l := logicalTypes[c.Name]
	l.described = true
	if l.decimal {
		scale, err := strconv.ParseInt(string(c.Parameters.Scale), 10, 32)
		if err != nil {
			return l, sqlerr.New(sqlerr.DataException, "the message's schema gives decimal field %q no scale", c.Field)
		}
		l.scale = int32(scale)
	}
	return l, nil
}

// find returns the field that a column of this name reads, or nil.
func (c *connectSchema) find(name string) *connectSchema {
	i := slices.IndexFunc(c.Fields, func(f connectSchema) bool { return f.Field == name })
	if i < 0 {
		i = slices.IndexFunc(c.Fields, func(f connectSchema) bool { return strings.EqualFold(f.Field, name) })
	}
	if i < 0 {
		return nil
	}
	return &c.Fields[i]
}

func parseSchema(text []byte, columns []connector.Column) (*schema, error) {
	row := new(connectSchema)
	if err := stdjson.Unmarshal(text, row); err != nil {
		return nil, sqlerr.New(sqlerr.DataException, "the message's schema is not a Kafka Connect schema: %w", err)
	}
	whole, err := row.logical()
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"after", "before"} {
		if image := row.find(name); image != nil && image.Type == "struct" {
			row = image
			break
		}
	}
	s := &schema{text: bytes.Clone(text), columns: make([]logical, len(columns)), whole: whole}
	for i, c := range columns {
		if f := row.find(c.Name); f != nil {
			if s.columns[i], err = f.logical(); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

// schemaCache holds the schemas that any goroutine has met.
type schemaCache struct {
	columns []connector.Column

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
	s, err := parseSchema(text, c.columns)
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
