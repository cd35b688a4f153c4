package debezium

import (
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Postgres does not log again a large value that an update left alone, and
// Debezium writes a placeholder for it, in a form that fits the field's type. An
// Encoding reads that like any value, and it is recognised here, in its column.

type toast struct {
	columns []toastColumn
	// marks is scratch, and shared is the last Change.Unchanged, which is never changed.
	marks  vector.Bitmap
	shared *vector.Bitmap
}

// toastColumn is one that is read and can hold a placeholder.
type toastColumn struct {
	index, at int // in the spec, and in the batch
	inKey     bool
	forms     []string // the placeholder as values of the column
	shortest  int
}

func placeholderOf(name string, options connector.Options) (string, error) {
	text := placeholder.Get(options)
	if digits, ok := strings.CutPrefix(text, "hex:"); ok {
		raw, err := hex.DecodeString(digits)
		if text = string(raw); err != nil {
			text = ""
		}
	}
	if text == "" || types.CheckText([]byte(text)) != nil {
		return "", connector.Option{Key: name + "." + placeholder.Key}.Invalid(placeholder.Get(options)).
			Hint("Give it the value of Debezium's unavailable.value.placeholder.")
	}
	return text, nil
}

func newToast(spec *format.Spec) (t toast) {
	converter := NewConverter("", spec.Options)
	for at, i := range spec.Read {
		c := toastColumn{index: i, at: at, inKey: slices.Contains(spec.Key, i), forms: placeholderForms(converter, spec.Columns[i].Type)}
		if len(c.forms) > 0 && spec.Columns[i].Metadata == "" {
			c.shortest = len(slices.MinFunc(c.forms, func(x, y string) int { return len(x) - len(y) }))
			t.columns = append(t.columns, c)
		}
	}
	return t
}

// placeholderForms returns what a column of type t may hold once it has read the
// placeholder: alone, in an array, as an array of its bytes, or in an hstore.
func placeholderForms(c *Converter, t types.Type) (forms []string) {
	text := c.placeholder
	id := md5.Sum([]byte(text)) // As Java's UUID.nameUUIDFromBytes.
	id[6], id[8] = id[6]&0x0f|0x30, id[8]&0x3f|0x80
	encoded, uuid := base64.StdEncoding.EncodeToString([]byte(text)), fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	numbers := make([]string, len(text))
	for i := range len(text) {
		numbers[i] = strconv.Itoa(int(int8(text[i])))
	}
	quoted := string(json.AppendString(nil, []byte(text)))
	v := vector.New(t)
	switch t.Kind {
	case types.Bytea, types.Numeric, types.Row:
		return []string{text}
	case types.Text, types.JSONB:
		for _, s := range []string{
			text, encoded, "[" + quoted + "]", `["` + encoded + `"]`, `["` + uuid + `"]`, "[" + strings.Join(numbers, ",") + "]", "{" + quoted + ":" + quoted + "}",
		} {
			if v.Truncate(0); c.Text(v, Logical{}, []byte(s)) == nil {
				forms = append(forms, string(v.Bytes(0)))
			}
		}
	case types.Map:
		item := types.AppendBytesItem(nil, []byte(text))
		return []string{text, string(item) + string(item)}
	case types.Array:
		forms = append(forms, text)
		v.Reset(t.Elem())
		for _, s := range []string{text, encoded, uuid} {
			if v.Truncate(0); c.Text(v, Logical{}, []byte(s)) == nil && !v.IsNull(0) {
				forms = append(forms, string(types.AppendItem(nil, v.Type, v.Value(0))))
			}
		}
		var items []byte
		for i := range len(text) {
			if v.Truncate(0); c.Int(v, Logical{}, int64(int8(text[i]))) != nil {
				return forms
			}
			items = types.AppendItem(items, v.Type, v.Value(0))
		}
		forms = append(forms, string(items))
	}
	return forms
}

func (c *toastColumn) holds(m *Image, row int) bool { return c.matches(m.Out[c.index].Bytes(row)) }

func (c *toastColumn) matches(value []byte) bool {
	for _, form := range c.forms {
		if string(value) == form {
			return true
		}
	}
	return false
}

// in reports whether a row of m has a placeholder.
func (t *toast) in(m *Image, row int) bool {
	for i := range t.columns {
		c := &t.columns[i]
		if value := m.Out[c.index].Bytes(row); len(value) >= c.shortest && c.matches(value) {
			return true
		}
	}
	return false
}

func (b *Builder) keyIsLeftOut(c toastColumn) bool { return c.inKey && c.holds(b.row, b.batch.Len) }

// longestFiller is the most bytes of a zero value that a partial Before has in
// place of a real one. Values that are kept out of line are longer.
const longestFiller = 16

// replacePlaceholders gives the unfinished row, in place of each placeholder,
// the value in Before, or else NULL and a mark for Change.Unchanged.
func (b *Builder) replacePlaceholders() (*vector.Bitmap, error) {
	t, row, hasOld := &b.toast, b.batch.Len, false
	if b.event.HasBefore {
		_, err := b.encoding.Read(Before, b.old.emptied())
		hasOld = err == nil
	}
	t.marks = t.marks[:0]
	for i := range t.columns {
		c := &t.columns[i]
		if !c.holds(b.row, row) {
			continue
		}
		v, old := b.row.Out[c.index], b.old.Out[c.index]
		switch v.Truncate(row); {
		case hasOld && !old.IsNull(0) && (len(old.Bytes(0)) > longestFiller || b.key == nil || c.inKey) && !c.holds(b.old, 0):
			v.Append(old.Value(0))
		case b.key == nil || c.inKey:
			return nil, b.errLeftOut(c.index)
		default:
			v.AppendNull()
			t.marks.Set(c.at)
		}
	}
	if len(t.marks) == 0 {
		return nil, nil
	}
	if t.shared == nil || !slices.Equal(*t.shared, t.marks) {
		t.shared = new(slices.Clone(t.marks))
	}
	return t.shared, nil
}

func (b *Builder) errLeftOut(column int) error {
	return sqlerr.New(sqlerr.DataException, "field %q holds Debezium's placeholder for an unchanged TOAST value, and no primary key leads to the value",
		b.spec.Columns[column].Name).Hint("Give the source table REPLICA IDENTITY FULL.")
}
