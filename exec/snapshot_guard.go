package exec

import (
	"time"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/exec/vector"
)

// snapshotQuiet is how long a snapshot must pause to be taken as over.
const snapshotQuiet = 5 * time.Second

// snapshotGuard keeps a CDC dimension from being current while its producer's
// snapshot has not all reached the log: while the log has never had a record,
// and between a snapshot row and a sign that the snapshot is over. The zero
// value guards nothing.
type snapshotGuard struct {
	on        bool
	joinEmpty bool
	filled    bool
	// open is set in the middle of a snapshot.
	open bool
	// closedAt is the latest change time of any record that ended a snapshot.
	// Snapshot rows up to it are from a partition that was read later, and open nothing.
	closedAt int64
	// notBefore is the earliest question whose answer counts. The record that
	// ends a snapshot may be newer than the ends known for other partitions.
	notBefore operator.Moment
}

// observe takes in the changes that some records gave.
func (g *snapshotGuard) observe(records int, changes []vector.Change, now operator.Moment) {
	if !g.on || records == 0 {
		return
	}
	guarding := g.open || g.empty()
	g.filled = true
	for _, c := range changes {
		if c.Phase != vector.Snapshot {
			g.open, g.closedAt = false, max(g.closedAt, c.Time)
		} else if c.Time > g.closedAt || g.closedAt == vector.NoTime {
			g.open, guarding = true, true
		}
	}
	switch {
	case g.open:
		g.notBefore = now.Add(snapshotQuiet)
	case guarding:
		g.notBefore = now
	}
}

// empty reports whether the guard waits for a first record.
func (g *snapshotGuard) empty() bool { return g.on && !g.filled && !g.joinEmpty }

// earliest returns the first moment at which a question can make the dimension current.
func (g *snapshotGuard) earliest() operator.Moment {
	if g.empty() {
		return operator.Eventually
	}
	return g.notBefore
}

// admit reports whether having read to the ends as of asked makes the dimension current.
func (g *snapshotGuard) admit(asked operator.Moment) bool {
	if asked < g.earliest() {
		return false
	}
	g.open = false
	return true
}

func (g *snapshotGuard) save(e *codec.Encoder) {
	e.Bool(g.filled)
	e.Bool(g.open)
	e.Int(g.closedAt)
}

func (g *snapshotGuard) restore(d *codec.Decoder, now operator.Moment) {
	g.filled, g.open, g.closedAt = d.Bool(), d.Bool(), d.Int()
	if g.open {
		g.notBefore = now.Add(snapshotQuiet)
	}
}
