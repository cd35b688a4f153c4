package postgres

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// table is a checked definition of either connector.
type table struct {
	connector.Table
	env    connector.Env
	log    *slog.Logger
	server *server
	// remoteName is the table's name in Postgres, as SQL.
	remoteName string
	notices    []string

	// changing is set for postgres-cdc, whose rows come as changes.
	changing  bool
	startup   string
	heartbeat time.Duration

	// bounds, if it has a column, limits the rows that jdbc reads.
	bounds struct {
		column   string
		from, to int64
	}
}

// The metadata of postgres-cdc, as indexes into metadataKeys.
const (
	metaTable = iota
	metaSchema
	metaDatabase
	metaTime
	metaKind
)

var metadataKeys = []format.MetadataKey{
	metaTable:    {Key: "table_name", Type: types.Of(types.Text)},
	metaSchema:   {Key: "schema_name", Type: types.Of(types.Text)},
	metaDatabase: {Key: "database_name", Type: types.Of(types.Text)},
	metaTime:     {Key: "op_ts", Type: types.Of(types.Timestamptz)},
	metaKind:     {Key: "row_kind", Type: types.Of(types.Text)},
}

func metadataIndex(key string) int {
	return slices.IndexFunc(metadataKeys, func(m format.MetadataKey) bool { return m.Key == key })
}

func newTable(def connector.Table, env connector.Env, known []connector.Option, required ...connector.Option) (t *table, err error) {
	t = &table{Table: def, env: env, log: cmp.Or(env.Log, slog.New(slog.DiscardHandler)).With("table", def.Name)}
	if t.notices, err = def.Options.Check(known); err != nil {
		return nil, err
	}
	return t, requireOptions(def.Options, required...)
}

var slotName = regexp.MustCompile(`^[a-z0-9_]{1,63}$`)

func newCDCTable(def connector.Table, env connector.Env) (*table, error) {
	t, err := newTable(def, env, cdcOptions, optHost, optUser, optDatabase, optSchema, optTable)
	if err != nil {
		return nil, err
	}
	opts := def.Options
	t.changing, t.remoteName = true, qualified(optSchema.Get(opts), optTable.Get(opts))
	if t.server, err = cdcServer(opts, env); err != nil {
		return nil, err
	}
	if t.heartbeat, err = duration(opts, optHeartbeat); err != nil {
		return nil, err
	}
	if name, given := opts[optSlot.Key]; given && !slotName.MatchString(name) {
		return nil, optSlot.Invalid(name).Hint("A slot's name has up to 63 lower-case letters, digits and underscores.")
	}
	if name := optPublication.Get(opts); len(name) > maxName {
		return nil, optPublication.Invalid(name).Hint("A name in Postgres has at most %d bytes.", maxName)
	}
	if err := t.settleModes(); err != nil {
		return nil, err
	}
	return t, t.checkMetadata()
}

func cdcServer(opts connector.Options, env connector.Env) (*server, error) {
	s := &server{
		user: optUser.Get(opts), password: optPassword.Get(opts), database: optDatabase.Get(opts), env: env,
		sslMode: optSSLMode.Get(opts), sslRoot: optSSLRoot.Get(opts), sslCert: optSSLCert.Get(opts), sslKey: optSSLKey.Get(opts),
		sslPassword: optSSLPassword.Get(opts),
	}
	host, port := strings.Trim(strings.TrimSpace(optHost.Get(opts)), "[]"), strings.TrimSpace(optPort.Get(opts))
	if !validHost(host) {
		// The value is not quoted, since a URL given by mistake may hold a password.
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "option '%s' is not a host name or an IP address", optHost.Key).
			Hint("Give the host alone, and the port in '%s'.", optPort.Key)
	}
	if !validPort(port) {
		return nil, optPort.Invalid(port).Hint("Give a number from 1 to 65535.")
	}
	s.addresses = []string{net.JoinHostPort(host, port)}
	var err error
	if s.timeout, err = duration(opts, optTimeout); err != nil {
		return nil, err
	}
	return s, s.check()
}

// settleModes reads the options that say what is captured, and how.
func (t *table) settleModes() error {
	opts := t.Options
	own, debezium := optStartup.Get(opts), snapshotModes[optSnapshotMode.Get(opts)]
	t.startup = cmp.Or(own, debezium, modeInitial)
	switch {
	case debezium != "" && debezium != t.startup && (debezium != modeLatest || own != modeCommitted):
		return sqlerr.New(sqlerr.InvalidParameterValue, "option '%s' contradicts '%s'", optSnapshotMode.Key, optStartup.Key).Hint("Keep one of them.")
	case t.startup == modeCommitted && optSlot.Get(opts) == "":
		return sqlerr.New(sqlerr.InvalidParameterValue, "'%s' = '%s' needs option '%s'", optStartup.Key, modeCommitted, optSlot.Key).
			Hint("Name the slot to go on from.")
	case optChangelog.Get(opts) == "upsert" && len(t.Key) == 0:
		return sqlerr.New(sqlerr.InvalidTableDefinition, "'%s' = 'upsert' needs a primary key", optChangelog.Key)
	case optAppendOnly.Get(opts) == "true":
		return sqlerr.New(sqlerr.FeatureNotSupported, "'%s' = 'true' is not supported", optAppendOnly.Key).
			Hint("To keep every change, write the table to Kafka in the format debezium-json.")
	}
	if optPlugin.Get(opts) != optPlugin.Default {
		t.noEffect(optPlugin, "changes are always read with pgoutput, which is part of Postgres")
	}
	if optAutocreate.Get(opts) == "all_tables" {
		t.noEffect(optAutocreate, "only this table is published")
	}
	return nil
}

func (t *table) noEffect(o connector.Option, why string) {
	t.notices = append(t.notices, fmt.Sprintf("option '%s' has no effect: %s", o.Key, why))
}

func (t *table) checkMetadata() error {
	for i, c := range t.Columns {
		if c.Metadata == "" {
			continue
		}
		key := metadataIndex(c.Metadata)
		if key < 0 {
			var known []string
			for _, m := range metadataKeys {
				known = append(known, m.Key)
			}
			return sqlerr.New(sqlerr.InvalidParameterValue, "unknown metadata key '%s' for column %q", c.Metadata, c.Name).
				Hint("The keys are: %s.", strings.Join(known, ", ")).Suggest(c.Metadata, known)
		}
		if key >= metaTime && slices.Contains(t.Key, i) {
			return sqlerr.New(sqlerr.InvalidTableDefinition, "metadata '%s' cannot be part of the primary key", c.Metadata).
				Hint("It differs between the changes of one row.")
		}
		if err := format.CheckMetadata(c, metadataKeys[key].Type); err != nil {
			return err
		}
	}
	return nil
}

func newJDBCTable(def connector.Table, env connector.Env) (*table, error) {
	t, err := newTable(def, env, jdbcOptions, optURL, optTable)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(def.Columns, func(c connector.Column) bool { return c.Metadata != "" }); i >= 0 {
		return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "column %q cannot come from metadata: the connector jdbc has none", def.Columns[i].Name)
	}
	var notices []string
	if t.server, notices, err = jdbcServer(def.Options, env); err != nil {
		return nil, err
	}
	t.notices = append(t.notices, notices...)
	for _, o := range []connector.Option{optTable, optProgress} {
		if name, given := def.Options[o.Key]; given && !sqlName.MatchString(strings.TrimSpace(name)) {
			return nil, o.Invalid(name).Hint(`Write table or schema.table, with "double quotes" around a name that needs them in Postgres. To read a query, make it a view.`)
		}
	}
	t.remoteName = strings.TrimSpace(optTable.Get(def.Options))
	return t, t.settleBounds()
}

// sqlName matches a table's name as SQL, with or without its schema.
var sqlName = regexp.MustCompile(`^(?:(?:[\pL_][\pL\pN_$]*|"(?:[^"\x00]|"")+")\.)?(?:[\pL_][\pL\pN_$]*|"(?:[^"\x00]|"")+")$`)

// settleBounds takes Flink's partitioned scan, whose bounds leave out the rows beyond them.
func (t *table) settleBounds() error {
	opts, b := t.Options, &t.bounds
	if optRangeBy.Get(opts)+optRangeFrom.Get(opts)+optRangeTo.Get(opts) == "" {
		return nil
	}
	if err := requireOptions(opts, optRangeBy, optRangeFrom, optRangeTo); err != nil {
		return sqlerr.From(err).Hint("The column and both bounds go together.")
	}
	var err error
	if b.from, err = strconv.ParseInt(strings.TrimSpace(optRangeFrom.Get(opts)), 10, 64); err != nil {
		return optRangeFrom.Invalid(optRangeFrom.Get(opts)).Hint("Give a whole number.")
	}
	if b.to, err = strconv.ParseInt(strings.TrimSpace(optRangeTo.Get(opts)), 10, 64); err != nil || b.to < b.from {
		return optRangeTo.Invalid(optRangeTo.Get(opts)).Hint("Give a whole number that is not below the lower bound.")
	}
	b.column = optRangeBy.Get(opts)
	return nil
}

// physicalKey lists the columns of the primary key that are not metadata.
func (t *table) physicalKey() []int {
	return slices.DeleteFunc(slices.Clone(t.Key), func(c int) bool { return t.Columns[c].Metadata != "" })
}
