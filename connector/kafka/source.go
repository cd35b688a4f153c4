package kafka

import (
	"context"
	"slices"
	"strings"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

type source struct {
	*table
	// lent is set if a group has chosen the partitions. A reader then finds no others, and commits no offsets.
	lent bool
}

func (s *source) Stream() types.Stream { return s.binding.Stream() }

// MayBeSnapshotting implements connector.Snapshotting.
func (s *source) MayBeSnapshotting() bool {
	return s.value.format.Changes && s.stop.mode == modeUnbounded
}

func (s *source) Start(ctx context.Context, spec connector.ReadSpec) (from []connector.Partition, err error) {
	c, err := newCluster(&s.properties)
	if err != nil {
		return nil, err
	}
	defer c.close()
	err = c.retry(ctx, s.patience, func(ctx context.Context) error {
		from, err = s.resolve(ctx, c, spec)
		return err
	})
	return from, err
}

func (s *source) resolve(ctx context.Context, c *cluster, spec connector.ReadSpec) ([]connector.Partition, error) {
	l, err := c.describe(ctx, s.topics...)
	if err != nil {
		return nil, err
	}
	topics := s.subscribed(l)
	if len(topics) == 0 {
		return nil, doubtful{sqlerr.New(sqlerr.UndefinedObject, "no topic at %s matches the pattern '%s'", c.name(), optTopicPattern.Get(s.Options)).
			Hint("The pattern must match the whole of a name.")}
	}
	for _, topic := range topics {
		if _, ok := l[topic]; !ok {
			all, _ := c.describe(ctx) // only for the hint
			others := slices.DeleteFunc(all.names(), isProgressTopic)
			return nil, doubtful{sqlerr.New(sqlerr.UndefinedObject, "topic %q does not exist at %s", topic, c.name()).Suggest(topic, others)}
		}
	}
	sv := survey{table: s.table, cluster: c, spec: spec, layout: l, ids: l.partitions(topics)}
	if err := sv.measure(ctx); err != nil {
		return nil, err
	}
	starts, err := sv.starts(ctx)
	if err != nil {
		return nil, err
	}
	stops, err := sv.stops(ctx)
	if err != nil {
		return nil, err
	}
	from := make([]connector.Partition, len(sv.ids))
	for i, id := range sv.ids {
		from[i] = connector.Partition{Name: id.String(), Offset: starts[id], Stop: connector.Unbounded, Identity: l[id.topic].identity()}
		if stops != nil {
			from[i].Stop = max(stops[id], starts[id])
		}
	}
	return from, nil
}

// subscribed returns the topics that the table reads, given those that exist.
func (t *table) subscribed(l layout) []string {
	if t.pattern == nil {
		return t.topics
	}
	return slices.DeleteFunc(l.names(), func(topic string) bool { return isProgressTopic(topic) || !t.pattern.MatchString(topic) })
}

func isProgressTopic(topic string) bool { return strings.HasPrefix(topic, progressPrefix) }

func (s *source) Open(spec connector.ReadSpec, from []connector.Partition) (connector.Reader, error) {
	d, err := s.newDecoder(spec.Columns)
	if err != nil {
		return nil, err
	}
	c, err := newCluster(&s.properties, limitBatches(s.env))
	if err != nil {
		return nil, err
	}
	f, err := startFetcher(c, s.log, spec.BatchSize, from)
	if err != nil {
		c.close()
		return nil, err
	}
	r := &reader{table: s.table, spec: spec, cluster: c, fetcher: f, decoder: d, lent: s.lent}
	if s.group != "" && !spec.Bounded && !s.lent {
		r.committer = startCommitter(c, s.log)
	}
	return r, nil
}

type reader struct {
	*table
	spec      connector.ReadSpec
	cluster   *cluster
	fetcher   *fetcher
	decoder   *decoder
	lent      bool
	committer *committer // nil if offsets go to no group
}

func (r *reader) Read(ctx context.Context) (connector.Chunk, error) {
	c, err := r.fetcher.next(ctx)
	if err != nil {
		return nil, err
	}
	c.decoder = r.decoder
	return c, nil
}

// Ends costs two round trips: one for the metadata, and one to all leaders at once.
func (r *reader) Ends(ctx context.Context) (ends []connector.End, err error) {
	err = r.cluster.retry(ctx, r.patience, func(ctx context.Context) error {
		l, err := r.discover(ctx)
		if err != nil {
			return err
		}
		ids, starts := r.fetcher.starts()
		listed, err := r.cluster.listOffsets(ctx, l, ids, atLatest, r.endsAreStable(r.spec))
		if err != nil {
			return err
		}
		ends = make([]connector.End, len(ids))
		for i, id := range ids {
			ends[i] = connector.End{Start: starts[i], Offset: listed[id]}
			if stop := starts[i].Stop; stop != connector.Unbounded {
				ends[i].Offset = min(ends[i].Offset, stop)
			}
			r.fetcher.explainEnd(id, &ends[i])
		}
		return nil
	})
	return ends, err
}

// discover checks the partitions being read against fresh metadata, and unless
// the scan is bounded, starts on new ones.
func (r *reader) discover(ctx context.Context) (layout, error) {
	var topics []string
	if r.pattern == nil {
		topics = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.topics, r.fetcher.topics()))))
	}
	l, err := r.cluster.describe(ctx, topics...)
	if err != nil {
		return nil, err
	}
	if !r.spec.Bounded && !r.lent && r.stop.mode == modeUnbounded {
		if fresh := r.fetcher.unknown(l.partitions(r.subscribed(l))); len(fresh) > 0 {
			first, err := r.cluster.listOffsets(ctx, l, fresh, atEarliest, false)
			if err != nil {
				return nil, err
			}
			for _, id := range fresh {
				r.fetcher.add(id, connector.Partition{Name: id.String(), Offset: first[id], Stop: connector.Unbounded, Identity: l[id.topic].identity()})
			}
		}
	}
	return l, r.fetcher.assign(l)
}

func (r *reader) Commit(positions []connector.Partition) {
	if r.committer != nil {
		r.committer.offer(positions)
	}
}

func (r *reader) Close() {
	r.fetcher.close()
	if r.committer != nil {
		r.committer.close()
	}
	r.cluster.close()
}
