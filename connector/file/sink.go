package file

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// sink writes a directory, one file for each epoch that has rows.
type sink struct {
	*table
	encoder *format.TableEncoder
	disk    vfs.FS
}

var _ connector.Staging = (*sink)(nil)

func (s *sink) AcceptsChanges() bool { return s.changes }

func (s *sink) Prepare(context.Context, connector.WriteSpec) error {
	dir, err := s.env.Resolve(s.path)
	if err != nil {
		return err
	}
	if info, err := s.disk.Stat(dir); err == nil && !info.IsDir() {
		return sqlerr.New(sqlerr.WrongObjectType, "cannot write to %q: it is not a directory", s.path).
			Hint("A table that is written needs a directory, which gets a new file at each checkpoint.")
	}
	if err := makeDirectory(s.disk, dir); err != nil {
		return failed("create directory", s.path, err)
	}
	if s.disk != vfs.Default {
		return nil
	}
	if err := unix.Access(dir, unix.W_OK|unix.X_OK); err != nil {
		return failed("write to directory", s.path, err)
	}
	return nil
}

// writer writes an epoch to a staged file, whose name starts with a dot and is
// all that the checkpoint holds. Publishing renames it, so an epoch is published
// exactly when its staged file is gone and its final one is there.
//
// A staged file is named for its run and for the writer that made it. Two
// writers of one run thus never share a file, and an old one that wakes can only
// repeat a rename that a durable checkpoint has called for.
type writer struct {
	sink *sink
	dir  string
	run  string
	id   string
	once bool // no later writer will take up its files

	open  *stagedFile // nil until the epoch has rows
	files int

	mu sync.Mutex
	// unfinished holds, by name, the files that Close has to see to.
	unfinished map[string]*stagedFile
}

type stagedFile struct {
	vfs.File // nil once closed
	name     string
	size     int64
	begun    int64 // how much of it the disk has been told to write
	err      error // of a write, after which the file must not be published
	// handedOver is set, under the writer's lock, once a checkpoint may name the file.
	handedOver bool
}

func (f *stagedFile) close() error {
	file := f.File
	if f.File = nil; file == nil {
		return nil
	}
	return file.Close()
}

const stagedSuffix = ".staged"

// writebackSize is how much output gathers in memory before the disk starts on
// it, so that a checkpoint's sync has little left to wait for.
const writebackSize = 8 << 20

func (s *sink) Open(spec connector.WriteSpec) (connector.Writer, error) {
	w, err := s.newWriter(spec)
	if err != nil {
		return nil, err
	}
	return w, nil
}

func (s *sink) newWriter(spec connector.WriteSpec) (*writer, error) {
	dir, err := s.env.Resolve(s.path)
	if err != nil {
		return nil, err
	}
	return &writer{
		sink: s, dir: dir, run: strings.ReplaceAll(url.PathEscape(spec.Run), ".", "%2E"), id: rand.Text()[:16],
		once: spec.Job == "", unfinished: map[string]*stagedFile{},
	}, nil
}

func (w *writer) stagedPrefix() string { return ".part-" + w.run + "." }

func (w *writer) path(name string) string { return filepath.Join(w.dir, name) }

func (w *writer) Encode(b *vector.Batch) {
	lines := w.sink.encoder.Encode(b, w.sink.framing.Suffix)
	b.Cols = append(b.Cols[:0], lines)
}

func (w *writer) Write(_ context.Context, b *vector.Batch) (held int, err error) {
	if b.Len == 0 {
		return 0, nil
	}
	data := b.Cols[0].Data[:b.Cols[0].Offsets[b.Len]]
	if len(data) == 0 {
		return 0, nil
	}
	if w.open == nil {
		if w.open, err = w.create(); err != nil {
			return 0, err
		}
		if header := w.sink.framing.Header; len(header) > 0 {
			data = slices.Concat(header, data)
		}
	}
	f := w.open
	if _, err := f.Write(data); err != nil && f.err == nil {
		f.err = failed("write", w.path(f.name), err)
	}
	if f.size += int64(len(data)); f.size-f.begun >= writebackSize {
		startWriteback(f, f.begun, writebackSize)
		f.begun += writebackSize
	}
	return 0, f.err
}

func (w *writer) create() (*stagedFile, error) {
	if _, err := w.sink.disk.Stat(w.dir); err != nil || w.files == 0 {
		if err := makeDirectory(w.sink.disk, w.dir); err != nil {
			return nil, failed("create directory", w.sink.path, err)
		}
	}
	w.files++
	name := fmt.Sprintf("%s%s-%d%s", w.stagedPrefix(), w.id, w.files, stagedSuffix)
	f, err := w.sink.disk.Create(w.path(name), vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, failed("create", w.path(name), err)
	}
	staged := &stagedFile{File: f, name: name}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unfinished[name] = staged
	return staged, nil
}

const outputVersion = 1

func (w *writer) Cut() func(context.Context) ([]byte, error) {
	f := w.open
	w.open = nil
	return func(context.Context) ([]byte, error) {
		if f == nil {
			return nil, nil
		}
		if f.err != nil {
			return nil, f.err
		}
		if err := errors.Join(f.Sync(), f.close()); err != nil {
			return nil, failed("sync", w.path(f.name), err)
		}
		if err := syncDirectory(w.sink.disk, w.dir); err != nil {
			return nil, err
		}
		w.mu.Lock()
		f.handedOver = true
		w.mu.Unlock()
		var e codec.Encoder
		e.Uint(outputVersion)
		e.Text(f.name)
		e.Int(f.size)
		return e.Data, nil
	}
}

// Close removes the files that no checkpoint can name.
func (w *writer) Close() {
	for name, f := range w.unfinished {
		if !f.handedOver || w.once {
			_ = f.close()
			_ = w.sink.disk.Remove(w.path(name)) // or else by the next Recover, or by Discard
		}
	}
}
