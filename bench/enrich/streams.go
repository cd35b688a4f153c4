package enrich

import (
	"bytes"
	"context"
	"encoding/binary"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/interop/peers"
)

// These topics hold the inputs as Kafka Streams needs them for a join.
const (
	keyedOrders    = "orders-by-customer"
	keyedCustomers = "customers-by-id"
)

// LoadKeyed writes both inputs to new topics, keyed by the customer and
// partitioned alike, so that Kafka Streams need not repartition them.
//
// Each partition of the orders ends with a mark: order 0, a minute after all
// others. It moves stream time on, which releases the orders that a grace
// period still holds, and tells the application that it has finished.
func (d Data) LoadKeyed(ctx context.Context, kafka *peers.Kafka) error {
	keyedBy := func(field string, produce func(*kgo.Record) error) func([]byte) error {
		return func(line []byte) error {
			id, err := strconv.ParseUint(string(fieldOf(line, field)), 10, 64)
			if err != nil {
				return err
			}
			return produce(&kgo.Record{Partition: int32(id % Partitions), Key: binary.BigEndian.AppendUint64(nil, id), Value: bytes.Clone(line)})
		}
	}
	err := fill(ctx, kafka, keyedCustomers, Partitions, func(produce func(*kgo.Record) error) error {
		return eachLine(keyedBy(`"id":`, produce), d.file(customers, 0))
	})
	if err != nil {
		return err
	}
	return fill(ctx, kafka, keyedOrders, Partitions, func(produce func(*kgo.Record) error) error {
		visit := keyedBy(`"customer_id":`, produce)
		err := d.eachOrder(visit)
		for partition := int64(0); partition < Partitions && err == nil; partition++ {
			mark := appendInt(nil, `{"order_id":0,"customer_id":`, partition)
			err = visit(append(appendTime(mark, `,"amount":0,"order_time":"`, start+span+60_000, orderTimeLayout), `"}`...))
		}
		return err
	})
}

// RunStreams is RunKafka for Kafka Streams, on a broker that holds what LoadKeyed wrote.
func (d Data) RunStreams(ctx context.Context, grace time.Duration, dir string, kafka *peers.Kafka) (Usage, error) {
	return intoTopic(ctx, kafka, dir, (*Answer).Add, d.Answer, func(output string) (Usage, error) {
		forgetPeak()
		run, err := kafka.RunStreams(ctx, dir, peers.StreamsJob{
			Orders: keyedOrders, Customers: keyedCustomers, Output: output, Grace: grace,
			JVM: jvm("4g"),
		})
		if err != nil {
			return Usage{}, err
		}
		return Usage{Wall: run.Wall, CPU: run.CPU, PeakBytes: PeakBytes(run.Process)}, nil
	})
}
