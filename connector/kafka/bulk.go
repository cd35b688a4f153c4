package kafka

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// largestRound bounds the bytes that are sent at once.
	largestRound = 4 << 20
	// layoutLife is how long new partitions may go unused.
	layoutLife = 30 * time.Second
)

// bulkWriter adds blocks to a transaction that the client has begun and will end.
// It builds the record batches itself, since the client takes locks and makes a
// callback for each record, which costs more than all the rest of publishing.
//
// Batches go out in rounds, with at most one for each partition. The next round
// is built while one is on its way, and is sent once all of that is acknowledged.
// So a batch that is sent again is still its partition's last, and the broker
// knows it by its sequence number. After an error the writer is not used again.
//
// Nothing else may write to the topic as this producer, or the sequences would clash.
type bulkWriter struct {
	*producer
	id          string
	partitioner kgo.TopicPartitioner
	compressor  kgo.Compressor
	// implicit is set if a write adds its partition to the transaction, as it does since Kafka 4.0.
	implicit bool

	// sequences has the next number of each partition, for who.
	who       producerIdentity
	sequences map[int32]int32
	// enlisted has the partitions that were added to the present transaction.
	enlisted map[int32]bool

	layout    layout
	described time.Time
	unpacked  unpacked
}

func newBulkWriter(ctx context.Context, s *sink, p *producer, id string) (w *bulkWriter, err error) {
	w = &bulkWriter{producer: p, id: id, partitioner: s.partitioner().ForTopic(p.topic), sequences: map[int32]int32{}, enlisted: map[int32]bool{}}
	if w.compressor, err = kgo.DefaultCompressor(codecs[p.compression]); err != nil {
		return nil, err
	}
	return w, p.retry(ctx, p.patience, func(ctx context.Context) error {
		req := kmsg.NewPtrApiVersionsRequest()
		req.ClientSoftwareName, req.ClientSoftwareVersion = "asof", "1"
		resp, err := req.RequestWith(ctx, p.client)
		if err != nil {
			return err
		}
		w.implicit = slices.ContainsFunc(resp.FinalizedFeatures, func(f kmsg.ApiVersionsResponseFinalizedFeature) bool {
			return f.Name == "transaction.version" && f.MaxVersionLevel >= 2
		})
		return nil
	})
}

// write returns once every record is acknowledged.
func (w *bulkWriter) write(ctx context.Context, who producerIdentity, blocks [][]byte) error {
	if clear(w.enlisted); who != w.who {
		w.who = who
		clear(w.sequences)
	}
	if time.Since(w.described) > layoutLife {
		if err := w.retry(ctx, w.producePatience, w.locate); err != nil {
			return err
		}
	}
	partitions, led := w.partitions()
	// outcome holds that of the last round, unless that is on its way.
	outcome := make(chan error, 1)
	outcome <- nil
	err := w.gather(blocks, partitions, led, func(round []*recordBatch) error {
		if err := <-outcome; err != nil {
			outcome <- nil
			return err
		}
		go func() { outcome <- w.deliver(ctx, round) }()
		return nil
	})
	if last := <-outcome; err == nil {
		return last
	}
	return err
}

func (w *bulkWriter) locate(ctx context.Context) error {
	l, err := w.describe(ctx, w.topic)
	if err != nil {
		return err
	}
	if len(l[w.topic].leaders) == 0 {
		return about("topic "+strconv.Quote(w.topic), kerr.UnknownTopicOrPartition)
	}
	w.layout, w.described = l, time.Now()
	return nil
}

// partitions counts the topic's, and lists those for the records that may go anywhere.
func (w *bulkWriter) partitions() (n int, led []int32) {
	n = len(w.layout[w.topic].leaders)
	for number := range int32(n) {
		if w.layout.leader(partitionID{w.topic, number}).node >= 0 {
			led = append(led, number)
		}
	}
	if len(led) == 0 {
		led = []int32{0}
	}
	return n, led
}

// gather sorts the blocks' records into batches, and gives send each round of them.
func (w *bulkWriter) gather(blocks [][]byte, partitions int, led []int32, send func([]*recordBatch) error) error {
	var round []*recordBatch
	open, size := make([]*recordBatch, partitions), 0
	roundLimit := int(min(w.bufferMemory/2, largestRound))
	finish := func() error {
		for _, b := range round {
			b.seal(w.who, w.sequences[b.partition], w.compressor)
			w.sequences[b.partition] = (w.sequences[b.partition] + b.count) & math.MaxInt32
			open[b.partition] = nil
		}
		sealed := round
		round, size = nil, 0
		return send(sealed)
	}
	for _, block := range blocks {
		if err := w.unpacked.unpack(block, w.topic); err != nil {
			return err
		}
		for i := range w.unpacked.records {
			r := &w.unpacked.records[i]
			var partition int32
			if w.partitioner.RequiresConsistency(r) {
				partition = int32(w.partitioner.Partition(r, partitions))
			} else {
				partition = led[w.partitioner.Partition(r, len(led))]
			}
			if b := open[partition]; b != nil && size < roundLimit {
				if n := b.add(r, w.batchLimit); n > 0 {
					size += n
					continue
				}
			}
			if open[partition] != nil || size > 0 && size >= roundLimit {
				if err := finish(); err != nil {
					return err
				}
			}
			b := newRecordBatch(partition)
			n := b.add(r, w.batchLimit)
			if n == 0 {
				return w.refusal(r, kerr.MessageTooLarge)
			}
			open[partition], round, size = b, append(round, b), size+n
		}
	}
	if len(round) == 0 {
		return nil
	}
	return finish()
}

// deliver sends a round until all of it is acknowledged, something is refused, or patience runs out.
func (w *bulkWriter) deliver(ctx context.Context, round []*recordBatch) error {
	limited, cancel := context.WithTimeout(ctx, w.producePatience)
	defer cancel()
	for tries := 1; ; tries++ {
		var err error
		if tries > 1 {
			err = w.locate(limited)
		}
		if err == nil {
			err = w.enlist(limited, round)
		}
		if err == nil {
			round, err = w.attempt(limited, round)
		}
		switch {
		case err == nil:
			return nil
		case isRefusal(err):
			return w.refusal(&kgo.Record{Topic: w.topic}, err)
		case sleep(limited, backoff(tries)):
		case ctx.Err() != nil:
			return ctx.Err()
		default:
			return w.stuck()
		}
	}
}

// isRefusal reports whether err is a broker's answer, and one that it would give again.
func isRefusal(err error) bool {
	answer, ok := errors.AsType[*kerr.Error](err)
	return ok && !answer.Retriable && answer != kerr.ConcurrentTransactions
}
