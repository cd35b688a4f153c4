package peers

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// ReadCommitted passes visit every committed record that a topic holds now, in
// the order of each partition. It reads up to the high watermarks, so it waits
// for open transactions to end.
func (k *Kafka) ReadCommitted(ctx context.Context, topic string, visit func(*kgo.Record) error) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(k.Addr), kgo.ConsumeTopics(topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		// A partition's last offset may be a transaction marker.
		kgo.KeepControlRecords())
	if err != nil {
		return err
	}
	defer client.Close()
	listed, err := kadm.NewClient(client).ListEndOffsets(ctx, topic)
	if err = errors.Join(err, listed.Error()); err != nil {
		return fmt.Errorf("listing the offsets of %s: %w", topic, err)
	}
	ends := map[int32]int64{}
	for partition, end := range listed[topic] {
		if end.Offset > 0 {
			ends[partition] = end.Offset
		}
	}
	for len(ends) > 0 {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("reading %s up to offsets %v: %w", topic, ends, err)
		}
		for record := range fetches.RecordsAll() {
			end, open := ends[record.Partition]
			if !open {
				continue
			}
			if record.Offset+1 >= end {
				delete(ends, record.Partition)
			}
			if record.Attrs.IsControl() {
				continue
			}
			if err := visit(record); err != nil {
				return err
			}
		}
	}
	return nil
}
