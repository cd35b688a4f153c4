package engine

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/connector/kafka/broker"
)

// writeDimension writes a row for each key, and then a quarter as many updates to random ones.
func writeDimension(b *testing.B, path, format string, keys int) {
	file, err := os.Create(path)
	require.NoError(b, err)
	w, random := bufio.NewWriterSize(file, 1<<20), rand.New(rand.NewPCG(1, 2))
	var row []byte
	for i := range keys + keys/4 {
		id, op, snapshot, at := i, "r", "true", time.UnixMilli(1767261600_000+int64(i))
		if i >= keys {
			id, op, snapshot = random.IntN(keys), "u", "false"
		} else if i == keys-1 {
			snapshot = "last"
		}
		row = fmt.Appendf(row[:0], `{"id":%d,"name":"Customer %x","tier":"%s","country":"NL","updated_at":"%s"}`,
			id, random.Uint32(), []string{"basic", "silver", "gold"}[random.IntN(3)], at.UTC().Format("2006-01-02 15:04:05.000"))
		if format == "json" {
			_, err = fmt.Fprintf(w, "%s\n", row)
		} else {
			_, err = fmt.Fprintf(w, `{"before":null,"after":%s,"source":{"version":"3.5.2.Final","connector":"postgresql","name":"shop",`+
				`"ts_ms":%[2]d,"snapshot":"%[3]s","db":"shop","sequence":"[null,\"%[4]d\"]","ts_us":%[2]d000,"ts_ns":%[2]d000000,"schema":"public",`+
				`"table":"customers","txId":%[4]d,"lsn":%[4]d,"xmin":null,"origin":null,"origin_lsn":null},"transaction":null,"op":"%[5]s",`+
				`"ts_ms":%[2]d,"ts_us":%[2]d000,"ts_ns":%[2]d000000}`+"\n", row, at.UnixMilli(), snapshot, 22186624+i, op)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	require.NoError(b, w.Flush())
	require.NoError(b, file.Sync()) // or the kernel would write it out during a timed run
	require.NoError(b, file.Close())
}

// dimensionTopic starts a broker with the lines of a file in one partition, and returns the options that read them.
func dimensionTopic(b *testing.B, path string) string {
	cluster, err := broker.Start(broker.Config{})
	require.NoError(b, err)
	b.Cleanup(cluster.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addr()), kgo.AllowAutoTopicCreation(), kgo.DefaultProduceTopic("customers"),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()))
	require.NoError(b, err)
	defer client.Close()
	text, err := os.ReadFile(path)
	require.NoError(b, err)
	var sent kgo.FirstErrPromise
	for line := range bytes.Lines(text) {
		client.Produce(b.Context(), kgo.SliceRecord(line[:len(line)-1]), sent.Promise())
	}
	require.NoError(b, sent.Err())
	return fmt.Sprintf(`'connector' = 'kafka', 'topic' = 'customers', 'properties.bootstrap.servers' = '%s',
		'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset'`, cluster.Addr())
}

var benchKeys = flag.Int("keys", 1_000_000, "the size of the dimension in a benchmark")

// stopwatch adds up the time that calls take, and the processor time of all threads.
type stopwatch struct{ wall, cpu time.Duration }

func (w *stopwatch) time(b *testing.B, fn func()) {
	cpu := func() time.Duration {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	began, used := time.Now(), cpu()
	fn()
	w.wall, w.cpu = w.wall+time.Since(began), w.cpu+cpu()-used
}

// BenchmarkRestoreAgainstReload times how long a job takes to have its dimension
// ready: from a topic or a file, both in memory, and from its checkpoint after a restart.
func BenchmarkRestoreAgainstReload(b *testing.B) {
	for _, source := range []string{"kafka/debezium-json", "file/debezium-json", "file/json"} {
		b.Run(source, func(b *testing.B) {
			transport, format, _ := strings.Cut(source, "/")
			dir, keys := b.TempDir(), *benchKeys
			path, options := filepath.Join(dir, "customers.json"), `'connector' = 'filesystem', 'path' = 'customers.json'`
			if writeDimension(b, path, format, keys); transport == "kafka" {
				options = dimensionTopic(b, path)
			}
			var reload, restore stopwatch
			for b.Loop() {
				s := newServer(b, dir)
				s.run(`CREATE TABLE orders (customer BIGINT, placed TIMESTAMP(3)) APPEND ONLY`)
				s.run(`CREATE TABLE customers (id BIGINT PRIMARY KEY, name TEXT, tier TEXT, country TEXT, updated_at TIMESTAMP(3),
					WATERMARK FOR updated_at AS updated_at) WITH (%s, 'format' = '%s')`, options, format)
				probe := func(customer int) {
					s.run(`INSERT INTO orders VALUES (%d, '2026-01-02 00:00:00')`, customer)
					require.Equal(b, []string{"NL"}, s.run(`SELECT country FROM enriched WHERE customer = %d`, customer))
				}
				reload.time(b, func() {
					s.run(`CREATE MATERIALIZED VIEW enriched AS SELECT o.customer, c.country
						FROM orders o JOIN customers FOR SYSTEM_TIME AS OF o.placed c ON o.customer = c.id`)
					probe(keys - 1)
				})
				s.close()
				restore.time(b, func() {
					s.open()
					probe(keys - 2)
				})
				s.close()
				require.NoError(b, os.RemoveAll(s.config.DataDir))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(reload.wall.Seconds()/float64(b.N), "reload-s")
			b.ReportMetric(restore.wall.Seconds()/float64(b.N), "restore-s")
			b.ReportMetric(float64(reload.wall)/float64(restore.wall), "times-faster")
			b.ReportMetric(float64(reload.cpu)/float64(restore.cpu), "times-less-cpu")
		})
	}
}
