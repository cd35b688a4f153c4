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

	op                byte
	deleted           bool
	phase             vector.Phase // that a snapshot row would have
	changed, ingested stamp
	names             [tableName - databaseName + 1]span
	properties        []byte // the items of a map
	text              []byte // that the spans are of
	err               error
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
	properties, text := e.properties[:0], e.text[:0]
	*e = Event{}
	e.phase, e.properties, e.text = vector.Snapshot, properties, text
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
	to, unit := &e.changed, format.Milliseconds
	switch a {
	case changedMillis:
	case changedMicros:
		unit = format.Microseconds
	case ingestedMillis:
		to = &e.ingested
	case ingestedMicros:
		to, unit = &e.ingested, format.Microseconds
	default:
		var digits [20]byte
		e.setText(a, strconv.AppendInt(digits[:0], n, 10))
		return
	}
	micros, ok := unit.Micros(n)
	if precise := unit == format.Microseconds; !ok {
		e.badTime(a, strconv.FormatInt(n, 10))
	} else if precise || !to.precise {
		*to = stamp{micros: micros, known: true, precise: precise}
	}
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
			e.err = sqlerr.New(sqlerr.DataException, `field "op" of a Debezium event is %s, not one of c, u, d, r, t and m`, scan.Quote([]byte(string(text)), 80))
		}
	case deletion:
		if e.deleted = string(text) == "true"; !e.deleted && string(text) != "false" {
			e.err = sqlerr.New(sqlerr.DataException, `field "__deleted" is %s, not "true" or "false"`, scan.Quote([]byte(string(text)), 80))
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
