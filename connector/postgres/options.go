package postgres

import (
	"slices"
	"strings"
	"time"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// The choices of the options that have a fixed set.
const (
	modeInitial   = "initial"
	modeLatest    = "latest-offset"
	modeCommitted = "committed-offset"
	modeSnapshot  = "snapshot"

	exactlyOnce = "exactly-once"
	atLeastOnce = "at-least-once"
)

var sslModes = []string{"disable", "allow", "prefer", "require", "verify-ca", "verify-full"}

var (
	optTable    = connector.Option{Key: "table-name"}
	optUser     = connector.Option{Key: "username"}
	optPassword = connector.Option{Key: "password"}

	optHost        = connector.Option{Key: "hostname"}
	optPort        = connector.Option{Key: "port", Default: "5432"}
	optDatabase    = connector.Option{Key: "database-name"}
	optSchema      = connector.Option{Key: "schema-name", Default: "public"}
	optTimeout     = connector.Option{Key: "connect.timeout", Default: "10 s"}
	optSlot        = connector.Option{Key: "slot.name"}
	optStartup     = connector.Option{Key: "scan.startup.mode", Values: []string{modeInitial, modeLatest, modeCommitted, modeSnapshot}}
	optHeartbeat   = connector.Option{Key: "heartbeat.interval.ms", Default: "30 s"}
	optChangelog   = connector.Option{Key: "changelog-mode", Values: []string{"all", "upsert"}}
	optAppendOnly  = connector.Option{Key: "scan.read-changelog-as-append-only.enabled", Default: "false", Values: connector.Booleans}
	optPartitioned = connector.Option{Key: "scan.include-partitioned-tables.enabled", Values: connector.Booleans,
		NoEffect: "a partitioned table is always read with its partitions"}
	optPlugin = connector.Option{Key: "decoding.plugin.name", Default: "pgoutput",
		Values: []string{"pgoutput", "decoderbufs", "wal2json", "wal2json_rds", "wal2json_streaming", "wal2json_rds_streaming"}}
	optPublication  = connector.Option{Key: "debezium.publication.name"}
	optAutocreate   = connector.Option{Key: "debezium.publication.autocreate.mode", Default: "filtered", Values: []string{"filtered", "all_tables", "disabled"}}
	optSnapshotMode = connector.Option{Key: "debezium.snapshot.mode", Values: []string{"initial", "initial_only", "never", "no_data"}}
	optSSLMode      = connector.Option{Key: "debezium.database.sslmode", Default: "prefer", Values: sslModes}
	optSSLRoot      = connector.Option{Key: "debezium.database.sslrootcert"}
	optSSLCert      = connector.Option{Key: "debezium.database.sslcert"}
	optSSLKey       = connector.Option{Key: "debezium.database.sslkey"}
	optSSLPassword  = connector.Option{Key: "debezium.database.sslpassword"}

	optURL       = connector.Option{Key: "url"}
	optDriver    = connector.Option{Key: "driver", Values: []string{"org.postgresql.Driver"}}
	optGuarantee = connector.Option{Key: "sink.delivery-guarantee", Values: []string{exactlyOnce, atLeastOnce}}
	optProgress  = connector.Option{Key: "sink.progress-table"}
	optRangeBy   = connector.Option{Key: "scan.partition.column"}
	optRangeFrom = connector.Option{Key: "scan.partition.lower-bound"}
	optRangeTo   = connector.Option{Key: "scan.partition.upper-bound"}
)

// snapshotModes has the startup mode that each of Debezium's snapshot modes stands for.
var snapshotModes = map[string]string{"initial": modeInitial, "initial_only": modeSnapshot, "never": modeLatest, "no_data": modeLatest}

const (
	oneScan     = "a table is read in one scan, as fast as the job takes its rows"
	alwaysRetry = "an outage is retried for as long as it lasts"
)

var cdcOptions = slices.Concat(
	[]connector.Option{
		optHost, optPort, optUser, optPassword, optDatabase, optSchema, optTable, optTimeout, optSlot, optStartup,
		optHeartbeat, optChangelog, optAppendOnly, optPartitioned, optPlugin, optPublication, optAutocreate, optSnapshotMode,
		optSSLMode, optSSLRoot, optSSLCert, optSSLKey, optSSLPassword,
	},
	ineffective("a snapshot always goes on from its last checkpoint", "scan.incremental.snapshot.enabled"),
	ineffective(oneScan,
		"scan.incremental.snapshot.chunk.size", "scan.incremental.snapshot.chunk.key-column", "scan.incremental.snapshot.backfill.skip",
		"scan.incremental.snapshot.unbounded-chunk-first.enabled", "scan.incremental.close-idle-reader.enabled",
		"scan.snapshot.fetch.size", "chunk-meta.group.size", "connect.pool.size", "connection.pool.size",
		"chunk-key.even-distribution.factor.lower-bound", "chunk-key.even-distribution.factor.upper-bound"),
	ineffective(alwaysRetry, "connect.max-retries"),
	ineffective("the slot is confirmed up to the oldest retained checkpoint", "scan.lsn-commit.checkpoints-num-delay"),
	ineffective("the slot moves without writes to the database", "debezium.heartbeat.action.query", "debezium.heartbeat.interval.ms"),
	ineffective("the slot is dropped with its job", "debezium.slot.drop.on.stop"),
	ineffective("values are read as their declared types",
		"debezium.decimal.handling.mode", "debezium.time.precision.mode", "debezium.include.unknown.datatypes"),
)

var jdbcOptions = slices.Concat(
	[]connector.Option{optURL, optTable, optUser, optPassword, optDriver, optGuarantee, optProgress, optRangeBy, optRangeFrom, optRangeTo},
	ineffective(oneScan, "scan.partition.num", "scan.fetch-size", "scan.auto-commit"),
	ineffective(alwaysRetry, "connection.max-retry-timeout", "sink.max-retries", "lookup.max-retries"),
	ineffective("rows are written at each checkpoint, or at once if 'sink.delivery-guarantee' is 'at-least-once'",
		"sink.buffer-flush.max-rows", "sink.buffer-flush.interval"),
	ineffective("a join reads the table once; to follow its changes, use the connector postgres-cdc",
		"lookup.cache", "lookup.partial-cache.max-rows", "lookup.partial-cache.expire-after-write", "lookup.partial-cache.expire-after-access",
		"lookup.partial-cache.cache-missing-key", "lookup.cache.max-rows", "lookup.cache.ttl", "lookup.cache.caching-missing-key"),
)

// ineffective returns options that are accepted and do nothing, for one reason.
func ineffective(why string, keys ...string) []connector.Option {
	options := make([]connector.Option, len(keys))
	for i, key := range keys {
		options[i] = connector.Option{Key: key, NoEffect: why}
	}
	return options
}

func requireOptions(opts connector.Options, required ...connector.Option) error {
	for _, o := range required {
		if strings.TrimSpace(o.Get(opts)) == "" {
			return sqlerr.New(sqlerr.InvalidParameterValue, "option '%s' is required", o.Key)
		}
	}
	return nil
}

func duration(opts connector.Options, o connector.Option) (time.Duration, error) {
	d, err := config.ParseDuration(o.Get(opts))
	if err != nil || d < 10*time.Millisecond || d > 24*time.Hour {
		return 0, o.Invalid(o.Get(opts)).Hint("Give a duration from 10 ms to 1 d, such as '%s'.", o.Default)
	}
	return d, nil
}
