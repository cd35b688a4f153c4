package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/state"
)

// recovery is the view through which a checkpoint's state is read back. It cannot write to storage.
type recovery struct {
	folder folder
	config Config
	backup backup
	cache  downloadCache
}

// restore builds the state of a checkpoint in a new store.
func (s *Series) restore(ctx context.Context, c *checkpoint) (*state.Store, error) {
	r := recovery{folder: s.folder.readOnly(), config: s.config, backup: s.backup, cache: openDownloadCache(s.config)}
	defer r.cache.release()
	var fetching sync.WaitGroup
	defer fetching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	segments := r.fetch(ctx, c.segments, &fetching)

	var origin *state.Origin
	if c.base.name != "" {
		origin = &state.Origin{Position: c.materialized.position, Fill: func(dir string) error { return r.fill(ctx, dir, c.materialized.files) }}
	}
	store, err := state.Open(s.config.WorkDir, s.config.State, origin)
	if err != nil {
		return nil, err
	}
	if err := r.replay(ctx, c, segments, store); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	s.backup.keepOnly(c.materialized.files)
	return store, nil
}

// fill puts the files of a materialization in a directory.
func (r recovery) fill(ctx context.Context, dir string, files []baseFile) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	for _, f := range files {
		group.Go(func() error { return r.place(ctx, f, r.backup.fs.PathJoin(dir, f.name)) })
	}
	return group.Wait()
}

func (r recovery) place(ctx context.Context, f baseFile, path string) error {
	fs := r.backup.fs
	if f.object.name == "" {
		return writeLocal(fs, path, func(w io.Writer) error {
			_, err := w.Write(bytes.Clone(f.inline)) // a vfs.File may change it
			return err
		})
	}
	shared := state.File{Name: f.name}.Immutable()
	if shared && r.backup.enabled && config.RecoverFromLocal.Get(r.config.Settings) {
		local, err := r.backup.find(ctx, r.folder, f.object)
		if err != nil {
			return err
		}
		if local != "" && vfs.LinkOrCopy(fs, local, path) == nil {
			r.backup.add(f.object, path)
			return nil
		}
	}
	err := writeLocal(fs, path, func(w io.Writer) error {
		_, err := r.folder.getStream(ctx, f.object, w)
		return err
	})
	if err == nil && shared {
		r.backup.drop(f.object)
		r.backup.add(f.object, path)
	}
	return err
}

// writeLocal makes a file that is a cache, and so is not synced.
func writeLocal(fs vfs.FS, path string, write func(io.Writer) error) error {
	file, err := fs.Create(path, vfs.WriteCategoryUnspecified)
	if err == nil {
		w := &watchedWriter{w: file}
		writeErr := write(w)
		if err = errors.Join(w.err, file.Close()); err == nil {
			return writeErr
		}
	}
	return sqlerr.New(IOCode(err), "could not write %s: %w", path, err)
}

// watchedWriter tells its own failure from that of whoever writes to it.
type watchedWriter struct {
	w   io.Writer
	err error
}

func (w *watchedWriter) Write(p []byte) (n int, err error) {
	n, w.err = w.w.Write(p)
	return n, w.err
}

type fetched struct {
	records []byte
	err     error
}

// fetch reads segments a few ahead of their use. It sends a channel for each, in order, until ctx ends.
func (r recovery) fetch(ctx context.Context, segments []segment, work *sync.WaitGroup) <-chan chan fetched {
	queue := make(chan chan fetched, transfers-1)
	work.Go(func() {
		defer close(queue)
		for _, s := range segments {
			result := make(chan fetched, 1)
			select {
			case queue <- result:
			case <-ctx.Done():
				return
			}
			work.Go(func() {
				records, err := r.records(ctx, s)
				result <- fetched{records, err}
			})
		}
	})
	return queue
}

func (r recovery) records(ctx context.Context, s segment) (payload []byte, err error) {
	f, remote := r.folder, r.folder.remote(s.object.name)
	if remote {
		payload = r.cache.get(s.object)
	}
	if payload != nil {
		err = f.checkSize(ctx, s.object.name, int64(len(payload)))
	} else if payload, err = f.get(ctx, s.object, kindOf(s.object.name)); err == nil && remote {
		r.cache.put(s.object, payload)
	}
	if err == nil && kindOf(s.object.name) == kindPacked {
		return unpack(f.describe(s.object.name), payload, s.end-s.start)
	}
	return payload, err
}

func (r recovery) replay(ctx context.Context, c *checkpoint, segments <-chan chan fetched, store *state.Store) error {
	apply := func(name string, records []byte, start, end int64) error {
		at := store.Position()
		if start > at || end < at || end-start != int64(len(records)) {
			return r.folder.damaged(name, "its changes do not follow those before")
		}
		if err := store.Replay(records[at-start:]); err != nil {
			return r.folder.damaged(name, err.Error())
		}
		return store.Err()
	}
	for _, s := range c.segments {
		result, ok := <-segments
		if !ok {
			return ctx.Err()
		}
		got := <-result
		if got.err != nil {
			return got.err
		}
		if err := apply(s.object.name, got.records, s.start, s.end); err != nil {
			return err
		}
	}
	return apply(c.self.name, c.tail, c.end-int64(len(c.tail)), c.end)
}
