package operator

import (
	"math"
	"slices"

	"github.com/asofdb/asof/exec/keyed"
	"github.com/asofdb/asof/planner"
)

// deadline returns the time that the watermark has to pass for an item to be
// freed. It is not before the item's own, so a row that is on time is never late.
func (j *Join) deadline(s *joinSide, item []byte) int64 {
	if j.plan.Interval == nil {
		return math.MaxInt64
	}
	return shifted(keyed.TimeOf(item), max(s.upper, 0))
}

// schedule sets the timer for an item that has been kept, if it needs one.
func (j *Join) schedule(port int, key, item []byte) {
	if s := &j.sides[port]; j.plan.Interval != nil || j.plan.Emit == planner.EmitAtEnd && s.tracked {
		j.key = append(append(keyed.AppendTime(j.key[:0], j.deadline(s, item)), byte(port)), key...)
		j.timers.Add(j.key)
	}
}

// advance moves the watermark of an interval join. It waits until no batch
// does, since a side that counts as idle or ended may still have some here.
func (j *Join) advance(in Inputs) {
	if j.plan.Interval != nil && len(j.sides[leftPort].queue)+len(j.sides[rightPort].queue) == 0 {
		j.watermark = max(j.watermark, j.marks.Least(in))
	}
}

// free frees some of the rows that can have no more matches, or with none left,
// puts the watermark on out. It reports whether there was either to do.
func (j *Join) free(in Inputs, out *Batch) bool {
	ended, upTo := j.done(leftPort, in) && j.done(rightPort, in), shifted(j.watermark, -1)
	if ended {
		upTo = math.MaxInt64
	} else if j.announced == j.watermark {
		return false
	}
	due, room := j.timers.Due(upTo, j.batchSize), j.batchSize
	for _, slot := range due {
		if room = j.fire(slot, room); room == 0 {
			break
		}
	}
	if len(due) > 0 {
		return true
	}
	if j.drained = ended; j.announced == j.watermark {
		return false
	}
	j.announced = j.watermark
	left, right := &j.sides[leftPort], &j.sides[rightPort]
	out.Watermark = shifted(shifted(j.watermark, -max(left.upper, right.upper, 0)), -max(left.beyond, right.beyond))
	return true
}

// fire frees up to room items of a timer, and returns how much room is left. The timer goes with its last item.
func (j *Join) fire(slot keyed.Slot, room int) int {
	timer := j.timers.Key(slot)
	port, key := int(timer[keyed.TimeSize]&1), timer[keyed.TimeSize+1:]
	s, freed, more := &j.sides[port], j.round.candidates[:0], false
	for item, count := range s.rows.From(key, nil) {
		if j.deadline(s, item) > keyed.TimeOf(timer) {
			break
		}
		if more = len(freed) == room; more {
			break
		}
		freed = append(freed, candidate{item, count})
	}
	for _, c := range freed {
		s.rows.Add(key, c.item, -c.count)
		if !s.tracked {
			continue
		}
		if matches := s.matches.Count(key, c.item); matches > 0 {
			s.matches.Add(key, c.item, -matches)
		} else if j.total(key, 1-port) == 0 {
			j.giveAlone(port, c.item, false, c.count, 0)
		}
	}
	if j.round.candidates = freed; !more {
		j.timers.Delete(slot)
	}
	return room - len(freed)
}

// mayExpire reports whether a TTL applies to the rows of a side. What they have
// given stays as it is, so they must never be taken back. Nor may a row of the other side
// that can be depend on them, for its padding or as the holder of a key of the result.
func (j *Join) mayExpire(port int) bool {
	own, other := &j.sides[port], &j.sides[1-port]
	if j.plan.Emit != planner.EmitChanges || !own.appendOnly {
		return false
	}
	onlyOthers := func(key []int) bool {
		return len(key) > 0 && !slices.ContainsFunc(key, func(c int) bool { return c < len(j.sides[leftPort].columns) == (port == leftPort) })
	}
	return other.appendOnly || !other.tracked && !j.plan.Single && !onlyOthers(j.plan.Key) && !onlyOthers(j.plan.SpareKey())
}

// expire forgets some of the keys that have outlived the TTL, and reports whether there were any.
func (j *Join) expire() bool {
	expired := j.ages.Expired(j.batchSize)
	for _, slot := range expired {
		key := j.ages.Key(slot)
		for _, s := range j.sides {
			if s.expires {
				s.rows.Drop(key)
				s.matches.Drop(key)
			}
		}
		// Unless both sides expire, only the one that stays is counted.
		if totals := j.totals.Find(key); totals != keyed.Absent && j.sides[leftPort].expires && j.sides[rightPort].expires {
			j.totals.Delete(totals)
		}
		j.ages.Delete(slot)
	}
	return len(expired) > 0
}
