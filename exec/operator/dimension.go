package operator

import (
	"bytes"
	"time"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state"
	"github.com/asofdb/asof/state/versions"
)

// dimension applies a table's changes to the index that a join probes. By
// processing time a key has one version, which holds from the beginning.
type dimension struct {
	plan      *planner.TemporalJoin
	columns   []types.Type
	key       programs
	index     *versions.Index
	nextPrune Moment
}

func newDimension(plan *planner.TemporalJoin, store *state.Store) (*dimension, error) {
	key, err := compile(plan.DimensionKey)
	if err != nil {
		return nil, err
	}
	var backing versions.Store
	if store != nil {
		backing = store
	}
	prefix := Keyspace(plan.ID)
	index, err := versions.Open(backing, prefix, state.PrefixEnd(prefix))
	return &dimension{plan: plan, columns: plan.Dimension.Types(), key: key, index: index}, err
}

// prepare leaves b with the key and the stored row of each change, and then,
// by event time, its version time.
func (d *dimension) prepare(b *Batch) {
	keys := encodeKeys(b, d.key)
	rows := b.NewVector(types.Of(types.Bytea))
	var times *vector.Vector
	if d.plan.Time != nil {
		times = b.Cols[d.plan.VersionTime]
	}
	for i := range b.Len {
		kind := b.Kind(i)
		if !kind.Removes() {
			rows.Data = vector.AppendRow(rows.Data, b.Cols, i)
		}
		rows.EndBytes()
		switch {
		case kind == vector.Truncate:
		case keys.IsNull(i):
			b.Fail(i, sqlerr.New(sqlerr.NotNullViolation, "the primary key is NULL"))
		case kind.Removes():
		case times != nil && times.IsNull(i):
			b.Fail(i, sqlerr.New(sqlerr.NotNullViolation, "the version time %q is NULL",
				d.plan.Dimension.Columns[d.plan.VersionTime].Name))
		case len(rows.Bytes(i)) > versions.MaxRowSize:
			b.Fail(i, sqlerr.New(sqlerr.ProgramLimitExceeded, "a dimension row may take at most %d bytes", versions.MaxRowSize))
		}
	}
	b.Cols = append(b.Cols[:0], keys, rows)
	if times != nil {
		b.Cols = append(b.Cols, times)
	}
	b.DropFailed()
}

// apply makes the changes in a prepared batch. It returns how many of the new
// versions are no later than newestFact.
func (d *dimension) apply(b *Batch, newestFact int64) (late int64) {
	if b.Len == 0 {
		return 0
	}
	keys, rows := keyList(b.Cols[0]), b.Cols[1]
	for i := range b.Len {
		if i%versions.Group == 0 {
			d.index.Warm(keys, i)
		}
		key, kind := keys.At(i), b.Kind(i)
		switch {
		case kind == vector.UpdateBefore && bytes.Equal(key, keys.At(i+1)):
		case kind.Removes():
			d.remove(key, b.Changes[i])
		case d.plan.Time == nil:
			d.index.Put(key, versions.Beginning, rows.Bytes(i))
		default:
			from := b.Cols[2].Ints[i]
			if d.plan.StampedByChange && len(b.Changes) > 0 && b.Changes[i].Phase != vector.Live && !d.index.Has(key) {
				from = versions.Beginning
			}
			if from <= newestFact && newestFact != vector.NoTime {
				late++
			}
			d.index.Put(key, from, rows.Bytes(i))
		}
	}
	return late
}

func (d *dimension) remove(key []byte, c vector.Change) {
	switch byEventTime := d.plan.Time != nil; {
	case c.Kind == vector.Truncate && byEventTime:
		d.index.Truncate(c.Time)
	case c.Kind == vector.Truncate:
		d.index.ForgetAll()
	case byEventTime:
		d.index.Delete(key, c.Time)
	default:
		d.index.Forget(key)
	}
}

// pruneBudget is how many keys one step looks at, which takes a few milliseconds.
const pruneBudget = 16 << 10

// prune frees some of the history behind the horizon. It reports whether it
// did, and when to call again.
func (d *dimension) prune(now Moment) (changed bool, wake Moment) {
	if !d.index.Pruning() && !d.index.Prunable() {
		return false, 0
	}
	if now < d.nextPrune {
		return false, d.nextPrune
	}
	changed = d.index.Prune(pruneBudget) > 0
	if d.index.Pruning() {
		return changed, now
	}
	// The horizon moves all the time, so passes are spaced to take about 1% of a core.
	d.nextPrune = now.Add(100*time.Millisecond + time.Duration(d.index.Keys())*10*time.Microsecond)
	return changed, d.nextPrune
}
