package operator

import "slices"

// Backlog is the batches inside an operator that leave, or are worked off, as
// soon as there is room. No checkpoint is cut while there are any.
type Backlog []*Batch

// Push adds a batch at the end.
func (q *Backlog) Push(b *Batch) { *q = append(*q, b) }

// Pop removes the first batch, or returns nil.
func (q *Backlog) Pop() *Batch {
	if len(*q) == 0 {
		return nil
	}
	b := (*q)[0]
	(*q)[0], *q = nil, (*q)[1:]
	return b
}

// Status returns that of an operator which holds nothing else that is still to leave.
func (q Backlog) Status(in Inputs) Status {
	if len(q) == 0 {
		return Status{Ended: !slices.ContainsFunc(in.Ports, func(p Progress) bool { return !p.Ended })}
	}
	oldest := slices.MinFunc(q, func(a, b *Batch) int { return int(a.Seen - b.Seen) })
	status := Status{Full: true, Unsaved: true, Oldest: oldest.Seen}
	for _, b := range q {
		status.Waiting += int64(b.Len)
	}
	return status
}

// Release ends the use of the batches.
func (q *Backlog) Release() {
	for b := q.Pop(); b != nil; b = q.Pop() {
		b.Release()
	}
}
