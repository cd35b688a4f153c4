// Package maxwell reads and writes the change data of Maxwell.
package maxwell

import (
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/changelog"
	"github.com/asofdb/asof/connector/format/mysql"
	"github.com/asofdb/asof/sql/types"
)

// JSON is the format 'maxwell-json'.
var JSON = (&mysql.Dialect{
	Name: "maxwell-json", Producer: "Maxwell", TimeField: "ts", Unit: format.Seconds, OwnField: "table",
	Actions: map[string]mysql.Action{
		"insert": mysql.Insert, "update": mysql.Update, "delete": mysql.Delete, "bootstrap-insert": mysql.Snapshot,
		"bootstrap-start": mysql.Ignore, "bootstrap-complete": mysql.Ignore, "heartbeat": mysql.Ignore,
		"database-create": mysql.Ignore, "database-alter": mysql.Ignore, "database-drop": mysql.Ignore,
		"table-create": mysql.Ignore, "table-alter": mysql.Ignore, "table-drop": mysql.Ignore,
	},
	Metadata: []mysql.Metadata{
		{Key: "database", Field: "database", Type: text},
		{Key: "table", Field: "table", Type: text},
		{Key: "primary-key-columns", Field: "primary_key_columns", Type: types.ArrayOf(text)},
		{Key: "ingestion-timestamp", Field: "ts", Type: types.Of(types.Timestamptz)},
	},
	Output: changelog.Envelope{
		Insert: [2]string{`{"data":`, `,"type":"insert"}`},
		Delete: [2]string{`{"data":`, `,"type":"delete"}`},
	},
}).Format()

var text = types.Of(types.Text)
