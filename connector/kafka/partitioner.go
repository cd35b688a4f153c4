package kafka

import (
	"math/rand/v2"

	"github.com/twmb/franz-go/pkg/kgo"
)

// partitioner implements 'sink.partitioner'. A keyed record goes where the Java
// client would send it. Keyless ones take the partitions in turn, moving on
// after stride bytes.
type partitioner struct {
	fixed  bool
	stride int
}

func (t *table) partitioner() partitioner {
	switch optPartitioner.Get(t.Options) {
	case partitionFixed:
		return partitioner{fixed: true}
	case partitionRoundRobin:
		return partitioner{}
	}
	return partitioner{stride: int(t.batchSize)}
}

func (p partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	p.fixed = p.fixed || isProgressTopic(topic)
	return &topicPartitioner{partitioner: p, byKey: kgo.StickyKeyPartitioner(nil).ForTopic(topic), turn: rand.N(1 << 20)}
}

// topicPartitioner is called under the client's lock for its topic.
type topicPartitioner struct {
	partitioner
	byKey kgo.TopicPartitioner
	turn  int
	// sent is the bytes of keyless records in this turn.
	sent int
}

func (p *topicPartitioner) RequiresConsistency(r *kgo.Record) bool { return p.fixed || r.Key != nil }

func (p *topicPartitioner) Partition(r *kgo.Record, n int) int {
	switch {
	case p.fixed:
		return 0
	case r.Key != nil:
		return p.byKey.Partition(r, n)
	case p.sent >= p.stride:
		p.turn, p.sent = p.turn+1, 0
	}
	p.sent += len(r.Value)
	return p.turn % n
}
