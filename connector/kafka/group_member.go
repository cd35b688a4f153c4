package kafka

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

const (
	// heartbeatEvery is also how soon a member hears of a rebalance.
	heartbeatEvery = 250 * time.Millisecond
	// discoverEvery is how soon the group notices new partitions.
	discoverEvery = 5 * time.Second
	leaveWait     = 2 * time.Second
)

// member implements connector.Member. The client keeps it in the consumer
// group, and fetches nothing. Rebalances are eager: every member gives up all its
// partitions, so whatever it holds, it holds under one generation.
type member struct {
	*group
	admin, consumer *cluster
	// committer adds offsets to transactions, as the sink's user, whose transactions they are.
	committer *cluster
	stop      context.CancelFunc
	polling   sync.WaitGroup
	changed   chan struct{}

	mu sync.Mutex
	// seat is nil between two generations.
	seat *seat
	term *term
	// trouble is why the client has last failed to join, until Next reports it.
	trouble error
}

// seat is a member's share in one generation of the group.
type seat struct {
	member     string
	generation int32
	partitions []partitionID
}

// namedBalancer deals out partitions under the job's own protocol name.
type namedBalancer struct {
	kgo.GroupBalancer
	name string
}

func (b namedBalancer) ProtocolName() string { return b.name }

func (g *group) Join() (_ connector.Member, err error) {
	m := &member{group: g, changed: make(chan struct{}, 1)}
	type assigned = map[string]map[int32]kgo.Offset
	opts := []kgo.Opt{
		kgo.ConsumerGroup(g.name), kgo.DisableAutoCommit(), kgo.Balancers(namedBalancer{kgo.RoundRobinBalancer(), g.protocol()}),
		kgo.SessionTimeout(g.spec.Timeout), kgo.HeartbeatInterval(heartbeatEvery), kgo.MetadataMaxAge(discoverEvery),
		kgo.OnPartitionsAssigned(m.assigned), kgo.OnPartitionsRevoked(m.revoked), kgo.OnPartitionsLost(m.revoked),
		kgo.AdjustFetchOffsetsFn(func(context.Context, assigned) (assigned, error) { return assigned{}, nil }),
		// A coordinator that cannot be reached is reported, and not waited for in silence.
		kgo.RetryTimeout(g.facts.patience),
	}
	if g.facts.pattern == nil {
		opts = append(opts, kgo.ConsumeTopics(g.facts.topics...))
	} else {
		opts = append(opts, kgo.ConsumeRegex(), kgo.ConsumeTopics(g.facts.pattern.String()), kgo.ConsumeExcludeTopics("^"+regexp.QuoteMeta(progressPrefix)))
	}
	if m.admin, err = g.connect(); err != nil {
		return nil, err
	}
	// From version 5 the request adds the group to the transaction, which not every cluster is set to allow.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.TxnOffsetCommit.Int16(), 4)
	if m.committer, err = newCluster(&g.sink.properties, kgo.MaxVersions(versions)); err != nil {
		m.admin.close()
		return nil, err
	}
	var ctx context.Context
	ctx, m.stop = context.WithCancel(context.Background())
	// Closing a client waits for a join that is under way, unless its context has ended.
	if m.consumer, err = newCluster(&g.facts.properties, append(opts, kgo.WithContext(ctx))...); err != nil {
		m.stop()
		m.committer.close()
		m.admin.close()
		return nil, err
	}
	m.polling.Go(func() { m.poll(ctx) })
	return m, nil
}

// poll takes the client's errors, which are all that it has to give.
func (m *member) poll(ctx context.Context) {
	for ctx.Err() == nil {
		m.consumer.client.PollFetches(ctx).EachError(func(_ string, _ int32, err error) {
			if _, ofGroup := errors.AsType[*kgo.ErrGroupSession](err); ofGroup && !overtaken(err) {
				m.mu.Lock()
				defer m.mu.Unlock()
				m.trouble = err
				signal(m.changed)
			}
		})
	}
}

// overtaken reports whether err only says that the group has gone on to another generation.
func overtaken(err error) bool {
	return errors.Is(err, kerr.UnknownMemberID) || errors.Is(err, kerr.IllegalGeneration) || errors.Is(err, kerr.RebalanceInProgress)
}

func (m *member) assigned(_ context.Context, client *kgo.Client, partitions map[string][]int32) {
	s := new(seat)
	s.member, s.generation = client.GroupMetadata()
	for topic, numbers := range partitions {
		for _, number := range numbers {
			s.partitions = append(s.partitions, partitionID{topic, number})
		}
	}
	slices.SortFunc(s.partitions, partitionID.compare)
	m.reseat(s)
}

func (m *member) revoked(context.Context, *kgo.Client, map[string][]int32) { m.reseat(nil) }

func (m *member) reseat(s *seat) {
	m.mu.Lock()
	last := m.term
	m.seat, m.trouble = s, nil
	m.mu.Unlock()
	last.end()
	signal(m.changed)
}

func (m *member) Next(ctx context.Context) (connector.Term, error) {
	for {
		m.mu.Lock()
		s, last, trouble := m.seat, m.term, m.trouble
		m.trouble = nil
		m.mu.Unlock()
		if last.end(); s != nil {
			t, err := m.begin(ctx, s)
			if err != nil {
				return nil, err
			}
			if m.install(t) {
				return t, nil
			}
			t.end()
			continue
		}
		if trouble != nil {
			return nil, m.explain(ctx, trouble)
		}
		select {
		case <-m.changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(m.admin.patience):
			// The client says nothing until it has heard of the topics.
			if _, err := m.layout(ctx); err != nil {
				return nil, err
			}
		}
	}
}

// install reports whether a term's generation is still the member's.
func (m *member) install(t *term) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.term = t
	return m.seat == t.seat
}

func (m *member) explain(ctx context.Context, trouble error) error {
	switch {
	case errors.Is(trouble, kerr.InvalidSessionTimeout):
		return sqlerr.New(sqlerr.InvalidParameterValue, "Kafka at %s refuses an execution.group-timeout of %s", m.consumer.name(), m.spec.Timeout).
			Hint("It must lie between the broker's group.min.session.timeout.ms and group.max.session.timeout.ms.")
	case !errors.Is(trouble, kerr.InconsistentGroupProtocol):
		return m.consumer.explain(m.about(trouble))
	}
	described, err := m.describe(ctx, m.admin)
	if err == nil {
		err = m.disagreement(described)
	}
	if err == nil {
		// The group is rebalancing, or its last member has just left.
		return sqlerr.New(sqlerr.ConnectionFailure, "the members of group %q run another job, or another release", m.name)
	}
	return err
}

// layout fails if a topic of the facts is gone.
func (m *member) layout(ctx context.Context) (l layout, err error) {
	err = m.admin.retry(ctx, m.admin.patience, func(ctx context.Context) error {
		if l, err = m.admin.describe(ctx, m.facts.topics...); err != nil {
			return err
		}
		for _, topic := range m.facts.topics {
			if _, ok := l[topic]; !ok {
				return doubtful{sqlerr.New(sqlerr.UndefinedObject, "topic %q has been deleted from %s", topic, m.admin.name())}
			}
		}
		return nil
	})
	return l, err
}

func (m *member) Survey(ctx context.Context) ([]connector.Position, []connector.End, error) {
	l, err := m.layout(ctx)
	if err != nil {
		return nil, nil, err
	}
	ids := l.partitions(m.facts.subscribed(l))
	if len(ids) == 0 {
		return nil, nil, nil
	}
	committed, err := m.committed(ctx, m.admin, ids, false)
	if err != nil {
		return nil, nil, err
	}
	limited, cancel := context.WithTimeout(ctx, m.admin.patience)
	defer cancel()
	listed, err := m.admin.listOffsets(limited, l, ids, atLatest, m.facts.readCommitted)
	if err != nil {
		return nil, nil, m.admin.explain(err)
	}
	ends := make([]connector.End, len(ids))
	for i, id := range ids {
		ends[i] = connector.End{Start: bare(id, 0, "").Partition, Offset: listed[id]}
	}
	return slices.Collect(maps.Values(committed)), ends, nil
}

func (m *member) Leave() {
	m.reseat(nil)
	ctx, cancel := context.WithTimeout(context.Background(), leaveWait)
	defer cancel()
	if err := m.consumer.client.LeaveGroupContext(ctx); err != nil && !overtaken(err) {
		m.facts.log.Warn("could not leave the group, which will notice after its timeout", "group", m.name, "error", err)
	}
	m.stop()
	m.polling.Wait()
	m.consumer.close()
	m.committer.close()
	m.admin.close()
}
