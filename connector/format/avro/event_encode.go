package avro

import (
	"errors"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// eventWriter appends one field of the event for a row.
type eventWriter func(dst []byte, kind vector.ChangeKind, cols []*vector.Vector, row int) ([]byte, error)

// deriveEnvelope makes the schema that Flink does.
func deriveEnvelope(d *deriver, spec format.Spec) any {
	return optional(object{Name: rootName, Type: "record", Fields: []object{
		optionalField("before", d.record(rootName+"_before", writtenColumns(spec))),
		optionalField("after", d.record(rootName+"_after", writtenColumns(spec))),
		optionalField("op", "string"),
	}})
}

func newEventEncoder(spec format.Spec) (format.Encoder, error) {
	s, err := writingSettings(debeziumName, spec, func(d *deriver) any { return deriveEnvelope(d, spec) })
	if err != nil {
		return nil, err
	}
	record, branch := s.schema.sole()
	if !isEnvelope(record) || record.field("before") < 0 {
		return nil, s.unfit(errNoEnvelope)
	}
	var fields []eventWriter
	if branch >= 0 {
		fields = append(fields, constant(appendLong(nil, int64(branch))))
	}
	for i := range record.fields {
		write, err := envelopeWriter(spec, &record.fields[i])
		if err != nil {
			return nil, s.unfit(err)
		}
		fields = append(fields, write)
	}
	return &encoder{settings: s, datum: func(dst []byte, b *vector.Batch, cols []*vector.Vector, row int) (_ []byte, err error) {
		for i := 0; i < len(fields) && err == nil; i++ {
			dst, err = fields[i](dst, b.Kind(row), cols, row)
		}
		return dst, err
	}}, nil
}

func constant(encoded []byte) eventWriter {
	return func(dst []byte, _ vector.ChangeKind, _ []*vector.Vector, _ int) ([]byte, error) {
		return append(dst, encoded...), nil
	}
}

// As in Flink, an update is written as a delete and a create.
var ops = [...][]byte{
	vector.Insert: []byte("c"), vector.UpdateAfter: []byte("c"),
	vector.Delete: []byte("d"), vector.UpdateBefore: []byte("d"), vector.Truncate: []byte("t"),
}

func envelopeWriter(spec format.Spec, f *field) (eventWriter, error) {
	switch f.name {
	case "op":
		write, err := valueWriter(textType, f.typ)
		return func(dst []byte, kind vector.ChangeKind, _ []*vector.Vector, _ int) ([]byte, error) {
			return write(dst, types.Value{Bytes: ops[kind]})
		}, err
	case "before", "after":
		null, removes := f.typ.nullBranch(), f.name == "before"
		if record, _ := f.typ.sole(); null < 0 || record.kind != recordKind {
			return nil, inField(f.name, errors.New("it must be a union of null and a record"))
		}
		w, err := newRecordWriter(spec.Columns, f.typ)
		return func(dst []byte, kind vector.ChangeKind, cols []*vector.Vector, row int) ([]byte, error) {
			if kind == vector.Truncate || kind.Removes() != removes {
				return appendLong(dst, int64(null)), nil
			}
			return w.append(dst, cols, row)
		}, err
	}
	filler, err := f.filler()
	return constant(filler), err
}
