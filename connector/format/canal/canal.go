// Package canal reads and writes the change data of Canal.
package canal

import (
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/changelog"
	"github.com/asofdb/asof/connector/format/mysql"
	"github.com/asofdb/asof/sql/types"
)

// JSON is the format 'canal-json': Canal's flat messages, which TiCDC writes too.
var JSON = (&mysql.Dialect{
	Name: "canal-json", Producer: "Canal", Lists: true, Strings: true,
	TimeField: "es", Unit: format.Milliseconds, DDLField: "isDdl", TypesField: "mysqlType", OwnField: "sqlType",
	Actions: map[string]mysql.Action{
		"INSERT": mysql.Insert, "UPDATE": mysql.Update, "DELETE": mysql.Delete, "TRUNCATE": mysql.Truncate, "INIT": mysql.Snapshot,
		"CREATE": mysql.Ignore, "ALTER": mysql.Ignore, "ERASE": mysql.Ignore, "RENAME": mysql.Ignore, "CINDEX": mysql.Ignore,
		"DINDEX": mysql.Ignore, "QUERY": mysql.Ignore, "GTID": mysql.Ignore, "XACOMMIT": mysql.Ignore, "XAROLLBACK": mysql.Ignore,
		"MHEARTBEAT": mysql.Ignore, "TIDB_WATERMARK": mysql.Ignore,
	},
	Metadata: []mysql.Metadata{
		{Key: "database", Field: "database", Type: text},
		{Key: "table", Field: "table", Type: text},
		{Key: "sql-type", Field: "sqlType", Type: types.MapOf(text, types.Of(types.Int4))},
		{Key: "pk-names", Field: "pkNames", Type: types.ArrayOf(text)},
		{Key: "ingestion-timestamp", Field: "ts", Type: types.Of(types.Timestamptz)},
		{Key: "event-timestamp", Field: "es", Type: types.Of(types.Timestamptz)},
	},
	Output: changelog.Envelope{
		Insert:    [2]string{`{"data":[`, `],"type":"INSERT"}`},
		Delete:    [2]string{`{"data":[`, `],"type":"DELETE"}`},
		Truncate:  `{"data":null,"isDdl":true,"type":"TRUNCATE"}`,
		QuoteJSON: true,
	},
}).Format()

var text = types.Of(types.Text)
