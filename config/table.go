package config

import (
	"runtime"
	"time"
)

const (
	kb  = 1 << 10
	mb  = 1 << 20
	gb  = 1 << 30
	tb  = 1 << 40
	day = 24 * time.Hour

	maxParallelism = 1024
)

// The settings of jobs, and the limits of the process.
var (
	Parallelism = define(integer(1, maxParallelism), min(runtime.GOMAXPROCS(0), maxParallelism), setting{
		name: "parallelism.default", defaultText: "all cores",
		description: "How many workers decode, join and encode a job's batches.",
	})
	// PipelineName is empty if none is set.
	PipelineName = define(text(255), "", setting{
		name:        "pipeline.name",
		description: "The name of the job that a bare INSERT starts. If empty, the job is named after its target.",
	})
	BatchSize = define(integer(1, 65536), 2048, setting{
		name:        "execution.batch-size",
		description: "The most records that are read into one batch.",
	})
	OutboxSize = define(size(1, tb), 128*mb, setting{
		name:        "execution.outbox.max-size",
		description: "How much unpublished output a job holds before it pauses, if state.memory-limit allows as much.",
	})
	DeadLetterSize = define(size(1, tb), 256*mb, setting{
		name:        "execution.dead-letters.max-size",
		description: "The size of a job's dead letters at which the job fails.",
	})
	RestartBackoff = define(duration(time.Millisecond, day), time.Second, setting{
		name:        "restart-strategy.exponential-delay.initial-backoff",
		description: "The wait before a job first restarts after a transient failure.",
	})
	RestartMaxBackoff = define(duration(time.Millisecond, day), time.Minute, setting{
		name:        "restart-strategy.exponential-delay.max-backoff",
		description: "The longest wait between restarts.",
	})
	FlushTimeout = define(duration(time.Millisecond, day), 30*time.Second, setting{
		name:        "execution.flush.unreachable-timeout",
		description: "How long FLUSH or a query waits for a source or sink that cannot be reached.",
	})
	StatementSize = define(size(kb, gb), 16*mb, setting{
		name: "limits.statement-size", reach: process,
		description: "The longest SQL text that a client may send at once.",
	})
	NestingDepth = define(integer(4, 10000), 200, setting{
		name: "limits.nesting-depth", reach: process,
		description: "The deepest nesting in SQL and in JSON.",
	})
	RecordSize = define(size(64, gb), 16*mb, setting{
		name: "limits.record-size", reach: process,
		description: "The largest record that a source decodes.",
	})
	MaxColumns = define(integer(1, 32767), 1600, setting{
		name: "limits.columns", reach: process,
		description: "The most columns in a table or a result.",
	})
	TransactionSize = define(size(kb, tb), 1*gb, setting{
		name: "limits.transaction-size", reach: process,
		description: "The most memory that the rows of one transaction or COPY may take until they are committed.",
	})
	MaxCursors = define(integer(1, 100000), 100, setting{
		name: "limits.cursors", reach: process,
		description: "The most cursors and named portals that one connection has open.",
	})
	SubscriptionLag = define(duration(10*time.Millisecond, day), time.Minute, setting{
		name: "limits.subscription-lag", reach: process,
		description: "How far the client of a SUBSCRIBE may fall behind before it is cut off.",
	})
	MaxConnections = define(integer(1, 100000), 500, setting{
		name: "limits.connections", reach: process,
		description: "The most SQL connections that are open at once.",
	})
)

var utc = only("UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z", "Zulu", "Universal", "+00:00", "GMT+00:00", "UTC+00:00")

// The parameters that Postgres clients set or read as they connect.
var (
	_ = define(text(1024), "", setting{
		name: "application_name", reach: client,
		description: "The client's name for itself.",
	})
	// SQL_ASCII asks for no conversion, and is what psql sends in the C locale.
	_ = define(only("UTF8", "unicode", "SQL_ASCII"), "UTF8", setting{
		name: "client_encoding", reach: client,
		description: "The encoding of text on the connection.",
	})
	_ = define(only("ISO, MDY", "ISO"), "ISO, MDY", setting{
		name: "DateStyle", reach: client,
		description: "How dates are written.",
	})
	_ = define(integer(1, 3), 1, setting{
		name: "extra_float_digits", reach: client,
		description: "Each value means that a float is written with the fewest digits that read back exactly.",
	})
	// StatementTimeout is 0 for no limit.
	StatementTimeout = define(duration(0, 24*day), 0, setting{
		name: "statement_timeout", reach: client,
		description: "How long a statement may run before it is cancelled. 0 is no limit.",
	})
	DefaultReadOnly = define(boolean(), false, setting{
		name: "default_transaction_read_only", reach: client,
		description: "Whether statements and transactions are read-only unless they say otherwise.",
	})
	_ = define(only("read committed"), "read committed", setting{
		name: "transaction_isolation", reach: client,
		description: "The isolation level of transactions.",
	})
	_ = define(only("15.0"), "15.0", setting{
		name: "server_version", reach: fixed,
		description: "The version of Postgres whose dialect is spoken.",
	})
	_ = define(only("on", "true", "yes", "1"), "on", setting{
		name: "standard_conforming_strings", reach: client,
		description: "A backslash in a plain string is an ordinary character.",
	})
	_ = define(utc, "UTC", setting{
		name: "TimeZone", reach: client,
		description: "The zone in which timestamps are read and written.",
	})
)
