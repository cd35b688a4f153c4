// Package changelog writes changes in the JSON envelopes of change data. As in
// Flink, an update becomes a delete and an insert.
package changelog

import (
	"math"
	"slices"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Options lists those of the format 'json' that shape what is written.
var Options = slices.DeleteFunc(slices.Clone(json.Format.Options), func(o connector.Option) bool {
	return !slices.Contains([]string{
		"timestamp-format.standard", "encode.ignore-null-fields", "encode.decimal-as-plain-number", "map-null-key.mode", "map-null-key.literal",
	}, o.Key)
})

// Envelope is the text around a row.
type Envelope struct {
	// Insert and Delete hold what comes before the row and what comes after it.
	Insert, Delete [2]string
	// Truncate is a whole record, or empty if there is none for that.
	Truncate string
	// QuoteJSON is set if a jsonb value is written as a string that holds its text.
	QuoteJSON bool
}

type encoder struct {
	Envelope
	rows    format.Encoder
	columns []connector.Column // as rows is given them
}

var (
	errNoTruncate    = sqlerr.New(sqlerr.FeatureNotSupported, "the format has no record for a truncate")
	errBatchTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "the JSON of one batch of rows is larger than 4 GiB")
)

// NewEncoder is a format.Format.NewEncoder.
func (e Envelope) NewEncoder(spec format.Spec) (format.Encoder, error) {
	if e.QuoteJSON {
		spec.Columns = slices.Clone(spec.Columns)
		for i := range spec.Columns {
			spec.Columns[i].Type = quotedType(0, spec.Columns[i].Type)
		}
	}
	rows, err := json.Format.NewEncoder(spec)
	return &encoder{Envelope: e, rows: rows, columns: spec.Columns}, err
}

func (e *encoder) Encode(b *vector.Batch, cols []*vector.Vector, suffix string) *vector.Vector {
	rows, records := e.rows.Encode(b, e.quote(b, cols), ""), b.NewVector(types.Of(types.Bytea))
	for i := range b.Len {
		start, around, kind := len(records.Data), &e.Insert, b.Kind(i)
		if kind.Removes() {
			around = &e.Delete
		}
		switch row := rows.Bytes(i); {
		case kind == vector.Truncate && e.Truncate == "":
			b.Fail(i, errNoTruncate)
		case kind == vector.Truncate:
			records.Data = append(append(records.Data, e.Truncate...), suffix...)
		case len(row) > 0:
			records.Data = append(append(append(append(records.Data, around[0]...), row...), around[1]...), suffix...)
		}
		if len(records.Data) > math.MaxUint32 {
			records.Data = records.Data[:start]
			b.Fail(i, errBatchTooLarge)
		}
		records.EndBytes()
	}
	return records
}

// quote returns cols with the types of e.columns.
func (e *encoder) quote(b *vector.Batch, cols []*vector.Vector) []*vector.Vector {
	for i, from := range cols {
		if !e.QuoteJSON || from.Type.Layout() != types.BytesLayout || quotedType(0, from.Type) == from.Type {
			continue
		}
		to := b.NewVector(e.columns[i].Type)
		for row := range b.Len {
			if from.IsNull(row) {
				to.AppendNull()
				continue
			}
			to.Data = appendQuoted(to.Data, from.Type, from.Bytes(row))
			to.EndBytes()
		}
		cols = slices.Clone(cols)
		cols[i] = to
	}
	return cols
}

// quotedType returns t with text in place of jsonb.
func quotedType(_ int, t types.Type) types.Type {
	switch {
	case t.Kind == types.JSONB:
		return types.Of(types.Text)
	case t.IsNested():
		return t.Rebuild(quotedType)
	}
	return t
}

// appendQuoted appends a jsonb or nested value as one of its quotedType.
func appendQuoted(dst []byte, t types.Type, value []byte) []byte {
	if t.Kind == types.JSONB {
		return types.AppendText(dst, t, types.Value{Bytes: value})
	}
	for i, items := 0, types.Items(value); items.More(); i++ {
		item := t.Item(i)
		x := items.Next(item)
		if x.Null || item.Kind != types.JSONB && !item.IsNested() {
			dst = types.AppendItem(dst, item, x)
			continue
		}
		var start int
		dst, start = types.OpenItem(dst)
		dst = types.CloseItem(appendQuoted(dst, item, x.Bytes), start)
	}
	return dst
}
