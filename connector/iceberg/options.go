package iceberg

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// The values of starting-strategy.
const (
	scanThenFollow = "TABLE_SCAN_THEN_INCREMENTAL"
	fromLatest     = "INCREMENTAL_FROM_LATEST_SNAPSHOT"
	afterLatest    = "INCREMENTAL_FROM_LATEST_SNAPSHOT_EXCLUSIVE"
	fromEarliest   = "INCREMENTAL_FROM_EARLIEST_SNAPSHOT"
	fromID         = "INCREMENTAL_FROM_SNAPSHOT_ID"
	fromTimestamp  = "INCREMENTAL_FROM_SNAPSHOT_TIMESTAMP"
)

var (
	catalogType     = connector.Option{Key: "catalog-type"}
	catalogName     = connector.Option{Key: "catalog-name"}
	catalogDatabase = connector.Option{Key: "catalog-database", Default: "default_database"}
	catalogTable    = connector.Option{Key: "catalog-table"}
	catalogURI      = connector.Option{Key: "uri"}
	warehouse       = connector.Option{Key: "warehouse"}

	token       = connector.Option{Key: "token"}
	credential  = connector.Option{Key: "credential"}
	oauthServer = connector.Option{Key: "oauth2-server-uri"}
	oauthScope  = connector.Option{Key: "scope", Default: "catalog"}

	s3Endpoint  = connector.Option{Key: "s3.endpoint"}
	s3Region    = connector.Option{Key: "client.region"}
	s3AccessKey = connector.Option{Key: "s3.access-key-id"}
	s3SecretKey = connector.Option{Key: "s3.secret-access-key"}
	s3PathStyle = connector.Option{Key: "s3.path-style-access", Default: "false", Values: connector.Booleans}

	streaming        = connector.Option{Key: "streaming", Default: "false", Values: connector.Booleans}
	monitorInterval  = connector.Option{Key: "monitor-interval", Default: "10 s"}
	startingStrategy = connector.Option{
		Key: "starting-strategy", Values: []string{scanThenFollow, fromLatest, afterLatest, fromEarliest, fromID, fromTimestamp},
	}
	snapshotID     = connector.Option{Key: "snapshot-id"}
	asOfTimestamp  = connector.Option{Key: "as-of-timestamp"}
	startID        = connector.Option{Key: "start-snapshot-id"}
	startTimestamp = connector.Option{Key: "start-snapshot-timestamp"}
	endID          = connector.Option{Key: "end-snapshot-id"}
	skipDeletes    = connector.Option{Key: "streaming-skip-delete-snapshots", Default: "false", Values: connector.Booleans}
	skipOverwrites = connector.Option{Key: "streaming-skip-overwrite-snapshots", Default: "false", Values: connector.Booleans}

	commitInterval = connector.Option{Key: "sink.commit-interval", Default: "60 s"}
	partitioning   = connector.Option{Key: "sink.partitioning"}

	options = []connector.Option{
		catalogType, catalogName, catalogDatabase, catalogTable, catalogURI, warehouse, token, credential, oauthServer, oauthScope,
		s3Endpoint, s3Region, s3AccessKey, s3SecretKey, s3PathStyle, streaming, monitorInterval, startingStrategy, snapshotID,
		asOfTimestamp, startID, startTimestamp, endID, skipDeletes, skipOverwrites, commitInterval, partitioning,
		{Key: "io-impl", NoEffect: "a file's location says how it is reached"},
		{Key: "write-parallelism", NoEffect: "a job has one writer"},
	}
)

// settings holds the options, parsed. A number that was not given is nil.
type settings struct {
	kind, database, name string
	s3                   storage.S3Options

	streaming                   bool
	strategy                    string
	snapshot, asOf              *int64
	start, startTime, end       *int64
	monitorEvery, commitEvery   time.Duration
	skipDeletes, skipOverwrites bool
}

func invalid(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

func parseSettings(def connector.Table) (s settings, err error) {
	o := def.Options
	s = settings{
		kind: strings.ToLower(catalogType.Get(o)), database: catalogDatabase.Get(o), name: cmp.Or(catalogTable.Get(o), def.Name),
		s3: storage.S3Options{
			Endpoint: s3Endpoint.Get(o), Region: s3Region.Get(o), AccessKey: s3AccessKey.Get(o), SecretKey: s3SecretKey.Get(o),
			PathStyle: s3PathStyle.Get(o) == "true",
		},
		streaming: streaming.Get(o) == "true", strategy: startingStrategy.Get(o),
		skipDeletes: skipDeletes.Get(o) == "true", skipOverwrites: skipOverwrites.Get(o) == "true",
	}
	numbers := []**int64{&s.snapshot, &s.asOf, &s.start, &s.startTime, &s.end}
	for i, option := range []connector.Option{snapshotID, asOfTimestamp, startID, startTimestamp, endID} {
		if text, ok := o[option.Key]; ok {
			n, err := strconv.ParseInt(text, 10, 64)
			if err != nil {
				return s, option.Invalid(text).Hint("Give a whole number: a snapshot's id, or milliseconds since 1970.")
			}
			*numbers[i] = &n
		}
	}
	if s.monitorEvery, err = config.ParseDuration(monitorInterval.Get(o)); err != nil || s.monitorEvery <= 0 {
		return s, monitorInterval.Invalid(monitorInterval.Get(o)).Hint("Give a duration above zero, such as '10 s'.")
	}
	if s.commitEvery, err = config.ParseDuration(commitInterval.Get(o)); err != nil || s.commitEvery < 0 {
		return s, commitInterval.Invalid(commitInterval.Get(o)).Hint("Give a duration, such as '60 s'.")
	}
	if (s.skipDeletes || s.skipOverwrites) && len(def.Key) > 0 {
		return s, invalid("a table with a primary key applies delete and overwrite snapshots, and cannot skip them").
			Hint("Remove '%s' and '%s', or the key.", skipDeletes.Key, skipOverwrites.Key)
	}
	if err := s.checkCatalog(o); err != nil {
		return s, err
	}
	return s, s.checkRange()
}

func (s settings) checkCatalog(o connector.Options) error {
	restOnly := []connector.Option{token, credential, oauthServer, oauthScope}
	var needed, refused []connector.Option
	switch s.kind {
	case "rest":
		needed = []connector.Option{catalogURI}
	case "hadoop":
		needed, refused = []connector.Option{warehouse}, append(restOnly, catalogURI)
	case "sql":
		needed, refused = []connector.Option{catalogURI, catalogName}, restOnly
	case "":
		return invalid("option 'catalog-type' is required").Hint("The choices are: rest, hadoop, sql.")
	default:
		return sqlerr.New(sqlerr.FeatureNotSupported, "catalog-type '%s' is not supported", catalogType.Get(o)).
			Hint("The choices are: rest, hadoop, sql. The last reads the tables of a JDBC catalog.")
	}
	for _, option := range needed {
		if option.Get(o) == "" {
			return invalid("a %s catalog needs option '%s'", s.kind, option.Key)
		}
	}
	for _, option := range refused {
		if _, ok := o[option.Key]; ok {
			return invalid("a %s catalog has no option '%s'", s.kind, option.Key)
		}
	}
	if slices.ContainsFunc(append(strings.Split(s.database, "."), s.name), func(part string) bool {
		return strings.Trim(part, ".") == "" || strings.ContainsAny(part, "/\x00")
	}) {
		return invalid("%q is not a valid name for an Iceberg table", s.database+"."+s.name)
	}
	if (s.s3.AccessKey == "") != (s.s3.SecretKey == "") {
		return invalid("options '%s' and '%s' must be given together", s3AccessKey.Key, s3SecretKey.Key)
	}
	if _, _, onS3 := splitS3(warehouse.Get(o)); s.kind != "rest" && warehouse.Get(o) != "" && !onS3 {
		if _, err := connector.LocalPath(warehouse.Get(o)); err != nil {
			return sqlerr.From(err).Hint("Give a local path, a file:// URI or s3://bucket/prefix.")
		}
	}
	switch s.kind {
	case "rest":
		return checkREST(o)
	case "sql":
		_, _, err := parseDatabaseURI(catalogURI.Get(o))
		return err
	}
	return nil
}

func (s settings) checkRange() error {
	switch ranged := s.start != nil || s.end != nil; {
	case s.streaming && s.end != nil:
		return invalid("a streaming read has no end, so it cannot take 'end-snapshot-id'").
			Hint("To read a range of snapshots, set 'streaming' = 'false'.")
	case s.streaming && s.snapshot != nil:
		return invalid("a streaming read follows the table, so it cannot take 'snapshot-id'").
			Hint("To follow it after that snapshot, use 'start-snapshot-id'. To read that snapshot alone, set 'streaming' = 'false'.")
	case s.streaming && s.asOf != nil:
		return invalid("a streaming read does not stay at one time, so it cannot take 'as-of-timestamp'").
			Hint("To follow the table from that time, use 'start-snapshot-timestamp'. To read it as it was, set 'streaming' = 'false'.")
	case !s.streaming && (s.strategy != "" || s.startTime != nil):
		return invalid("'starting-strategy' and 'start-snapshot-timestamp' are for a streaming read").Hint("Set 'streaming' = 'true'.")
	case s.snapshot != nil && s.asOf != nil, ranged && (s.snapshot != nil || s.asOf != nil):
		return invalid("give only one of 'snapshot-id', 'as-of-timestamp' and a range")
	case s.end != nil && s.start == nil:
		return invalid("'end-snapshot-id' needs 'start-snapshot-id'").Hint("To read the table as it was at a snapshot, use 'snapshot-id'.")
	case s.start != nil && s.startTime != nil:
		return invalid("give only one of 'start-snapshot-id' and 'start-snapshot-timestamp'")
	case s.strategy != "" && (s.strategy == fromID) != (s.start != nil):
		return invalid("'start-snapshot-id' goes with the starting strategy %s, which needs it, or with none", fromID)
	case s.strategy != "" && (s.strategy == fromTimestamp) != (s.startTime != nil):
		return invalid("'start-snapshot-timestamp' goes with the starting strategy %s, which needs it, or with none", fromTimestamp)
	}
	return nil
}
