package kafka

import (
	"context"
	"errors"
	"strconv"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// term implements connector.Term. It is exactly once for three reasons.
//
// Offsets are added to a transaction under the generation in which the term
// began, and Kafka refuses them once there is a later one. So a member that has
// lost a partition, knowingly or not, cannot commit what it has made of it.
//
// If they were added in time, the next holder's question for stable offsets
// waits until that transaction has ended, either way.
//
// After any failure the term is over. The next takes a new producer epoch, which
// ends what this one has left open, and then asks for the offsets like any other
// holder. So it is never necessary to know whether a commit has happened.
type term struct {
	member *member
	seat   *seat
	starts []connector.Position
	over   chan struct{}
	// letterLimit is the most bytes in a dead letter.
	letterLimit int

	// mu is held through a commit. writer is nil once the term is over.
	mu     sync.Mutex
	writer *transactionalWriter
}

func (m *member) begin(ctx context.Context, s *seat) (_ *term, err error) {
	out := *m.sink
	if !out.has(optTxnTimeout) {
		// A dead member's transaction holds up its partitions, and should not for longer than its silence does.
		copied := *out.table
		copied.txnTimeoutMillis, out.table = m.spec.Timeout.Milliseconds(), &copied
	}
	t := &term{member: m, seat: s, over: make(chan struct{})}
	t.writer = &transactionalWriter{sink: &out, id: optIDPrefix.Get(out.Options) + "-" + m.name + "-" + m.spec.Write.Run}
	defer func() {
		if err != nil {
			t.end()
		}
	}()
	if _, err := t.writer.Recover(ctx, connector.Recovery{}); err != nil {
		return nil, err
	}
	// Every commit has a marker, which is what writing in bulk needs.
	if t.writer.bulk, err = newBulkWriter(ctx, &out, t.writer.producer, t.writer.id); err != nil {
		return nil, err
	}
	if t.letterLimit, err = m.letterLimit(ctx, t.writer.producer); err != nil {
		return nil, err
	}
	charter, err := m.foundedCharter(ctx, m.admin)
	if err != nil {
		return nil, err
	} else if charter.heir != "" {
		return nil, m.disbanded()
	}
	if err := m.markerTopic.ensure(ctx, m.admin); err != nil {
		return nil, err
	}
	t.starts, err = m.positions(ctx, m.admin, charter, s.partitions)
	return t, err
}

func (g *group) letterLimit(ctx context.Context, p *producer) (int, error) {
	if err := g.ensureLetters(ctx, p.cluster); err != nil {
		return 0, err
	}
	own, err := p.maxMessageBytes(ctx, g.name+lettersSuffix)
	limit := g.sink.maxRequest
	for _, other := range []int64{own, p.topicLimit} {
		if other > 0 {
			limit = min(limit, other)
		}
	}
	return int(limit), err
}

func (t *term) Starts() []connector.Position { return t.starts }

func (t *term) Over() <-chan struct{} { return t.over }

func (t *term) Open(spec connector.ReadSpec) (connector.Reader, error) {
	from := make([]connector.Partition, len(t.starts))
	for i, p := range t.starts {
		from[i] = p.Partition
	}
	return (&source{table: t.member.facts, lent: true}).Open(spec, from)
}

// end waits for a commit that is under way, which in an orderly rebalance is still in time. t may be nil.
func (t *term) end() {
	if t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.close()
	}
}

func (t *term) close() {
	if t.writer != nil {
		t.writer.Close()
		t.writer = nil
		close(t.over)
	}
}

func (t *term) Commit(ctx context.Context, c connector.Commit) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.writer == nil {
		return connector.ErrTermOver
	}
	m, w := t.member, t.writer
	var records []kgo.Record
	for _, letter := range c.Letters {
		records = append(records, t.letterRecord(letter))
	}
	notes := make([]string, len(c.Positions))
	for i, p := range c.Positions {
		notes[i] = note(p)
		records = append(records, kgo.Record{Topic: m.markerTopic.topic, Key: m.key(p.Name), Value: []byte(notes[i])})
	}
	err := w.transact(ctx, c.Output, records, func(ctx context.Context) error { return t.addOffsets(ctx, c.Positions, notes) })
	if err != nil {
		t.close()
	}
	return err
}

// letterRecord cuts what does not fit. The position still leads to the whole record.
func (t *term) letterRecord(letter connector.Letter) kgo.Record {
	reason := letter.Reason[:min(len(letter.Reason), t.letterLimit/4)]
	r := kgo.Record{Topic: t.member.name + lettersSuffix, Key: []byte(letter.Position), Value: letter.Payload, Headers: []kgo.RecordHeader{
		{Key: "source", Value: []byte(letter.Source)}, {Key: "reason", Value: []byte(reason)},
	}}
	const framing = batchOverhead + 3*(headerFraming+16)
	if room := max(0, t.letterLimit-framing-len(r.Key)-len(letter.Source)-len(reason)); len(r.Value) > room {
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: "size", Value: strconv.AppendInt(nil, int64(len(r.Value)), 10)})
		r.Value = r.Value[:room]
	}
	return r
}

// addOffsets puts positions in the open transaction.
func (t *term) addOffsets(ctx context.Context, positions []connector.Position, notes []string) error {
	m, w := t.member, t.writer
	add := kmsg.NewPtrAddOffsetsToTxnRequest()
	add.TransactionalID, add.ProducerID, add.ProducerEpoch, add.Group = w.id, w.identity.id, w.identity.epoch, m.name
	commit := kmsg.NewPtrTxnOffsetCommitRequest()
	commit.TransactionalID, commit.ProducerID, commit.ProducerEpoch, commit.Group = w.id, w.identity.id, w.identity.epoch, m.name
	commit.MemberID, commit.Generation = t.seat.member, t.seat.generation
	for i, p := range positions {
		id, err := parsePartitionID(p.Name)
		if err != nil {
			return err
		}
		if n := len(commit.Topics); n == 0 || commit.Topics[n-1].Topic != id.topic {
			commit.Topics = append(commit.Topics, kmsg.TxnOffsetCommitRequestTopic{Topic: id.topic})
		}
		topic := &commit.Topics[len(commit.Topics)-1]
		topic.Partitions = append(topic.Partitions, kmsg.TxnOffsetCommitRequestTopicPartition{
			Partition: id.number, Offset: p.Offset, LeaderEpoch: -1, Metadata: &notes[i],
		})
	}
	c := m.committer
	var last error
	err := c.retry(ctx, c.producePatience, func(ctx context.Context) error {
		if last = askToCommit(ctx, c.client, add, commit); kerr.IsRetriable(last) || errors.Is(last, kerr.ConcurrentTransactions) {
			return m.about(last)
		}
		return nil
	})
	switch {
	case err != nil || last == nil:
		return err
	case overtaken(last):
		return connector.ErrTermOver
	case errors.Is(last, kerr.OffsetMetadataTooLarge):
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "Kafka at %s refuses the metadata of the group's offsets", c.name()).
			Hint("Raise the broker's offset.metadata.max.bytes to %d, which is its default.", longestNote)
	}
	return c.explain(m.about(last))
}

func askToCommit(ctx context.Context, client *kgo.Client, add *kmsg.AddOffsetsToTxnRequest, commit *kmsg.TxnOffsetCommitRequest) error {
	added, err := add.RequestWith(ctx, client)
	if err == nil {
		err = kerr.ErrorForCode(added.ErrorCode)
	}
	if err != nil {
		return err
	}
	committed, err := commit.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	if committed.Version < 3 {
		return sqlerr.New(sqlerr.FeatureNotSupported, "a group needs Kafka 2.5 or later, which can refuse the offsets of a member that has been replaced")
	}
	for _, topic := range committed.Topics {
		for _, p := range topic.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return err
			}
		}
	}
	return nil
}
