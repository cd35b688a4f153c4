package avro

import (
	"encoding/binary"
	"errors"
	"slices"
	"strconv"

	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// writer appends a value of one SQL type as one Avro type. After an error,
// what it has appended means nothing.
type writer func(dst []byte, x types.Value) ([]byte, error)

func appendLong(dst []byte, x int64) []byte { return binary.AppendVarint(dst, x) }

func appendSized(dst, b []byte) []byte { return append(appendLong(dst, int64(len(b))), b...) }

// closeSized puts their length before the bytes dst[start:].
func closeSized(dst []byte, start int) []byte {
	var head [binary.MaxVarintLen64]byte
	return slices.Insert(dst, start, appendLong(head[:0], int64(len(dst)-start))...)
}

var errNull = sqlerr.New(sqlerr.NotNullViolation, "it is NULL, which the schema does not allow")

// valueWriter returns the writer of t as n. It takes NULL.
func valueWriter(t types.Type, n *node) (writer, error) {
	branch, null := -1, n.nullBranch()
	var write writer
	var err error
	if n.kind == unionKind {
		branch, write, err = chooseBranch(t, n)
	} else {
		write, err = presentWriter(t, n)
	}
	return func(dst []byte, x types.Value) ([]byte, error) {
		switch {
		case x.Null && null < 0:
			return dst, errNull
		case x.Null:
			return appendLong(dst, int64(null)), nil
		case branch >= 0:
			dst = appendLong(dst, int64(branch))
		}
		return write(dst, x)
	}, err
}

// chooseBranch prefers the branch that means what t does to the first that can hold it.
func chooseBranch(t types.Type, union *node) (branch int, write writer, err error) {
	branch, err = -1, unwritable(t, union)
	for i, n := range union.branches {
		switch w, failure := presentWriter(t, n); {
		case failure == nil && n.logical.typ.Kind == t.Kind:
			return i, w, nil
		case failure == nil && branch < 0:
			branch, write, err = i, w, nil
		case branch < 0 && n.kind != nullKind:
			err = failure
		}
	}
	return branch, write, err
}

func unwritable(t types.Type, n *node) error {
	return sqlerr.New(sqlerr.DatatypeMismatch, "type %s cannot be written as Avro's %s", t, n)
}

// presentWriter returns a writer that does not take NULL. n is no union.
func presentWriter(t types.Type, n *node) (writer, error) {
	switch {
	case n.kind == recordKind && t.Kind == types.Row:
		return rowWriter(t, n)
	case n.kind == arrayKind && t.Kind == types.Array, n.kind == mapKind && t.Kind == types.Map:
		return blockWriter(t, n)
	}
	if write := scalarWriter(t, n); write != nil {
		return write, nil
	}
	return nil, unwritable(t, n)
}

// blockWriter writes an Array or a Map as one block.
func blockWriter(t types.Type, n *node) (writer, error) {
	write, err := valueWriter(t.Elem(), n.items)
	return func(dst []byte, x types.Value) (_ []byte, err error) {
		items := types.Items(x.Bytes)
		if items.More() {
			dst = appendLong(dst, int64(items.Count()/len(t.Fields())))
		}
		for items.More() && err == nil {
			if t.Kind == types.Map {
				key := items.Next(t.Key())
				if key.Null {
					return dst, sqlerr.New(sqlerr.NotNullViolation, "an Avro map cannot have a NULL key")
				}
				if dst, err = appendString(dst, t.Key(), key); err != nil {
					break
				}
			}
			dst, err = write(dst, items.Next(t.Elem()))
		}
		return append(dst, 0), err
	}, err
}

func rowWriter(t types.Type, n *node) (writer, error) {
	columns := t.Fields()
	fields, err := fieldWriters(columns, n)
	return func(dst []byte, x types.Value) (_ []byte, err error) {
		items, next := types.Items(x.Bytes), 0
		for i := range fields {
			f := &fields[i]
			if f.column < 0 {
				dst = append(dst, f.constant...)
				continue
			}
			if f.column < next {
				items, next = x.Bytes, 0
			}
			for ; next < f.column; next++ {
				items.Raw()
			}
			next++
			if dst, err = f.write(dst, items.Next(columns[f.column].Type)); err != nil {
				return dst, inField(f.name, err)
			}
		}
		return dst, nil
	}, err
}

// fieldWriter writes a record's field from a column, or if column is -1, as a constant.
type fieldWriter struct {
	name     string
	column   int
	write    writer
	constant []byte
}

// fieldWriters gives every column a field of the record. The other fields get
// their defaults, or null.
func fieldWriters(columns []types.Column, record *node) ([]fieldWriter, error) {
	fields := make([]fieldWriter, len(record.fields))
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	for column, m := range match(record, nil, names) {
		if m.written < 0 {
			return nil, errors.New("the schema has no field for column " + strconv.Quote(names[column]))
		}
		f := &record.fields[m.written]
		write, err := valueWriter(columns[column].Type, f.typ)
		if err != nil {
			return nil, inField(f.name, err)
		}
		fields[m.written] = fieldWriter{name: f.name, column: column, write: write}
	}
	for i := range fields {
		if fields[i].write != nil {
			continue
		}
		constant, err := record.fields[i].filler()
		if err != nil {
			return nil, err
		}
		fields[i] = fieldWriter{column: -1, constant: constant}
	}
	return fields, nil
}

// filler returns what is written for a field that nothing fills.
func (f *field) filler() ([]byte, error) {
	switch null := f.typ.nullBranch(); {
	case f.hasDefault(), f.typ.kind == nullKind:
		return f.fallback, nil
	case null >= 0:
		return appendLong(nil, int64(null)), nil
	}
	return nil, inField(f.name, errors.New("it has neither a column nor a default"))
}
