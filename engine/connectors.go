package engine

import (
	"cmp"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/blackhole"
	"github.com/asofdb/asof/connector/datagen"
	"github.com/asofdb/asof/connector/file"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/avro"
	"github.com/asofdb/asof/connector/format/canal"
	"github.com/asofdb/asof/connector/format/csv"
	"github.com/asofdb/asof/connector/format/debezium"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/connector/format/maxwell"
	"github.com/asofdb/asof/connector/format/raw"
	"github.com/asofdb/asof/connector/iceberg"
	"github.com/asofdb/asof/connector/kafka"
	"github.com/asofdb/asof/connector/postgres"
	"github.com/asofdb/asof/connector/print"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/state/memory"
)

var (
	formats = format.Set{
		json.Format, csv.Format, raw.Format, avro.Confluent, debezium.JSON, avro.Debezium, canal.JSON, maxwell.JSON,
	}
	connectors = []connector.Connector{
		kafka.Connector(formats), kafka.UpsertConnector(formats), file.Connector(formats),
		postgres.CDC, postgres.JDBC, iceberg.Connector, datagen.Connector, print.Connector, blackhole.Connector,
	}
)

func connectorEnv(c Config) connector.Env {
	return connector.Env{
		FS: c.FS, FileRoot: c.FileRoot, Private: privatePaths(c), Stdout: &lockedWriter{w: c.Stdout}, Log: c.Log,
		MaxRecordSize: int(config.RecordSize.Get(c.Settings)), MaxNesting: config.NestingDepth.Get(c.Settings),
		BufferSize: memory.New(config.MemoryLimit.Get(c.Settings)).Connector(),
	}
}

type lockedWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (l *lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}

// checkConnector finds a table's connector and has it check the table.
func (c *catalog) checkConnector(t *planner.Table) (found connector.Connector, def connector.Table, notices []string, err error) {
	names := make([]string, len(connectors))
	for i, c := range connectors {
		names[i] = c.Name
	}
	i := slices.Index(names, strings.ToLower(t.Connector))
	if i < 0 {
		return found, def, nil, sqlerr.New(sqlerr.InvalidParameterValue, "unknown connector '%s'", t.Connector).Suggest(t.Connector, names)
	}
	def = connector.Table{Name: t.Name}
	if def.Options, err = resolveOptions(t, c.secrets); err != nil {
		return found, def, nil, err
	}
	physical := t.Physical()
	for _, i := range physical {
		c := t.Columns[i]
		def.Columns = append(def.Columns, connector.Column{
			Name: c.Spelling, Type: c.Type, NotNull: c.NotNull, Metadata: c.Metadata, Virtual: c.Virtual,
		})
	}
	for _, k := range t.Key {
		def.Key = append(def.Key, slices.Index(physical, k))
	}
	notices, err = connectors[i].Check(def, c.env)
	return connectors[i], def, notices, err
}

func (c *catalog) openSource(t *planner.Table) (connector.Source, error) {
	found, def, _, err := c.checkConnector(t)
	if err != nil {
		return nil, err
	}
	if found.Source == nil {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q cannot be read", t.Name).Hint("The %s connector only writes.", found.Name)
	}
	return found.Source(def, c.env)
}

func (c *catalog) openSink(t *planner.Table) (connector.Sink, error) {
	found, def, _, err := c.checkConnector(t)
	if err != nil {
		return nil, err
	}
	if found.Sink == nil {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q cannot be written", t.Name).Hint("The %s connector only reads.", found.Name)
	}
	return found.Sink(def, c.env)
}

// notices returns what to tell the user about a plan: the planner's notices,
// and the connectors' about the options that hints have added.
func (c *catalog) notices(plan *planner.Plan) []string {
	used := []*planner.Table{plan.Target}
	for _, scan := range plan.Scans() {
		used = append(used, scan.Table)
	}
	notices := plan.Notices
	for _, scan := range plan.Scans() {
		if scan.Dimension && !plan.OneOff && strings.EqualFold(scan.Table.Connector, postgres.JDBC.Name) {
			notices = append(notices, scan.Table.Name+" is read once, as the job starts; to follow its changes, use the connector postgres-cdc")
		}
	}
	for _, t := range used {
		if t == nil || t.Kind != planner.ConnectorTable || t == c.relation(t.Name).table {
			continue
		}
		// Both tables have passed this check, or there would be no plan.
		_, _, declared, _ := c.checkConnector(c.relation(t.Name).table)
		_, _, hinted, _ := c.checkConnector(t)
		notices = append(notices, slices.DeleteFunc(hinted, func(n string) bool { return slices.Contains(declared, n) })...)
	}
	return notices
}

// describe says what outside data a table stands for. Positions and staged output
// from one table hold for another with the same description.
func describe(t *planner.Table) string {
	words := append([]string{strings.ToLower(t.Connector)}, places(t)...)
	if mode := strings.ToLower(t.Options["scan.bounded.mode"]); mode != "" && mode != "unbounded" {
		words = append(words, "bounded by "+mode)
	}
	if strings.EqualFold(t.Options["scan.startup.mode"], "snapshot") {
		words = append(words, "bounded by its snapshot")
	}
	if strings.EqualFold(t.Connector, iceberg.Connector.Name) && strings.EqualFold(t.Options["streaming"], "true") {
		words = append(words, "followed")
	}
	return strings.Join(words, " ")
}

// places names the outside data that a table describes, by the options that say where it is.
func places(t *planner.Table) []string {
	var all []string
	for _, key := range []string{"topic", "topic-pattern", "path"} {
		if value, ok := t.Options[key]; ok {
			for place := range strings.SplitSeq(value, ";") {
				all = append(all, key+" "+strings.TrimSpace(place))
			}
		}
	}
	if table, ok := t.Options["table-name"]; ok {
		all = append(all, "table "+tableOf(t, table))
	}
	if strings.EqualFold(t.Connector, iceberg.Connector.Name) {
		all = append(all, "table "+iceberg.Identifier(t.Name, t.Options))
	}
	return all
}

// tableOf names a database's table in full, so that it is the same whichever connector reaches it.
func tableOf(t *planner.Table, table string) string {
	database := t.Options["database-name"]
	if u, err := url.Parse(strings.TrimPrefix(t.Options["url"], "jdbc:")); database == "" && err == nil {
		database = strings.TrimPrefix(u.Path, "/")
	}
	if !strings.Contains(table, ".") {
		table = cmp.Or(t.Options["schema-name"], "public") + "." + table
	}
	return database + "." + table
}
