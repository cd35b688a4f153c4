package exec

import (
	"slices"
	"time"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/exec/vector"
)

// tracker follows one source: its positions and watermark, when its facts were
// first seen, and how current it is. It does no I/O and reads no clock.
//
// Both sides of the gate come from asking the source for its ends. A fact below
// an end existed by the time of the answer. A dimension that has been applied up
// to its ends has everything that existed at the time of the question.
type tracker struct {
	dimension bool
	// shared is set if the partitions are those that a group has lent, so that having none is not the end.
	shared      bool
	idleTimeout time.Duration
	partitions  []*partition
	byName      map[string]*partition
	unended     int
	watermark   int64
	guard       snapshotGuard
	// midTransaction is set if the position is inside a transaction of the source.
	midTransaction bool

	// asked is when the last question that got an answer was put, and latest is that answer.
	asked  operator.Moment
	latest []connector.End
	// unreached holds the answers whose ends a dimension has not been read to.
	unreached []answer
	// reached is when the last answer that it has been read to was asked for.
	// current is the same among those that the guard lets count.
	reached, current operator.Moment
	// outage is that of the whole source if unanswered is set, and otherwise that of a stuck partition.
	outage     outage
	unanswered bool
}

type partition struct {
	connector.Partition
	watermark int64
	// shape is the last that a record has shown, or nil.
	shape []field
	// sightings has rising ends beyond the position, each with when it was first seen.
	sightings []sighting
	// emptySince is since when the source has had nothing more here, or 0.
	emptySince operator.Moment
	idle       bool
}

type sighting struct {
	end int64
	at  operator.Moment
}

// answer is what a source said of its ends.
type answer struct {
	asked, answered operator.Moment
	ends            []connector.End
	err             error
}

// outage is a run of transient failures. Its zero value is none.
type outage struct {
	err   error
	since operator.Moment
}

func (o *outage) note(err error, since operator.Moment) {
	if o.err == nil {
		o.since = since
	}
	o.err = err
}

// The most sightings for a partition, and unreached answers for a source.
// Dropping some makes facts wait longer, never shorter.
const maxRemembered = 512

func newTracker(dimension bool, idleTimeout time.Duration) *tracker {
	return &tracker{dimension: dimension, idleTimeout: idleTimeout, byName: map[string]*partition{}, watermark: vector.NoTime}
}

// partition returns the partition that start names, adding it there if it is new.
func (t *tracker) partition(start connector.Partition) *partition {
	p := t.byName[start.Name]
	if p == nil {
		p = &partition{Partition: start, watermark: vector.NoTime}
		t.partitions, t.byName[p.Name] = append(t.partitions, p), p
		if !p.Ended() {
			t.unended++
		}
	}
	return p
}

// begin sets the positions of a new reader.
func (t *tracker) begin(starts []connector.Partition) {
	for _, start := range starts {
		t.partition(start)
		t.guard.filled = t.guard.filled || start.Offset > 0
	}
}

func (t *tracker) positions() []connector.Partition {
	all := make([]connector.Partition, len(t.partitions))
	for i, p := range t.partitions {
		all[i] = p.Partition
	}
	return all
}

func (t *tracker) ended() bool { return t.unended == 0 && !t.shared }

// hear takes in an answer, and reports whether it named a new partition.
func (t *tracker) hear(a answer) (grew bool) {
	if t.unanswered = a.err != nil; t.unanswered {
		t.outage.note(a.err, a.asked)
		for _, p := range t.partitions {
			p.emptySince, p.idle = 0, false
		}
		return false
	}
	known := len(t.partitions)
	t.asked, t.latest = a.asked, a.ends
	for _, end := range a.ends {
		p := t.partition(end.Start)
		if p.behind(end.Offset) > 0 {
			p.emptySince, p.idle = 0, false
			p.sight(end.Offset, a.answered)
			continue
		}
		if p.emptySince == 0 {
			p.emptySince = a.answered
		}
		p.idle = !end.Busy && a.asked >= p.emptySince.Add(t.idleTimeout)
	}
	t.outage.note(t.stuck(), a.asked)
	if t.dimension {
		t.unreached = append(thin(t.unreached), a)
	}
	t.updateWatermark()
	return len(t.partitions) > known
}

// behind returns how many offsets lie between the position and end.
func (p *partition) behind(end int64) int64 {
	if p.Stop != connector.Unbounded {
		end = min(end, p.Stop)
	}
	return max(0, end-p.Offset)
}

func (p *partition) sight(end int64, at operator.Moment) {
	if n := len(p.sightings); n == 0 || end > p.sightings[n-1].end {
		p.sightings = append(thin(p.sightings), sighting{end: end, at: at})
	}
}

// thin drops every second entry of a list that is full, and keeps the first.
func thin[T any](list []T) []T {
	if len(list) < maxRemembered {
		return list
	}
	for i := range len(list) / 2 {
		list[i] = list[2*i]
	}
	return list[:len(list)/2]
}

// seen returns when it was first known that the records before a position
// existed, given that they were read at readAt.
func (t *tracker) seen(after connector.Partition, readAt operator.Moment) operator.Moment {
	if p := t.byName[after.Name]; p != nil {
		if i := slices.IndexFunc(p.sightings, func(s sighting) bool { return s.end >= after.Offset }); i >= 0 {
			return min(readAt, p.sightings[i].at)
		}
	}
	return readAt
}

// advance moves a partition past records whose greatest watermark was mark.
func (t *tracker) advance(after connector.Partition, mark int64) {
	p := t.partition(after)
	if !p.Ended() && after.Ended() {
		t.unended--
		p.shape = nil
	}
	p.Partition, p.watermark = after, max(p.watermark, mark)
	p.emptySince, p.idle = 0, false
	for len(p.sightings) > 0 && p.sightings[0].end <= p.Offset {
		p.sightings = p.sightings[1:]
	}
	t.updateWatermark()
}

// updateWatermark takes the least watermark of the partitions that may have
// more to say, or if none may, the greatest.
func (t *tracker) updateWatermark() {
	least, greatest, active := int64(0), vector.NoTime, false
	for _, p := range t.partitions {
		greatest = max(greatest, p.watermark)
		if !p.idle && !p.Ended() && (!active || p.watermark < least) {
			least, active = p.watermark, true
		}
	}
	if !active {
		least = greatest
	}
	t.watermark = max(t.watermark, least)
}

// settle works out how current a dimension is, once what was read has been applied.
func (t *tracker) settle() {
	for len(t.unreached) > 0 && t.hasReached(t.unreached[0].ends) {
		t.reached, t.unreached = t.unreached[0].asked, t.unreached[1:]
		if t.guard.admit(t.reached) {
			t.current = t.reached
		}
	}
}

func (t *tracker) hasReached(ends []connector.End) bool {
	return !slices.ContainsFunc(ends, func(e connector.End) bool { return t.byName[e.Start.Name].behind(e.Offset) > 0 })
}

func (t *tracker) progress() operator.Progress {
	progress := operator.Progress{Ended: t.ended(), Current: t.current, MidTransaction: t.midTransaction, Watermark: t.watermark}
	for _, p := range t.partitions {
		if p.Ended() {
			continue
		}
		if !p.idle {
			progress.IdleSince = 0
			break
		}
		progress.IdleSince = max(progress.IdleSince, p.emptySince.Add(t.idleTimeout))
	}
	return progress
}

func (t *tracker) save(e *codec.Encoder) {
	e.Int(t.watermark)
	e.Bool(t.midTransaction)
	t.guard.save(e)
	e.Count(len(t.partitions))
	for _, p := range t.partitions {
		e.Text(p.Name)
		e.Int(p.Offset)
		e.Int(p.Stop)
		e.Text(p.Identity)
		e.Int(p.watermark)
		saveShape(e, p.shape)
	}
}

func (t *tracker) restore(d *codec.Decoder, now operator.Moment) {
	t.watermark, t.midTransaction = d.Int(), d.Bool()
	t.guard.restore(d, now)
	for range d.Count() {
		p := t.partition(connector.Partition{Name: d.Text(), Offset: d.Int(), Stop: d.Int(), Identity: d.Text()})
		p.watermark, p.shape = d.Int(), restoreShape(d)
	}
}
