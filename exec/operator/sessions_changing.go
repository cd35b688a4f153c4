package operator

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/keyed"
	"github.com/asofdb/asof/exec/vector"
)

// changingSessions gives each row with the bounds that its session has at
// present, and updates all the rows of a session when those move.
type changingSessions struct {
	sessions
	// partitions has those with any rows, for the sake of the TTL.
	partitions *keyed.Table
	batches    Batches
	// What the last batch changed leaves in this order, so that no key is in the output twice.
	deletes, updates, inserts []sessionRow
	ready                     Backlog
}

// counted is a row of a partition, with how many copies of it there were and are.
type counted struct {
	item          []byte
	before, after int64
	was, is       span
}

// Pull implements Operator.
func (s *changingSessions) Pull(in Inputs) (*Batch, error) {
	if len(s.ready) > 0 {
		return s.ready.Pop(), nil
	}
	if err := s.space.Begin(in.Wall); err != nil {
		return nil, err
	}
	s.deletes, s.updates, s.inserts = nil, nil, nil
	watermark := vector.NoTime
	if expired := s.partitions.Expired(s.batchSize); len(expired) > 0 {
		for _, slot := range expired {
			s.expire(s.partitions.Key(slot))
		}
	} else if b := s.queue.Pop(); b != nil {
		defer b.Release()
		s.seen, watermark = max(s.seen, b.Seen), b.Watermark
		s.apply(b)
	} else {
		return nil, s.space.Err()
	}
	for rows := slices.Concat(s.deletes, s.updates, s.inserts); ; {
		n, out := min(len(rows), s.batchSize), s.batches.Get()
		if n > 0 && rows[n-1].kind == vector.UpdateBefore {
			n++
		}
		s.ready.Push(out)
		if err := s.fill(out, rows[:n]); err != nil {
			return nil, err
		}
		if rows = rows[n:]; len(rows) == 0 {
			out.Watermark = watermark
			return s.ready.Pop(), nil
		}
	}
}

func (s *changingSessions) expire(partition []byte) {
	var all [][]byte
	var deltas []int64
	for item, copies := range s.rows.From(partition, nil) {
		all, deltas = append(all, item), append(deltas, -copies)
	}
	s.change(partition, all, deltas)
}

func (s *changingSessions) apply(b *Batch) {
	order := vector.Span(0, b.Len)
	slices.SortFunc(order, func(i, j int32) int { return bytes.Compare(b.Cols[0].Bytes(int(i)), b.Cols[0].Bytes(int(j))) })
	var items [][]byte
	var deltas []int64
	for k, r := range order {
		partition, delta := b.Cols[0].Bytes(int(r)), int64(1)
		if b.Kind(int(r)).Removes() {
			delta = -1
		}
		items, deltas = append(items, b.Cols[1].Bytes(int(r))), append(deltas, delta)
		if k+1 == len(order) || !bytes.Equal(partition, b.Cols[0].Bytes(int(order[k+1]))) {
			s.change(partition, items, deltas)
			items, deltas = items[:0], deltas[:0]
		}
	}
}

// change adds to the counts of some rows of a partition. Only the sessions near
// them can change, so it reads those, and works them out again.
func (s *changingSessions) change(partition []byte, items [][]byte, deltas []int64) {
	var near []span
	for _, item := range items {
		near = s.near(near, partition, keyed.TimeOf(item))
	}
	slices.SortFunc(near, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	var rows []counted
	for _, old := range slices.Compact(near) {
		for item, copies := range s.rows.From(partition, keyed.AppendTime(nil, old.first)) {
			if keyed.TimeOf(item) > old.last {
				break
			}
			rows = append(rows, counted{item: item, before: copies, after: copies, was: old})
		}
		s.addSpan(partition, old, -1)
	}
	for i, item := range items {
		rows = append(rows, counted{item: item, after: s.rows.Add(partition, item, deltas[i])})
	}
	rows = settleCounts(rows)
	s.regroup(partition, rows)
	for _, row := range rows {
		s.emit(row)
	}
	slot, _ := s.partitions.Add(partition)
	for range s.rows.From(partition, nil) {
		s.partitions.Changed(slot)
		return
	}
	s.partitions.Delete(slot)
}

// settleCounts sorts rows, and of the entries for one, keeps the first with the count of the last.
// A count is negative while a retraction waits for its row, and such a row is in no session.
func settleCounts(rows []counted) []counted {
	slices.SortStableFunc(rows, func(a, b counted) int { return bytes.Compare(a.item, b.item) })
	settled := rows[:0]
	for _, row := range rows {
		row.before, row.after = max(row.before, 0), max(row.after, 0)
		if n := len(settled); n > 0 && bytes.Equal(settled[n-1].item, row.item) {
			settled[n-1].after = row.after
		} else {
			settled = append(settled, row)
		}
	}
	return settled
}

// regroup cuts rows, which are in order of time, into sessions.
func (s *changingSessions) regroup(partition []byte, rows []counted) {
	for start, end := 0, 0; start < len(rows); start = end {
		if end++; rows[start].after == 0 {
			continue
		}
		session := span{keyed.TimeOf(rows[start].item), keyed.TimeOf(rows[start].item)}
		for ; end < len(rows) && keyed.TimeOf(rows[end].item)-session.last <= s.gap(); end++ {
			if rows[end].after > 0 {
				session.last = keyed.TimeOf(rows[end].item)
			}
		}
		for i := start; i < end; i++ {
			rows[i].is = session
		}
		s.addSpan(partition, session, 1)
	}
}

func (s *changingSessions) emit(row counted) {
	kept := min(row.before, row.after)
	for range row.before - kept {
		s.deletes = append(s.deletes, sessionRow{row.item, row.was, vector.Delete})
	}
	for range row.after - kept {
		s.inserts = append(s.inserts, sessionRow{row.item, row.is, vector.Insert})
	}
	for ; kept > 0 && row.was != row.is; kept-- {
		s.updates = append(s.updates, sessionRow{row.item, row.was, vector.UpdateBefore}, sessionRow{row.item, row.is, vector.UpdateAfter})
	}
}

// Tend implements Operator.
func (s *changingSessions) Tend(in Inputs) Status {
	status := slices.Concat(s.ready, s.queue).Status(in)
	status.Wake = nextExpiry(s.partitions, in)
	return status
}

// Close implements Operator.
func (s *changingSessions) Close() {
	s.ready.Release()
	s.sessions.Close()
}

// Save implements Checkpointed.
func (s *changingSessions) Save() []byte {
	var e codec.Encoder
	e.Uint(sessionsFormat)
	return e.Data
}

// Restore implements Checkpointed.
func (s *changingSessions) Restore(data []byte) error {
	d := codec.NewDecoder("the state of "+s.plan.ID, data)
	d.Version(sessionsFormat)
	return d.Finish()
}
