package debezium

import (
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/json/scan"
)

// messageKey reads the keys of Kafka messages.
type messageKey struct {
	scanner *scan.Scanner
	schema  schemaReader
}

func newMessageKey(spec *format.Spec, schemas *schemaCache) messageKey {
	return messageKey{scanner: scan.New(spec.Env), schema: schemaReader{cache: schemas}}
}

// open checks a key and finds its content, inside the wrapper if there is one.
// A bare key may have columns named as the wrapper's fields are, so a wrapper
// is an object of just those two, whose schema is an object or null.
func (k *messageKey) open(key []byte) (at, depth int, wrapped *schema, err error) {
	s := k.scanner
	start := s.Start(key)
	if s.Buf[start] != '{' {
		return start, 0, nil, s.Finish(s.Skip(start, 0))
	}
	payload, hasSchema, fields := 0, false, 0
	name, i := s.Name(start, true)
	for ; name.Kind != scan.Null; name, i = s.Name(i, false) {
		fields++
		switch {
		case string(name.Text) == "schema" && (s.Buf[i] == '{' || s.IsNull(i)):
			hasSchema = true
			wrapped, i, err = k.schema.read(s, i)
		case string(name.Text) == "payload":
			payload, i = i, s.Skip(i, 1)
		default:
			i = s.Skip(i, 1)
		}
	}
	if syntax := s.Finish(i); syntax != nil || !hasSchema || payload == 0 || fields != 2 {
		return start, 0, nil, syntax
	}
	return payload, 1, wrapped, err
}

// read fills an image of the primary key, and reports whether a key has all of
// it. A key of one column may be its bare value.
func (k *messageKey) read(key []byte, m *jsonImage) (found bool, err error) {
	s := k.scanner
	at, depth, schema, err := k.open(key)
	switch {
	case err != nil:
		return false, err
	case s.Buf[at] == '{':
		if _, err = m.read(s, at, depth, 0, schema); m.reader.Missing() > 0 {
			return false, nil
		}
	case len(m.Read) > 1 || s.IsNull(at):
		return false, nil
	default:
		var whole *connectSchema
		if schema != nil {
			whole = schema.root
		}
		x, _ := s.Value(at, depth)
		err = m.values.append(m.Out[m.Read[0]], whole, x)
	}
	return err == nil, err
}

func (d *jsonEncoding) ReadKey(r *format.Record, to *Image) (found bool, err error) {
	return d.messageKey.read(r.Key, d.images[to.ID])
}

func (d *jsonEncoding) OnlyKeyInBefore(r *format.Record) bool {
	keyAt, keyDepth, _, err := d.messageKey.open(r.Key)
	if err != nil || d.messageKey.scanner.Buf[keyAt] != '{' {
		return false
	}
	s, others := d.value, false
	for name, i := s.Name(d.parts[Before], true); name.Kind != scan.Null; name, i = s.Name(i, false) {
		inKey := hasField(d.messageKey.scanner, keyAt, keyDepth, name.Text)
		var x scan.Value
		if x, i = s.Value(i, d.depth+1); !inKey && !isFiller(x.Text) {
			return false
		}
		others = others || !inKey
	}
	return others
}

func hasField(s *scan.Scanner, object, depth int, wanted []byte) bool {
	for name, i := s.Name(object, true); name.Kind != scan.Null; name, i = s.Name(s.Skip(i, depth+1), false) {
		if string(name.Text) == string(wanted) {
			return true
		}
	}
	return false
}

func isFiller(text []byte) bool {
	switch string(text) {
	case "null", "", "0", "0.0", "false", "AA==", "[]", "{}", `{"scale":0,"value":"AA=="}`,
		"1970-01-01T00:00:00Z", "1970-01-01T00:00:00.000000Z", "00000000-0000-0000-0000-000000000000":
		return true
	}
	return false
}
