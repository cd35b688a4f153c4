package enrich

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/asofdb/asof/interop/peers"
)

// Usage is what an engine's process used to run the job.
type Usage struct {
	Wall, CPU time.Duration
	// PeakBytes is the peak of resident memory.
	PeakBytes int64
}

// An Engine runs a script to its end, with its own files in the empty directory dir.
type Engine func(ctx context.Context, script, dir string) (Usage, error)

// Checkpointing returns the engine with another interval between checkpoints than the script's.
func (e Engine) Checkpointing(interval time.Duration) Engine {
	return func(ctx context.Context, script, dir string) (Usage, error) {
		before, rest, _ := strings.Cut(script, setInterval)
		_, after, _ := strings.Cut(rest, ";")
		return e(ctx, fmt.Sprintf("%s%s'%d ms';%s", before, setInterval, interval.Milliseconds(), after), dir)
	}
}

// Asof is the engine of an asof binary. Its whole process is timed.
func Asof(binary string) Engine {
	return func(ctx context.Context, script, dir string) (Usage, error) {
		file := filepath.Join(dir, "enrich.sql")
		if err := os.WriteFile(file, []byte(script), 0o644); err != nil {
			return Usage{}, err
		}
		cmd := exec.CommandContext(ctx, binary, "run", file, "--data-dir", filepath.Join(dir, "data"))
		began := time.Now()
		printed, err := cmd.CombinedOutput()
		wall := time.Since(began)
		if err != nil {
			return Usage{}, fmt.Errorf("asof run: %w\n%s", err, printed)
		}
		process := cmd.ProcessState
		return Usage{Wall: wall, CPU: process.UserTime() + process.SystemTime(), PeakBytes: PeakBytes(process)}, nil
	}
}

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
	run, err := peers.RunFlink(ctx, dir, peers.FlinkJob{
		Script:   strings.Replace(script, "INSERT INTO", tuning+"INSERT INTO", 1),
		Settings: settings,
		JVM:      []string{"-Xms12g", "-Xmx12g", "-XX:+UseParallelGC"},
	})
	if err != nil {
		if f.Aligned && strings.Contains(err.Error(), "KafkaPartitionSplitReader.pauseOrResumeSplits") {
			err = ErrAlignmentCrash
		}
		return Usage{}, err
	}
	return Usage{Wall: run.Wall, CPU: run.CPU, PeakBytes: PeakBytes(run.Process)}, nil
}

// PeakBytes returns the most resident memory that a process has had.
func PeakBytes(process *os.ProcessState) int64 {
	peak := process.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak << 10
}

// RunFiles runs the job from file to file, under the empty directory dir, and
// fails unless the output is right.
func (d Data) RunFiles(ctx context.Context, engine Engine, dir string) (Usage, error) {
	if err := d.warm(); err != nil {
		return Usage{}, err
	}
	output := filepath.Join(dir, "output")
	usage, err := engine(ctx, d.FileScript(output), dir)
	if err != nil {
		return Usage{}, err
	}
	return usage, d.CheckFiles(output)
}

// RunKafka is RunFiles for a broker that holds the data set. The output goes
// to a topic named after dir, which is deleted once it has been found right.
func (d Data) RunKafka(ctx context.Context, engine Engine, dir string, kafka *peers.Kafka) (Usage, error) {
	return d.runKafka(ctx, engine, dir, kafka, orders, jsonOrders)
}

func (d Data) runKafka(ctx context.Context, engine Engine, dir string, kafka *peers.Kafka, ordersTopic, ordersFormat string) (Usage, error) {
	output := "enriched-" + filepath.Base(dir)
	if err := kafka.CreateTopic(ctx, output, Partitions); err != nil {
		return Usage{}, err
	}
	usage, err := engine(ctx, kafkaScript(kafka.Addr, ordersTopic, ordersFormat, output), dir)
	if err != nil {
		return Usage{}, err
	}
	if err := d.checkTopic(ctx, kafka, output); err != nil {
		return Usage{}, err
	}
	return usage, kafka.DeleteTopic(ctx, output)
}
