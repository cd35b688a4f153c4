package kafka

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// node fetches the partitions that one broker leads.
type node struct {
	*fetcher
	id   int32
	wake chan struct{}
	// queued is the size of its chunks that wait for Read. It is under fetcher.mu.
	queued int
	arena  recordArena

	decompressor decompressor
}

// request is one partition's part of a fetch: its cursor, as it was then.
type request struct {
	cursor
	live *cursor
}

func (n *node) run() {
	for failures := 0; n.ctx.Err() == nil; {
		requests := n.plan()
		if len(requests) == 0 {
			select {
			case <-n.wake:
			case <-n.ctx.Done():
			}
			continue
		}
		err := n.fetch(requests)
		if err == nil {
			failures = 0
			continue
		}
		if err = n.cluster.explain(err); !sqlerr.Transient(err) {
			n.fail(err)
			return
		}
		failures++
		signal(n.stale)
		sleep(n.ctx, backoff(failures))
	}
}

// plan returns the partitions to fetch now. Those that have gone longest without
// data come first, since a broker fills its answer in the order it was asked.
func (n *node) plan() []request {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.queued >= n.cluster.within(readAhead) {
		return nil
	}
	var requests []request
	for _, c := range n.cursors {
		if c.leader.node == n.id && !c.position.Ended() {
			requests = append(requests, request{*c, c})
		}
	}
	slices.SortFunc(requests, func(a, b request) int { return cmp.Or(cmp.Compare(a.moved, b.moved), a.id.compare(b.id)) })
	return requests
}

// fetch queues what the broker has. A fault in one partition does not hold up the others.
func (n *node) fetch(requests []request) error {
	var err error
	note := func(fault error) {
		if fault != nil && (err == nil || !sqlerr.Transient(n.cluster.explain(fault))) {
			err = fault
		}
	}
	requests = slices.DeleteFunc(requests, func(r request) bool {
		fault := n.checkTruncation(r)
		if note(fault); fault != nil {
			n.meet(r, fault)
		}
		return fault != nil
	})
	if len(requests) == 0 {
		return err
	}
	answers, fault := n.send(requests)
	if note(fault); fault != nil {
		for _, r := range requests {
			n.meet(r, fault)
		}
		return err
	}
	n.decompressor = n.cluster.newDecompressor()
	// first holds while every partition before this one was at its end.
	first := true
	for _, r := range requests {
		answer := answers[r.id]
		if answer != nil && answer.ErrorCode == 0 && len(answer.RecordBatches) == 0 && n.reach(answer) <= r.position.Offset {
			if answer.HighWatermark > r.position.Offset {
				n.meet(r, errUncommitted)
			} else {
				n.meet(r, nil)
			}
			continue
		}
		var fault error
		switch {
		case answer == nil:
		case answer.ErrorCode == kerr.OffsetOutOfRange.Code:
			fault = n.outOfRange(r)
		case answer.ErrorCode != 0:
			fault = about(r.id.String(), kerr.ErrorForCode(answer.ErrorCode))
		case len(answer.RecordBatches) > 0:
			fault = n.parse(r, answer)
		case first:
			fault = n.crossHollow(r, n.reach(answer))
		}
		first = false
		n.meet(r, fault)
		note(fault)
	}
	return err
}

// reach returns the offset up to which an answer's partition can be read.
func (n *node) reach(answer *kmsg.FetchResponseTopicPartition) int64 {
	if n.cluster.readCommitted {
		return answer.LastStableOffset
	}
	return answer.HighWatermark
}

func (n *node) send(requests []request) (map[partitionID]*kmsg.FetchResponseTopicPartition, error) {
	p := n.cluster.properties
	req := kmsg.NewPtrFetchRequest()
	req.MaxWaitMillis, req.MinBytes, req.MaxBytes = int32(p.fetchWaitMillis), int32(p.fetchMin), int32(p.fetchMax)
	req.IsolationLevel = isolationLevel(p.readCommitted)
	names := map[[16]byte]string{}
	for _, r := range requests {
		if last := len(req.Topics) - 1; last < 0 || req.Topics[last].Topic != r.id.topic {
			req.Topics = append(req.Topics, kmsg.FetchRequestTopic{Topic: r.id.topic, TopicID: r.topicID})
			names[r.topicID] = r.id.topic
		}
		part := kmsg.NewFetchRequestTopicPartition()
		part.Partition, part.CurrentLeaderEpoch = r.id.number, r.leader.epoch
		part.FetchOffset, part.PartitionMaxBytes = r.position.Offset, int32(p.partitionFetchMax)
		topic := &req.Topics[len(req.Topics)-1]
		topic.Partitions = append(topic.Partitions, part)
	}
	resp, err := req.RequestWith(n.ctx, n.cluster.client.Broker(int(n.id)))
	if err != nil {
		return nil, err
	}
	answers := make(map[partitionID]*kmsg.FetchResponseTopicPartition, len(requests))
	for _, t := range resp.Topics {
		name := cmp.Or(t.Topic, names[t.TopicID])
		for i := range t.Partitions {
			answers[partitionID{name, t.Partitions[i].Partition}] = &t.Partitions[i]
		}
	}
	return answers, kerr.ErrorForCode(resp.ErrorCode)
}

// parse queues the records of an answer, and moves the position past markers,
// aborted records and gaps as well.
func (n *node) parse(r request, answer *kmsg.FetchResponseTopicPartition) error {
	position, budget := r.inEpochOf(answer.RecordBatches), n.decompressor
	if chunks := (plainBatches{id: r.id, batchSize: n.batchSize, decompressor: &n.decompressor, position: position}).read(answer); chunks != nil {
		n.enqueue(n, r.live, r.position.Offset, chunks)
		return nil
	}
	n.decompressor = budget
	opts := kgo.ProcessFetchPartitionOpts{Offset: r.position.Offset, Partition: r.id.number, Pools: []kgo.Pool{&n.arena}}
	if n.cluster.readCommitted {
		opts.IsolationLevel = kgo.ReadCommitted()
	}
	defer n.arena.reset()
	parsed, next := kgo.ProcessFetchPartition(opts, answer, &n.decompressor, nil)
	records := parsed.Records
	switch tooLarge := errors.Is(parsed.Err, kgo.ErrMaxDecompress); {
	case tooLarge && next <= r.position.Offset:
		return n.cluster.batchTooLarge(r.id, r.position.Offset)
	case tooLarge, errors.Is(parsed.Err, errBudgetSpent):
		// The parser has stopped before that batch.
	case parsed.Err != nil:
		// The parser may have stepped over the batch that it could not read.
		if len(records) == 0 {
			return sqlerr.New(sqlerr.DataCorrupted, "could not read %s at offset %d: %s", r.id, r.position.Offset, parsed.Err.Error())
		}
		next = records[len(records)-1].Offset + 1
	}
	if stop := r.position.Stop; stop != connector.Unbounded && next > stop {
		within, _ := slices.BinarySearchFunc(records, stop, func(r *kgo.Record, stop int64) int { return cmp.Compare(r.Offset, stop) })
		records, next = records[:within], stop
	}
	if next > r.position.Offset {
		n.enqueue(n, r.live, r.position.Offset, newChunks(r.id, position, records, next, n.batchSize))
	}
	return nil
}

// crossHollow moves past offsets at the end of a partition whose batches have
// all been compacted away. The broker then reports an end beyond the position
// but sends nothing.
//
// Skipping wrongly would lose rows, so the other reasons for an empty answer are
// ruled out. The size limits never hold back the first partition in a fetch that
// has data, and r is the first that could. A read from tiered storage that times
// out is empty too, so the position must be in the local log. And it must happen twice.
func (n *node) crossHollow(r request, end int64) error {
	if r.position.Stop != connector.Unbounded {
		end = min(end, r.position.Stop)
	}
	if r.hollowTo <= r.position.Offset {
		n.mu.Lock()
		defer n.mu.Unlock()
		if r.live.position == r.position {
			r.live.hollowTo = end
		}
		return nil
	}
	ctx, cancel := context.WithTimeout(n.ctx, n.cluster.patience)
	defer cancel()
	l := layout{r.id.topic: {leaders: map[int32]leader{r.id.number: r.leader}}}
	local, err := n.cluster.listOffsets(ctx, l, []partitionID{r.id}, atEarliestLocal, false)
	switch {
	case errors.Is(err, kerr.UnsupportedVersion): // too old to have tiered storage
	case err != nil:
		return err
	case local[r.id] > r.position.Offset:
		return nil
	}
	n.enqueue(n, r.live, r.position.Offset, newChunks(r.id, r.inEpochOf(nil), nil, min(r.hollowTo, end), n.batchSize))
	return nil
}

// outOfRange finds out what is missing. Its error is transient if nothing is.
func (n *node) outOfRange(r request) error {
	err := n.locate(func(ctx context.Context, l layout) error {
		first, err := n.cluster.listOffsets(ctx, l, []partitionID{r.id}, atEarliest, false)
		if err != nil {
			return err
		}
		end, err := n.cluster.listOffsets(ctx, l, []partitionID{r.id}, atLatest, false)
		if err != nil {
			return err
		}
		if err := checkRange(r.id, r.position.Offset, first[r.id], end[r.id]); err != nil {
			return err.Hint("Retention or truncation has removed records that the job needs. To go on without them, create the job again.")
		}
		return nil
	})
	if err != nil {
		return err
	}
	return about(r.id.String(), kerr.OffsetOutOfRange)
}

// recordArena lends the parser its records, which live only until they are
// copied into chunks. It implements kgo.PoolRecords.
type recordArena struct{ records []kgo.Record }

func (a *recordArena) GetRecords(n int) []kgo.Record {
	used := len(a.records)
	if used+n > cap(a.records) {
		a.records, used = make([]kgo.Record, 0, 2*used+n), 0
	}
	a.records = a.records[:used+n]
	return a.records[used : used+n : used+n]
}

func (*recordArena) PutRecords([]kgo.Record) {}

func (a *recordArena) reset() {
	clear(a.records)
	a.records = a.records[:0]
}
