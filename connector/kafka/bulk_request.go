package kafka

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// allReplicas is the only acks that a transaction may ask for.
const allReplicas = -1

// produceRequest caps its version. From 12 on it adds its partitions to the
// transaction, and from 13 on it names topics by id.
type produceRequest struct {
	*kmsg.ProduceRequest
	implicit bool
}

func (r produceRequest) MaxVersion() int16 {
	if r.implicit {
		return 12
	}
	return 11
}

// enlist adds a round's partitions to the transaction, if writing to them will not.
func (w *bulkWriter) enlist(ctx context.Context, round []*recordBatch) error {
	var fresh []int32
	for _, b := range round {
		if !w.implicit && !w.enlisted[b.partition] {
			fresh = append(fresh, b.partition)
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	req := kmsg.NewPtrAddPartitionsToTxnRequest()
	req.TransactionalID, req.ProducerID, req.ProducerEpoch = w.id, w.who.id, w.who.epoch
	req.Topics = []kmsg.AddPartitionsToTxnRequestTopic{{Topic: w.topic, Partitions: fresh}}
	resp, err := req.RequestWith(ctx, w.client)
	if err != nil {
		return err
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			// One partition's fault leaves the others not attempted.
			if p.ErrorCode == 0 {
				w.enlisted[p.Partition] = true
			} else if p.ErrorCode != kerr.OperationNotAttempted.Code {
				return kerr.ErrorForCode(p.ErrorCode)
			}
		}
	}
	if slices.ContainsFunc(fresh, func(p int32) bool { return !w.enlisted[p] }) {
		return cmp.Or(kerr.ErrorForCode(resp.ErrorCode), errUnanswered)
	}
	return nil
}

var errUnanswered = errors.New("the broker's answer leaves out a partition")

// attempt sends each leader its share of a round. It returns the batches that
// are not acknowledged, and if there are any, the gravest reason.
func (w *bulkWriter) attempt(ctx context.Context, round []*recordBatch) (left []*recordBatch, err error) {
	shares := map[int32][]*recordBatch{}
	for _, b := range round {
		node := w.layout.leader(partitionID{w.topic, b.partition}).node
		shares[node] = append(shares[node], b)
	}
	type answer struct {
		share  []*recordBatch
		faults map[int32]error
		err    error
	}
	answers := make(chan answer, len(shares))
	for node, share := range shares {
		go func() {
			faults, err := w.request(ctx, node, share)
			answers <- answer{share, faults, err}
		}()
	}
	for range shares {
		a := <-answers
		for _, b := range a.share {
			fault, answered := a.faults[b.partition]
			if !answered {
				fault = cmp.Or(a.err, errUnanswered)
			}
			if fault == nil {
				b.release()
			} else if left = append(left, b); !isRefusal(err) {
				err = fault
			}
		}
	}
	return left, err
}

// request returns what a leader says of each partition, which is nil if it has taken the batch.
func (w *bulkWriter) request(ctx context.Context, node int32, share []*recordBatch) (map[int32]error, error) {
	if node < 0 {
		return nil, kerr.LeaderNotAvailable
	}
	req := kmsg.NewPtrProduceRequest()
	req.TransactionID, req.Acks, req.TimeoutMillis = &w.id, allReplicas, int32(w.producePatience.Milliseconds())
	topic := kmsg.ProduceRequestTopic{Topic: w.topic}
	for _, b := range share {
		topic.Partitions = append(topic.Partitions, kmsg.ProduceRequestTopicPartition{Partition: b.partition, Records: b.data})
	}
	req.Topics = append(req.Topics, topic)
	resp, err := w.client.Broker(int(node)).Request(ctx, produceRequest{req, w.implicit})
	if err != nil {
		return nil, err
	}
	faults := map[int32]error{}
	for _, t := range resp.(*kmsg.ProduceResponse).Topics {
		for _, p := range t.Partitions {
			faults[p.Partition] = kerr.ErrorForCode(p.ErrorCode)
		}
	}
	return faults, nil
}
