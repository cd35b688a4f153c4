package operator

import (
	"bytes"

	"github.com/asofdb/asof/exec/keyed"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
)

// rankClosing is how far a Rank is with a partition that has more rows than fit a batch.
type rankClosing struct {
	// timer is its key among the timers, or nil if there is no such partition.
	timer, resume []byte
	ranker        ranker
}

// dropLate removes the rows of partitions that their own time says are closed, and counts them.
func (r *Rank) dropLate(b *Batch) (late int64) {
	keep := b.Selection()
	for i := range b.Len {
		if !b.Cols[r.plan.Close.Column].IsNull(i) && (r.closesByOrder || r.closingTime(b, i) > r.watermark) {
			keep = append(keep, int32(i))
		}
	}
	late = int64(b.Len - len(keep))
	b.Keep(keep)
	return late
}

func (r *Rank) closingTime(b *Batch, i int) int64 {
	if r.plan.Emit == planner.EmitAtEnd {
		return 0
	}
	return shifted(b.Cols[r.plan.Close.Column].Ints[i], r.plan.Close.After)
}

// dropAfterClose counts row i, whose partition has been given. It is late if by its time it should have been too, and else only a duplicate.
func (r *Rank) dropAfterClose(p *rankPartition, b *Batch, i int) {
	if time := r.closingTime(b, i); time < p.due || time == p.due && r.plan.Function != rowNumber {
		r.out.Late++
	} else {
		r.out.Filtered++
	}
}

// schedule sets a partition's timer for row i, unless it has an earlier one.
func (r *Rank) schedule(p *rankPartition, slot keyed.Slot, b *Batch, i int) {
	due := r.closingTime(b, i)
	if p.timed && p.due <= due {
		return
	}
	timer := func(time int64) keyed.Slot {
		r.scratch = append(keyed.AppendTime(r.scratch[:0], time), r.partitions.Key(slot)...)
		timer, _ := r.timers.Add(r.scratch)
		return timer
	}
	if p.timed {
		r.timers.Delete(timer(p.due))
	}
	timer(due)
	p.timed, p.due = true, due
}

// closeDue gives a batch of the rows of the partitions that are due, and reports whether that was all.
func (r *Rank) closeDue(upTo int64) bool {
	if r.closing.timer != nil {
		timer, _ := r.timers.Add(r.closing.timer)
		r.closePartition(timer)
		return false
	}
	due := r.timers.Due(upTo, r.batchSize)
	for _, timer := range due {
		if r.out.Len >= r.batchSize || !r.closePartition(timer) {
			return false
		}
	}
	return len(due) == 0 || len(r.timers.Due(upTo, 1)) == 0
}

// closePartition gives the rows of a timer's partition, and reports whether there was room for all.
func (r *Rank) closePartition(timer keyed.Slot) bool {
	key, c := r.timers.Key(timer)[keyed.TimeSize:], &r.closing
	p, slot := r.partitions.Edit(key)
	if r.single {
		r.out.add(vector.Insert, p.data[p.split:], 1, 0)
	} else {
		for item := range r.items.From(key, c.resume) {
			if r.out.Len >= r.batchSize {
				c.timer, c.resume, c.ranker.order = bytes.Clone(r.timers.Key(timer)), bytes.Clone(item), bytes.Clone(c.ranker.order)
				return false
			}
			rank := c.ranker.next(r.plan.Function, measuredPrefix(item))
			if rank > r.plan.Last {
				break
			}
			if rank >= r.plan.First {
				r.out.add(vector.Insert, r.rowOf(item), rank, 0)
			}
		}
		r.items.Drop(key)
	}
	if r.closesByOrder {
		*p = rankPartition{done: true, due: p.due}
	} else {
		r.partitions.Delete(slot)
	}
	r.timers.Delete(timer)
	*c = rankClosing{}
	return true
}

// expire forgets partitions that have outlived the TTL, and takes back their
// rows if the output allows. One that is still to be given stays.
func (r *Rank) expire(slots []keyed.Slot) {
	for _, slot := range slots {
		p, key := r.partitions.At(slot), r.partitions.Key(slot)
		switch {
		case p.timed:
			r.partitions.Changed(slot)
			continue
		case !r.out.retracts:
		case r.single:
			r.out.add(vector.Delete, p.data[p.split:], 1, 0)
		default:
			r.after = r.after[:0]
			r.review(p, key, &r.after)
			for _, x := range r.after {
				r.out.add(vector.Delete, r.rowOf(x.item), x.rank, 0)
			}
		}
		r.items.Drop(key)
		r.partitions.Delete(slot)
	}
}
