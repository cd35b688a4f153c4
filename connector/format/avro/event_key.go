package avro

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/debezium"
	"github.com/asofdb/asof/exec/vector"
)

// messageKeys reads the keys of Debezium's messages. A worker's key converter is
// set apart from its value converter, and is often left as JSON.
type messageKeys struct {
	keys     lookup[keySchema]
	jsonKeys format.Decoder
	jsonKey  vector.Batch
}

type keySchema struct {
	root *node
	rows *rowSchema // compiled on first use
}

func isAvroKey(r *format.Record) bool {
	_, inHeader := r.Headers.Get(keyHeader)
	return inHeader || r.Key[0] <= 1
}

func (e *eventEncoding) ReadKey(r *format.Record, to *debezium.Image) (found bool, err error) {
	if !isAvroKey(r) {
		return e.readJSONKey(r, to)
	}
	schema, datum, err := e.keys.open(r.Key, r.Headers)
	if err != nil {
		return false, err
	}
	if schema.rows == nil {
		targets := slices.DeleteFunc(targetsOf(to.Columns, to.Read, to.Key), func(t target) bool { return t.out < 0 })
		schema.rows = newCompiler(debeziumName, &e.decoder.spec).rowSchema(schema.root, e.decoder.declared, targets)
	}
	read, _ := schema.rows.open(e.rows, datum)
	if read == nil || read.program == nil || read.program.missing > 0 {
		return false, e.rows.err
	}
	read.program.run(e.rows, to.Out)
	return e.rows.finish() == nil, e.rows.err
}

// readJSONKey has 'debezium-json' read the key, as that of a tombstone.
func (e *eventEncoding) readJSONKey(r *format.Record, to *debezium.Image) (found bool, err error) {
	read := slices.Sorted(slices.Values(to.Read))
	if e.jsonKeys == nil {
		spec := e.decoder.spec
		spec.Read = read
		if e.jsonKeys, err = debezium.JSON.NewDecoder(spec); err != nil {
			return false, err
		}
	}
	b := &e.jsonKey
	b.Reset()
	if e.jsonKeys.Decode([]format.Record{{Key: r.Key}}, b); len(b.Rejects) > 0 {
		// The Builder says that the fault is in the key, and will say so again.
		return false, cmp.Or(errors.Unwrap(b.Rejects[0].Err), b.Rejects[0].Err)
	}
	if b.Len == 0 {
		return false, nil
	}
	for i, c := range read {
		to.Out[c].Append(b.Cols[i].Value(0))
	}
	return true, nil
}

// keyNames returns the names of the fields in a record's key, if it has any.
func (e *eventEncoding) keyNames(r *format.Record) (names []string) {
	if !isAvroKey(r) {
		var bare, wrapped map[string]json.RawMessage
		if json.Unmarshal(r.Key, &bare) == nil && len(bare) == 2 && bare["schema"] != nil && json.Unmarshal(bare["payload"], &wrapped) == nil {
			bare = wrapped
		}
		return slices.Collect(maps.Keys(bare))
	}
	if schema, _, err := e.keys.open(r.Key, r.Headers); err == nil {
		record, _ := schema.root.sole()
		for _, f := range record.fields {
			names = append(names, f.name)
		}
	}
	return names
}

func (e *eventEncoding) OnlyKeyInBefore(r *format.Record) bool {
	before, c := e.parts[debezium.Before], e.rows
	c.start(e.walk.buf)
	c.at = before.at
	names, others := e.keyNames(r), false
	for _, f := range before.record.fields {
		n := c.resolve(f.typ)
		start := c.at
		if c.skip(n); !slices.Contains(names, f.name) {
			if others = true; !isFiller(n, c.buf[start:c.at]) {
				return false
			}
		}
	}
	return others && len(names) > 0
}

// isFiller reports whether a value is null, or the zero that Debezium gives a
// NOT NULL column of which it was told nothing.
func isFiller(n *node, encoded []byte) bool {
	if n.kind == stringKind {
		_, start := varint(encoded, 0)
		switch string(encoded[max(start, 0):]) {
		case "0", "{}", "1970-01-01T00:00:00Z", "1970-01-01T00:00:00.000000Z", "00000000-0000-0000-0000-000000000000":
			return true
		}
	}
	if n.logical.isDecimal() {
		encoded = bytes.TrimSuffix(encoded, []byte{2, 0})
	}
	return len(bytes.Trim(encoded, "\x00")) == 0
}
