package slt

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/connector/kafka/broker"
)

func (r *runner) brokerAddr() (string, error) {
	if r.broker == nil {
		b, err := broker.Start(broker.Config{Listen: "127.0.0.1:0"})
		if err != nil {
			return "", err
		}
		r.broker = b
	}
	return r.broker.Addr(), nil
}

// kafka returns a new client, which knows nothing stale about any topic.
func (r *runner) kafka(options ...kgo.Opt) (*kgo.Client, error) {
	addr, err := r.brokerAddr()
	if err != nil {
		return nil, err
	}
	return kgo.NewClient(append(options, kgo.SeedBrokers(addr), kgo.MetadataMinAge(10*time.Millisecond))...)
}

func (r *runner) createTopic(ctx context.Context, rec *record) error {
	client, err := r.kafka()
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = kadm.NewClient(client).CreateTopic(ctx, int32(rec.count), 1, nil, rec.target)
	return err
}

func (r *runner) produce(ctx context.Context, rec *record) error {
	text, err := r.substitute(rec.body)
	if err != nil {
		return err
	}
	headers, err := r.headers(rec)
	if err != nil {
		return err
	}
	var records []*kgo.Record
	for line := range strings.SplitSeq(text, "\n") {
		record := &kgo.Record{Topic: rec.target, Partition: max(rec.partition, 0), Timestamp: rec.timestamp, Headers: headers}
		if rec.keyed {
			key, value, ok := strings.Cut(line, keyArrow)
			if !ok {
				return fmt.Errorf("want KEY%sVALUE, but got %q", keyArrow, line)
			}
			if record.Key, err = r.payload(key, rec.keySchemaID); err != nil {
				return err
			}
			line = value
		}
		if record.Value, err = r.payload(line, rec.schemaID); err != nil {
			return err
		}
		records = append(records, record)
	}
	client, err := r.kafka(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.AllowAutoTopicCreation())
	if err != nil {
		return err
	}
	defer client.Close()
	return client.ProduceSync(ctx, records...).FirstErr()
}

func (r *runner) consume(ctx context.Context, rec *record) error {
	partitions, err := r.readCommitted(ctx, rec.target, rec.partition)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, p := range slices.Sorted(maps.Keys(partitions)) {
		for _, record := range partitions[p] {
			line, err := r.showRecord(rec, record)
			if err != nil {
				return fmt.Errorf("partition %d offset %d: %w", p, record.Offset, err)
			}
			rows = append(rows, []string{line})
		}
	}
	return compareExactly(rec.expected, r.actual(rec, rows))
}

// readCommitted returns the committed records of one partition, or of all if
// only is negative. It reads up to the high watermark, so it waits out open
// transactions; the last offset is then a visible record or a marker.
func (r *runner) readCommitted(ctx context.Context, topic string, only int32) (map[int32][]*kgo.Record, error) {
	client, err := r.kafka(kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(100*time.Millisecond))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ends, err := kadm.NewClient(client).ListEndOffsets(ctx, topic)
	if err == nil {
		err = ends.Error()
	}
	if err != nil {
		return nil, fmt.Errorf("topic %s: %w", topic, err)
	}
	if _, ok := ends.Lookup(topic, max(only, 0)); !ok {
		return nil, fmt.Errorf("topic %s has no partition %d", topic, max(only, 0))
	}
	unread := map[int32]kgo.Offset{}
	for p, end := range ends[topic] {
		if end.Offset > 0 && (only < 0 || p == only) {
			unread[p] = kgo.NewOffset().AtStart()
		}
	}
	client.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic: maps.Clone(unread)})
	partitions := map[int32][]*kgo.Record{}
	for len(unread) > 0 {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, fmt.Errorf("reading topic %s to its end: %w", topic, err)
		}
		for record := range fetches.RecordsAll() {
			if !record.Attrs.IsControl() {
				partitions[record.Partition] = append(partitions[record.Partition], record)
			}
			if record.Offset+1 >= ends[topic][record.Partition].Offset {
				delete(unread, record.Partition)
			}
		}
	}
	return partitions, nil
}
