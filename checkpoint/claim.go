package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/asofdb/asof/sql/sqlerr"
)

var (
	// ErrFenced means that another process has taken over the series, or removed it.
	ErrFenced = errors.New("another process has taken over")
	// ErrInDoubt means that a Commit failed and could not be taken back. Until a
	// later one completes, Open may restore either it or the one before.
	ErrInDoubt = errors.New("it may yet take effect after a restart")
)

const (
	claimAttempts = 100
	// tidyTimeout bounds the writes that must be tried even though the caller has given up.
	tidyTimeout = 10 * time.Second
)

// claim is the right to write a series' next manifest.
//
// Manifests are numbered without gaps and created only if absent, so of two
// writers one loses the next number. Cleaning frees old numbers, which a writer
// that slept may then win; so a write counts only if no higher number exists
// after it. The highest manifest is never deleted or replaced, only superseded.
//
// Each manifest is followed by a seal with its number, before anyone acts on it.
// If the highest manifest is lost, the seal keeps an older one from passing for it.
type claim struct {
	folder folder
	writer string
	first  uint64 // the number of the claim itself

	mu     sync.Mutex
	number uint64 // the highest manifest that is known to be this writer's
	doubt  bool   // a manifest of a failed commit may be the highest
	fenced error
	stale  []string // manifests that belong to no completed checkpoint, and old seals
}

// acquire writes a copy of the highest manifest as the next one.
func (c *claim) acquire(ctx context.Context, amend func(*manifest)) (m *manifest, self ref, err error) {
	for range claimAttempts {
		var copied uint64
		if m, copied, err = c.readHighest(ctx); err != nil {
			if now, listErr := c.folder.listManifests(ctx); listErr == nil && now.highest() > copied {
				continue // its writer is alive, and has moved on
			}
			return nil, ref{}, err
		}
		amend(m)
		c.number, c.first, c.fenced = copied, copied+1, nil
		if self, err = c.append(ctx, m); errors.Is(err, ErrFenced) {
			continue
		}
		if err == nil && copied > 0 {
			// Not left to the sweep, or each failed restore would add a file.
			_ = c.folder.deleteAll(ctx, []string{numberedName(copied, kindManifest), numberedName(copied, kindSeal)})
		}
		return m, self, err
	}
	return nil, ref{}, sqlerr.New(sqlerr.ObjectInUse, "another process keeps writing checkpoints to %s", c.folder.locate(""))
}

func (c *claim) readHighest(ctx context.Context) (*manifest, uint64, error) {
	l, err := c.folder.listManifests(ctx)
	number := l.highest()
	switch {
	case err != nil:
		return nil, number, err
	case number > 0:
		m, _, err := c.folder.readManifest(ctx, numberedName(number, kindManifest))
		if err != nil && isDamage(err) && sqlerr.From(err).Code != sqlerr.FeatureNotSupported {
			err = sqlerr.From(err).Hint("Put back a sound copy. An older checkpoint is used only if execution.state-recovery.path names it, " +
				"or if this manifest and its seal are both deleted, since output after it may be out already.")
		}
		return m, number, err
	}
	data, err := c.folder.list(ctx, dataFolder)
	if err == nil && len(data) > 0 {
		err = c.folder.noManifest()
	}
	return new(manifest), 0, err
}

// commit makes m the highest manifest. If that fails and m may be there all the
// same, it writes last again on top, so that a failed commit is not restored.
func (c *claim) commit(ctx context.Context, m *manifest, last manifest) (ref, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := errors.Join(c.fenced, ctx.Err()); err != nil {
		return ref{}, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*tidyTimeout)
	defer cancel()
	self, err := c.append(ctx, m)
	if err == nil || c.fenced != nil {
		c.doubt = err != nil
		return self, err
	}
	// A request to a server that has failed may still be carried out later.
	if !c.doubt && c.number < m.number && !c.folder.remote(manifestFolder) {
		if l, listErr := c.folder.listManifests(ctx); listErr == nil && l.highest() == c.number {
			return ref{}, err
		}
	}
	undo, undoErr := c.append(ctx, &last)
	if c.doubt = undoErr != nil; c.doubt {
		return ref{}, errors.Join(err, c.fenced, ErrInDoubt)
	}
	c.stale = append(c.stale, undo.name)
	return ref{}, err
}

// append writes m under the next number, stepping over what this writer's own
// failed attempts left.
func (c *claim) append(ctx context.Context, m *manifest) (ref, error) {
	for {
		m.number, m.writer = c.number+1, c.writer
		self, err := c.folder.put(ctx, numberedName(m.number, kindManifest), kindManifest, m.encode())
		if errors.Is(err, fs.ErrExist) {
			if err := c.stepOver(ctx); err != nil {
				return ref{}, err
			}
			continue
		}
		if err != nil {
			return ref{}, err
		}
		c.advance()
		if err := c.confirm(ctx); err != nil {
			c.stale = append(c.stale, self.name)
			return ref{}, err
		}
		return self, nil
	}
}

// confirm seals the manifest just written, and checks that it counts: that it is
// the highest, and that the series was not removed before it.
func (c *claim) confirm(ctx context.Context) error {
	var l listing
	var group errgroup.Group
	group.Go(func() (err error) {
		l, err = c.folder.listManifests(ctx)
		return err
	})
	_, sealErr := c.folder.put(ctx, numberedName(c.number, kindSeal), kindSeal)
	if err := group.Wait(); err != nil {
		return err
	}
	if before := c.number - 1; l.highest() != c.number || before > 0 && !slices.Contains(l.manifests, before) && !slices.Contains(l.seals, before) {
		return c.fence()
	}
	if errors.Is(sealErr, fs.ErrExist) {
		return nil // a request was sent twice
	}
	return sealErr
}

// advance takes the next number as this writer's.
func (c *claim) advance() {
	if c.number >= c.first {
		c.stale = append(c.stale, numberedName(c.number, kindSeal))
	}
	c.number++
}

// stepOver moves past the next manifest, which exists, if it is this writer's.
func (c *claim) stepOver(ctx context.Context) error {
	name := numberedName(c.number+1, kindManifest)
	m, _, err := c.folder.readManifest(ctx, name)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && m.writer != c.writer:
		return c.fence()
	case err != nil:
		return err
	}
	c.advance()
	c.stale = append(c.stale, name)
	return nil
}

func (c *claim) check(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.checkLocked(ctx)
}

func (c *claim) checkLocked(ctx context.Context) error {
	if c.fenced != nil {
		return c.fenced
	}
	l, err := c.folder.listManifests(ctx)
	highest := l.highest()
	if err == nil && highest == c.number+1 && c.doubt {
		err = c.stepOver(ctx)
	}
	if err == nil && highest != c.number {
		err = c.fence()
	}
	return err
}

func (c *claim) fence() error {
	c.fenced = sqlerr.New(sqlerr.ObjectInUse, "%w the checkpoints in %s", ErrFenced, c.folder.locate("")).
		Hint("Only one process may use a checkpoint directory.")
	return c.fenced
}

func (c *claim) inDoubt() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.doubt
}

// takeStale returns the manifests that the commit just completed has superseded.
func (c *claim) takeStale() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	stale := c.stale
	c.stale = nil
	return stale
}
