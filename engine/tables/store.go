// Package tables keeps the catalog's records and all stored tables in one series
// of checkpoints. A change is durable before it is acknowledged or can be read.
package tables

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state"
)

// Def describes a table. It is the same in every call for one ID.
type Def struct {
	ID         uint64
	Name       string
	Types      []types.Type
	Key        []int
	AppendOnly bool
	// VersionTime is set if the table keeps history, which needs a Key. It
	// returns each row's version time, given a batch with the table's columns.
	VersionTime func(b *vector.Batch) *vector.Vector
	// Retention is how long history is kept. The greatest duration is no limit.
	Retention time.Duration
}

func (t *Def) keepsHistory() bool { return t.VersionTime != nil }

var errClosed = sqlerr.New(sqlerr.AdminShutdown, "the table store is closed")

// Store is safe for concurrent use.
type Store struct {
	series     atomic.Pointer[checkpoint.Series]
	mended     chan struct{} // signalled when series is replaced
	log        *slog.Logger
	run        string
	now        func() time.Time
	closed     chan struct{}
	background sync.WaitGroup
	compacting turn // held from a compaction's look at the holds to its commit

	writing  turn // guards the series' state and the fields below
	group    *group
	lastID   uint64
	lastTime int64

	mu      sync.Mutex
	holds   map[string]map[uint64]int64
	changed map[uint64]chan struct{} // closed by the next commit that touches the table
}

// turn is a lock that is given in the order it was asked for, and can be waited for in a select.
type turn chan struct{}

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) give() { <-t }

// group is the transactions that have run since the last commit, and share the next.
type group struct {
	txs  []*Tx
	done chan struct{}
	err  error
}

// Open restores the store, or starts an empty one.
func Open(ctx context.Context, config checkpoint.Config) (*Store, error) {
	config.State.Lookups = true
	series, contents, err := checkpoint.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	series.State().EndReplay()
	s := &Store{
		mended: make(chan struct{}, 1), log: cmp.Or(config.Log, config.State.WithDefaults().Log),
		now: time.Now, closed: make(chan struct{}), writing: make(turn, 1), compacting: make(turn, 1),
		holds: map[string]map[uint64]int64{}, changed: map[uint64]chan struct{}{},
	}
	s.series.Store(series)
	if err := s.resume(ctx, contents); err != nil {
		return nil, errors.Join(err, series.Close())
	}
	s.background.Go(func() {
		for {
			select {
			case <-s.mended:
			case <-s.series.Load().Due():
				if err := s.Update(context.Background(), func(*Tx) error { return nil }); err != nil && !errors.Is(err, errClosed) {
					s.log.Warn("could not checkpoint the tables", "error", err)
				}
			case <-s.closed:
				return
			}
		}
	})
	return s, nil
}

func (s *Store) resume(ctx context.Context, contents *checkpoint.Contents) (err error) {
	if contents == nil {
		s.run = rand.Text()
		s.series.Load().State().Set(metaKey, encodeMeta(0))
		_, err = s.series.Load().Cut().Commit(ctx, checkpoint.Contents{Run: s.run})
		return err
	}
	s.run = contents.Run
	meta, _, err := s.series.Load().State().Get(metaKey)
	if err == nil {
		s.lastID, err = decodeMeta(meta)
	}
	return err
}

// Close waits for the transactions that have run to commit. Readers fail from then on.
func (s *Store) Close() error {
	s.writing <- struct{}{}
	if s.isClosed() {
		s.writing.give()
		return nil
	}
	s.commit()
	close(s.closed)
	err := s.series.Load().Close()
	s.writing.give()
	s.background.Wait()
	return err
}

func (s *Store) isClosed() bool {
	select {
	case <-s.closed:
		return true
	default:
		return false
	}
}

// CheckClaim returns an error that is checkpoint.ErrFenced if another process has taken over.
func (s *Store) CheckClaim(ctx context.Context) error { return s.series.Load().CheckClaim(ctx) }

// Retained lists the store's checkpoints, oldest first.
func (s *Store) Retained() []checkpoint.Info { return s.series.Load().Retained() }

// Records returns the catalog's records, as committed.
func (s *Store) Records() (map[string][]byte, error) {
	snapshot, err := s.committed()
	if err != nil {
		return nil, err
	}
	defer snapshot.Release()
	records := map[string][]byte{}
	prefix := recordKey("")
	err = snapshot.Scan(prefix, state.PrefixEnd(prefix), func(key, value []byte) error {
		records[string(key[len(prefix):])] = append([]byte{}, value...)
		return nil
	})
	return records, err
}

// Update runs fn alone, and returns once its changes are durable. After an error
// none of them is made. Once fn has returned nil, ctx no longer counts.
func (s *Store) Update(ctx context.Context, fn func(*Tx) error) error {
	g, err := s.execute(ctx, fn)
	if err != nil {
		return err
	}
	// Queueing again lets those who were waiting run first, and join the commit.
	select {
	case <-g.done:
	case s.writing <- struct{}{}:
		defer s.writing.give()
		if s.group == g {
			s.commit()
		}
	}
	return g.err
}

func (s *Store) execute(ctx context.Context, fn func(*Tx) error) (g *group, err error) {
	if err := s.writing.take(ctx); err != nil {
		return nil, err
	}
	defer s.writing.give()
	if s.isClosed() {
		return nil, errClosed
	}
	if err := s.mend(ctx); err != nil {
		return nil, err
	}
	s.lastTime = max(s.lastTime, s.now().UnixMicro())
	tx := &Tx{ctx: ctx, store: s, state: s.series.Load().State(), time: s.lastTime, headers: map[uint64]*header{}}
	tx.before = tx.state.Snapshot()
	defer tx.before.Release()
	defer func() {
		if g == nil {
			tx.journal.undo(tx.state, tx.before)
		}
	}()
	if err := fn(tx); err != nil {
		return nil, err
	}
	if err := tx.finish(); err != nil {
		return nil, err
	}
	if s.group == nil {
		s.group = &group{done: make(chan struct{})}
	}
	s.group.txs = append(s.group.txs, tx)
	return s.group, nil
}

// commit ends the open group, if there is one. A failed checkpoint's changes go
// into the next, so they are followed by writes that take them back.
func (s *Store) commit() {
	g := s.group
	if g == nil {
		return
	}
	s.group = nil
	defer close(g.done)
	if _, g.err = s.series.Load().Cut().Commit(context.Background(), checkpoint.Contents{Run: s.run}); g.err == nil {
		s.announce(g)
		return
	}
	if committed, err := s.series.Load().Snapshot(); err == nil { // it fails only once the series is closed
		defer committed.Release()
		for _, tx := range g.txs {
			tx.journal.undo(s.series.Load().State(), committed)
		}
	}
}

func (s *Store) announce(g *group) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, tx := range g.txs {
		for id := range tx.headers {
			if changed, ok := s.changed[id]; ok {
				close(changed)
				delete(s.changed, id)
			}
		}
	}
}

// nextChange returns a channel that is closed by the next commit to touch a table.
func (s *Store) nextChange(table uint64) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed[table] == nil {
		s.changed[table] = make(chan struct{})
	}
	return s.changed[table]
}
