package operator

import "github.com/asofdb/asof/exec/vector"

// park takes the facts whose key is absent out of b, if they are to wait for it, and
// the retractions of facts that are parked, with those. The join's watermark before b is mark.
func (j *TemporalJoin) park(b *Batch, mark int64, dimension Progress) error {
	parks := j.parking.wait > 0 && j.parking.store != nil && !dimension.Ended
	if b.Len == 0 || !parks && j.parking.len() == 0 {
		return nil
	}
	index := j.dimension.index
	keys, times := j.keysAndTimes(b)
	var at []int64
	if times != nil {
		at = times.Ints
	}
	found, err := j.lookup(keys, times)
	if err != nil {
		return err
	}
	absent := func(i int) bool {
		// No key would help a fact with no time, or one from before the history that is kept.
		hopeless := keys.IsNull(i) || times != nil && (times.IsNull(i) || at[i] < index.Horizon())
		if found[i] != nil || hopeless || j.live(keys.Bytes(i)) {
			return false
		}
		return j.secondary == nil || times == nil || !j.secondary.has(keys.Bytes(i), at[i])
	}
	keep := b.Selection()
	for i := range b.Len {
		switch removes := b.Kind(i).Removes(); {
		case removes && j.parking.cancel(b, i):
			b.Filtered += 2
		case !removes && parks && absent(i):
			j.parking.park(b, i, keys.Bytes(i), mark)
		default:
			keep = append(keep, int32(i))
		}
	}
	b.Keep(keep)
	return nil
}

// lookup returns the version of each of a batch's facts, on the job's goroutine.
// They last until the next call. A join by other columns than the key gets none.
func (j *TemporalJoin) lookup(keys, times *vector.Vector) (found [][]byte, err error) {
	index, found := j.dimension.index, make([][]byte, keys.Len())
	var at []int64
	if times != nil {
		at = times.Ints
	}
	switch {
	case j.secondary != nil:
	case !index.Spilled():
		index.Lookup(keyList(keys), at, found)
	default:
		if err = index.Ready(); err == nil {
			err = j.dimension.reader.Lookup(index, keyList(keys), at, found)
		}
	}
	return found, err
}

// live reports whether one of the dimension's present rows has a join key.
func (j *TemporalJoin) live(key []byte) bool {
	if j.secondary != nil {
		return j.secondary.live(key)
	}
	return j.dimension.index.Live(key)
}

// callParked tells the parked facts of the keys that a batch of the dimension has brought.
func (j *TemporalJoin) callParked(b *Batch) {
	if len(j.parking.byKey) == 0 || j.secondary != nil {
		return
	}
	now := Now()
	for i := range b.Len {
		if key := b.Cols[0].Bytes(i); !b.Kind(i).Removes() && len(j.parking.byKey[string(key)]) > 0 {
			j.parking.call(key, now)
		}
	}
}

// recallParked does the same after a restore, for the keys that had arrived by the checkpoint.
func (j *TemporalJoin) recallParked() {
	now := Now()
	for e := j.parking.all.Front(); e != nil; e = e.Next() {
		if key := []byte(e.Value.(*parked).key); j.live(key) {
			j.parking.call(key, now)
		}
	}
}

// watermark returns that of the facts that have left, which stays behind the parked ones.
func (j *TemporalJoin) watermark() int64 {
	if j.parking.len() > 0 {
		return j.parking.first().mark
	}
	return j.joined
}
