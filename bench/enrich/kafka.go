package enrich

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/interop/peers"
)

// LoadCustomers writes the customers to a new topic.
func (d Data) LoadCustomers(ctx context.Context, kafka *peers.Kafka) error {
	return fill(ctx, kafka, customers, 1, func(produce func(*kgo.Record) error) error {
		return eachLine(func(line []byte) error {
			return produce(&kgo.Record{Key: customerKey(line), Value: bytes.Clone(line)})
		}, d.file(customers, 0))
	})
}

// LoadOrders writes the orders to a new topic.
func (d Data) LoadOrders(ctx context.Context, kafka *peers.Kafka) error {
	return d.loadOrders(ctx, kafka, orders, func(line []byte) ([]byte, error) { return bytes.Clone(line), nil })
}

func (d Data) loadOrders(ctx context.Context, kafka *peers.Kafka, topic string, encode func(line []byte) ([]byte, error)) error {
	return fill(ctx, kafka, topic, Partitions, func(produce func(*kgo.Record) error) error {
		for partition := range Partitions {
			err := eachLine(func(line []byte) error {
				value, err := encode(line)
				if err != nil {
					return err
				}
				return produce(&kgo.Record{Partition: int32(partition), Value: value})
			}, d.file(orders, partition))
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// fill creates a topic, and writes to it what records produces.
func fill(ctx context.Context, kafka *peers.Kafka, topic string, partitions int, records func(produce func(*kgo.Record) error) error) error {
	if err := kafka.CreateTopic(ctx, topic, partitions); err != nil {
		return err
	}
	return write(ctx, kafka, topic, records)
}

// write sends records to their partitions, uncompressed as the Java client would.
func write(ctx context.Context, kafka *peers.Kafka, topic string, records func(produce func(*kgo.Record) error) error, opts ...kgo.Opt) error {
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(kafka.Addr), kgo.DefaultProduceTopic(topic), kgo.MaxBufferedRecords(1<<16),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()))...)
	if err != nil {
		return err
	}
	defer client.Close()
	var sent kgo.FirstErrPromise
	err = records(func(record *kgo.Record) error {
		client.Produce(ctx, record, sent.Promise())
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	return sent.Err()
}

// RunKafka is RunFiles for a broker that holds the customers and the orders.
func (d Data) RunKafka(ctx context.Context, engine Engine, dir string, kafka *peers.Kafka) (Usage, error) {
	return d.runKafka(ctx, engine, dir, kafka, orders, jsonOrders)
}

func (d Data) runKafka(ctx context.Context, engine Engine, dir string, kafka *peers.Kafka, ordersTopic, ordersFormat string) (Usage, error) {
	return intoTopic(ctx, kafka, dir, (*Answer).Add, d.Answer, func(output string) (Usage, error) {
		return engine(ctx, d.kafkaScript(kafkaJob{
			broker: kafka.Addr, ordersTopic: ordersTopic, ordersFormat: ordersFormat, output: output, guarantee: ExactlyOnce, bounded: true,
		}), dir)
	})
}

// RunCopy has the program of bench/copy, at the path binary, copy the orders in transactions.
func (d Data) RunCopy(ctx context.Context, binary, dir string, kafka *peers.Kafka) (Usage, error) {
	var right Answer
	if err := d.eachOrder(right.addCopy); err != nil {
		return Usage{}, err
	}
	return intoTopic(ctx, kafka, dir, (*Answer).addCopy, right, func(output string) (Usage, error) {
		return timed(ctx, binary, "-broker", kafka.Addr, "-from", orders, "-to", output, "-records", strconv.Itoa(d.spec.Orders))
	})
}

// intoTopic calls run with a new topic, which is named after dir, and fails
// unless its committed records then add up to right. It deletes that topic
// and any whose name starts with that name and a dash.
func intoTopic(ctx context.Context, kafka *peers.Kafka, dir string, add func(*Answer, []byte) error, right Answer, run func(output string) (Usage, error)) (_ Usage, err error) {
	output := "enriched-" + filepath.Base(dir)
	if err := kafka.CreateTopic(ctx, output, Partitions); err != nil {
		return Usage{}, err
	}
	defer func() { err = errors.Join(err, kafka.DeleteTopics(context.WithoutCancel(ctx), output)) }()
	usage, err := run(output)
	if err != nil {
		return Usage{}, err
	}
	var got Answer
	if err := kafka.ReadCommitted(ctx, output, func(r *kgo.Record) error { return add(&got, r.Value) }); err != nil {
		return Usage{}, err
	}
	return usage, got.mustBe(right)
}
