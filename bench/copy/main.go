// Command copy copies the records of one topic to another with franz-go, and
// does nothing else. It is the floor that the Kafka cases are compared with.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func main() {
	broker := flag.String("broker", "", "the broker's `address`")
	from := flag.String("from", "", "the `topic` to read, from its start")
	to := flag.String("to", "", "the `topic` to write, which has as many partitions")
	records := flag.Int("records", 0, "copy this many records in transactions, and exit; with 0, copy without transactions until a signal")
	interval := flag.Duration("interval", 10*time.Second, "the time between commits")
	flag.Parse()

	// Few records are alive at a time, so by default the collector would run constantly.
	debug.SetGCPercent(400)
	// The producer's settings are those of asof's sink.
	opts := []kgo.Opt{
		kgo.SeedBrokers(*broker),
		kgo.ConsumeTopics(*from),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxWait(500 * time.Millisecond),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerBatchMaxBytes(1 << 20),
		kgo.ProducerLinger(5 * time.Millisecond),
		kgo.MaxBufferedRecords(1 << 20),
		kgo.MaxBufferedBytes(32 << 20),
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if *records > 0 {
		err = copyInTransactions(ctx, opts, *to, *records, *interval)
	} else {
		err = copyPlainly(ctx, opts, *to)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "copy:", err)
		os.Exit(1)
	}
}

// copyInTransactions commits the records together with the offsets that they were read up to.
func copyInTransactions(ctx context.Context, opts []kgo.Opt, to string, records int, interval time.Duration) error {
	session, err := kgo.NewGroupTransactSession(append(opts, kgo.ConsumerGroup(to), kgo.TransactionalID(to))...)
	if err != nil {
		return err
	}
	defer session.Close()
	for records > 0 {
		if err := session.Begin(); err != nil {
			return err
		}
		var failure firstFailure
		for began := time.Now(); records > 0 && time.Since(began) < interval; {
			n, err := forward(ctx, session.Client(), session.PollFetches(ctx), to, failure.note)
			if err != nil {
				return err
			}
			records -= n
		}
		if err := session.Client().Flush(ctx); err != nil || failure.err != nil {
			return errors.Join(err, failure.err)
		}
		if committed, err := session.End(ctx, kgo.TryCommit); err != nil || !committed {
			return errors.Join(errors.New("a transaction was not committed"), err)
		}
	}
	return nil
}

// firstFailure may be read once the client has been flushed. The client calls
// note from one goroutine at a time.
type firstFailure struct{ err error }

func (f *firstFailure) note(_ *kgo.Record, err error) {
	if err != nil && f.err == nil {
		f.err = err
	}
}

func copyPlainly(signalled context.Context, opts []kgo.Opt, to string) error {
	client, err := kgo.NewClient(opts...)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, fail := context.WithCancelCause(signalled)
	defer fail(nil)
	sent := func(_ *kgo.Record, err error) {
		if err != nil {
			fail(err)
		}
	}
	for ctx.Err() == nil {
		if _, err := forward(ctx, client, client.PollFetches(ctx), to, sent); err != nil {
			fail(err)
		}
	}
	if signalled.Err() != nil {
		return nil
	}
	return context.Cause(ctx)
}

// forward produces the very records that were fetched, each to its own partition, and counts them.
func forward(ctx context.Context, client *kgo.Client, fetches kgo.Fetches, to string, sent func(*kgo.Record, error)) (int, error) {
	if err := fetches.Err(); err != nil {
		return 0, err
	}
	for record := range fetches.RecordsAll() {
		record.Topic = to
		client.Produce(ctx, record, sent)
	}
	return fetches.NumRecords(), nil
}
