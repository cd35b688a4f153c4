// Package checkpoint makes state durable as a series of manifests in storage.
// Each names a materialization of the state, the changelog since, the caller's
// small parts and the output that is not yet published.
package checkpoint

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/state"
)

// Config describes a series. A zero number takes its default.
type Config struct {
	Storage storage.Storage
	// Name is the series' folder in Storage, such as "jobs/7" or "tables".
	Name string
	// WorkDir holds the state store, a cache that Open rebuilds. Each Open uses a
	// new folder in it, so the snapshots of an earlier one stay valid.
	WorkDir string
	State   state.Options
	// Retained is how many checkpoints are kept. The default is 2.
	Retained int
	// InlineThreshold is the most bytes of a part, of the changelog, or of the
	// outbox, that go inside a manifest. The default is 20 KiB.
	InlineThreshold int64
	// A materialization starts when the changelog reaches MaterializeSize
	// (256 MiB), or has held something for MaterializeInterval (10 minutes).
	MaterializeSize     int64
	MaterializeInterval time.Duration
	Log                 *slog.Logger
}

func (c Config) withDefaults() Config {
	c.Retained = cmp.Or(max(c.Retained, 0), 2)
	c.InlineThreshold = cmp.Or(c.InlineThreshold, 20<<10)
	c.MaterializeSize = cmp.Or(c.MaterializeSize, 256<<20)
	c.MaterializeInterval = cmp.Or(c.MaterializeInterval, 10*time.Minute)
	c.State.Log = cmp.Or(c.State.Log, c.Log)
	c.State = c.State.WithDefaults()
	c.Log = cmp.Or(c.Log, c.State.Log)
	return c
}

// Part is source positions or a small piece of an operator's state.
type Part struct {
	ID, Fingerprint string
	Data            []byte
}

// Output is what a sink wrote in an epoch. Within a run, an epoch's Data never changes.
type Output struct {
	Epoch uint64
	Data  []byte
}

// Contents is what a checkpoint holds beside the state store.
type Contents struct {
	Run       string
	Parts     []Part
	Confirmed uint64
	Outbox    []Output
}

var errClosed = sqlerr.New(sqlerr.AdminShutdown, "the checkpoint series is closed")

// Series is the checkpoints of one job, or of the table store, and the state
// that they are taken of. Its methods are for any goroutine, except that Cut
// and Close belong to the one that writes the state.
type Series struct {
	config       Config
	folder       folder
	store        *state.Store
	claim        *claim
	uploader     *uploader
	materializer *materializer
	cleaner      *cleaner
	objects      atomic.Uint64 // how many data names have been given out
	stop         context.CancelFunc

	committing sync.Mutex // held through a Commit, and guards the two below
	draft      draft
	closed     bool

	mu       sync.Mutex
	retained []*checkpoint // oldest first, never empty; changed only under committing too
	snapshot *state.Snapshot
	pending  *Pending
}

// Open claims a series, so that an earlier writer stops, and restores its
// highest manifest after checking all that it names. The contents are nil if
// there never was a checkpoint.
func Open(ctx context.Context, config Config) (*Series, *Contents, error) {
	config = config.withDefaults()
	s := &Series{config: config, folder: folder{config.Storage, config.Name}}
	s.claim = &claim{folder: s.folder, writer: rand.Text()}
	m, self, err := s.claim.acquire(ctx)
	if err != nil {
		return nil, nil, err
	}
	last, err := s.folder.load(ctx, m, self)
	if err != nil {
		return nil, nil, err
	}
	contents, err := s.folder.contents(ctx, last)
	if err != nil {
		return nil, nil, err
	}
	if s.store, err = s.folder.restore(ctx, last, config); err != nil {
		return nil, nil, err
	}
	s.cleaner = &cleaner{folder: s.folder, log: config.Log}
	if s.retained, err = s.history(ctx, last); err == nil {
		err = s.cleaner.sweep(ctx, s.claim.first, s.retained)
	}
	if err != nil {
		return nil, nil, errors.Join(err, s.store.Close())
	}

	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stop = stop
	s.draft = newDraft(last)
	s.uploader = newUploader(background, s)
	s.materializer = newMaterializer(background, s, last.materialized)
	s.store.Record(s.uploader.add)
	s.snapshot = s.store.Snapshot()
	s.materializer.consider(last)
	return s, contents, nil
}

// State returns the store whose writes the checkpoints hold. Close closes it.
func (s *Series) State() *state.Store { return s.store }

// Snapshot returns the state as of the last completed checkpoint, or the
// restored one. The caller releases it.
func (s *Series) Snapshot() (*state.Snapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.snapshot == nil {
		return nil, errClosed
	}
	return s.snapshot.Clone(), nil
}

// OldestRetained returns the oldest checkpoint that is still retained, without
// its outbox, or nil if there is none. The parts must not be changed.
func (s *Series) OldestRetained() *Contents {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.retained[0]
	if !c.exists {
		return nil
	}
	return &Contents{Run: c.run, Parts: c.partData, Confirmed: c.confirmed}
}

// Due is signalled when a materialization has finished. The next checkpoint
// adopts it and so truncates the changelog.
func (s *Series) Due() <-chan struct{} { return s.materializer.due }

// CheckClaim returns an error that is ErrFenced if another writer has taken over.
func (s *Series) CheckClaim(ctx context.Context) error { return s.claim.check(ctx) }

// Close waits for a Commit that is running, and drops the writes since the last one.
func (s *Series) Close() error {
	s.committing.Lock()
	defer s.committing.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	s.stop()
	unnamed := append(s.materializer.close(), s.uploader.close()...)
	if s.claim.close() {
		s.cleaner.discard(unneeded(append(unnamed, s.draft.written...), s.retained))
	}
	s.cleaner.close()

	s.mu.Lock()
	s.snapshot.Release()
	s.snapshot = nil
	if s.pending != nil {
		s.pending.snapshot.Release()
	}
	s.mu.Unlock()
	return s.store.Close()
}

// newName returns a name that no object of the series ever had.
func (s *Series) newName(k kind) string { return dataName(s.claim.first, s.objects.Add(1), k) }
