package kafka

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/sql/sqlerr"
)

// producedOverhead is about what the client holds for a record beyond its bytes.
const producedOverhead = 256

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

// producer sends blocks, and tracks which have been acknowledged. One goroutine
// sends while any may wait. Its first failure is its last: it is then only fit
// to be closed, so nothing rests on how the client would recover.
type producer struct {
	*cluster
	topic string
	// topicLimit is the topic's max.message.bytes, or 0 if that is not known.
	topicLimit int64
	// batchLimit is the size of the largest batch. One that the broker finds too large is not split.
	batchLimit int
	// answered counts the records whose fate is known, to tell slow from stuck.
	answered atomic.Int64

	mu sync.Mutex
	// flying holds the parcels from number settled on, in the order they were sent.
	flying  []*parcel
	settled int64
	held    int64
	err     error
	// changed is closed and replaced when settled or err changes.
	changed chan struct{}
}

// parcel is a block on its way.
type parcel struct {
	unpacked
	size int64
	// unanswered is counted down by the client's callbacks. landed is under producer.mu.
	unanswered atomic.Int64
	landed     bool
}

var parcelPool = sync.Pool{New: func() any { return new(parcel) }}

// connect creates the topic if it is missing, and returns a producer for it.
func (s *sink) connect(ctx context.Context, opts ...kgo.Opt) (*producer, error) {
	admin, err := newCluster(&s.properties)
	if err != nil {
		return nil, err
	}
	defer admin.close()
	if err := s.ensureOutput(ctx, admin); err != nil {
		return nil, err
	}
	p := &producer{topic: s.topic, changed: make(chan struct{})}
	if p.topicLimit, err = admin.maxMessageBytes(ctx, s.topic); err != nil {
		return nil, err
	}
	if p.batchLimit = int(s.maxRequest); p.topicLimit > 0 {
		p.batchLimit = int(max(min(s.maxRequest, p.topicLimit), 512))
	}
	p.cluster, err = newCluster(&s.properties, slices.Concat([]kgo.Opt{
		kgo.RecordPartitioner(s.partitioner()),
		kgo.ProducerBatchCompression(codecs[s.compression]),
		kgo.ProducerBatchMaxBytes(int32(p.batchLimit)),
		kgo.BrokerMaxWriteBytes(int32(p.batchLimit + 32<<20)),
		kgo.ProducerLinger(time.Duration(s.lingerMillis) * time.Millisecond),
		kgo.MaxBufferedRecords(math.MaxInt32), // send bounds the buffer, a block at a time
	}, opts)...)
	if err != nil {
		return nil, err
	}
	return p, nil
}

// send hands a block's records to the client, once there is room for them.
func (p *producer) send(ctx context.Context, block []byte) error {
	pc := parcelPool.Get().(*parcel)
	if err := pc.unpack(block, p.topic); err != nil {
		return err
	}
	return p.sendParcel(ctx, pc)
}

func (p *producer) sendRecord(ctx context.Context, r kgo.Record) error {
	return p.sendParcel(ctx, &parcel{unpacked: unpacked{records: []kgo.Record{r}}})
}

func (p *producer) sendParcel(ctx context.Context, pc *parcel) error {
	// The parcel may be in other hands as soon as its last record is.
	records := pc.records
	if len(records) == 0 {
		return nil
	}
	if err := p.await(ctx, func() bool { return p.held < p.bufferMemory }); err != nil {
		return err
	}
	pc.size, pc.landed = int64(len(pc.data)+producedOverhead*len(records)), false
	pc.unanswered.Store(int64(len(records)))
	p.mu.Lock()
	p.flying, p.held = append(p.flying, pc), p.held+pc.size
	p.mu.Unlock()

	promise := func(r *kgo.Record, err error) {
		if err != nil {
			p.fail(p.refusal(r, err))
		}
		p.answered.Add(1)
		if pc.unanswered.Add(-1) == 0 {
			p.land(pc)
		}
	}
	for i := range records {
		p.client.Produce(context.Background(), &records[i], promise)
	}
	return nil
}

func (p *producer) land(pc *parcel) {
	p.mu.Lock()
	defer p.mu.Unlock()
	pc.landed = true
	for len(p.flying) > 0 && p.flying[0].landed {
		first := p.flying[0]
		p.flying[0] = nil
		p.flying, p.settled, p.held = p.flying[1:], p.settled+1, p.held-first.size
		if p.err == nil {
			parcelPool.Put(first)
		}
	}
	p.announce()
}

func (p *producer) announce() {
	close(p.changed)
	p.changed = make(chan struct{})
}

func (p *producer) fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil {
		p.err = err
		p.announce()
	}
}

// sent returns a mark that stands for everything sent so far.
func (p *producer) sent() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.settled + int64(len(p.flying))
}

// wait returns once everything before a mark has been acknowledged.
func (p *producer) wait(ctx context.Context, mark int64) error {
	return p.await(ctx, func() bool { return p.settled >= mark })
}

// await waits until done, which is called under p.mu. It takes as long as it
// takes while records are being acknowledged, and fails when they stop.
func (p *producer) await(ctx context.Context, done func() bool) error {
	const checks = 8
	var ticker *time.Ticker
	answered, stuck := p.answered.Load(), 0
	for {
		p.mu.Lock()
		err, ok, changed := p.err, done(), p.changed
		p.mu.Unlock()
		if err != nil || ok {
			return err
		}
		if ticker == nil {
			ticker = time.NewTicker(p.producePatience / checks)
			defer ticker.Stop()
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
			if now := p.answered.Load(); now != answered {
				answered, stuck = now, 0
			} else if stuck++; stuck == checks {
				p.fail(p.stuck())
			}
		}
	}
}

func (p *producer) stuck() error {
	return p.outage(errors.New("it has stopped acknowledging records for topic " + strconv.Quote(p.topic)))
}

// refusal explains why a record was not written.
func (p *producer) refusal(r *kgo.Record, err error) error {
	const then = ", then resume the job. No row is lost."
	size := int64(len(r.Key) + len(r.Value) + batchOverhead)
	for _, h := range r.Headers {
		size += int64(len(h.Key) + len(h.Value) + headerFraming)
	}
	switch {
	case errors.Is(err, kerr.MessageTooLarge) && size > p.maxRequest:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a record of %d bytes for topic %q is larger than '%s', which is %d",
			size, r.Topic, optMaxRequest.Key, p.maxRequest).Hint("Raise that option" + then)
	case errors.Is(err, kerr.MessageTooLarge) && p.topicLimit > 0 && size > p.topicLimit:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a record of %d bytes is larger than max.message.bytes of topic %q, which is %d",
			size, r.Topic, p.topicLimit).Hint("Raise the topic's max.message.bytes" + then)
	case errors.Is(err, kerr.MessageTooLarge):
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a batch of records is larger than max.message.bytes of topic %q", r.Topic).
			Hint("Raise the topic's max.message.bytes to %d"+then, p.maxRequest)
	case errors.Is(err, kerr.RecordListTooLarge):
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a batch of records is larger than segment.bytes of topic %q", r.Topic).
			Hint("Raise the topic's segment.bytes" + then)
	case errors.Is(err, kerr.InvalidTimestamp):
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "topic %q refused a record whose timestamp is too far from the broker's clock", r.Topic).
			Hint("Raise the topic's message.timestamp.before.max.ms or message.timestamp.after.max.ms" + then)
	case errors.Is(err, kerr.InvalidRecord):
		return sqlerr.New(sqlerr.DataException, "topic %q refused a record: %s", r.Topic, err.Error()).
			Hint("A compacted topic takes only records with keys. Check the topic's cleanup.policy" + then)
	}
	return p.explain(about("writing to topic "+strconv.Quote(r.Topic), err))
}
