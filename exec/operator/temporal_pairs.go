package operator

import (
	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state/versions"
)

// If facts can change, or can find several rows, the job's goroutine pairs each
// fact with its versions in stored form, and workers do the rest. A batch of
// pairs has the facts' columns, the version, which is empty for a fact that has
// none, and a number that the pairs of one fact share.

// mostPairedBytes keeps the pairs of a batch within what its offsets can address.
const mostPairedBytes = 1 << 30

func (j *TemporalJoin) pairs() bool {
	return j.recall != nil || j.secondary != nil || j.plan.Every
}

// affordable returns how many of the first n facts of b give about a batch of pairs.
func (j *TemporalJoin) affordable(b *Batch, n int) int {
	if j.secondary == nil || n == 0 {
		return n
	}
	keys, _ := j.keysAndTimes(b)
	for i, pairs := 0, 0; i < n; i++ {
		if pairs += j.secondary.byValue[string(keys.Bytes(i))].len(); pairs >= j.queueRows && b.Kind(i) != vector.UpdateBefore {
			return i + 1
		}
	}
	return n
}

// pair turns a batch of facts into one of pairs.
func (j *TemporalJoin) pair(b *Batch) (*Batch, error) {
	if b.Len == 0 {
		return b, nil
	}
	defer b.Release()
	out := j.batches.Get()
	out.Seen, out.Watermark, out.Origin, out.Filtered = b.Seen, b.Watermark, b.Origin.share(), b.Filtered
	keys, times := j.keysAndTimes(b)
	b.Cols = b.Cols[:len(j.plan.Fact.Props().Columns)]
	found, numbers := out.NewVector(types.Of(types.Bytea)), out.NewVector(types.Of(types.Int8))
	var rows []int32
	byKey, err := j.lookup(keys, times)
	if err != nil {
		return nil, err
	}
	search := search{join: j, keys: keys, times: times, byKey: byKey, newest: vector.NoTime}
	size, factSize := 0, b.Size()/b.Len
	for i := range b.Len {
		list, ok, err := search.versions(b, i)
		if err != nil {
			return nil, err
		}
		if !ok && b.Kind(i).Removes() {
			out.Filtered++
			continue
		} else if !ok {
			out.Fail(len(rows), j.tooLate(times.Ints[i]))
		}
		d := codec.NewDecoder("the versions that a fact was given", list)
		for more := true; more; more = d.More() {
			var row []byte
			if d.More() {
				row = d.Bytes()
			}
			if size += len(row) + factSize; size > mostPairedBytes {
				return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a fact matches more rows of %q than fit in a batch", j.plan.Name).
					Hint("Equate more of the dimension's columns in ON.")
			}
			found.AppendBytes(row)
			rows, numbers.Ints = append(rows, int32(i)), append(numbers.Ints, int64(i))
		}
		if err := d.Finish(); err != nil {
			return nil, err
		}
	}
	if j.counts.add(search.counts, search.newest); j.recall != nil {
		j.recall.write()
	}
	out.AppendRows(&b.Batch, rows)
	out.Cols = append(out.Cols, found, numbers)
	j.mendUpdates(out, rows)
	out.DropFailed()
	if j.secondary != nil {
		return out, j.secondary.err
	}
	return out, nil
}

// mendUpdates leaves as updates only the pairs that still stand side by side. Each is from a row of the facts.
func (j *TemporalJoin) mendUpdates(b *Batch, rows []int32) {
	for i := range b.Changes {
		switch kind := &b.Changes[i].Kind; {
		case *kind == vector.UpdateBefore && (j.secondary != nil || i+1 == len(rows) || rows[i+1] != rows[i]+1):
			*kind = vector.Delete
		case *kind == vector.UpdateAfter && (i == 0 || b.Kind(i-1) != vector.UpdateBefore):
			*kind = vector.Insert
		}
	}
}

// search finds the versions for the facts of a batch.
type search struct {
	join        *TemporalJoin
	keys, times *vector.Vector
	byKey       [][]byte
	list        codec.Encoder
	counts      JoinCounts
	newest      int64
}

// versions returns those of fact i, each after its length. It returns false for
// a fact that is too late, and for the retraction of one that was never joined.
func (s *search) versions(b *Batch, i int) (list []byte, ok bool, err error) {
	recall := s.join.recall
	if b.Kind(i).Removes() {
		return recall.takeBack(b.Cols, i)
	}
	if s.list.Data = s.list.Data[:0]; !s.find(i) {
		return nil, false, nil
	}
	if recall != nil {
		err = recall.remember(b.Cols, i, s.list.Data)
	}
	return s.list.Data, true, err
}

func (s *search) find(i int) (inTime bool) {
	j, key, time := s.join, s.keys.Bytes(i), versions.Beginning
	switch {
	case s.keys.IsNull(i):
		s.counts.NullKey++
		return true
	case s.times != nil && s.times.IsNull(i):
		s.counts.NullTime++
		return true
	case s.times != nil:
		time = s.times.Ints[i]
		s.newest = max(s.newest, time)
	}
	late := s.times != nil && time < j.dimension.index.Horizon()
	if j.secondary == nil {
		if row := s.byKey[i]; row != nil {
			s.list.Bytes(row)
		}
	} else if !late { // Or some of its rows could be gone.
		j.secondary.each(key, time, func(row []byte) bool {
			s.list.Bytes(row)
			return true
		})
	}
	switch {
	case len(s.list.Data) > 0:
		s.counts.Hits++
	case late:
		return false
	default:
		s.counts.NoVersion++
	}
	return true
}

// travel gives the one fact of a join with no key the next batch of the versions in force at its time.
func (j *TemporalJoin) travel(fact *Batch) (*Batch, error) {
	_, times := j.keysAndTimes(fact)
	index, out := j.dimension.index, j.batches.Get()
	out.Seen = fact.Seen
	found, numbers := out.AddColumn(types.Of(types.Bytea)), out.AddColumn(types.Of(types.Int8))
	more := !times.IsNull(0)
	if more && times.Ints[0] < index.Horizon() {
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%q keeps no history from before %s",
			j.plan.Name, types.AppendTimestamp(nil, index.Horizon())).Hint("Its 'history.retention' says how much it keeps.")
	} else if more {
		more = index.Walk(times.Ints[0], func(row []byte) bool {
			found.AppendBytes(row)
			numbers.Ints, out.Len = append(numbers.Ints, int64(out.Len)), out.Len+1
			return out.Len < j.queueRows/4 && len(found.Data) < 4<<20
		})
	}
	if !more {
		j.queue.take(fact.Len).Release()
	}
	return out, nil
}

// completePairs decodes the versions of a batch of pairs, and keeps the pairs that meet the rest of ON.
func (j *TemporalJoin) completePairs(p *probe, b *Batch, found, numbers *vector.Vector, fetched []*vector.Vector) {
	rows := make([][]byte, b.Len)
	for i := range rows {
		if rows[i] = found.Bytes(i); len(rows[i]) == 0 {
			p.missed.Set(i)
		}
	}
	if b.Err = vector.DecodeRows(rows, j.dimension.columns, p.fetched); b.Err != nil {
		return
	}
	if j.condition != nil {
		j.applyCondition(p, b, fetched)
	}
	var counts JoinCounts
	unmatched := b.Unmatched
	for start, end := 0, 0; start < b.Len; start = end {
		matched := false
		for end = start; end < b.Len && numbers.Ints[end] == numbers.Ints[start]; end++ {
			matched = matched || !p.missed.Get(end)
		}
		if matched {
			continue
		}
		if len(found.Bytes(start)) > 0 && !b.Kind(start).Removes() {
			counts.Hits, counts.FailedCondition = counts.Hits-1, counts.FailedCondition+1
		}
		if j.plan.Left {
			p.missed.Clear(start) // It is padded already.
		} else {
			unmatched++
		}
	}
	j.counts.add(counts, vector.NoTime)
	dropMisses(b, p.missed)
	b.DropFailed()
	b.Unmatched = unmatched
}
