package debezium

import (
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// image reads a row as it was before or after a change, or its key.
type image struct {
	reader  *json.RowReader
	columns []*imageColumn
	texts   []*imageColumn // those that can hold the TOAST placeholder
	byIndex []*imageColumn
	schema  *schema
}

// imageColumn is a physical column that an image reads.
type imageColumn struct {
	index   int
	name    string
	typ     types.Type
	out     *vector.Vector
	logical logical
	// converter is the method convert, bound once.
	converter json.Converter
	decimals  *decimalReader
}

func newImage(spec *format.Spec, columns []connector.Column, read []int) *image {
	m := &image{reader: json.NewRowReader(columns, read, spec.Key), byIndex: make([]*imageColumn, len(columns))}
	decimals := newDecimalReader(decimalEncoding.Get(spec.Options))
	for _, i := range read {
		if columns[i].Metadata != "" {
			continue
		}
		c := &imageColumn{index: i, name: columns[i].Name, typ: columns[i].Type, decimals: decimals}
		c.converter = c.convert
		m.columns, m.byIndex[i] = append(m.columns, c), c
		if c.typ.Kind == types.Text || c.typ.Kind == types.Bytea {
			m.texts = append(m.texts, c)
		}
	}
	m.use(nil)
	return m
}

func (m *image) into(column int, v *vector.Vector) {
	m.byIndex[column].out = v
	m.reader.Into(column, v)
}

// use sets the columns up for a schema, or for none.
func (m *image) use(s *schema) {
	m.schema = s
	for _, c := range m.columns {
		if c.logical = (logical{}); s != nil {
			c.logical = s.columns[c.index]
		}
		if c.isTemporal() || c.isDecimal() {
			m.reader.Convert(c.index, c.converter)
		} else {
			m.reader.Convert(c.index, nil)
		}
	}
}

// read is json.RowReader.Read, with Debezium's encodings.
func (m *image) read(s *scan.Scanner, i, depth, row int, schema *schema) (end int, err error) {
	if schema != m.schema {
		m.use(schema)
	}
	if end, err = m.reader.Read(s, i, depth, row); err != nil {
		return end, err
	}
	for _, c := range m.texts {
		if value := c.out.Bytes(row); len(value) >= len(placeholder) && isPlaceholder(value) {
			return end, sqlerr.New(sqlerr.DataException,
				"field %q holds %s, Debezium's placeholder for an unchanged TOAST value: give the source table REPLICA IDENTITY FULL",
				c.name, placeholder).Hint("Or leave the column out of the table's definition.")
		}
	}
	return end, nil
}

// convertAlone appends x to an image of one column.
func (m *image) convertAlone(x scan.Value, schema *schema) error {
	c := *m.columns[0]
	if c.logical = (logical{}); schema != nil {
		c.logical = schema.whole
	}
	return c.convert(c.out, x)
}

func (c *imageColumn) isTemporal() bool {
	k := c.typ.Kind
	return k == types.Date || k == types.Time || k == types.Interval || c.typ.IsTimestamp()
}

func (c *imageColumn) isDecimal() bool {
	k := c.typ.Kind
	return k == types.Decimal || k == types.Numeric || (c.logical.decimal || c.logical.variable) && k != types.Bytea
}

func (c *imageColumn) convert(v *vector.Vector, x scan.Value) error {
	switch {
	case x.Kind == scan.Number && c.isTemporal():
		return appendCount(v, c.logical, x)
	case (x.Kind == scan.String || x.Kind == scan.Object) && c.isDecimal():
		return c.decimals.append(v, c.logical, x)
	}
	return json.AppendValue(v, x)
}
