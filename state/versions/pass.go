package versions

import (
	"bytes"
	"math"
)

// pass is the sweep of a spilled index. It goes through the store in the order of
// the keys, prunes them, counts and measures them, and may rebuild the filter.
type pass struct {
	running, rebuilding bool
	next                []byte // the first key that it has yet to see
	count               int
	bytes               int64
}

func (p *pass) passed(key []byte) bool { return p.running && bytes.Compare(key, p.next) < 0 }

// stale reports whether half of the filter's keys are gone.
func (s *spilled) stale() bool { return s.removed > 0 && s.removed >= s.count }

func (x *Index) startPass(rebuilding bool) {
	s := x.spilled
	s.pass, x.expiry = pass{running: true, rebuilding: rebuilding}, math.MaxInt64
	if rebuilding {
		s.known.clear()
		s.removed, s.hasDeletes = 0, false
	}
}

// scan calls visit for each key in the store from a key on, until it returns
// false. It is called with the cursor at the key's oldest version, must step
// past all of them, and says if there are more. It may write to that key.
// The result is the key to go on from, if any is left.
func (x *Index) scan(from []byte, visit func(key []byte, at *keyScan) bool) (next []byte, more bool) {
	_ = x.Ready() // A failure is kept for Err.
	var at keyScan
	if at.open(x.disk, x.config.Prefix) {
		at.more = at.from(from)
	}
	for going := true; at.more && going; {
		at.of = append(at.of[:0], at.key...)
		going = visit(at.of, &at)
		for at.valid() {
			at.advance()
		}
	}
	if at.more {
		next = bytes.Clone(at.key)
	}
	at.close()
	x.spilled.reading.fail(at.err)
	return next, at.more
}

// keyScan is a scan as it goes through the versions of one key.
type keyScan struct {
	stored
	of   []byte
	more bool
}

func (k *keyScan) valid() bool { return k.more && bytes.Equal(k.key, k.of) }
func (k *keyScan) advance()    { k.more = k.step() }

func (x *Index) pruneSpilled(budget int) (freed int) {
	s := x.spilled
	if !s.pass.running {
		x.startPass(s.stale())
	}
	var row []byte
	next, more := x.scan(s.pass.next, func(key []byte, at *keyScan) bool {
		h := hash(key)
		slot, cached := x.find(key, h)
		if n := expired(cached, x.horizon); n > 0 {
			x.cut(slot, 0, n)
		}
		kept := 0
		for at.valid() {
			time, size := at.time, len(at.row)
			if x.watcher != nil {
				row = append(row[:0], at.row...)
			}
			at.advance()
			if budget--; size == 0 && time < x.horizon || at.valid() && at.time < x.horizon {
				if freed++; cached == nil {
					x.unstore(key, time, size)
					x.tell(key, row, -1)
				}
				continue
			}
			if kept++; kept == 2 {
				x.supersede(time)
			}
			if size == 0 {
				s.addDelete(h)
			}
			s.pass.bytes += weight(key, size)
		}
		if kept > 0 {
			s.known.add(h)
			s.pass.count++
		} else if cached == nil {
			s.counted(key, -1)
		}
		return budget > 0
	})
	if s.pass.next = next; !more {
		s.count, s.bytes, s.pass = s.pass.count, s.pass.bytes, pass{}
	}
	return freed
}

// weight is about the most that a version with a row of some size takes in the table.
func weight(key []byte, size int) int64 { return int64(len(key) + size + size/4 + 64) }

// truncateSpilled empties the table, and works on the store alone.
func (x *Index) truncateSpilled(time int64, spares func(row []byte) bool) {
	x.reset()
	x.scan(nil, func(key []byte, at *keyScan) bool {
		// The last version that is not spared, and the one after it.
		around := make([]version, 0, 2)
		for ; at.valid(); at.advance() {
			if v := (version{time: at.time, row: uint64(len(at.row))}); !v.deleted() && !spares(at.row) {
				around = append(around[:0], v)
			} else if len(around) == 1 {
				around = append(around, v)
			}
		}
		if len(around) > 0 {
			if time, ok := ending(around, 1, time); ok {
				x.write(key, time, nil)
				x.supersede(time)
			}
		}
		return true
	})
}

func (x *Index) forgetSpilled(spares func(row []byte) bool) {
	x.reset()
	x.scan(nil, func(key []byte, at *keyScan) bool {
		if !spares(at.row) {
			x.forgetStored(key, at)
		}
		return true
	})
}

func (x *Index) forgetStored(key []byte, at *keyScan) {
	for ; at.valid(); at.advance() {
		x.unstore(key, at.time, len(at.row))
		x.tell(key, at.row, -1)
	}
	x.spilled.counted(key, -1)
}

func (x *Index) walkSpilled(time int64, fn func(row []byte) bool) (more bool) {
	var row []byte
	x.walk.next, more = x.scan(x.walk.next, func(_ []byte, at *keyScan) bool {
		for row = row[:0]; at.valid() && at.time <= time; at.advance() {
			row = append(row[:0], at.row...)
		}
		return len(row) == 0 || at.valid() && at.time < x.horizon || fn(row)
	})
	return more
}
