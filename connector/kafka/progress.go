package kafka

import (
	"context"
	"errors"
	"log/slog"
	"regexp"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

const (
	progressPrefix = "_asof-progress-"
	markerVersion  = 1
)

// progress is a run's marker: the last record with the run as its key, in the
// first partition of the job's progress topic. Jobs whose names give the same
// topic share it safely.
type progress struct{ topic, run string }

// Dots and underscores are replaced too, since Kafka holds them to collide.
var notInProgressTopic = regexp.MustCompile(`[^a-zA-Z0-9-]`)

func newProgress(spec connector.WriteSpec) *progress {
	name := notInProgressTopic.ReplaceAllString(spec.Job, "_")
	return &progress{topic: progressPrefix + name[:min(len(name), 200)], run: spec.Run}
}

func (p *progress) ensure(ctx context.Context, c *cluster) error {
	// Only closed segments are compacted, and recovery reads the whole topic.
	err := c.ensureTopic(ctx, p.topic, 1, map[string]string{"cleanup.policy": "compact", "segment.ms": "3600000"})
	if errors.Is(err, kerr.PolicyViolation) || errors.Is(err, kerr.InvalidConfig) {
		return c.ensureTopic(ctx, p.topic, 1, map[string]string{"cleanup.policy": "compact"})
	}
	return err
}

func (p *progress) marker(epoch uint64) kgo.Record {
	var e codec.Encoder
	e.Uint(markerVersion)
	e.Uint(epoch)
	return kgo.Record{Topic: p.topic, Key: []byte(p.run), Value: e.Data}
}

// recover returns the last epoch that is published. Earlier writers have been fenced.
func (p *progress) recover(ctx context.Context, s *sink, r connector.Recovery) (uint64, error) {
	props := s.properties
	props.readCommitted, props.fetchMin = true, 1
	c, err := newCluster(&props)
	if err != nil {
		return 0, err
	}
	defer c.close()
	extent, err := p.extent(ctx, c)
	if errors.Is(err, errNoProgressTopic) {
		if r.Confirmed == 0 && len(r.Pending) == 0 {
			return 0, p.ensure(ctx, c)
		}
		return 0, p.lost("has been deleted")
	} else if err != nil {
		return 0, err
	}
	marked, err := p.read(ctx, c, s, extent)
	if err != nil {
		return 0, err
	}
	if r.Settling {
		marked = min(marked, r.Confirmed+uint64(len(r.Pending)))
	}
	return marked, p.judge(marked, r)
}

// judge fails unless the marker, which is 0 if there is none, fits the checkpoint.
func (p *progress) judge(marked uint64, r connector.Recovery) error {
	switch last := r.Confirmed + uint64(len(r.Pending)); {
	case marked == 0 && r.Confirmed > 0:
		return p.lost("has lost the job's marker, which had reached epoch " + strconv.FormatUint(r.Confirmed, 10))
	case marked < r.Confirmed:
		return p.lost("has the job at epoch " + strconv.FormatUint(marked, 10) + ", behind its checkpoint at " + strconv.FormatUint(r.Confirmed, 10))
	case marked > last:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "progress topic %q has the job at epoch %d, ahead of its checkpoint at %d",
			p.topic, marked, last).Hint("The checkpoint is not the job's latest, or a copy of the job has run elsewhere. Going on would repeat rows.")
	}
	return nil
}

func (p *progress) lost(how string) error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "progress topic %q %s", p.topic, how).
		Hint("There is no telling which rows are published. Check the output topic, then drop the job and create it again.")
}

var errNoProgressTopic = sqlerr.New(sqlerr.UndefinedObject, "the progress topic does not exist")

// extent reaches the high watermark. The last stable offset could stop short of
// the marker, at another run's open transaction.
func (p *progress) extent(ctx context.Context, c *cluster) (extent connector.Partition, err error) {
	id := partitionID{p.topic, 0}
	err = c.retry(ctx, c.patience, func(ctx context.Context) error {
		l, err := c.describe(ctx, p.topic)
		if err != nil {
			return err
		} else if len(l) == 0 {
			return doubtful{errNoProgressTopic}
		}
		first, err := c.listOffsets(ctx, l, []partitionID{id}, atEarliest, false)
		if err != nil {
			return err
		}
		end, err := c.listOffsets(ctx, l, []partitionID{id}, atLatest, false)
		extent = connector.Partition{Name: id.String(), Offset: first[id], Stop: end[id], Identity: l[p.topic].identity()}
		return err
	})
	return extent, err
}

func (p *progress) read(ctx context.Context, c *cluster, s *sink, extent connector.Partition) (marked uint64, err error) {
	var marker []byte
	err = p.scan(ctx, c, s.log, extent, func(key, value []byte) {
		if string(key) == p.run {
			marker = append(marker[:0], value...)
		}
	})
	if marker == nil || err != nil {
		return 0, err
	}
	d := codec.NewDecoder("the marker in topic "+strconv.Quote(p.topic), marker)
	d.Version(markerVersion)
	marked = d.Uint()
	return marked, d.Finish()
}

// scan lends fn each record from a position to its Stop.
func (p *progress) scan(ctx context.Context, c *cluster, log *slog.Logger, position connector.Partition, fn func(key, value []byte)) error {
	f, err := startFetcher(c, log, 4096, []connector.Partition{position})
	if err != nil {
		return err
	}
	defer f.close()
	for !position.Ended() {
		limited, cancel := context.WithTimeout(ctx, c.producePatience)
		chunk, err := f.next(limited)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			return c.outage(errors.New("topic " + strconv.Quote(p.topic) + " cannot be read to its end; a transaction may be open in it"))
		} else if err != nil {
			return err
		}
		for _, r := range chunk.records {
			fn(r.Key, r.Value)
		}
		position = chunk.after
		chunk.Release()
	}
	return nil
}
