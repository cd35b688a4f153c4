package postgres

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// The stored form of a sink's output is a header, and then its rows.
//
//	header   the version; the columns' names; the places of the key's columns
//	append   a line of COPY's text format
//	upsert   a byte, 1 for a delete; the key as by vector.AppendKey; such a line
//
// The key and the line of an upsert each follow their length. The line of a
// delete holds only the key's columns.
const outputVersion = 1

// output is some rows for a table.
type output struct {
	names []string
	// key is empty if the rows are appended.
	key  []int
	body []byte
}

// outputRow is one row of an output.
type outputRow struct {
	deletes   bool
	key, line []byte
}

func (t *table) emptyOutput() output {
	out := output{key: t.Key}
	for _, c := range t.Columns {
		out.names = append(out.names, c.Name)
	}
	return out
}

func (o output) appendHeader(dst []byte) []byte {
	e := codec.Encoder{Data: dst}
	e.Uint(outputVersion)
	encodeTexts(&e, o.names)
	e.Count(len(o.key))
	for _, c := range o.key {
		e.Count(c)
	}
	return e.Data
}

const outputName = "the output for Postgres"

func decodeOutput(data []byte) (output, error) {
	d := codec.NewDecoder(outputName, data)
	d.Version(outputVersion)
	o := output{names: decodeTexts(d)}
	for range d.Count() {
		c := d.Uint()
		if o.key = append(o.key, int(c)); c >= uint64(len(o.names)) {
			d.Fail("a column of the key is unknown")
		}
	}
	if header := o.appendHeader(nil); d.Err() == nil && bytes.HasPrefix(data, header) {
		o.body = data[len(header):]
	} else {
		d.Fail("its header is malformed")
	}
	return o, d.Err()
}

func (o output) rows() (rows []outputRow, err error) {
	if len(o.key) == 0 {
		for line := range bytes.Lines(o.body) {
			rows = append(rows, outputRow{line: line})
		}
		return rows, nil
	}
	d := codec.NewDecoder(outputName, o.body)
	for d.More() {
		rows = append(rows, outputRow{deletes: d.Bool(), key: d.Bytes(), line: d.Bytes()})
	}
	return rows, d.Err()
}

var errTruncate = sqlerr.New(sqlerr.FeatureNotSupported, "a truncate cannot be written to a jdbc table")

// encodeRows leaves b with one column: the stored form of each row.
func encodeRows(b *vector.Batch, key []int) {
	encoded := b.NewVector(types.Of(types.Bytea))
	keyColumns := make([]*vector.Vector, len(key))
	for i, c := range key {
		keyColumns[i] = b.Cols[c]
	}
	var own, next, line []byte
	for i := range b.Len {
		if len(key) == 0 {
			encoded.Data = appendLine(encoded.Data, b.Cols, i)
			encoded.EndBytes()
			continue
		}
		kind, whole := b.Kind(i), false
		own, whole = vector.AppendKey(own[:0], keyColumns, i)
		if kind == vector.UpdateBefore {
			next, _ = vector.AppendKey(next[:0], keyColumns, i+1)
		}
		switch {
		case kind == vector.Truncate:
			b.Fail(i, errTruncate)
		case !whole:
			b.Fail(i, sqlerr.New(sqlerr.NotNullViolation, "the primary key is NULL"))
		case kind == vector.UpdateBefore && bytes.Equal(own, next):
		default:
			columns := b.Cols
			if kind.Removes() {
				columns = keyColumns
			}
			line = appendLine(line[:0], columns, i)
			e := codec.Encoder{Data: encoded.Data}
			e.Bool(kind.Removes())
			e.Bytes(own)
			e.Bytes(line)
			encoded.Data = e.Data
		}
		encoded.EndBytes()
	}
	b.Cols = append(b.Cols[:0], encoded)
}

// COPY writes each of special as a backslash and the letter in escapes.
const special, escapes = "\\\t\n\r", `\tnr`

func appendLine(dst []byte, columns []*vector.Vector, row int) []byte {
	for _, v := range columns {
		if v.IsNull(row) {
			dst = append(dst, `\N`+"\t"...)
			continue
		}
		start := len(dst)
		if dst = types.AppendText(dst, v.Type, v.Value(row)); v.Type.Layout() == types.BytesLayout {
			dst = escape(dst, start)
		}
		dst = append(dst, '\t')
	}
	dst[len(dst)-1] = '\n'
	return dst
}

// escape rewrites what follows start as a field of COPY, in place.
func escape(dst []byte, start int) []byte {
	extra := 0
	for _, c := range dst[start:] {
		if c == '\\' || c == '\t' || c == '\n' || c == '\r' {
			extra++
		}
	}
	from := len(dst) - 1
	dst = slices.Grow(dst, extra)[:len(dst)+extra]
	for to := len(dst) - 1; to > from; from, to = from-1, to-1 {
		dst[to] = dst[from]
		if i := strings.IndexByte(special, dst[from]); i >= 0 {
			dst[to], dst[to-1] = escapes[i], '\\'
			to--
		}
	}
	return dst
}

// textArrays turns lines into one parameter for each column: a text[] in binary form.
func textArrays(lines [][]byte, width int) ([][]byte, error) {
	const textOID = 25
	arrays := make([][]byte, width)
	for i := range arrays {
		// One dimension, which may hold NULLs; the type; the length; the first index.
		for _, x := range []int{1, 1, textOID, len(lines), 1} {
			arrays[i] = binary.BigEndian.AppendUint32(arrays[i], uint32(x))
		}
	}
	for _, line := range lines {
		rest := bytes.TrimSuffix(line, []byte("\n"))
		for i := range arrays {
			var field []byte
			var more bool
			if field, rest, more = bytes.Cut(rest, []byte("\t")); more != (i < width-1) {
				return nil, sqlerr.New(sqlerr.DataCorrupted, "%s is damaged: a row does not have %d columns", outputName, width)
			}
			arrays[i] = appendElement(arrays[i], field)
		}
	}
	return arrays, nil
}

// appendElement appends a field of COPY as an element of an array.
func appendElement(dst, field []byte) []byte {
	dst = append(dst, 0xff, 0xff, 0xff, 0xff)
	if string(field) == `\N` {
		return dst
	}
	start := len(dst)
	for {
		plain, rest, _ := bytes.Cut(field, []byte(`\`))
		if dst = append(dst, plain...); len(rest) == 0 {
			break
		}
		dst, field = append(dst, special[max(0, strings.IndexByte(escapes, rest[0]))]), rest[1:]
	}
	binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}
