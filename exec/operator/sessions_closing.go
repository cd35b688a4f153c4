package operator

import (
	"cmp"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/keyed"
	"github.com/asofdb/asof/planner"
)

// closingSessions gives the rows of a session when the watermark reaches its end, or the input ends.
// No batch is applied while a closed session is inside, so a row can join only an open one.
type closingSessions struct {
	sessions
	closer closer
	// timers has a key for each session: the time of its last row, and then its partition.
	timers  *keyed.Table
	batches Batches
	timer   []byte
	found   []span
}

// Pull implements Operator.
func (s *closingSessions) Pull(in Inputs) (*Batch, error) {
	for {
		if err := s.space.Begin(in.Wall); err != nil {
			return nil, err
		}
		ended := in.Ports[0].Ended && len(s.queue) == 0
		if upTo, look := s.closer.due(s.gap(), ended); look {
			var rows []sessionRow
			if s.plan.Emit == planner.EmitOnClose || ended {
				rows = s.takeDue(upTo)
			}
			if len(rows) > 0 || s.closer.settle(ended) {
				out := s.batches.Get()
				s.closer.stamp(out)
				return out, s.fill(out, rows)
			}
		}
		b := s.queue.Pop()
		if b == nil {
			return nil, s.space.Err()
		}
		for i := range b.Len {
			s.add(b.Cols[0].Bytes(i), b.Cols[1].Bytes(i))
		}
		s.seen = max(s.seen, b.Seen)
		s.closer.note(b)
		b.Release()
	}
}

func (s *closingSessions) timerOf(partition []byte, of span) []byte {
	s.timer = append(keyed.AppendTime(s.timer[:0], of.last), partition...)
	return s.timer
}

func (s *closingSessions) add(partition, item []byte) {
	time := keyed.TimeOf(item)
	s.found = s.near(s.found[:0], partition, time)
	merged := span{time, time}
	for _, old := range s.found {
		merged = span{min(merged.first, old.first), max(merged.last, old.last)}
	}
	if s.plan.Emit == planner.EmitOnClose && merged.last <= s.closer.reached(s.gap()) {
		s.closer.late++
		return
	}
	if s.rows.Add(partition, item, 1); len(s.found) == 1 && s.found[0] == merged {
		return
	}
	s.addSpan(partition, merged, 1)
	for _, old := range s.found {
		s.addSpan(partition, old, -1)
		if slot := s.timers.Find(s.timerOf(partition, old)); slot != keyed.Absent {
			s.timers.Delete(slot)
		}
	}
	s.timers.Add(s.timerOf(partition, merged))
}

// takeDue removes about a batch of rows from the sessions whose last is at most upTo.
// Timers come in order, so each is for the first session of its partition.
func (s *closingSessions) takeDue(upTo int64) (rows []sessionRow) {
	for _, slot := range s.timers.Due(upTo, s.batchSize) {
		timer := s.timers.Key(slot)
		partition, session := timer[keyed.TimeSize:], span{}
		for item := range s.spans.From(partition, nil) {
			session = spanOf(item)
			break
		}
		start, whole := len(rows), true
		for item, copies := range s.rows.From(partition, nil) {
			if keyed.TimeOf(item) > session.last {
				break
			}
			if whole = len(rows) < s.batchSize; !whole {
				break
			}
			for range copies {
				rows = append(rows, sessionRow{item: item, span: session})
			}
		}
		for _, row := range rows[start:] {
			s.rows.Add(partition, row.item, -1)
		}
		if !whole {
			break
		}
		s.addSpan(partition, session, -1)
		s.timers.Delete(slot)
	}
	return rows
}

// Tend implements Operator.
func (s *closingSessions) Tend(in Inputs) Status {
	status, queued := s.closer.status(in.Ports[0].Ended, s.seen), s.queue.Status(in)
	status.Full, status.Unsaved, status.Oldest = status.Full || queued.Full, queued.Unsaved, cmp.Or(status.Oldest, queued.Oldest)
	return status
}

// Save implements Checkpointed.
func (s *closingSessions) Save() []byte {
	var e codec.Encoder
	e.Uint(sessionsFormat)
	s.closer.save(&e)
	return e.Data
}

// Restore implements Checkpointed.
func (s *closingSessions) Restore(data []byte) error {
	d := codec.NewDecoder("the state of "+s.plan.ID, data)
	d.Version(sessionsFormat)
	s.closer.restore(d)
	return d.Finish()
}
