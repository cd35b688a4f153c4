package peers

import (
	"context"
	"path/filepath"
	"strconv"
	"time"
)

// StreamsJob is the benchmark's join as a Kafka Streams application. java/EnrichOrders.java describes it.
type StreamsJob struct {
	// Orders, Customers and Output are topics. The names of the application's own start with Output and a dash.
	Orders, Customers, Output string
	// Grace is how long the join holds an order. With zero it has no buffer.
	Grace time.Duration
	// JVM holds options for the java command.
	JVM []string
}

// RunStreams runs a job to its end, with its log and state in dir. It is timed from its first record.
func (k *Kafka) RunStreams(ctx context.Context, dir string, job StreamsJob) (JobRun, error) {
	path, err := compiled(ctx, "streams.xml", "EnrichOrders.java")
	if err != nil {
		return JobRun{}, err
	}
	args := append([]string{"-Djava.io.tmpdir=" + dir}, job.JVM...)
	args = append(args, "EnrichOrders", k.Addr, job.Orders, job.Customers, job.Output, strconv.FormatInt(job.Grace.Milliseconds(), 10), dir)
	return runJob(ctx, "Kafka Streams", filepath.Join(dir, "streams.log"), path, args...)
}
