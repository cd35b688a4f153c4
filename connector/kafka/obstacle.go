package kafka

import (
	"errors"
	"time"

	"github.com/asofdb/asof/connector"
)

// A change of leader or a transaction that is over sooner than this is routine, and is not reported.
const obstacleAge = time.Second

// errUncommitted is the obstacle of a partition that has been read up to an open transaction.
var errUncommitted = errors.New("a transaction is open")

// obstacle is why the fetches at one offset have brought nothing. Its zero value is none.
type obstacle struct {
	err    error
	offset int64
	since  time.Time
}

// meet notes what a fetch ran into, which is nil if it was nothing.
func (n *node) meet(r request, err error) {
	if err == nil && r.obstacle.err == nil {
		return
	}
	if err != nil && !errors.Is(err, errUncommitted) {
		err = n.cluster.explain(err)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	o := &r.live.obstacle
	if o.err == nil || o.offset != r.position.Offset || errors.Is(o.err, errUncommitted) != errors.Is(err, errUncommitted) {
		o.offset, o.since = r.position.Offset, time.Now()
	}
	o.err = err
}

// explainEnd adds what keeps a partition from being read any further, if that has lasted.
func (f *fetcher) explainEnd(id partitionID, end *connector.End) {
	f.mu.Lock()
	defer f.mu.Unlock()
	c := f.cursors[id]
	o := c.obstacle
	if o.err == nil || o.offset != c.position.Offset || len(c.queue) > 0 || time.Since(o.since) < obstacleAge {
		return
	}
	if n := f.nodes[c.leader.node]; n != nil && n.queued >= f.cluster.within(readAhead) {
		return // Nothing is being fetched, so the obstacle may be gone.
	}
	if errors.Is(o.err, errUncommitted) {
		end.Uncommitted = true
	} else if o.offset < end.Offset {
		end.Failing = o.err
	}
}
