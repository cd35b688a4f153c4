package iceberg

import (
	"context"
	"slices"

	ice "github.com/apache/iceberg-go"

	"github.com/asofdb/asof/sql/sqlerr"
)

// split is the rows of one file that a step gives.
type split struct {
	file *dataFile
	// removal is set if the rows' keys are deleted, unless the step also writes them.
	removal bool
	// It has the rows that alive leaves, and of those, if dead is not nil, the ones that dead deletes.
	alive, dead deletes
}

// step is a snapshot to read: whole, or as what it changed.
type step struct {
	*snapshot
	m     *metadata
	whole bool
	// last is set if the table was seen to stand at this snapshot. Any other may be half of a transaction.
	last bool
}

// plan returns the splits of a step, with the removals last. Snapshots do not
// change, so the same step always has the same splits in the same order.
func (r *reader) plan(ctx context.Context, s step) ([]split, error) {
	switch operation := s.Summary["operation"]; {
	case s.whole, operation == "append":
	case operation == "replace":
		return nil, nil
	case r.keyed():
		return r.planChanges(ctx, s)
	case operation == "delete" && r.skipDeletes, operation == "overwrite" && r.skipOverwrites:
		r.log.Warn("skipped an Iceberg snapshot", "table", r.String(), "snapshot", s.ID, "operation", operation)
		return nil, nil
	default:
		option := skipOverwrites
		if operation == "delete" {
			option = skipDeletes
		}
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "snapshot %d of %s has the operation '%s', and a table with no primary key takes only appends",
			s.ID, r.table, operation).Hint("Declare a primary key to apply it as changes, or set '%s' = 'true' to ignore it.", option.Key)
	}
	l, err := r.list(ctx, s.m, s.snapshot, !s.whole, r.bounds)
	return splitsOf(l.data, split{alive: newDeletes(l.deletes)}), err
}

func splitsOf(files []*dataFile, like split) []split {
	splits := make([]split, len(files))
	for i, f := range files {
		like.file = f
		splits[i] = like
	}
	return splits
}

// planChanges gives the difference between a snapshot and its parent.
func (r *reader) planChanges(ctx context.Context, s step) ([]split, error) {
	added, err := r.list(ctx, s.m, s.snapshot, true, nil)
	if err != nil {
		return nil, err
	}
	// An upsert's delete files name the keys themselves, so the table need not be searched.
	if byKey, ok := r.deletesByKey(s.m, added); ok || s.Parent == nil && s.Sequence == 1 {
		return append(splitsOf(added.data, split{alive: newDeletes(without(added.deletes, byKey))}), splitsOf(byKey, split{removal: true})...), nil
	}
	var old listing
	if parent := s.m.byID[s.parent()]; parent != nil {
		if old, err = r.list(ctx, s.m, parent, false, nil); err != nil {
			return nil, err
		}
	} else if s.Parent != nil || s.Sequence > 0 {
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the changes of snapshot %d of %s cannot be worked out, because the snapshot before it has expired",
			s.ID, r.table).Hint(startAfresh)
	}
	now, err := r.list(ctx, s.m, s.snapshot, false, nil)
	if err != nil {
		return nil, err
	}
	before, after := newDeletes(old.deletes), newDeletes(now.deletes)
	gained, lost := newDeletes(without(now.deletes, old.deletes)), newDeletes(without(old.deletes, now.deletes))
	gone := without(old.data, now.data)
	writes, removals := splitsOf(without(now.data, old.data), split{alive: after}), splitsOf(gone, split{removal: true, alive: before})
	for _, f := range without(old.data, gone) {
		if len(lost.over(f)) > 0 {
			writes = append(writes, split{file: f, alive: after, dead: before})
		}
		if len(gained.over(f)) > 0 {
			removals = append(removals, split{file: f, removal: true, alive: before, dead: gained})
		}
	}
	return append(writes, removals...), nil
}

// deletesByKey returns a snapshot's delete files, if all that it does to older
// rows is to delete them by the primary key, wherever they are.
func (r *reader) deletesByKey(m *metadata, added listing) ([]*dataFile, bool) {
	if added.removes || len(added.deletes) == 0 {
		return nil, false
	}
	key := idsOf(r.key)
	for _, f := range added.deletes {
		if f.content != ice.EntryContentEqDeletes || !slices.Equal(slices.Sorted(slices.Values(f.equality)), key) || !reachesKey(m, f.spec, key) {
			return nil, false
		}
	}
	return added.deletes, true
}

func idsOf(fields []field) (ids []int) {
	for _, f := range fields {
		ids = append(ids, f.id)
	}
	slices.Sort(ids)
	return ids
}

// reachesKey reports whether an equality delete in a spec covers every row that can have its key.
func reachesKey(m *metadata, spec *ice.PartitionSpec, key []int) bool {
	for _, by := range spec.Fields() {
		if len(m.Specs) > 1 || !slices.Contains(key, by.SourceID()) {
			return false
		}
	}
	return true
}
