package tables

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state"
)

// Source returns a table's committed changes, as one partition. Column
// len(t.Types) is the row's id, a bigint, in a row that is being added.
//
// A new reader starts at offset 0 and skips the rows that died before its Start,
// unless it asks for history.
func (s *Store) Source(t *Def) connector.Source { return newSource(&source{store: s, table: t}) }

type source struct {
	store *Store
	table *Def
	cut   *Cut // nil for a source that does not end
}

func newSource(s *source) connector.Source {
	if s.table.keepsHistory() {
		return historySource{s}
	}
	return s
}

type historySource struct{ *source }

// Horizon implements connector.Trimming.
func (s historySource) Horizon() (int64, error) {
	snapshot, h, err := s.look()
	if err != nil {
		return 0, err
	}
	snapshot.Release()
	return h.horizon, nil
}

func (s *source) Stream() types.Stream {
	if s.table.AppendOnly {
		return types.AppendOnly
	}
	return types.Retracting
}

// look returns the table as it is now. The caller releases the snapshot.
func (s *source) look() (snapshot *state.Snapshot, h header, err error) {
	if s.cut != nil {
		snapshot = s.cut.snapshot.Clone()
	} else if snapshot, err = s.store.committed(); err != nil {
		return nil, h, err
	}
	if h, err = readHeader(snapshot, s.table.ID); err != nil {
		snapshot.Release()
		return nil, h, err
	}
	return snapshot, h, nil
}

func (s *source) wantsHistory(spec connector.ReadSpec) bool {
	return spec.History && s.table.keepsHistory() && (spec.Dimension || s.cut == nil)
}

// identityPrefix is followed, in an identity, by the reader's floor: it needs no
// row that died before that offset, or knew it to be gone from the start.
func (s *source) identityPrefix() string { return fmt.Sprintf("%s/%d/", s.store.run, s.table.ID) }

func (s *source) Start(ctx context.Context, spec connector.ReadSpec) ([]connector.Partition, error) {
	history := s.wantsHistory(spec)
	if history && s.cut == nil {
		// A compaction that began before the reader's hold must end before its floor is set.
		if err := s.store.compacting.take(ctx); err != nil {
			return nil, err
		}
		defer s.store.compacting.give()
	}
	snapshot, h, err := s.look()
	if err != nil {
		return nil, err
	}
	defer snapshot.Release()
	floor := h.next
	if history {
		floor = h.trimmed
	}
	p := connector.Partition{Name: s.table.Name, Stop: connector.Unbounded, Identity: s.identityPrefix() + strconv.FormatInt(floor, 10)}
	if s.cut != nil {
		p.Stop = h.next
	}
	return []connector.Partition{p}, nil
}

func (s *source) Open(spec connector.ReadSpec, from []connector.Partition) (connector.Reader, error) {
	if len(from) != 1 {
		return nil, s.foreign()
	}
	p := from[0]
	rest, ok := strings.CutPrefix(p.Identity, s.identityPrefix())
	floor, err := strconv.ParseInt(rest, 10, 64)
	if !ok || err != nil || p.Offset < 0 {
		return nil, s.foreign()
	}
	r := &reader{source: s, spec: spec, start: p, at: p, floor: floor}
	if !s.wantsHistory(spec) {
		r.since = floor
	}
	if p.Ended() {
		return r, nil
	}
	if err := r.refresh(); err != nil {
		return nil, err
	}
	return r, nil
}

func (s *source) foreign() error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState,
		"the saved position is not one in table %q: the table was dropped, or its store replaced", s.table.Name).
		Hint("Create the job again to read the table from its start.")
}
