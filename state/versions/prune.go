package versions

import "math"

// sweep is a pass over the table that frees what lies behind the horizon.
type sweep struct {
	running bool
	slot    int
	size    int // of the table when the pass began
}

// Horizon returns the time before which superseded versions are gone.
func (x *Index) Horizon() int64 { return x.horizon }

// Advance moves the horizon forward to time, and never back.
func (x *Index) Advance(time int64) { x.horizon = max(x.horizon, time) }

// Pruning reports whether a pass of Prune is under way.
func (x *Index) Pruning() bool { return x.sweep.running || x.spilled != nil && x.spilled.pass.running }

// Prunable reports whether a new pass of Prune may find something to free.
func (x *Index) Prunable() bool { return x.expiry < x.horizon || x.spilled != nil && x.spilled.stale() }

// Prune goes on with a pass over the keys, or starts one, for about budget
// keys and versions. It returns how many versions it freed.
//
// A pass works out the next expiry afresh, and changes made meanwhile add
// theirs. Keys change places when the table grows, so the pass then starts over.
func (x *Index) Prune(budget int) (freed int) {
	if x.spilled != nil {
		return x.pruneSpilled(budget)
	}
	if !x.sweep.running || x.sweep.size != len(x.slots) {
		x.sweep, x.expiry = sweep{running: true, size: len(x.slots)}, math.MaxInt64
	}
	for ; x.sweep.slot < len(x.slots); budget-- {
		if budget <= freed {
			return freed
		}
		slot := x.sweep.slot
		if x.slots[slot] == 0 {
			x.sweep.slot++
			continue
		}
		_, versions := x.entry(slot)
		if n := expired(versions, x.horizon); n > 0 {
			freed += n
			if versions = x.cut(slot, 0, n); versions == nil {
				continue // The slot now holds another key, or none.
			}
		}
		x.supersede(expiry(versions))
		x.sweep.slot++
	}
	x.sweep = sweep{}
	x.shrink()
	return freed
}

// shrink gives back memory once most of the keys are gone.
func (x *Index) shrink() {
	switch {
	case x.keys == 0:
		x.reset()
	case len(x.slots) > firstSlots && x.keys < len(x.slots)/16:
		x.rehash(len(x.slots) / 2)
	}
}

func (x *Index) supersede(time int64) { x.expiry = min(x.expiry, time) }

// expired counts a key's oldest versions that no fact can find any more.
func expired(versions []version, horizon int64) int {
	if horizon == Beginning {
		return 0
	}
	n := after(versions, horizon-1)
	if n > 0 && !versions[n-1].deleted() {
		n--
	}
	return n
}

// expiry returns the time that the horizon must pass for a key to lose a version.
func expiry(versions []version) int64 {
	if len(versions) > 1 {
		return versions[1].time
	}
	return math.MaxInt64
}
