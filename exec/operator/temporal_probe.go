package operator

import (
	"slices"
	"sync"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state/versions"
)

// probe is a worker's scratch space for joining one batch.
type probe struct {
	rows    [][]byte
	reader  versions.Reader
	fetched []*vector.Vector // by dimension column; nil for one that is not read
	missed  vector.Bitmap
	counts  JoinCounts
	newest  int64
}

var probes = sync.Pool{New: func() any { return new(probe) }}

// Complete implements Operator: it joins the facts of b.
func (j *TemporalJoin) Complete(b *Batch) {
	if b.Len == 0 {
		return
	}
	p := probes.Get().(*probe)
	defer probes.Put(p)
	p.missed, p.counts, p.newest = p.missed[:0], JoinCounts{}, vector.NoTime

	keys, times := j.keysAndTimes(b)
	facts := len(j.plan.Fact.Props().Columns)
	found, numbers := b.Cols[facts], b.Cols[len(b.Cols)-1]
	b.Cols = b.Cols[:facts]
	p.fetched = slices.Grow(p.fetched[:0], len(j.dimension.columns))[:len(j.dimension.columns)]
	clear(p.fetched)
	for _, c := range j.plan.Fetch {
		p.fetched[c] = b.AddColumn(j.dimension.columns[c])
	}
	if j.pairs() {
		j.completePairs(p, b, found, numbers, b.Cols[facts:])
		return
	}
	// Keys on disk are read faster the more there are.
	group := versions.Group
	if j.dimension.index.Spilled() {
		group = b.Len
	}
	for start := 0; start < b.Len && b.Err == nil; start += group {
		b.Err = j.fetch(p, b, keys, times, start, min(group, b.Len-start))
	}
	if b.Err != nil {
		return
	}
	if j.condition != nil {
		j.applyCondition(p, b, b.Cols[facts:])
	}
	j.counts.add(p.counts, p.newest)
	if j.plan.Left {
		b.DropFailed()
	} else {
		dropMisses(b, p.missed)
	}
}

// fetch looks up a group of facts and decodes their rows while those are in the cache.
func (j *TemporalJoin) fetch(p *probe, b *Batch, keys, times *vector.Vector, start, size int) error {
	index := j.dimension.index
	p.rows = slices.Grow(p.rows[:0], size)
	rows := p.rows[:size]
	var at []int64
	if times != nil {
		at = times.Ints[start:]
	}
	if list := (versions.Keys{Offsets: keys.Offsets[start:], Data: keys.Data}); !index.Spilled() {
		index.Lookup(list, at, rows)
	} else if err := p.reader.Lookup(index, list, at, rows); err != nil {
		return err
	}
	for n, row := range rows {
		i := start + n
		switch {
		case keys.IsNull(i):
			p.counts.NullKey++
		case times != nil && times.IsNull(i):
			p.counts.NullTime++
		default:
			if times != nil {
				p.newest = max(p.newest, at[n])
			}
			if row != nil {
				p.counts.Hits++
				continue
			}
			if times != nil && at[n] < index.Horizon() {
				b.Fail(i, j.tooLate(at[n]))
			} else {
				p.counts.NoVersion++
			}
		}
		rows[n] = nil
		p.missed.Set(i)
	}
	return vector.DecodeRows(rows, j.dimension.columns, p.fetched)
}

func (j *TemporalJoin) tooLate(time int64) error {
	return sqlerr.New(sqlerr.DataException,
		"the fact is too late: %q has no version for its key at %s, and keeps no history from before %s",
		j.plan.Name, types.AppendTimestamp(nil, time), types.AppendTimestamp(nil, j.dimension.index.Horizon())).
		Hint("Raise 'join.history' on that table, or 'history.retention' if it is stored.")
}

// applyCondition turns a hit into a miss if the rest of ON is not true for it.
func (j *TemporalJoin) applyCondition(p *probe, b *Batch, fetched []*vector.Vector) {
	before := len(b.Failures)
	truth := j.condition.Eval(&b.Batch)
	// The condition is about a pair of rows, so it cannot fail for a fact that has none.
	failures := slices.DeleteFunc(b.Failures[before:], func(f vector.Failure) bool { return p.missed.Get(int(f.Row)) })
	b.Failures = b.Failures[:before+len(failures)]
	for i := range b.Len {
		if !p.missed.Get(i) && !isTrue(truth, i) {
			p.missed.Set(i)
			p.counts.Hits--
			p.counts.FailedCondition++
		}
	}
	for _, v := range fetched {
		v.Nulls.Union(p.missed)
	}
}

// dropMisses removes the facts that an inner join does not emit. Those that
// failed are dead letters, and not also unmatched.
func dropMisses(b *Batch, missed vector.Bitmap) {
	if len(missed) == 0 {
		return
	}
	var failed vector.Bitmap
	for _, f := range b.Failures {
		failed.Set(int(f.Row))
	}
	keep := b.Selection()
	for i := range b.Len {
		if !missed.Get(i) || failed.Get(i) {
			keep = append(keep, int32(i))
		}
	}
	for i, f := range b.Failures {
		row, _ := slices.BinarySearch(keep, f.Row)
		b.Failures[i].Row = int32(row)
	}
	b.Unmatched += int64(b.Len - len(keep))
	b.Keep(keep)
	b.DropFailed()
}
