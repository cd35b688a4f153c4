package kafka

import (
	"context"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// An unclean election gives a partition to a replica that lacks the end of its
// log, and new records then take offsets that have been read. To notice that, a
// position carries the leader epoch in which it was reached: its Identity is the
// topic's id, epochMark and the epoch. Every later leader is asked where that
// epoch ends in its log before anything is fetched from it. Fetches name the
// leader's epoch, so none slips through between an election and the question.
const epochMark = "@"

// splitIdentity returns an epoch of -1 if nothing has been read.
func splitIdentity(p connector.Partition) (topicID string, epoch int32) {
	topicID, digits, _ := strings.Cut(p.Identity, epochMark)
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return topicID, -1
	}
	return topicID, int32(n)
}

// inEpochOf returns the position that the chunks of r's answer go on from. Not
// every broker refuses a fetch that waited through an election, so the answer's
// batches may be newer than the leader that was asked.
func (r request) inEpochOf(batches []byte) connector.Partition {
	// A batch starts with its offset, its length from there on, its epoch and its version.
	const lengthAt, epochAt, versionAt = 8, 12, 16
	newest := r.leader.epoch
	for len(batches) > versionAt {
		if batches[versionAt] >= 2 {
			newest = max(newest, int32(binary.BigEndian.Uint32(batches[epochAt:])))
		}
		batches = batches[min(epochAt+int64(binary.BigEndian.Uint32(batches[lengthAt:])), int64(len(batches))):]
	}
	p := r.position
	if topicID, epoch := splitIdentity(p); epoch != newest {
		p.Identity = topicID + epochMark + strconv.Itoa(int(newest))
	}
	return p
}

// checkTruncation fails if a new leader lacks records that r has been given. A
// broker that cannot say is trusted.
func (n *node) checkTruncation(r request) error {
	if r.vouchedIn == r.leader.epoch {
		return nil
	}
	if _, epoch := splitIdentity(r.position); epoch >= 0 && epoch < r.leader.epoch {
		end, err := n.endOfEpoch(r, epoch)
		if err != nil {
			return about(r.id.String(), err)
		}
		if end >= 0 && end < r.position.Offset {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState,
				"%s was truncated to offset %d when its leader changed, and the job had read up to offset %d", r.id, end, r.position.Offset).
				Hint("Kafka has lost those records, as in an unclean leader election, and gives their offsets to others. To go on, create the job again.")
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	r.live.vouchedIn = r.leader.epoch
	return nil
}

// endOfEpoch returns where the epochs after the given one start in the leader's log, or -1.
func (n *node) endOfEpoch(r request, epoch int32) (int64, error) {
	ctx, cancel := context.WithTimeout(n.ctx, n.cluster.patience)
	defer cancel()
	broker, req := n.cluster.client.Broker(int(n.id)), kmsg.NewPtrOffsetForLeaderEpochRequest()
	offered := kmsg.NewPtrApiVersionsRequest()
	offered.ClientSoftwareName, offered.ClientSoftwareVersion = "asof", "1"
	versions, err := offered.RequestWith(ctx, broker)
	if err != nil || !slices.ContainsFunc(versions.ApiKeys, func(k kmsg.ApiVersionsResponseApiKey) bool { return k.ApiKey == req.Key() }) {
		return -1, err
	}
	req.ReplicaID = -1
	req.Topics = []kmsg.OffsetForLeaderEpochRequestTopic{{Topic: r.id.topic, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{
		{Partition: r.id.number, CurrentLeaderEpoch: r.leader.epoch, LeaderEpoch: epoch},
	}}}
	resp, err := req.RequestWith(ctx, broker)
	if err != nil || len(resp.Topics) == 0 || len(resp.Topics[0].Partitions) == 0 {
		return -1, err
	}
	answer := resp.Topics[0].Partitions[0]
	switch err := kerr.ErrorForCode(answer.ErrorCode); {
	case kerr.IsRetriable(err):
		return -1, err
	case err != nil:
		return -1, nil
	}
	return answer.EndOffset, nil
}
