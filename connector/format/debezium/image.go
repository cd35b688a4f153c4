package debezium

import (
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/connector/format/json/scan"
)

// jsonImage reads JSON objects into an Image.
type jsonImage struct {
	*Image
	reader *json.RowReader
	values *jsonValues
	schema *schema
	// fields has each column's schema, and converters a function that goes by it.
	fields     []*connectSchema
	converters []json.Converter
}

func newJSONImage(to *Image, values *jsonValues) *jsonImage {
	m := &jsonImage{
		Image: to, reader: json.NewRowReader(to.Columns, to.Read, to.Key), values: values,
		fields: make([]*connectSchema, len(to.Columns)), converters: make([]json.Converter, len(to.Columns)),
	}
	for _, c := range to.Read {
		m.converters[c] = values.converter(to.Columns[c].Type, &m.fields[c])
	}
	m.use(nil)
	return m
}

func (m *jsonImage) bind() {
	for _, c := range m.Read {
		m.reader.Into(c, m.Out[c])
	}
}

// use sets the columns up for a schema, or for none.
func (m *jsonImage) use(s *schema) {
	m.schema = s
	for _, c := range m.Read {
		if m.fields[c] = nil; s != nil {
			m.fields[c] = s.columns[c]
		}
		if m.fields[c].logical().Plain(m.Columns[c].Type) {
			m.reader.Convert(c, nil)
		} else {
			m.reader.Convert(c, m.converters[c])
		}
	}
}

// read is json.RowReader.Read, with Debezium's encodings.
func (m *jsonImage) read(s *scan.Scanner, i, depth, row int, schema *schema) (end int, err error) {
	if schema != m.schema {
		m.use(schema)
	}
	return m.reader.Read(s, i, depth, row)
}
