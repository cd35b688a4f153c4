package keyed

import (
	"container/heap"
	"encoding/binary"
	"math"
)

// TimeSize is how many bytes AppendTime appends.
const TimeSize = 8

// AppendTime appends a time in a form whose bytes sort as times do.
func AppendTime(dst []byte, time int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(time)^1<<63)
}

// TimeOf returns the time that key starts with.
func TimeOf(key []byte) int64 {
	if len(key) < TimeSize {
		return math.MinInt64
	}
	return int64(binary.BigEndian.Uint64(key) ^ 1<<63)
}

// Due lists up to limit keys of a Timed table whose time is at most upTo,
// earliest first. Of any other table it lists any keys. The list is empty only if
// there are none. The caller deletes them before the next call, which reuses the list.
func (t *Table) Due(upTo int64, limit int) []Slot {
	t.listed = t.listed[:0]
	for t.count > 0 && t.space.err == nil {
		switch {
		case t.timeline == nil:
			t.listAny(limit)
		case t.allResident():
			t.listed = t.timeline.list(t.listed, upTo, limit)
		default:
			t.listed = t.timeline.list(t.listed, min(upTo, TimeOf(t.cold)), limit)
		}
		if len(t.listed) > 0 || t.cold == nil || t.timeline != nil && TimeOf(t.cold) > upTo {
			break
		}
		t.warm(limit)
	}
	return t.listed
}

func (t *Table) listAny(limit int) {
	limit = min(limit, len(t.entries)-len(t.free))
	for ; len(t.listed) < limit; t.drained++ {
		if t.drained %= len(t.entries); t.entries[t.drained].flags&live != 0 {
			t.listed = append(t.listed, Slot(t.drained))
		}
	}
}

// timeline orders the slots of a table by time: a heap of the distinct times,
// each with its slots in a list. Many keys of one window then cost the heap one entry.
type timeline struct {
	byTime   map[int64]*instant
	instants instants
	links    []link
}

type instant struct {
	time        int64
	first, last Slot
	place       int // in the heap
}

type link struct{ previous, next Slot }

func (l *timeline) add(time int64, slot Slot) {
	if int(slot) == len(l.links) {
		l.links = append(l.links, link{})
	}
	at := l.byTime[time]
	if at == nil {
		at = &instant{time: time, first: slot, last: Absent}
		l.byTime[time] = at
		heap.Push(&l.instants, at)
	} else {
		l.links[at.last].next = slot
	}
	l.links[slot], at.last = link{previous: at.last, next: Absent}, slot
}

func (l *timeline) remove(time int64, slot Slot) {
	at, around := l.byTime[time], l.links[slot]
	if around.previous == Absent {
		at.first = around.next
	} else {
		l.links[around.previous].next = around.next
	}
	if around.next == Absent {
		at.last = around.previous
	} else {
		l.links[around.next].previous = around.previous
	}
	if at.first == Absent {
		delete(l.byTime, time)
		heap.Remove(&l.instants, at.place)
	}
}

func (l *timeline) list(slots []Slot, upTo int64, limit int) []Slot {
	var taken []*instant
	for len(slots) < limit && len(l.instants) > 0 && l.instants[0].time <= upTo {
		at := heap.Pop(&l.instants).(*instant)
		for slot := at.first; slot != Absent && len(slots) < limit; slot = l.links[slot].next {
			slots = append(slots, slot)
		}
		taken = append(taken, at)
	}
	for _, at := range taken {
		heap.Push(&l.instants, at)
	}
	return slots
}

type instants []*instant

func (h instants) Len() int           { return len(h) }
func (h instants) Less(i, j int) bool { return h[i].time < h[j].time }

func (h instants) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i, j
}

func (h *instants) Push(x any) {
	at := x.(*instant)
	at.place, *h = len(*h), append(*h, at)
}

func (h *instants) Pop() any {
	last := len(*h) - 1
	at := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return at
}
