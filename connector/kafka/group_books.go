package kafka

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/s2"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// books are what Kafka keeps of a group. A partition stands at the first of these that has it:
//
//  1. The consumer group's offset, with the rest of the position as its metadata.
//  2. Its marker, which is committed with each offset and says the same. Kafka
//     forgets the offsets of a group that has been empty for a week.
//  3. The charter, whose first entry says where the group started.
//  4. Its beginning, since it is newer than the group.
type books struct {
	facts                     *table
	name                      string
	charterTopic, markerTopic *progress
}

func newBooks(facts *table, name string) books {
	return books{
		facts: facts, name: name,
		charterTopic: newProgress(connector.WriteSpec{Job: "group-" + name}),
		markerTopic:  newProgress(connector.WriteSpec{Job: "offsets-" + name}),
	}
}

func (b books) connect() (*cluster, error) {
	props := b.facts.properties
	props.readCommitted, props.fetchMin = true, 1
	return newCluster(&props)
}

func (b books) about(err error) error { return about("group "+strconv.Quote(b.name), err) }

func (b books) key(of string) []byte { return []byte(b.name + "/" + of) }

// scan calls fn with the value of each of the group's records in one of its topics, and the rest of its key.
func (b books) scan(ctx context.Context, c *cluster, topic *progress, fn func(of string, value []byte)) error {
	extent, err := topic.extent(ctx, c)
	if errors.Is(err, errNoProgressTopic) {
		return b.lost(topic)
	} else if err != nil {
		return err
	}
	return topic.scan(ctx, c, b.facts.log, extent, func(key, value []byte) {
		if of, ours := strings.CutPrefix(string(key), b.name+"/"); ours {
			fn(of, value)
		}
	})
}

func (b books) lost(topic *progress) error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "topic %q, which group %q needs, has been deleted or emptied", topic.topic, b.name).
		Hint("Create the job again in a new group. To start from this one's offsets, name it in the facts' '%s'.", optGroup.Key)
}

// charter is how a group began and ended. Of the entries for each, the first in the log counts.
type charter struct {
	founded bool
	starts  []connector.Position
	// heir is the run that has disbanded the group, or empty.
	heir string
}

type entry struct {
	author   string
	disbands bool
	starts   []connector.Position
}

func (b books) charter(ctx context.Context, c *cluster) (ch charter, err error) {
	var damage error
	err = b.scan(ctx, c, b.charterTopic, func(_ string, value []byte) {
		d := codec.NewDecoder("a record of topic "+strconv.Quote(b.charterTopic.topic), value)
		d.Version(groupVersion)
		e := entry{author: d.Text(), disbands: d.Bool()}
		for range d.Count() {
			e.starts = append(e.starts, decodePosition(d))
		}
		switch err := d.Finish(); {
		case err != nil:
			damage = err
		case e.disbands && ch.heir == "":
			ch.heir = e.author
		case !e.disbands && !ch.founded:
			ch.founded, ch.starts = true, e.starts
		}
	})
	if err == nil {
		err = damage
	}
	return ch, err
}

func (b books) foundedCharter(ctx context.Context, c *cluster) (charter, error) {
	ch, err := b.charter(ctx, c)
	if err == nil && !ch.founded {
		err = b.lost(b.charterTopic)
	}
	return ch, err
}

// amend adds an entry, and returns the charter as it then is.
func (b books) amend(ctx context.Context, c *cluster, add entry) (charter, error) {
	var e codec.Encoder
	e.Uint(groupVersion)
	e.Text(add.author)
	e.Bool(add.disbands)
	e.Count(len(add.starts))
	for _, p := range add.starts {
		encodePosition(&e, p)
	}
	// No two entries share a key, so compaction keeps them all.
	record := &kgo.Record{Topic: b.charterTopic.topic, Key: b.key(add.author + "/" + strconv.FormatBool(add.disbands)), Value: e.Data}
	limited, cancel := context.WithTimeout(ctx, c.producePatience)
	defer cancel()
	// The client does not give up on a record that is on its way.
	written := make(chan error, 1)
	c.client.Produce(limited, record, func(_ *kgo.Record, err error) { written <- err })
	var err error
	select {
	case err = <-written:
	case <-limited.Done():
		err = limited.Err()
	}
	if err != nil {
		return charter{}, c.explain(about("writing to topic "+strconv.Quote(record.Topic), err))
	}
	return b.charter(ctx, c)
}

func (b books) disbanded() error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "group %q has ended: its job has moved to one process or to another group", b.name).
		Hint("Going on would repeat rows. Drop the job here. To share it again, move it into a group with a new name.")
}

func encodePosition(e *codec.Encoder, p connector.Position) {
	e.Text(p.Name)
	e.Int(p.Offset)
	e.Text(p.Identity)
	e.Int(p.Watermark)
	e.Bytes(p.Shape)
}

func decodePosition(d *codec.Decoder) connector.Position {
	at := connector.Partition{Name: d.Text(), Offset: d.Int(), Stop: connector.Unbounded, Identity: d.Text()}
	return connector.Position{Partition: at, Watermark: d.Int(), Shape: slices.Clone(d.Bytes())}
}

const (
	notePrefix = "asof:"
	// longestNote is the default of the broker's offset.metadata.max.bytes.
	longestNote = 4096
)

// note returns a position as the metadata of an offset and the value of a marker.
func note(p connector.Position) string {
	var e codec.Encoder
	e.Uint(groupVersion)
	encodePosition(&e, p)
	text := notePrefix + base64.RawStdEncoding.EncodeToString(s2.Encode(nil, e.Data))
	if len(text) > longestNote && p.Shape != nil {
		p.Shape = nil
		return note(p)
	}
	return text
}

func parseNote(id partitionID, text string) (connector.Position, error) {
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimPrefix(text, notePrefix))
	if size, _ := s2.DecodedLen(data); err == nil && size <= 1<<20 {
		data, err = s2.Decode(nil, data)
	}
	d := codec.NewDecoder("the group's position in "+id.String(), data)
	if err != nil {
		d.Fail("it cannot be unpacked")
	}
	d.Version(groupVersion)
	p := decodePosition(d)
	return p, d.Finish()
}

// committed returns the consumer group's offsets in some partitions, or if
// those are nil, in all. If stable is set it waits for transactions that hold any.
func (b books) committed(ctx context.Context, c *cluster, ids []partitionID, stable bool) (found map[partitionID]connector.Position, err error) {
	err = c.retry(ctx, c.patience, func(ctx context.Context) error {
		req := kmsg.NewPtrOffsetFetchRequest()
		req.Group, req.RequireStable = b.name, stable
		for _, id := range ids {
			if n := len(req.Topics); n == 0 || req.Topics[n-1].Topic != id.topic {
				req.Topics = append(req.Topics, kmsg.OffsetFetchRequestTopic{Topic: id.topic})
			}
			topic := &req.Topics[len(req.Topics)-1]
			topic.Partitions = append(topic.Partitions, id.number)
		}
		found = map[partitionID]connector.Position{}
		resp, err := req.RequestWith(ctx, c.client)
		if err == nil {
			err = kerr.ErrorForCode(resp.ErrorCode)
		}
		if errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		} else if err != nil {
			return b.about(err)
		}
		for _, topic := range resp.Topics {
			for _, p := range topic.Partitions {
				if err := b.addCommitted(found, partitionID{topic.Topic, p.Partition}, p); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return found, err
}

func (b books) addCommitted(to map[partitionID]connector.Position, id partitionID, answer kmsg.OffsetFetchResponseTopicPartition) error {
	switch err := kerr.ErrorForCode(answer.ErrorCode); {
	case errors.Is(err, kerr.UnstableOffsetCommit):
		return sqlerr.New(sqlerr.ConnectionFailure, "a member of group %q has left a transaction open in %s, which Kafka ends once it times out", b.name, id)
	case err != nil:
		return b.about(about(id.String(), err))
	case answer.Offset < 0:
		return nil
	}
	// An offset that was set by one of Kafka's tools has no note, or that of another offset.
	to[id] = bare(id, answer.Offset, "")
	if answer.Metadata == nil || !strings.HasPrefix(*answer.Metadata, notePrefix) {
		return nil
	}
	p, err := parseNote(id, *answer.Metadata)
	if p.Offset == answer.Offset {
		to[id] = p
	}
	return err
}

func bare(id partitionID, offset int64, identity string) connector.Position {
	at := connector.Partition{Name: id.String(), Offset: offset, Stop: connector.Unbounded, Identity: identity}
	return connector.Position{Partition: at, Watermark: vector.NoTime}
}

// positions returns where partitions stand, once no earlier holder can move them.
func (b books) positions(ctx context.Context, c *cluster, ch charter, ids []partitionID) ([]connector.Position, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	found, err := b.committed(ctx, c, ids, true)
	if err != nil {
		return nil, err
	}
	missing := func() []partitionID {
		return slices.DeleteFunc(slices.Clone(ids), func(id partitionID) bool { _, ok := found[id]; return ok })
	}
	if len(missing()) > 0 {
		markers := map[string]string{}
		if err := b.scan(ctx, c, b.markerTopic, func(of string, value []byte) { markers[of] = string(value) }); err != nil {
			return nil, err
		}
		for _, id := range missing() {
			if marker, ok := markers[id.String()]; ok {
				if found[id], err = parseNote(id, marker); err != nil {
					return nil, err
				}
			} else if i := slices.IndexFunc(ch.starts, func(p connector.Position) bool { return p.Name == id.String() }); i >= 0 {
				found[id] = ch.starts[i]
			}
		}
	}
	if fresh := missing(); len(fresh) > 0 {
		err = c.retry(ctx, c.patience, func(ctx context.Context) error {
			l, err := c.describe(ctx, b.facts.topics...)
			if err != nil {
				return err
			}
			first, err := c.listOffsets(ctx, l, fresh, atEarliest, false)
			for id, offset := range first {
				found[id] = bare(id, offset, l[id.topic].identity())
			}
			return err
		})
	}
	all := make([]connector.Position, len(ids))
	for i, id := range ids {
		all[i] = found[id]
	}
	return all, err
}
