package tables

import (
	"context"
	"errors"
	"math"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/state"
)

// compactStep is how many dead rows one transaction removes, so that statements get their turn.
const compactStep = 8192

// Hold keeps what a reader needs to go on in a table from an offset, in place
// of its earlier hold on that table. Holds last until the store is closed. A new
// reader holds offset 0 before it calls Start.
func (s *Store) Hold(reader string, table uint64, offset int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holds[reader] == nil {
		s.holds[reader] = map[uint64]int64{}
	}
	s.holds[reader][table] = offset
}

// Unhold drops a reader's holds on all tables.
func (s *Store) Unhold(reader string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.holds, reader)
}

// passed returns the least of end and the holds on a table.
func (s *Store) passed(table uint64, end int64) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, tables := range s.holds {
		if offset, ok := tables[table]; ok {
			end = min(end, offset)
		}
	}
	return end
}

// Compact removes the dead rows whose retractions every holder has passed and
// that history no longer needs. With nothing to remove it writes nothing.
func (s *Store) Compact(ctx context.Context, tables []*Def) error {
	for _, t := range tables {
		for more := !t.AppendOnly; more; {
			var err error
			if more, err = s.compactSome(ctx, t); err != nil {
				return err
			}
		}
	}
	return nil
}

// compactSome chooses from committed changes only, so a reader that starts in the
// meantime starts after all that it removes. Nothing else removes them, short of a drop.
func (s *Store) compactSome(ctx context.Context, t *Def) (more bool, err error) {
	if err := s.compacting.take(ctx); err != nil {
		return false, err
	}
	defer s.compacting.give()
	committed, err := s.committed()
	if err != nil {
		return false, err
	}
	defer committed.Release()
	h, err := readHeader(committed, t.ID)
	if err != nil {
		return false, err
	}
	rows, err := s.expired(committed, t, h)
	if err != nil || len(rows) == 0 {
		return false, err
	}
	return len(rows) == compactStep, s.Update(ctx, func(tx *Tx) error {
		return tx.change(t, func(w tableWriter) error { return w.remove(rows, h.next) })
	})
}

type deadRow struct {
	expiry
	birth, unsettled int64
}

var errEnough = errors.New("the scan has all that it needs")

// expired returns the first dead rows that can be removed.
func (s *Store) expired(from *state.Snapshot, t *Def, h header) (rows []deadRow, err error) {
	horizon := int64(math.MaxInt64)
	if t.keepsHistory() {
		newest := min(h.newest, s.now().UnixMicro())
		if horizon = newest - t.Retention.Microseconds(); horizon > newest || t.Retention == math.MaxInt64 {
			horizon = vector.NoTime
		}
	}
	if h.expiring == 0 || h.first.time >= horizon {
		return nil, nil
	}
	passed := s.passed(t.ID, h.next)
	err = from.Scan(h.first.key(t.ID), expiry{time: horizon}.key(t.ID), func(key, value []byte) error {
		d := codec.NewDecoder("a stored table's list of dead rows", value)
		row := deadRow{keyExpiry(key), d.Int(), d.Int()}
		if row.retraction >= passed || len(rows) == compactStep {
			return errEnough
		}
		rows = append(rows, row)
		return d.Finish()
	})
	return rows, ignoreEnough(err)
}

// remove deletes rows that were chosen when the log ended at chosenAt.
func (w tableWriter) remove(rows []deadRow, chosenAt int64) error {
	id, h := w.table.ID, w.header
	if h.next < chosenAt {
		return nil // the table has been dropped
	}
	for _, row := range rows {
		w.tx.delete(row.key(id))
		w.tx.delete(offsetKey(id, spaceDead, row.birth))
		w.tx.delete(offsetKey(id, spaceDead, row.retraction))
		for birth := row.unsettled; birth != none; {
			e, err := w.read(spaceDead, birth)
			if err != nil {
				return err
			}
			w.tx.delete(offsetKey(id, spaceDead, birth))
			w.tx.delete(offsetKey(id, spaceDead, e.death))
			birth = e.unsettled
		}
		h.trimmed = max(h.trimmed, row.retraction+1)
		if w.table.keepsHistory() {
			h.horizon = max(h.horizon, row.time+1)
		}
	}
	h.expiring -= int64(len(rows))
	// A row that died since the choice may sort before the last one removed.
	return ignoreEnough(w.tx.state.Scan(h.first.key(id), state.PrefixEnd(spaceKey(id, spaceExpiry)), func(key, _ []byte) error {
		h.first = keyExpiry(key)
		return errEnough
	}))
}

func ignoreEnough(err error) error {
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}
