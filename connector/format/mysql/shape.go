package mysql

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// noteShape sets d.fields from the row at i, which has just been read or
// refused. A refused one shows its columns only if the message gives their types.
// Only the producer's own messages are sure to name the columns that are null.
func (d *decoding) noteShape(i, depth int, read bool) {
	switch {
	case d.has(d.typesField) && d.scanner.Buf[d.at[d.typesField]] == '{':
		d.fields = d.columns.of(d.scanner, d.at[d.typesField])
	case d.own && read:
		d.fields = d.names.Of(d.row, d.scanner, i, depth)
	}
}

// typedColumns reads an object that gives the MySQL type of each column.
type typedColumns struct {
	text   []byte // of the last one
	fields []vector.Field
}

func (c *typedColumns) of(s *scan.Scanner, start int) []vector.Field {
	if c.text != nil && bytes.HasPrefix(s.Buf[start:], c.text) {
		return c.fields
	}
	c.fields = nil
	name, i := s.Name(start, true)
	for ; name.Kind != scan.Null; name, i = s.Name(i, false) {
		f := vector.Field{Name: string(name.Text)}
		var x scan.Value
		x, i = s.Value(i, 2)
		f.Type = typeOf(string(x.Text))
		c.fields = append(c.fields, f)
	}
	// Some producers list them in another order each time.
	slices.SortStableFunc(c.fields, func(x, y vector.Field) int { return strings.Compare(x.Name, y.Name) })
	c.text = append(c.text[:0], s.Buf[start:i]...)
	return c.fields
}

var kinds = map[string]types.Kind{
	"tinyint": types.Int2, "smallint": types.Int2, "year": types.Int2, "mediumint": types.Int4, "int": types.Int4, "integer": types.Int4,
	"bigint": types.Int8, "float": types.Float4, "double": types.Float8, "decimal": types.Numeric, "numeric": types.Numeric,
	"char": types.Text, "varchar": types.Text, "tinytext": types.Text, "text": types.Text, "mediumtext": types.Text, "longtext": types.Text,
	"enum": types.Text, "set": types.Text, "binary": types.Bytea, "varbinary": types.Bytea,
	"tinyblob": types.Bytea, "blob": types.Bytea, "mediumblob": types.Bytea, "longblob": types.Bytea,
	"date": types.Date, "time": types.Time, "datetime": types.Timestamp, "timestamp": types.Timestamp, "json": types.JSONB,
}

// typeOf returns the type that holds one of MySQL's, such as "int(10) unsigned".
func typeOf(spelled string) types.Type {
	words := append(strings.FieldsFunc(strings.ToLower(spelled), func(r rune) bool { return strings.ContainsRune("(), ", r) }), "", "", "")
	kind := kinds[words[0]]
	if kind == types.Numeric {
		digits, _ := strconv.Atoi(words[1])
		if scale, _ := strconv.Atoi(words[2]); digits > 0 && digits <= types.MaxPrecision && scale >= 0 && scale <= digits {
			return types.DecimalOf(digits, scale)
		}
	}
	if slices.Contains(words, "unsigned") {
		switch words[0] {
		case "smallint":
			kind = types.Int4
		case "int", "integer":
			kind = types.Int8
		case "bigint":
			return types.DecimalOf(20, 0)
		}
	}
	return types.Of(kind)
}
