package enrich

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/asofdb/asof/interop/peers"
)

// Flink is how Flink is set up for a run. None of it changes what the job does.
type Flink struct {
	// RocksDB keeps state there and not on the heap.
	RocksDB bool
	// Aligned pauses a Kafka source whose watermark runs ahead of the others,
	// so that fewer orders wait in state. The file connector cannot do that.
	Aligned bool
}

// ErrAlignmentCrash is a race in Flink's Kafka connector 5.0: alignment pauses a
// partition that has just been read to its bound, and the job fails. The fewer
// the orders, the more event time its read-ahead covers, and the likelier that is.
var ErrAlignmentCrash = errors.New("the Flink job crashed when it paused a finished partition")

// Run is an Engine. Only the job is timed, not the JVM's start or planning.
func (f Flink) Run(ctx context.Context, script, dir string) (Usage, error) {
	settings := map[string]string{
		"pipeline.object-reuse": "true",
		"state.backend.type":    "hashmap",
		// A checkpoint of heap state writes all of it. Once that takes as long as
		// the interval, Flink would otherwise be writing one all the time.
		"execution.checkpointing.min-pause": "10 s",
	}
	if f.RocksDB {
		settings["state.backend.type"] = "rocksdb"
		settings["execution.checkpointing.incremental"] = "true"
		settings["taskmanager.memory.managed.size"] = "2g"
	}
	// Flink takes alignment only as options of a table.
	var tuning string
	if f.Aligned {
		for _, table := range []string{orders, customers} {
			tuning += fmt.Sprintf("ALTER TABLE %s SET (%s);\n", table, options(
				"scan.watermark.alignment.group", "enrich",
				"scan.watermark.alignment.max-drift", "10 min",
				"scan.watermark.alignment.update-interval", "100 ms"))
		}
	}
	forgetPeak()
	run, err := peers.RunFlink(ctx, dir, peers.FlinkJob{
		Script:   strings.Replace(script, "INSERT INTO", tuning+"INSERT INTO", 1),
		Settings: settings,
		JVM:      jvm("12g"),
	})
	if err != nil {
		if f.Aligned && strings.Contains(err.Error(), "KafkaPartitionSplitReader.pauseOrResumeSplits") {
			err = ErrAlignmentCrash
		}
		return Usage{}, err
	}
	return Usage{Wall: run.Wall, CPU: run.CPU, PeakBytes: PeakBytes(run.Process)}, nil
}
