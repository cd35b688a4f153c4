package debezium

import (
	"strconv"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Event is what an Encoding finds in a record, apart from its rows.
type Event struct {
	// Tombstone is set for a value that is null.
	Tombstone bool
	// Flat is set for a value that is a row with no envelope, and then is both
	// the Before and the After. Builder.Flat says which values are.
	Flat bool
	// HasBefore and HasAfter say which rows of an envelope are not null.
	HasBefore, HasAfter bool
	// Schema is the text of the schema that came with the value, or nil.
	Schema []byte

	said
	properties []byte // the items of a map
	text       []byte // that the names are spans of
	err        error
}

// said is the values of an event's attributes.
type said struct {
	changed, ingested stamp
	names             [tableName - databaseName + 1]span
	op                byte
	deleted           bool
	phase             vector.Phase // that a snapshot row would have
}

// stamp is a time that an event may give in either unit.
type stamp struct {
	micros         int64
	known, precise bool
}

// span is a copy of some text. The zero span is null.
type span struct {
	from, to int32
	valid    bool
}

// Reset forgets all that was said of the event.
func (e *Event) Reset() {
	e.Tombstone, e.Flat, e.HasBefore, e.HasAfter, e.Schema = false, false, false, false, nil
	e.said, e.properties, e.text, e.err = said{}, e.properties[:0], e.text[:0], nil
	e.phase = vector.Snapshot
}

func (e *Event) keep(text []byte) span {
	from := len(e.text)
	e.text = append(e.text, text...)
	return span{from: int32(from), to: int32(len(e.text)), valid: true}
}

// Attribute is a field that says something of an event.
type Attribute uint8

// NoAttribute is a field that can be skipped.
const NoAttribute Attribute = 0

const (
	operation Attribute = iota + 1
	deletion
	snapshot
	changedMillis
	changedMicros
	ingestedMillis
	ingestedMicros
	databaseName
	schemaName
	tableName
)

// attributes gives each one's path in an envelope, and then the names that
// ExtractNewRecordState gives it in a flattened row.
var attributes = [...][]string{
	operation:      {"op", "__op"},
	deletion:       {"__deleted"},
	snapshot:       {"source.snapshot", "__source_snapshot", "__snapshot"},
	changedMillis:  {"source.ts_ms", "__source_ts_ms"},
	changedMicros:  {"source.ts_us", "__source_ts_us"},
	ingestedMillis: {"ts_ms", "__ts_ms"},
	ingestedMicros: {"ts_us", "__ts_us"},
	databaseName:   {"source.db", "__source_db", "__db"},
	schemaName:     {"source.schema", "__source_schema", "__schema"},
	tableName:      {"source.table", "__source_table", "__table"},
}

// SetInt gives an attribute a value that is a whole number.
func (e *Event) SetInt(a Attribute, n int64) {
	switch a {
	case changedMillis, ingestedMillis:
		if n < types.MinTimestamp/1000 || n > types.MaxTimestamp/1000 {
			e.badTime(a, strconv.FormatInt(n, 10))
		} else if to := e.stampOf(a); !to.precise {
			to.micros, to.known = n*1000, true
		}
	case changedMicros, ingestedMicros:
		if n < types.MinTimestamp || n > types.MaxTimestamp {
			e.badTime(a, strconv.FormatInt(n, 10))
		} else {
			to := e.stampOf(a)
			to.micros, to.known, to.precise = n, true, true
		}
	default:
		e.setText(a, strconv.AppendInt(nil, n, 10))
	}
}

func (e *Event) stampOf(a Attribute) *stamp {
	if a <= changedMicros {
		return &e.changed
	}
	return &e.ingested
}

// SetText gives an attribute any other value but null. A boolean is "true" or "false".
func (e *Event) SetText(a Attribute, text []byte) {
	if a < changedMillis || a > ingestedMicros {
		e.setText(a, text)
	} else if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		e.SetInt(a, n)
	} else {
		e.badTime(a, scan.Quote(text, 80))
	}
}

func (e *Event) setText(a Attribute, text []byte) {
	switch a {
	case operation:
		switch string(text) {
		case "c", "u", "d", "r", "t", "m":
			e.op = text[0]
		default:
			e.err = sqlerr.New(sqlerr.DataException, `field "op" of a Debezium event is %s, not one of c, u, d, r, t and m`, scan.Quote(text, 80))
		}
	case deletion:
		if e.deleted = string(text) == "true"; !e.deleted && string(text) != "false" {
			e.err = sqlerr.New(sqlerr.DataException, `field "__deleted" is %s, not "true" or "false"`, scan.Quote(text, 80))
		}
	case snapshot:
		e.phase = phaseOf(text)
	case databaseName, schemaName, tableName:
		e.names[a-databaseName] = e.keep(text)
	}
}

func (e *Event) badTime(a Attribute, value string) {
	unit := format.Milliseconds
	if a == changedMicros || a == ingestedMicros {
		unit = format.Microseconds
	}
	e.err = sqlerr.New(sqlerr.DatetimeFieldOverflow, "field %q is %s, which is not a count of %s within the years 1 to 9999",
		attributes[a][0], value, unit)
}

// AddProperty notes a field of "source" as text, if Builder.ReadsProperties.
// A nil value is null.
func (e *Event) AddProperty(name, value []byte) {
	e.properties = types.AppendItem(types.AppendBytesItem(e.properties, name), propertiesType.Elem(), types.Value{Bytes: value, Null: value == nil})
}

func phaseOf(snapshot []byte) vector.Phase {
	switch string(snapshot) {
	case "last", "last_in_data_collection", "false":
		return vector.SnapshotLast
	case "incremental":
		return vector.Live
	}
	return vector.Snapshot
}
