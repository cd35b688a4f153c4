package checkpoint

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/asofdb/asof/sql/sqlerr"
)

// transfers is how many files are copied, restored or verified at once.
const transfers = 4

// Pin keeps a checkpoint from being cleaned, for as long as its series is open.
type Pin struct {
	series     *Series
	checkpoint *checkpoint
}

// Pin returns the last completed checkpoint, or nil if there is none. The caller releases it.
func (s *Series) Pin() *Pin {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := &Pin{s, s.retained[len(s.retained)-1]}
	if !p.checkpoint.exists {
		return nil
	}
	s.pins = append(s.pins, p)
	return p
}

// Location returns where Import finds the checkpoint, with its outbox.
func (p *Pin) Location() string { return p.series.folder.locate(p.checkpoint.self.name) }

// Release lets the checkpoint expire. Calling it again, or on nil, does nothing.
func (p *Pin) Release() {
	if p == nil {
		return
	}
	s := p.series
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.Index(s.pins, p)
	if i < 0 {
		return
	}
	s.pins = slices.Delete(s.pins, i, i+1)
	if s.snapshot != nil { // else the series is closed, and the next Open sweeps
		s.cleaner.discard(unneeded(p.checkpoint.names(), s.kept()))
	}
}

// kept returns the checkpoints whose files must stay. The caller holds mu.
func (s *Series) kept() []*checkpoint {
	kept := slices.Clone(s.retained)
	for _, p := range s.pins {
		kept = append(kept, p.checkpoint)
	}
	return kept
}

// Savepoint copies the checkpoint to a new folder, where it needs nothing else.
// It leaves out the outbox, which the caller must have seen published. After an
// error it removes what it wrote.
func (p *Pin) Savepoint(ctx context.Context, location string) (err error) {
	s, c := p.series, p.checkpoint
	to, err := openFolder(location, s.config.StorageOptions)
	if err != nil {
		return err
	}
	to.buffer = s.folder.buffer
	if names, err := to.list(ctx, ""); err != nil {
		return err
	} else if len(names) > 0 {
		return sqlerr.New(sqlerr.ObjectInUse, "cannot write a savepoint to %s: it is not empty", to.locate(""))
	}
	var written []string
	defer func() {
		if err != nil {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
			defer cancel()
			_ = to.deleteAll(ctx, append(written, dataFolder, "")) // the first error is the one to report
		}
	}()
	newName := func(k kind) string {
		written = append(written, dataName(0, uint64(len(written)+1), k))
		return written[len(written)-1]
	}
	m := &manifest{number: c.number, statistics: c.statistics, kept: 1}
	m.body = body{exists: true, run: c.run, confirmed: c.confirmed, tail: c.tail, end: c.end, parts: slices.Clone(c.parts)}
	m.outboxBytes = 0
	for _, o := range c.outbox {
		m.confirmed = max(m.confirmed, o.epoch)
	}
	materialized, segments, err := copyState(ctx, c, s.folder, to, newName)
	if err != nil {
		return err
	}
	m.base, m.recent = materialized.object, segments
	for i, part := range m.parts {
		if part.object.name != "" {
			if m.parts[i].object, err = to.put(ctx, newName(kindBlob), kindBlob, c.partData[i].Data); err != nil {
				return err
			}
		}
	}
	written = slices.Insert(written, 0, savepointManifest)
	_, err = to.put(ctx, savepointManifest, kindManifest, m.encode())
	return err
}

// copyState copies the materialization and the segments of a checkpoint, and checks them on their way.
func copyState(ctx context.Context, c *checkpoint, from, to folder, newName func(kind) string) (m materialization, segments []segment, err error) {
	m, segments = c.materialized, slices.Clone(c.segments)
	m.files = slices.Clone(m.files)
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	move := func(r *ref) {
		k := kindOf(r.name)
		source := *r
		r.name = newName(k)
		group.Go(func() error { return copyObject(groupCtx, from, source, to, r.name) })
	}
	for i := range m.files {
		if m.files[i].object.name != "" {
			move(&m.files[i].object)
		}
	}
	for i := range segments {
		move(&segments[i].object)
	}
	if err = group.Wait(); err == nil && m.object.name != "" {
		m.object, err = to.put(ctx, newName(kindBase), kindBase, m.encode())
	}
	return m, segments, err
}

// copyObject stores an object under another name, which leaves its digest as it is.
func copyObject(ctx context.Context, from folder, r ref, to folder, name string) error {
	k := kindOf(r.name)
	var readErr, writeErr error
	got, err := from.read(ctx, r.name, k, func(in io.Reader, h header) error {
		_, writeErr = to.putStream(ctx, name, h, func(w io.Writer) error {
			readErr = copyPayload(w, in, h.size)
			return readErr
		})
		return writeErr
	})
	switch {
	case errors.As(readErr, new(readError)):
		return from.failed("read", r.name, readErr)
	case writeErr != nil:
		return writeErr
	case err != nil:
		return err
	}
	return from.pinned(r, got)
}

// readError marks a failure of the reading side of a copy.
type readError struct{ error }

func (e readError) Unwrap() error { return e.error }

var pieces = sync.Pool{New: func() any { return new([256 << 10]byte) }}

// copyPayload copies size bytes, in pieces that stay in the CPU's cache.
func copyPayload(w io.Writer, r io.Reader, size int64) error {
	buffer := pieces.Get().(*[256 << 10]byte)
	defer pieces.Put(buffer)
	for size > 0 {
		piece := buffer[:min(size, int64(len(buffer)))]
		if _, err := io.ReadFull(r, piece); err != nil {
			return readError{err}
		}
		if _, err := w.Write(piece); err != nil {
			return err
		}
		size -= int64(len(piece))
	}
	return nil
}
