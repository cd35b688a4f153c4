// Package checkpoint makes state durable as a series of manifests in storage.
// Each names a materialization of the state, the changelog since, the caller's
// small parts and the output that is not yet published.
package checkpoint

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/state"
)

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

func (c *Contents) outboxBytes() (size int64) {
	for _, o := range c.Outbox {
		size += int64(len(o.Data))
	}
	return size
}

var errClosed = sqlerr.New(sqlerr.AdminShutdown, "the checkpoint series is closed")

// Series is the checkpoints of one job, or of the table store, and the state
// that they are taken of. Its methods are for any goroutine, except that Cut
// and Close belong to the one that writes the state.
type Series struct {
	config        Config
	folder        folder
	store         *state.Store
	claim         *claim
	uploader      *uploader
	materializer  *materializer
	cleaner       *cleaner
	discarder     *cleaner // for uploads that no checkpoint has named
	backup        backup
	segmentFolder string
	objects       atomic.Uint64 // how many data names have been given out
	stop          context.CancelFunc

	committing sync.Mutex // held through a Commit, and guards the two below
	draft      draft
	closed     bool

	mu       sync.Mutex
	retained []*checkpoint // oldest first, never empty; changed only under committing too
	snapshot *state.Snapshot
	pending  *Pending
	pins     []*Pin
}

// Open claims a series, so that an earlier writer stops, and restores its
// highest manifest after checking all that it names. The contents are nil if
// there never was a checkpoint.
func Open(ctx context.Context, c Config) (*Series, *Contents, error) {
	s, last, err := claimSeries(ctx, c)
	if err != nil {
		return nil, nil, err
	}
	contents, err := s.folder.contents(ctx, last)
	if err != nil {
		return nil, nil, err
	}
	if contents != nil {
		last.outboxBytes = contents.outboxBytes() // the first format does not say
	}
	if err := s.start(ctx, last, last); err != nil {
		return nil, nil, err
	}
	s.materializer.consider(last)
	return s, contents, nil
}

func claimSeries(ctx context.Context, c Config) (*Series, *checkpoint, error) {
	c = c.withDefaults()
	s := &Series{config: c, folder: c.folder(), backup: newBackup(c)}
	s.claim = &claim{folder: s.folder, writer: rand.Text()}
	m, self, err := s.claim.acquire(ctx, func(m *manifest) {
		m.kept = min(m.kept, c.retained())
		s.segmentFolder, m.places = placeChangelog(c, m.places)
	})
	if err != nil {
		return nil, nil, err
	}
	if s.folder, err = s.folder.withPlaces(m.places); err != nil {
		return nil, nil, err
	}
	last, err := s.folder.load(ctx, m, self)
	return s, last, err
}

// start restores the state of from, which is last unless it was imported.
func (s *Series) start(ctx context.Context, last, from *checkpoint) (err error) {
	if s.store, err = s.restore(ctx, from); err != nil {
		return err
	}
	s.cleaner = &cleaner{folder: s.folder, log: s.config.Log, width: 1}
	if config.ParallelCleaning.Get(s.config.Settings) {
		s.cleaner.width = parallelDeletes
	}
	s.discarder = &cleaner{folder: s.folder, log: s.config.Log, width: config.DiscardThreads.Get(s.config.Settings)}
	if s.retained, err = s.history(ctx, last); err == nil {
		err = s.cleaner.sweep(ctx, s.claim.first, append([]*checkpoint{from}, s.retained...))
	}
	if err != nil {
		return errors.Join(err, s.store.Close())
	}
	s.run(ctx, from)
	return nil
}

// run starts the background work on a store that holds the state of from.
func (s *Series) run(ctx context.Context, from *checkpoint) {
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stop = stop
	s.draft = newDraft(from)
	s.uploader = newUploader(background, s, from)
	s.materializer = newMaterializer(background, s, from.materialized)
	if s.config.changelog() {
		s.store.Record(s.uploader.add, config.PreemptivePersistThreshold.Get(s.config.Settings))
	}
	s.snapshot = s.store.Snapshot()
}

// Reopen closes a series whose state has failed, and returns one with the state
// of its last checkpoint. It keeps the claim, and so cannot take the series back
// from a process that has taken over. After an error it may be called again.
func (s *Series) Reopen(ctx context.Context) (_ *Series, err error) {
	_ = s.Close() // What it leaves on the disk goes when the next store opens.
	if err := s.claim.check(ctx); err != nil {
		return nil, err
	}
	next := &Series{
		config: s.config, folder: s.folder, claim: s.claim, cleaner: s.cleaner, discarder: s.discarder,
		backup: s.backup, segmentFolder: s.segmentFolder, retained: s.retained,
	}
	next.objects.Store(s.objects.Load())
	last := s.retained[len(s.retained)-1]
	if next.store, err = next.restore(ctx, last); err != nil {
		return nil, err
	}
	next.run(ctx, last)
	next.materializer.consider(last)
	return next, nil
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

// Due is signalled when a materialization has finished. The next checkpoint
// adopts it and so truncates the changelog.
func (s *Series) Due() <-chan struct{} { return s.materializer.due }

// Backlogged reports whether more of the changelog waits for storage than the
// settings allow. The writer should then make no more changes until Drained.
func (s *Series) Backlogged() bool { return s.uploader.backlogged() }

// Drained is signalled when Backlogged may have become false. It is for one receiver.
func (s *Series) Drained() <-chan struct{} { return s.uploader.drained }

// AwaitRoom is for a writer that can block. It returns once the series is not
// backlogged, or with the error of an upload that keeps it so.
func (s *Series) AwaitRoom(ctx context.Context) error { return s.uploader.awaitRoom(ctx) }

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
	s.discarder.discard(s.uploader.close())
	unnamed := s.materializer.close()
	if !s.claim.inDoubt() {
		s.cleaner.discard(unneeded(append(unnamed, s.draft.written...), s.retained))
		s.backup.keepOnly(s.retained[len(s.retained)-1].materialized.files)
	}
	s.mu.Lock()
	s.snapshot.Release()
	s.snapshot = nil
	s.pending.release()
	s.mu.Unlock()
	s.cleaner.close()
	s.discarder.close()
	return s.store.Close()
}

// newName returns a name that no object of the series ever had.
func (s *Series) newName(k kind) string { return dataName(s.claim.first, s.objects.Add(1), k) }
