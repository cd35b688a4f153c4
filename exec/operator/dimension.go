package operator

import (
	"bytes"
	"math"
	"time"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state"
	"github.com/asofdb/asof/state/memory"
	"github.com/asofdb/asof/state/versions"
)

// dimension applies a table's changes to the index that a join probes. By
// processing time a key has one version, which holds from the beginning.
type dimension struct {
	plan      *planner.TemporalJoin
	columns   []types.Type
	key       programs
	index     *versions.Index
	reader    versions.Reader
	truncates truncates
	carrier   *carrier
	nextPrune Moment
}

func newDimension(plan *planner.TemporalJoin, c JoinConfig) (*dimension, error) {
	key, err := compile(primaryKey(plan))
	if err != nil {
		return nil, err
	}
	scan, ok := plan.Dimension.(*planner.Scan)
	if !ok {
		scan = new(planner.Scan) // The rows of a query are whole, so there is nothing to carry.
	}
	carrier, err := newCarrier(scan, c.Reject)
	if err != nil {
		return nil, err
	}
	config := versions.Config{Prefix: Keyspace(plan.ID), Budget: c.Account.Share(memory.OffHeap), Disk: c.Scratch}
	if c.Store != nil {
		config.Store, config.Disk = c.Store, func() (*state.Store, error) { return c.Store, nil }
	}
	index, err := versions.Open(config)
	return &dimension{plan: plan, columns: plan.Dimension.Props().Types(), key: key, index: index, carrier: carrier}, err
}

func primaryKey(plan *planner.TemporalJoin) []scalar.Expr {
	if plan.RowKey == nil {
		return plan.DimensionKey
	}
	key := make([]scalar.Expr, len(plan.RowKey))
	for i, c := range plan.RowKey {
		key[i] = &scalar.Column{Index: c, T: plan.Dimension.Props().Columns[c].Type}
	}
	return key
}

// prepare leaves b with the key and the stored row of each change, and then,
// by event time, its version time.
func (d *dimension) prepare(b *Batch) {
	keys := encodeKeys(b, d.key, d.plan.NullKeys)
	rows := b.NewVector(types.Of(types.Bytea))
	var times *vector.Vector
	if d.plan.Time != nil {
		times = b.Cols[d.plan.VersionTime]
	}
	for i := range b.Len {
		kind := b.Kind(i)
		if !kind.Removes() {
			rows.Data = appendTimedRow(rows.Data, b, i)
		}
		rows.EndBytes()
		switch {
		case kind == vector.Truncate:
		case keys.IsNull(i) && !d.plan.NullKeys:
			b.Fail(i, sqlerr.New(sqlerr.NotNullViolation, "the primary key is NULL"))
		case kind.Removes():
		case times != nil && times.IsNull(i):
			b.Fail(i, sqlerr.New(sqlerr.NotNullViolation, "the version time %q is NULL",
				d.plan.Dimension.Props().Columns[d.plan.VersionTime].Name))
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
func (d *dimension) apply(b *Batch, newestFact int64) (late int64, err error) {
	if b.Len == 0 {
		return 0, nil
	}
	keys := keyList(b.Cols[0])
	d.index.Fetch(keys, func(i int) bool { return updates(b, keys, i) })
	for i := range b.Len {
		if i%versions.Group == 0 {
			d.index.Warm(keys, i)
		}
		switch key, kind := keys.At(i), b.Kind(i); kind {
		case vector.UpdateBefore: // It is applied with the other half.
		case vector.Truncate:
			d.truncate(b, i)
		case vector.Delete:
			if rekeyed(b, i) != nil {
				if err := d.carrier.moveOut(b, i, d.index.Replaced(key, math.MaxInt64)); err != nil {
					return late, err
				}
			}
			d.remove(key, b.Changes[i].Time)
		default:
			from, row := d.versionTime(b, i, key), b.Cols[1].Bytes(i)
			if special(b, i) {
				current := func(key []byte) ([]byte, error) { return d.index.Replaced(key, from), nil }
				if row, err = d.carrier.complete(b, i, 0, current); err != nil {
					return late, err
				} else if row == nil {
					continue
				}
			}
			if kind == vector.UpdateAfter && !bytes.Equal(key, keys.At(i-1)) {
				d.remove(keys.At(i-1), b.Changes[i-1].Time)
			}
			if from <= newestFact && newestFact != vector.NoTime {
				late++
			}
			if d.index.Spilled() && updates(b, keys, i) {
				d.index.Update(key, from, row)
			} else {
				d.index.Put(key, from, row)
			}
			if time, ok := d.truncates.deleting(row); ok {
				d.remove(key, time)
			}
		}
	}
	return late, nil
}

// updates reports whether row i of b is, or is half of, a whole new row for a key that its source had.
func updates(b *Batch, keys versions.Keys, i int) bool {
	switch b.Kind(i) {
	case vector.UpdateBefore:
		return i+1 < b.Len && b.Kind(i+1) == vector.UpdateAfter && updates(b, keys, i+1)
	case vector.UpdateAfter:
		return !special(b, i) && bytes.Equal(keys.At(i-1), keys.At(i))
	}
	return len(b.Changes) > 0 && b.Changes[i].Existed && !special(b, i)
}

func (d *dimension) versionTime(b *Batch, i int, key []byte) int64 {
	snapshot := len(b.Changes) > 0 && b.Changes[i].Phase != vector.Live &&
		d.plan.StampedByChange && !d.plan.Policy.SnapshotAsStamped
	switch {
	case d.plan.Time == nil, snapshot && !d.index.Has(key):
		return versions.Beginning
	case snapshot && b.Cols[2].Ints[i] == 0:
		// Some producers give no time. The row is the key's present state, and
		// must neither rewrite its past nor hide a change that is still to come.
		return d.index.Newest(key)
	}
	return b.Cols[2].Ints[i]
}

func (d *dimension) remove(key []byte, time int64) {
	if d.plan.Time == nil {
		d.index.Forget(key)
	} else {
		d.index.Delete(key, d.stamp(time))
	}
}

// stamp cuts the time of a delete as the version time column cuts that of a
// write, if it is the same clock. A fact then sees all of a transaction or none.
func (d *dimension) stamp(time int64) int64 {
	if !d.plan.StampedByChange || time == vector.NoTime {
		return time
	}
	unit := int64(math.Pow10(6 - int(min(6, d.columns[d.plan.VersionTime].Scale))))
	return time - (time%unit+unit)%unit
}

func (d *dimension) truncate(b *Batch, i int) {
	spares := d.truncates.add(b, i)
	if d.plan.Time == nil {
		d.index.ForgetAll(spares)
		d.truncates.forget(math.MaxInt64)
	} else {
		d.index.Truncate(d.stamp(b.Changes[i].Time), spares)
		d.truncates.forget(d.index.Horizon())
	}
}

// pruneBudget is how many keys one step looks at, which takes a few milliseconds.
const pruneBudget = 16 << 10

// tend keeps the index within its memory, and its store free of what it has dropped. It returns as prune does.
func (d *dimension) tend(now Moment) (changed bool, wake Moment) {
	changed, wake = d.prune(now)
	d.index.Trim()
	switch soon := now.Add(100 * time.Millisecond); {
	case d.index.Pruning():
		wake = now
	case !d.index.Reclaim() && (wake == 0 || soon < wake):
		wake = soon
	}
	return changed, wake
}

// prune frees some of the history behind the horizon. It reports whether it
// did, and when to call again.
func (d *dimension) prune(now Moment) (changed bool, wake Moment) {
	if !d.index.Pruning() && !d.index.Prunable() {
		return false, 0
	}
	if now < d.nextPrune && !d.index.Pruning() {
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
