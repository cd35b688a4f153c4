package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/state"
)

// Pending is a checkpoint that is cut and not yet stored.
type Pending struct {
	series   *Series
	snapshot *state.Snapshot
	end      int64
	began    time.Time
	// finished is a materialization that ended before the cut. Only such a one
	// is sure to hold no write from after it.
	finished *materialization
	tail     []byte // the changes before end that no segment has
	// image is the state itself, if there is no changelog.
	image *state.Frozen
}

// Cut fixes the state of the next checkpoint as the writes so far. It waits for
// no I/O. It must not be called while a Commit runs; an earlier Pending that was
// never committed is given up.
func (s *Series) Cut() *Pending {
	p := &Pending{series: s, began: time.Now(), finished: s.materializer.finished()}
	s.store.EndReplay()
	p.snapshot, p.end = s.store.Cut(), s.store.Position()
	if s.config.changelog() {
		p.tail = s.uploader.cut()
	} else if p.end != s.draft.materialized.position {
		p.image = s.store.Freeze()
	}
	s.mu.Lock()
	earlier := s.pending
	s.pending = p
	s.mu.Unlock()
	earlier.release()
	return p
}

func (p *Pending) release() {
	if p != nil {
		p.snapshot.Release()
		p.image.Release()
	}
}

// Commit stores the checkpoint and returns its number. Any goroutine may call
// it, once, while writes go on. It keeps no reference to contents. If nothing
// differs from the last checkpoint it writes nothing and returns that one's number.
//
// After an error the changes go into the next checkpoint, and this one is never
// restored, unless the error is ErrInDoubt or ErrFenced.
func (p *Pending) Commit(ctx context.Context, contents Contents) (number uint64, err error) {
	s := p.series
	s.committing.Lock()
	defer s.committing.Unlock()
	if s.closed {
		return 0, errClosed
	}
	s.mu.Lock()
	current := s.pending == p
	if current {
		s.pending = nil
	}
	s.mu.Unlock()
	if !current {
		return 0, errors.New("the checkpoint was committed already, or a later one is cut")
	}
	defer p.release()

	last := s.retained[len(s.retained)-1]
	next, err := p.store(ctx, contents, last)
	if err != nil {
		return 0, err
	}
	if !s.claim.inDoubt() && sameBody(&last.body, &next.body) {
		if err := s.claim.check(ctx); err != nil {
			return 0, err
		}
		return last.number, nil
	}
	next.completed, next.micros = time.Now().UnixMicro(), time.Since(p.began).Microseconds()
	next.number, next.writer = last.number+1, s.claim.writer // for its size; the claim has the last word
	next.written = s.draft.bytes + int64(len(next.encode())) + envelopeSize
	if next.self, err = s.claim.commit(ctx, &next.manifest, last.manifest); err != nil {
		return 0, err
	}
	next.micros = time.Since(p.began).Microseconds()
	s.complete(next, p.snapshot.Clone())
	return next.number, nil
}

// store makes durable all that the manifest will name.
func (p *Pending) store(ctx context.Context, contents Contents, last *checkpoint) (_ *checkpoint, err error) {
	s, d := p.series, &p.series.draft
	if err := s.store.Err(); err != nil {
		return nil, err
	}
	if err := s.storeChanges(ctx, p); err != nil {
		return nil, err
	}
	if err := s.storePages(ctx); err != nil {
		return nil, err
	}
	c := &checkpoint{materialized: d.materialized, pages: d.pages, segments: d.segments, partData: cloneParts(contents.Parts)}
	c.body = body{
		exists: true, run: contents.Run, confirmed: contents.Confirmed,
		base: d.materialized.object, page: d.lastPage(), recent: d.segments[d.paged:], end: p.end,
		tail: p.tail[max(0, int64(len(p.tail))-(p.end-d.materialized.position)):],
	}
	c.kept, c.places, c.materializedBytes, c.outboxBytes = 1, last.places, d.materialized.size, contents.outboxBytes()
	if last.exists {
		c.parent, c.kept = last.self, min(len(s.retained)+1, s.config.retained())
	}
	if c.parts, err = s.storeParts(ctx, c.partData, last); err != nil {
		return nil, err
	}
	if c.outbox, err = s.storeOutbox(ctx, contents.Run, contents.Outbox); err != nil {
		return nil, err
	}
	return c, p.snapshot.Wait()
}

func sameBody(a, b *body) bool {
	if a.end != b.end {
		return false
	}
	var x, y codec.Encoder
	a.encodeTo(&x)
	b.encodeTo(&y)
	return bytes.Equal(x.Data, y.Data)
}

// complete makes c the last checkpoint, and discards what only expired ones need.
func (s *Series) complete(c *checkpoint, snapshot *state.Snapshot) {
	all := append(slices.Clone(s.retained), c)
	n := len(all) - c.kept
	names := append(s.claim.takeStale(), s.draft.written...)
	for _, old := range all[:n] {
		if old.base != all[n].base || old.hasBlobs() {
			names = append(names, old.names()...)
		} else { // the next one needs all that it did
			names = append(names, old.self.name)
		}
	}
	s.mu.Lock()
	s.retained = slices.Clone(all[n:])
	s.snapshot, snapshot = snapshot, s.snapshot
	s.cleaner.discard(unneeded(names, s.kept()))
	s.mu.Unlock()
	snapshot.Release()
	s.discarder.discard(nil) // for what storage has refused to delete
	s.draft = newDraft(c)
	if c.base != all[len(all)-2].base {
		s.backup.keepOnly(c.materialized.files)
	}
	s.materializer.consider(c)
}

func (b *body) hasBlobs() bool {
	return slices.ContainsFunc(b.parts, func(p storedPart) bool { return p.object.name != "" }) ||
		slices.ContainsFunc(b.outbox, func(o storedOutput) bool { return o.object.name != "" })
}
