package config

import (
	"time"

	"github.com/asofdb/asof/sql/sqlerr"
)

// The values of CheckpointMode.
const (
	ExactlyOnce = "EXACTLY_ONCE"
	AtLeastOnce = "AT_LEAST_ONCE"
)

// The values of ClaimMode.
const (
	NoClaim = "NO_CLAIM"
	Claim   = "CLAIM"
)

// The settings of checkpoints. A location is a local path or an s3:// URI, and
// is empty for its default.
var (
	CheckpointDir = define(location(), "", setting{
		name: "execution.checkpointing.dir", reach: process, defaultText: "<data-dir>/checkpoints",
		older:       []string{"state.checkpoints.dir"},
		description: "Where the catalog, the stored tables and the checkpoints of jobs are kept.",
	})
	SavepointDir = define(location(), "", setting{
		name: "execution.checkpointing.savepoint-dir", defaultText: "<data-dir>/savepoints",
		older:       []string{"state.savepoints.dir"},
		description: "Where savepoints are written.",
	})
	CheckpointInterval = define(duration(time.Millisecond, day), time.Second, setting{
		name:        "execution.checkpointing.interval",
		description: "The time between checkpoints. Exactly-once output is published at each one.",
	})
	CheckpointMinPause = define(duration(0, day), 0, setting{
		name:        "execution.checkpointing.min-pause",
		description: "The least time from the end of one periodic checkpoint to the start of the next.",
	})
	CheckpointTimeout = define(duration(time.Millisecond, day), 10*time.Minute, setting{
		name:        "execution.checkpointing.timeout",
		description: "The time after which a checkpoint that has not completed is aborted.",
	})
	CheckpointMode = define(choice(ExactlyOnce, AtLeastOnce), ExactlyOnce, setting{
		name:        "execution.checkpointing.mode",
		description: "The delivery guarantee of a sink that does not set its own.",
	})
	Incremental = define(boolean(), true, setting{
		name:        "execution.checkpointing.incremental",
		older:       []string{"state.backend.incremental"},
		description: "Whether a materialization shares files with the one before. If false, each is uploaded whole.",
	})
	CheckpointsRetained = define(integer(1, 1000), 2, setting{
		name:        "execution.checkpointing.num-retained",
		older:       []string{"state.checkpoints.num-retained"},
		description: "How many completed checkpoints a job keeps.",
	})
	InlineThreshold = define(size(0, mb), 20*kb, setting{
		name:        "execution.checkpointing.data-inline-threshold",
		older:       []string{"state.storage.fs.memory-threshold"},
		description: "State smaller than this goes inside the checkpoint's manifest.",
	})
	WriteBufferSize = define(size(1, 256*mb), 64*kb, setting{
		name:        "execution.checkpointing.write-buffer-size",
		older:       []string{"state.storage.fs.write-buffer-size"},
		description: "The size of the buffer through which a checkpoint's files are written.",
	})
	ParallelCleaning = define(boolean(), true, setting{
		name:        "execution.checkpointing.cleaner.parallel-mode",
		older:       []string{"state.checkpoint.cleaner.parallel-mode"},
		description: "Whether the files of old checkpoints are deleted several at a time.",
	})
	LocalBackup = define(boolean(), true, setting{
		name:        "execution.checkpointing.local-backup.enabled",
		description: "Whether materialized state is also kept locally, as hard links. If false, the backup is removed.",
	})
	// LocalBackupDirs is nil for the default.
	LocalBackupDirs = define(directories(), nil, setting{
		name: "execution.checkpointing.local-backup.dirs", reach: process, defaultText: "in <data-dir>",
		description: "Where the local backup is kept.",
	})
)

// The settings of recovery.
var (
	// RecoveryPath is a location, or empty if a new job starts with no state.
	RecoveryPath = define(location(), "", setting{
		name: "execution.state-recovery.path", reach: newJob,
		older:       []string{"execution.savepoint.path"},
		description: "The savepoint or retained checkpoint from which a new job starts.",
	})
	ClaimMode = define(claimMode(), NoClaim, setting{
		name: "execution.state-recovery.claim-mode", reach: newJob,
		older:       []string{"execution.savepoint-restore-mode"},
		description: "With CLAIM the job owns what it starts from, and may delete it. With NO_CLAIM it stays yours.",
	})
	IgnoreUnclaimedState = define(boolean(), false, setting{
		name: "execution.state-recovery.ignore-unclaimed-state", reach: newJob,
		older:       []string{"execution.savepoint.ignore-unclaimed-state"},
		description: "Whether state that no operator of the job claims is dropped. If false, it is an error that lists it.",
	})
	RecoverFromLocal = define(boolean(), true, setting{
		name:        "execution.state-recovery.from-local",
		older:       []string{"state.backend.local-recovery"},
		description: "Whether recovery takes a file from the local backup when its digest matches.",
	})
)

// The settings of s3:// storage. Each string is empty if it is not set.
var (
	// S3Endpoint is a scheme and a host, such as http://localhost:8333.
	S3Endpoint = define(endpoint(), "", setting{
		name: "s3.endpoint", reach: process,
		description: "The server behind s3:// locations. If empty, it is Amazon's.",
	})
	S3Region = define(text(255), "", setting{
		name: "s3.region", reach: process,
		description: "The region of the buckets.",
	})
	S3AccessKey = define(secret(), "", setting{
		name: "s3.access-key", reach: process, flink: "s3.access.key",
		description: "The ID of the access key. It is a secret.",
	})
	S3SecretKey = define(secret(), "", setting{
		name: "s3.secret-key", reach: process, flink: "s3.secret.key",
		description: "The key with which requests are signed. It is a secret.",
	})
	S3PathStyle = define(boolean(), false, setting{
		name: "s3.path-style-access", reach: process, flink: "s3.path.style.access",
		description: "Whether the bucket is named in a request's path instead of its host.",
	})
)

func claimMode() kind[string] {
	k := choice(NoClaim, Claim)
	choose := k.parse
	k.parse = func(s string) (string, error) {
		if sameWord(s, "LEGACY") {
			return "", sqlerr.New(sqlerr.FeatureNotSupported, "LEGACY is not supported, since it leaves unclear who may delete the files").
				Hint("Use NO_CLAIM to keep the savepoint, or CLAIM to hand it to the job.")
		}
		return choose(s)
	}
	return k
}
