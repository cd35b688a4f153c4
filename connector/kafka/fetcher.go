package kafka

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// readAhead is how many bytes from one broker may wait for Read before fetching
// from it pauses. One more response can be on its way.
const readAhead = 4 << 20

// fetcher reads partitions from given offsets into a queue for each.
//
// It sends its own fetch requests. The client's consumer shows its position only
// through records, so it cannot say that it has passed offsets that hold none,
// and a join's gate waits for that.
//
// One goroutine fetches from each leader. Another looks up leaders when one of
// them runs into trouble. While leadership moves, two may fetch the same
// offsets; an answer counts only if it starts at its partition's position.
type fetcher struct {
	cluster   *cluster
	log       *slog.Logger
	batchSize int

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	stale   chan struct{} // asks for the leaders to be looked up
	arrived chan struct{} // wakes next

	mu      sync.Mutex
	cursors map[partitionID]*cursor
	nodes   map[int32]*node
	// turns holds the cursors that have chunks, in the order of their turns.
	turns []*cursor
	// fetches counts the answers that have moved a cursor.
	fetches uint64
	err     error
}

// cursor is the state of one partition. All but id and start are under fetcher.mu.
type cursor struct {
	id    partitionID
	start connector.Partition
	// position is past everything that has been queued.
	position connector.Partition
	topicID  [16]byte
	leader   leader
	queue    []*chunk
	// moved is fetcher.fetches as of its last move.
	moved uint64
	// hollowTo is the end of a stretch after position that a fetch found empty, or 0.
	hollowTo int64
	// vouchedIn is the last leader epoch in which position was found to be in the log.
	vouchedIn int32
	obstacle  obstacle
}

func startFetcher(c *cluster, log *slog.Logger, batchSize int, from []connector.Partition) (*fetcher, error) {
	f := &fetcher{
		cluster: c, log: log, batchSize: max(batchSize, 1),
		stale: make(chan struct{}, 1), arrived: make(chan struct{}, 1),
		cursors: map[partitionID]*cursor{}, nodes: map[int32]*node{},
	}
	for _, p := range from {
		id, err := parsePartitionID(p.Name)
		if err != nil {
			return nil, err
		}
		f.add(id, p)
	}
	f.ctx, f.cancel = context.WithCancel(context.Background())
	signal(f.stale)
	f.running.Go(f.trackLeaders)
	return f, nil
}

func (f *fetcher) close() {
	f.mu.Lock()
	f.cancel()
	f.mu.Unlock()
	f.running.Wait()
}

// add starts on a partition at the next assign, unless it is being read already.
func (f *fetcher) add(id partitionID, start connector.Partition) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.cursors[id] == nil {
		f.cursors[id] = &cursor{id: id, start: start, position: start, leader: noLeader, vouchedIn: noLeader.epoch}
	}
}

// unknown removes from ids the partitions that are being read.
func (f *fetcher) unknown(ids []partitionID) []partitionID {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(ids, func(id partitionID) bool { return f.cursors[id] != nil })
}

// starts returns the partitions in order, and where reading began in each.
func (f *fetcher) starts() ([]partitionID, []connector.Partition) {
	f.mu.Lock()
	defer f.mu.Unlock()
	ids := slices.SortedFunc(maps.Keys(f.cursors), partitionID.compare)
	starts := make([]connector.Partition, len(ids))
	for i, id := range ids {
		starts[i] = f.cursors[id].start
	}
	return ids, starts
}

func (f *fetcher) topics() []string {
	ids, _ := f.starts()
	topics := make([]string, len(ids))
	for i, id := range ids {
		topics[i] = id.topic
	}
	return slices.Compact(topics)
}

// assign gives each partition to its leader in l. It fails if a topic is not the
// one that the positions refer to, or if a partition is left without a leader.
func (f *fetcher) assign(l layout) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	const hint = "Its offsets mean nothing now. Drop the job and create it again."
	var leaderless error
	for id, c := range f.cursors {
		topic, ok := l[id.topic]
		if !ok {
			return doubtful{sqlerr.New(sqlerr.UndefinedObject, "topic %q has been deleted from %s", id.topic, f.cluster.name()).Hint(hint)}
		}
		was, _ := splitIdentity(c.start)
		if is := topic.identity(); was != is && was != "" && is != "" {
			return doubtful{sqlerr.New(sqlerr.ObjectNotInPrerequisiteState,
				"topic %q was deleted and created again: its id was %s and is now %s", id.topic, was, is).Hint(hint)}
		}
		lead := l.leader(id)
		if lead.node < 0 {
			leaderless = about(id.String(), kerr.LeaderNotAvailable)
		} else if lead != c.leader && f.ctx.Err() == nil {
			c.topicID, c.leader = topic.id, lead
			signal(f.node(lead.node).wake)
		}
	}
	return leaderless
}

// node returns the state of a broker, and sets a goroutine to fetch from it.
func (f *fetcher) node(id int32) *node {
	n := f.nodes[id]
	if n == nil {
		n = &node{fetcher: f, id: id, wake: make(chan struct{}, 1)}
		f.nodes[id] = n
		f.running.Go(n.run)
	}
	return n
}

func (f *fetcher) trackLeaders() {
	down := false
	for {
		select {
		case <-f.stale:
		case <-f.ctx.Done():
			return
		}
		switch err := f.locate(nil); {
		case err == nil:
			down = false
		case sqlerr.Transient(err):
			if !down {
				f.log.Warn("waiting for Kafka", "error", err)
			}
			down = true
			signal(f.stale)
			sleep(f.ctx, f.cluster.patience/16)
		default:
			f.fail(err)
			return
		}
	}
}

// locate assigns the partitions afresh, and then calls then, if it is not nil.
func (f *fetcher) locate(then func(context.Context, layout) error) error {
	return f.cluster.retry(f.ctx, f.cluster.patience, func(ctx context.Context) error {
		l, err := f.cluster.describe(ctx, f.topics()...)
		if err == nil {
			err = f.assign(l)
		}
		if err == nil && then != nil {
			err = then(ctx, l)
		}
		return err
	})
}

// fail stops fetching for good. next reports err after the chunks that came before it.
func (f *fetcher) fail(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ctx.Err() == nil {
		f.err = err
		f.cancel()
		signal(f.arrived)
	}
}

// enqueue moves c past chunks, which n fetched from offset, unless it has moved since.
func (f *fetcher) enqueue(n *node, c *cursor, offset int64, chunks []*chunk) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if c.position.Offset != offset {
		return
	}
	if len(c.queue) == 0 {
		f.turns = append(f.turns, c)
	}
	for _, ch := range chunks {
		ch.node = n
		n.queued += ch.size
	}
	f.fetches++
	c.queue = append(c.queue, chunks...)
	c.position, c.moved, c.hollowTo = chunks[len(chunks)-1].after, f.fetches, 0
	signal(f.arrived)
}

// next waits for a chunk of the partition whose turn it is.
func (f *fetcher) next(ctx context.Context) (*chunk, error) {
	for {
		if c, err := f.dequeue(); c != nil || err != nil {
			return c, err
		}
		select {
		case <-f.arrived:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (f *fetcher) dequeue() (*chunk, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.turns) == 0 {
		return nil, f.err
	}
	c := f.turns[0]
	ch := c.queue[0]
	c.queue[0] = nil
	if f.turns, c.queue = f.turns[1:], c.queue[1:]; len(c.queue) > 0 {
		f.turns = append(f.turns, c)
	}
	if ch.node.queued -= ch.size; ch.node.queued < f.cluster.within(readAhead) {
		signal(ch.node.wake)
	}
	return ch, nil
}
