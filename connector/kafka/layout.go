package kafka

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/asofdb/asof/sql/sqlerr"
)

type partitionID struct {
	topic  string
	number int32
}

// String gives a connector.Partition its name.
func (id partitionID) String() string { return id.topic + "/" + strconv.Itoa(int(id.number)) }

func parsePartitionID(name string) (partitionID, error) {
	topic, number, _ := strings.Cut(name, "/")
	n, err := strconv.ParseUint(number, 10, 31)
	if err != nil {
		return partitionID{}, sqlerr.New(sqlerr.DataCorrupted, "%q is not the name of a Kafka partition", name)
	}
	return partitionID{topic, int32(n)}, nil
}

func (id partitionID) compare(other partitionID) int {
	return cmp.Or(cmp.Compare(id.topic, other.topic), cmp.Compare(id.number, other.number))
}

type offsets map[partitionID]int64

// fill gives o the offsets of other for the partitions that it lacks.
func (o offsets) fill(other offsets) {
	for id, offset := range other {
		if _, ok := o[id]; !ok {
			o[id] = offset
		}
	}
}

// layout is one answer to a metadata request: the topics that exist, by name.
type layout map[string]topicLayout

type topicLayout struct {
	id      [16]byte
	leaders map[int32]leader // by partition
}

// leader is a broker's id and its term. The id is negative while there is none.
type leader struct{ node, epoch int32 }

var noLeader = leader{-1, -1}

// identity is the topic's id as Kafka's tools print it. Brokers before 2.8 give none.
func (t topicLayout) identity() string {
	if t.id == [16]byte{} {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(t.id[:])
}

func (l layout) leader(id partitionID) leader {
	if found, ok := l[id.topic].leaders[id.number]; ok {
		return found
	}
	return noLeader
}

// partitions lists those of the given topics, in order.
func (l layout) partitions(topics []string) []partitionID {
	var ids []partitionID
	for _, topic := range topics {
		for number := range l[topic].leaders {
			ids = append(ids, partitionID{topic, number})
		}
	}
	slices.SortFunc(ids, partitionID.compare)
	return ids
}

func (l layout) names() []string { return slices.Sorted(maps.Keys(l)) }

// describe asks a broker for the given topics, or for all if there are none. It
// creates no topic, and leaves out those that do not exist.
func (c *cluster) describe(ctx context.Context, topics ...string) (layout, error) {
	req := kmsg.NewPtrMetadataRequest()
	for _, topic := range topics {
		req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	resp, err := req.RequestWith(ctx, c.client)
	if err != nil {
		return nil, err
	}
	l := layout{}
	for _, t := range resp.Topics {
		err := kerr.ErrorForCode(t.ErrorCode)
		if t.Topic == nil || errors.Is(err, kerr.UnknownTopicOrPartition) || len(topics) == 0 && t.IsInternal {
			continue
		} else if err != nil {
			return nil, about("topic "+strconv.Quote(*t.Topic), err)
		}
		leaders := make(map[int32]leader, len(t.Partitions))
		for _, p := range t.Partitions {
			leaders[p.Partition] = leader{p.Leader, p.LeaderEpoch}
		}
		l[*t.Topic] = topicLayout{id: t.TopicID, leaders: leaders}
	}
	return l, nil
}

// The timestamps that ListOffsets gives a meaning of their own.
const (
	atLatest        int64 = -1
	atEarliest      int64 = -2
	atEarliestLocal int64 = -4 // the first offset that is not only in tiered storage
)

// listOffsets asks each partition's leader for its first offset at or after a
// time, which is -1 if there is none. If stable, open transactions do not count.
//
// The request goes to the leader that l names. Left to route it, the client would
// consult its metadata cache. It shares no connection with fetches.
func (c *cluster) listOffsets(ctx context.Context, l layout, ids []partitionID, at int64, stable bool) (offsets, error) {
	requests := map[int32]*kmsg.ListOffsetsRequest{}
	for _, id := range ids {
		lead := l.leader(id)
		if lead.node < 0 {
			return nil, about(id.String(), kerr.LeaderNotAvailable)
		}
		req := requests[lead.node]
		if req == nil {
			req = kmsg.NewPtrListOffsetsRequest()
			req.IsolationLevel = isolationLevel(stable)
			requests[lead.node] = req
		}
		if n := len(req.Topics); n == 0 || req.Topics[n-1].Topic != id.topic {
			req.Topics = append(req.Topics, kmsg.ListOffsetsRequestTopic{Topic: id.topic})
		}
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition, p.CurrentLeaderEpoch, p.Timestamp = id.number, lead.epoch, at
		topic := &req.Topics[len(req.Topics)-1]
		topic.Partitions = append(topic.Partitions, p)
	}
	var group errgroup.Group
	answers := make(chan *kmsg.ListOffsetsResponse, len(requests))
	for node, req := range requests {
		group.Go(func() error {
			resp, err := req.RequestWith(ctx, c.client.Broker(int(node)))
			answers <- resp
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	listed := make(offsets, len(ids))
	for range requests {
		for _, t := range (<-answers).Topics {
			for _, p := range t.Partitions {
				id := partitionID{t.Topic, p.Partition}
				if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
					return nil, about(id.String(), err)
				}
				listed[id] = p.Offset
			}
		}
	}
	for _, id := range ids {
		if offset, ok := listed[id]; !ok || offset < 0 && at < 0 {
			return nil, about(id.String(), kerr.OffsetNotAvailable)
		}
	}
	return listed, nil
}

func isolationLevel(readCommitted bool) int8 {
	if readCommitted {
		return 1
	}
	return 0
}
