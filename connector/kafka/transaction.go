package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// abortWait is the longest that a failed Publish spends on aborting.
const abortWait = time.Second

// transactionalWriter writes exactly once, through the job's outbox.
//
// An epoch's records and its marker are committed together, so the marker says
// exactly what is published. Recover reads it after fencing, when no earlier
// transaction can still commit. No transaction outlives a Publish, so neither its
// timeout nor the expiry of its id can take anything that the outbox does not hold.
//
// A writer publishes only as the producer whose claim Recover checked. An old
// process that wakes is therefore either fenced already, or fences the new one
// and then fails its claim. The new one recovers again and carries on.
type transactionalWriter struct {
	*encoder
	sink *sink
	// id is the transactional id. It holds the run, so that jobs which only share
	// a name do not fence each other.
	id string
	// progress is nil for a statement that writes once.
	progress *progress

	// open is the open epoch. It belongs to Write and Cut.
	open codec.Encoder
	// expected is the size of the last epoch.
	expected int

	// producer is nil until Recover succeeds, and after Publish fails.
	producer *producer
	identity producerIdentity
	// bulk writes the rows if there is a marker. The client ends only a transaction that it has written to.
	bulk *bulkWriter
}

type producerIdentity struct {
	id    int64
	epoch int16
}

func (w *transactionalWriter) Write(_ context.Context, b *vector.Batch) (int, error) {
	block, before := encodedBlock(b), len(w.open.Data)
	if len(block) == 0 {
		return 0, nil
	}
	if before == 0 {
		w.open.Data = make([]byte, 0, w.expected+w.expected/8)
		w.open.Uint(outputVersion)
	}
	// Append would grow a large epoch by a quarter at a time, and so copy it five times over.
	if size := len(w.open.Data) + binary.MaxVarintLen64 + len(block); size > cap(w.open.Data) {
		w.open.Data = append(make([]byte, 0, 2*size), w.open.Data...)
	}
	w.open.Bytes(block)
	return len(w.open.Data) - before, nil
}

func (w *transactionalWriter) Cut() func(context.Context) ([]byte, error) {
	data := w.open.Data
	w.open.Data, w.expected = nil, len(data)
	return func(context.Context) ([]byte, error) { return data, nil }
}

func (w *transactionalWriter) Recover(ctx context.Context, r connector.Recovery) (published uint64, err error) {
	w.Close()
	defer func() {
		if err != nil {
			w.Close()
		}
	}()
	timeout := time.Duration(w.sink.txnTimeoutMillis) * time.Millisecond
	if w.producer, err = w.sink.connect(ctx, kgo.TransactionalID(w.id), kgo.TransactionTimeout(timeout)); err != nil {
		return 0, err
	}
	if w.identity, err = w.identify(ctx); err != nil {
		return 0, err
	}
	if err := checkClaim(ctx, r); err != nil {
		return 0, err
	}
	if w.progress == nil {
		return r.Confirmed, nil
	}
	if w.bulk, err = newBulkWriter(ctx, w.sink, w.producer, w.id); err != nil {
		return 0, err
	}
	return w.progress.recover(ctx, w.sink, r)
}

func checkClaim(ctx context.Context, r connector.Recovery) error {
	if r.CheckClaim == nil {
		return nil
	}
	return r.CheckClaim(ctx)
}

// identify returns who the client writes as. The first call fences all others
// with the transactional id, and ends whatever transaction they left.
func (w *transactionalWriter) identify(ctx context.Context) (who producerIdentity, err error) {
	p := w.producer
	err = p.retry(ctx, p.producePatience, func(ctx context.Context) error {
		who.id, who.epoch, err = p.client.ProducerID(ctx)
		switch {
		case errors.Is(err, kerr.InvalidTransactionTimeout):
			return sqlerr.New(sqlerr.InvalidParameterValue, "'%s' is %d, more than the broker's transaction.max.timeout.ms",
				optTxnTimeout.Key, p.txnTimeoutMillis).Hint("Lower it or leave it out. It need only cover the writing of one checkpoint's output.")
		case err == nil && who.id < 0:
			return sqlerr.New(sqlerr.FeatureNotSupported, "Kafka at %s does not support transactions", p.name()).
				Hint("Set '%s' = '%s'.", optGuarantee.Key, atLeastOnce)
		}
		return w.about(err)
	})
	return who, err
}

func (w *transactionalWriter) about(err error) error {
	return about("transactional id "+strconv.Quote(w.id), err)
}

func (w *transactionalWriter) Publish(ctx context.Context, out connector.Output) error {
	var marker []kgo.Record
	if w.progress != nil {
		marker = append(marker, w.progress.marker(out.Epoch))
	}
	return w.transact(ctx, out.Data, marker, nil)
}

// transact commits an epoch's output together with some records for other
// topics, and whatever finish adds, if it is not nil, once they are all written.
func (w *transactionalWriter) transact(ctx context.Context, output []byte, others []kgo.Record, finish func(context.Context) error) (err error) {
	if w.producer == nil {
		return sqlerr.New(sqlerr.InternalError, "the Kafka sink was asked to publish before it had recovered")
	}
	defer func() {
		if err != nil {
			w.Close()
		}
	}()
	blocks, err := splitOutput(output)
	if err != nil {
		return err
	}
	p := w.producer
	if err := p.client.BeginTransaction(); err != nil {
		return p.explain(w.about(err))
	}
	if err = w.produce(ctx, blocks, others); err == nil && finish != nil {
		err = finish(ctx)
	}
	if err != nil {
		w.abort()
		return err
	}
	limited, cancel := context.WithTimeout(ctx, p.producePatience)
	defer cancel()
	// The client may have taken a new identity by itself, for which no claim was checked.
	if id, epoch, err := p.client.ProducerID(limited); err != nil {
		return p.explain(w.about(err))
	} else if w.identity != (producerIdentity{id, epoch}) {
		return p.explain(w.about(kerr.ProducerFenced))
	}
	if err := p.client.EndTransaction(limited, kgo.TryCommit); err != nil {
		return p.explain(w.about(err))
	}
	// Since Kafka 4.0 each commit hands out the next producer epoch.
	w.identity, err = w.identify(ctx)
	return err
}

// produce sends an epoch and the other records, and waits for the acknowledgements.
func (w *transactionalWriter) produce(ctx context.Context, blocks [][]byte, others []kgo.Record) error {
	if w.bulk == nil {
		return w.produceByClient(ctx, blocks, others)
	}
	// With the marker first, the client knows of the transaction if it is to be aborted.
	if err := w.produceByClient(ctx, nil, others); err != nil {
		return err
	}
	return w.bulk.write(ctx, w.identity, blocks)
}

func (w *transactionalWriter) produceByClient(ctx context.Context, blocks [][]byte, others []kgo.Record) error {
	p := w.producer
	for _, block := range blocks {
		if err := p.send(ctx, block); err != nil {
			return err
		}
	}
	for _, record := range others {
		if err := p.sendRecord(ctx, record); err != nil {
			return err
		}
	}
	// A flush cuts the linger short. It is wait that watches for trouble.
	flushing, stop := context.WithCancel(ctx)
	flushed := make(chan error)
	go func() { flushed <- p.client.Flush(flushing) }()
	err := p.wait(ctx, p.sent())
	stop()
	<-flushed
	return err
}

// abort spares the topic's readers from waiting for the transaction to time out.
// If it fails, the next Recover or that timeout does the same.
func (w *transactionalWriter) abort() {
	ctx, cancel := context.WithTimeout(context.Background(), min(abortWait, w.sink.patience))
	defer cancel()
	client := w.producer.client
	err := client.AbortBufferedRecords(ctx)
	if err == nil {
		// With its identity in doubt the client would get a new one, and fence a successor.
		_, _, err = client.ProducerID(ctx)
	}
	if err == nil {
		err = client.EndTransaction(ctx, kgo.TryAbort)
	}
	if err != nil {
		w.sink.log.Debug("could not abort a transaction", "transactional_id", w.id, "error", err)
	}
}

func (w *transactionalWriter) Close() {
	if w.producer != nil {
		w.producer.close()
		w.producer, w.bulk = nil, nil
	}
}
