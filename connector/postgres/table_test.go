package postgres

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// pairs defines a table (id int PRIMARY KEY, note text). Later options win.
func pairs(options ...connector.Options) connector.Table {
	def := connector.Table{Name: "pairs", Key: []int{0}, Options: connector.Options{}, Columns: []connector.Column{
		{Name: "id", Type: types.Of(types.Int4)}, {Name: "note", Type: types.Of(types.Text)},
	}}
	for _, o := range options {
		maps.Copy(def.Options, o)
	}
	return def
}

// Nothing connects with these.
var (
	leastCDC  = connector.Options{"hostname": "db.invalid", "username": "u", "database-name": "shop", "table-name": "pairs"}
	leastJDBC = connector.Options{"url": "jdbc:postgresql://db.invalid/shop", "username": "u", "table-name": "pairs"}
)

// told returns all that the user sees of an error.
func told(t *testing.T, err error) string {
	t.Helper()
	var e *sqlerr.Error
	require.ErrorAs(t, err, &e)
	return e.Message + " HINT: " + e.HintText
}

func TestRequiredOptionsAreNamed(t *testing.T) {
	for c, least := range map[*connector.Connector]connector.Options{&CDC: leastCDC, &JDBC: leastJDBC} {
		notices, err := c.Check(pairs(least), connector.Env{})
		require.NoError(t, err)
		assert.Empty(t, notices)
		for key := range least {
			def := pairs(least)
			delete(def.Options, key)
			_, err := c.Check(def, connector.Env{})
			assert.ErrorContains(t, err, "option '"+key+"' is required")
		}
	}
}

func TestWrongOptionsAreNamed(t *testing.T) {
	type with = connector.Options
	for _, c := range []struct {
		connector connector.Connector
		options   with
		want      string
	}{
		{CDC, with{"slot-name": "a"}, `Perhaps you meant "slot.name".`},
		{CDC, with{"hostname": "db.invalid:5432"}, "the port in 'port'"},
		{CDC, with{"hostname": "/a/directory"}, "is not a host name"},
		{CDC, with{"hostname": "postgres://u:sesame@db.invalid"}, "is not a host name"},
		{CDC, with{"port": "0"}, "from 1 to 65535"},
		{CDC, with{"port": "65536"}, "from 1 to 65535"},
		{CDC, with{"slot.name": "Mixed-Case"}, "lower-case letters"},
		{CDC, with{"slot.name": ""}, "lower-case letters"},
		{CDC, with{"debezium.publication.name": strings.Repeat("p", 64)}, "at most 63 bytes"},
		{CDC, with{"heartbeat.interval.ms": "0"}, "from 10 ms to 1 d"},
		{CDC, with{"connect.timeout": "soon"}, "from 10 ms to 1 d"},
		{CDC, with{"scan.startup.mode": "timestamp"}, "initial, latest-offset, committed-offset, snapshot"},
		{CDC, with{"scan.startup.mode": "committed-offset"}, "needs option 'slot.name'"},
		{CDC, with{"scan.startup.mode": "initial", "debezium.snapshot.mode": "never"}, "contradicts"},
		{CDC, with{"scan.read-changelog-as-append-only.enabled": "TRUE"}, "is not supported"},
		{CDC, with{"debezium.database.sslcert": "client.pem"}, "must be given together"},
		{JDBC, with{"driver": "com.mysql.cj.jdbc.Driver"}, "org.postgresql.Driver"},
		{JDBC, with{"table-name": "(SELECT 1) q"}, "make it a view"},
		{JDBC, with{"table-name": "a.b.c"}, "table or schema.table"},
		{JDBC, with{"sink.progress-table": "two words"}, "table or schema.table"},
		{JDBC, with{"sink.delivery-guarantee": "none"}, "exactly-once, at-least-once"},
		{JDBC, with{"scan.partition.column": "id"}, "both bounds go together"},
		{JDBC, with{"scan.partition.column": "id", "scan.partition.lower-bound": "x", "scan.partition.upper-bound": "1"}, "a whole number"},
		{JDBC, with{"scan.partition.column": "id", "scan.partition.lower-bound": "2", "scan.partition.upper-bound": "1"}, "not below the lower bound"},
	} {
		least := leastCDC
		if c.connector.Name == JDBC.Name {
			least = leastJDBC
		}
		_, err := c.connector.Check(pairs(least, c.options), connector.Env{})
		assert.Contains(t, told(t, err), c.want, c.options)
		assert.NotContains(t, told(t, err), "sesame")
	}
}

func TestWrongColumnsAreNamed(t *testing.T) {
	def := pairs(leastCDC, connector.Options{"changelog-mode": "upsert"})
	def.Key = nil
	_, err := CDC.Check(def, connector.Env{})
	assert.ErrorContains(t, err, "needs a primary key")

	def.Key, def.Columns[1].Metadata = []int{0}, "tablename"
	_, err = CDC.Check(def, connector.Env{})
	assert.Contains(t, told(t, err), `Perhaps you meant "table_name".`)

	def.Key, def.Columns[1].Metadata = []int{0, 1}, "row_kind"
	_, err = CDC.Check(def, connector.Env{})
	assert.ErrorContains(t, err, "cannot be part of the primary key")

	def.Options = leastJDBC
	_, err = JDBC.Check(def, connector.Env{})
	assert.ErrorContains(t, err, "the connector jdbc has none")
}

func TestOptionsWithoutEffectDrawNotices(t *testing.T) {
	for key, value := range map[string]string{
		"decoding.plugin.name": "decoderbufs", "debezium.publication.autocreate.mode": "all_tables", "scan.incremental.snapshot.chunk.size": "10",
	} {
		notices, err := CDC.Check(pairs(leastCDC, connector.Options{key: value}), connector.Env{})
		require.NoError(t, err)
		require.Len(t, notices, 1)
		assert.Contains(t, notices[0], "option '"+key+"' has no effect")
	}
}

func TestCDCOptionsAreRead(t *testing.T) {
	table, err := newCDCTable(pairs(leastCDC, connector.Options{
		"hostname": "[2001:db8::1]", "port": " 6000 ", "schema-name": `a"b`, "heartbeat.interval.ms": "250", "debezium.snapshot.mode": "INITIAL_ONLY",
	}), connector.Env{})
	require.NoError(t, err)
	assert.Equal(t, []string{"[2001:db8::1]:6000"}, table.server.addresses)
	assert.Equal(t, `"a""b"."pairs"`, table.remoteName)
	assert.Equal(t, 250*time.Millisecond, table.heartbeat)
	assert.Equal(t, modeSnapshot, table.startup)
}

func TestEachReaderHasASlotNameOfItsOwn(t *testing.T) {
	seen, long := map[string]bool{}, strings.Repeat("j", 80)
	for _, database := range []string{"shop", "other"} {
		table, err := newCDCTable(pairs(leastCDC, connector.Options{"database-name": database}), connector.Env{})
		require.NoError(t, err)
		for _, spec := range []connector.ReadSpec{{Job: "a b"}, {Job: "A_b"}, {Job: "a b", Reader: "second"}, {Job: "Zoë'"}, {Job: long + "1"}, {Job: long + "2"}} {
			name := table.slotFor(spec)
			assert.Regexp(t, slotName, name)
			assert.False(t, seen[name], name)
			seen[name] = true
		}
	}
}
