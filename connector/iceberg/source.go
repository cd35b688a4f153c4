package iceberg

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

type source struct{ *table }

const startAfresh = "Create the job again, to read the table as it stands or from a snapshot that it still has."

func (s source) Stream() types.Stream {
	if s.keyed() {
		return types.Upserting
	}
	return types.AppendOnly
}

// PollInterval implements connector.Polling.
func (s source) PollInterval() time.Duration { return s.monitorEvery }

func (s source) Start(ctx context.Context, spec connector.ReadSpec) ([]connector.Partition, error) {
	c, err := s.connect()
	if err != nil {
		return nil, err
	}
	defer c.catalog.close()
	m, err := c.load(ctx)
	if err != nil {
		return nil, err
	}
	head, err := s.head(m)
	if err != nil {
		return nil, err
	}
	p, inside, err := s.first(m, head)
	if err != nil {
		return nil, err
	}
	p.table, p.ids, p.stop = m.UUID, map[string]int{}, none
	schema := m.schema(m.SchemaID)
	if (s.snapshot != nil || s.asOf != nil) && head.SchemaID != nil {
		schema = cmp.Or(m.schema(*head.SchemaID), schema)
	}
	if _, err := (binder{table: s.table, m: m, ids: p.ids}).bind("", s.declared(), schema.Fields()); err != nil {
		return nil, err
	}
	start := connector.Partition{Name: s.String(), Stop: connector.Unbounded}
	if inside {
		start.Offset = 1
	}
	if spec.Bounded || !s.streaming {
		rest, _ := m.lineage(head, p.snapshot)
		if start.Stop = 2 * (start.Offset + int64(len(rest))); head != nil {
			p.stop = head.ID
		}
	}
	start.Identity = p.encode(p.head())
	return []connector.Partition{start}, nil
}

// head returns the last snapshot to read for now, or nil if the table has none.
func (s source) head(m *metadata) (*snapshot, error) {
	id := cmp.Or(s.snapshot, s.end)
	if s.asOf != nil {
		for _, entry := range m.SnapshotLog {
			if entry.Timestamp <= *s.asOf {
				id = &entry.Snapshot
			}
		}
		if id == nil {
			return nil, sqlerr.New(sqlerr.UndefinedObject, "%s has no snapshot as old as %d (%s)", s.table, *s.asOf,
				time.UnixMilli(*s.asOf).UTC().Format(time.DateTime)).Hint("'as-of-timestamp' is in milliseconds since 1970.")
		}
	}
	if id == nil {
		return m.current(), nil
	} else if m.byID[*id] == nil {
		return nil, s.lost(m, *id)
	}
	return m.byID[*id], nil
}

// first returns the first position, and whether its snapshot is still to be read.
func (s source) first(m *metadata, head *snapshot) (p position, inside bool, err error) {
	line, _ := m.lineage(head, none)
	switch {
	case s.start != nil:
		if !slices.ContainsFunc(line, func(other *snapshot) bool { return other.ID == *s.start }) {
			if s.end != nil && m.byID[*s.start] != nil {
				return p, false, invalid("snapshot %d of %s is not an ancestor of snapshot %d", *s.start, s.table, *s.end)
			}
			return p, false, s.lost(m, *s.start)
		}
		return position{snapshot: *s.start}, s.strategy == fromID, nil
	case s.startTime != nil:
		i := slices.IndexFunc(line, func(other *snapshot) bool { return other.Timestamp >= *s.startTime })
		if i < 0 {
			return p, false, sqlerr.New(sqlerr.UndefinedObject, "%s has no snapshot at or after %d", s.table, *s.startTime).
				Hint("To read only what comes from now on, set 'starting-strategy' = '%s'.", afterLatest)
		} else if first := line[0]; i == 0 && first.Timestamp > *s.startTime && (first.Parent != nil || first.Sequence > 1) {
			return p, false, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "snapshots of %s from %d on may have expired: the oldest, %d, is from %d",
				s.table, *s.startTime, first.ID, first.Timestamp).Hint(startAfresh)
		}
		return position{snapshot: line[i].ID}, true, nil
	case head == nil:
		return position{snapshot: none}, false, nil
	case s.strategy == fromEarliest:
		return position{snapshot: line[0].ID}, true, nil
	}
	return position{snapshot: head.ID, whole: s.strategy == "" || s.strategy == scanThenFollow}, s.strategy != afterLatest, nil
}

// lost is the error for a snapshot that is not in the table's history.
func (t *table) lost(m *metadata, id int64) error {
	why := "has expired, or never existed"
	if m.byID[id] != nil {
		why = "is not an ancestor of the current one: it was rolled back, or snapshots after it have expired"
	}
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "snapshot %d of %s %s", id, t, why).Hint(startAfresh)
}

func (s source) Open(spec connector.ReadSpec, from []connector.Partition) (connector.Reader, error) {
	if len(from) != 1 {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "an Iceberg table has one position, and %d were given", len(from))
	}
	p, err := decodePosition(from[0])
	if err != nil {
		return nil, err
	}
	c, err := s.connect()
	if err != nil {
		return nil, err
	}
	return &reader{connection: c, spec: spec, monitor: newMonitor(c, from[0], p), at: p, partition: from[0]}, nil
}
