package config

import "time"

// The values of RetryPolicy.
const (
	RetryFixed = "fixed"
	RetryNone  = "none"
)

const dfs = "state.changelog.dstl.dfs."

// The settings of the changelog.
var (
	ChangelogEnabled = define(boolean(), true, setting{
		name:        "state.changelog.enabled",
		older:       []string{"state.backend.changelog.enabled"},
		description: "Whether a checkpoint writes only what changed. If false, every checkpoint is a materialization.",
	})
	ChangelogStorage = define(choice("filesystem"), "filesystem", setting{
		name:        "state.changelog.storage",
		older:       []string{"state.backend.changelog.storage"},
		description: "The kind of store that holds the changelog. The one kind covers local directories and S3.",
	})
	MaterializeInterval = define(duration(time.Millisecond, 30*day), 10*time.Minute, setting{
		name:        "state.changelog.periodic-materialize.interval",
		older:       []string{"state.backend.changelog.periodic-materialize.interval"},
		description: "The time after which changed state is materialized and its changelog truncated.",
	})
	MaterializeSize = define(size(1, tb), 256*mb, setting{
		name:        "state.changelog.periodic-materialize.max-size",
		description: "The size of changelog at which state is materialized sooner.",
	})
	// ChangelogBasePath is a location, or empty for the default.
	ChangelogBasePath = define(location(), "", setting{
		name: dfs + "base-path", reach: process, defaultText: "under execution.checkpointing.dir",
		description: "Where the files of the changelog are kept.",
	})
	ChangelogCompression = define(boolean(), false, setting{
		name:        dfs + "compression.enabled",
		description: "Whether the files of the changelog are compressed.",
	})
	PreemptivePersistThreshold = define(size(1, gb), 5*mb, setting{
		name:        dfs + "preemptive-persist-threshold",
		description: "The size at which changes are uploaded before a checkpoint asks for them.",
	})
	PersistDelay = define(duration(0, time.Hour), 10*time.Millisecond, setting{
		name: dfs + "persist-delay", flink: dfs + "batch.persist-delay",
		description: "How long an upload waits for more changes. The commit of a statement does not wait.",
	})
	PersistSizeThreshold = define(size(0, gb), 10*mb, setting{
		name: dfs + "persist-size-threshold", flink: dfs + "batch.persist-size-threshold",
		description: "The size of waiting changes at which an upload starts sooner.",
	})
	UploadBufferSize = define(size(1, 256*mb), mb, setting{
		name: dfs + "upload-buffer-size", flink: dfs + "upload.buffer-size",
		description: "The size of the buffer through which a changelog file is written.",
	})
	UploadThreads = define(integer(1, 256), 5, setting{
		name: dfs + "num-upload-threads", flink: dfs + "upload.num-threads",
		description: "How many uploads run at once.",
	})
	DiscardThreads = define(integer(1, 256), 1, setting{
		name: dfs + "num-discard-threads", flink: dfs + "discard.num-threads",
		description: "How many unused uploads are deleted at once.",
	})
	InFlightLimit = define(size(1, tb), 100*mb, setting{
		name: dfs + "in-flight-data-limit", flink: dfs + "upload.max-in-flight",
		description: "The size of unfinished uploads past which the job waits, if state.memory-limit allows as much.",
	})
	RetryPolicy = define(choice(RetryFixed, RetryNone), RetryFixed, setting{
		name: dfs + "retry-policy", flink: dfs + "upload.retry-policy",
		description: "Whether an upload that fails or is slow is tried again.",
	})
	UploadTimeout = define(duration(time.Millisecond, day), time.Second, setting{
		name: dfs + "upload-timeout", flink: dfs + "upload.timeout",
		description: "The time after which another attempt starts beside a slow upload. The first to finish wins.",
	})
	RetryAttempts = define(integer(1, 1000), 3, setting{
		name: dfs + "retry-max-attempts", flink: dfs + "upload.max-attempts",
		description: "The most attempts at one upload, counting the first.",
	})
	RetryDelay = define(duration(0, time.Hour), 500*time.Millisecond, setting{
		name: dfs + "retry-delay-after-failure", flink: dfs + "upload.next-attempt-delay",
		description: "The wait between a failed attempt and the next.",
	})
	CacheIdleTimeout = define(duration(0, day), 10*time.Minute, setting{
		name: dfs + "cache-idle-timeout", flink: dfs + "download.local-cache.idle-timeout-ms",
		description: "How long a changelog file that recovery downloaded is kept after its last use.",
	})
)
