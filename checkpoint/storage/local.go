package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Local returns storage in a directory, which is made when first needed. A nil
// fs is the real disk. It must have hard links.
func Local(fs vfs.FS, dir string) Storage {
	if fs == nil {
		fs = vfs.Default
	}
	return &local{fs: fs, dir: dir, durable: map[string]bool{}}
}

type local struct {
	fs  vfs.FS
	dir string

	mu      sync.Mutex
	durable map[string]bool // the directories that are known to survive a crash
}

func (l *local) Locate(name string) string { return l.fs.PathJoin(l.dir, name) }

// Create writes and syncs a temporary file, links it into place, which fails if
// the name is taken, and syncs the directory. It does not buffer.
func (l *local) Create(ctx context.Context, name string, write func(io.Writer) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := l.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	final := l.Locate(name)
	temporary := final + "." + rand.Text()[:10] + ".tmp"
	err := l.writeFile(temporary, write)
	if err == nil {
		err = l.fs.Link(temporary, final)
	}
	_ = l.fs.Remove(temporary) // if it stays, List shows it to whoever cleans
	if err != nil {
		return err
	}
	return l.syncDir(l.fs.PathDir(final))
}

func (l *local) writeFile(path string, write func(io.Writer) error) error {
	f, err := l.fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	var w io.Writer = f
	if l.fs != vfs.Default {
		w = copyingWriter{f}
	}
	if err = write(w); err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// copyingWriter is for a simulated file, which may change what it is given to write.
type copyingWriter struct{ file vfs.File }

func (w copyingWriter) Write(p []byte) (int, error) { return w.file.Write(slices.Clone(p)) }

// makeFolder makes a folder and syncs the directories above it. That it exists
// is not enough: the process that made it may have died before the sync.
func (l *local) makeFolder(folder string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	dir := l.Locate(folder)
	if l.durable[dir] {
		return nil
	}
	if err := l.fs.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	var synced []string
	for ; !l.durable[dir] && l.fs.PathDir(dir) != dir; dir = l.fs.PathDir(dir) {
		err := l.syncDir(l.fs.PathDir(dir))
		if err != nil && len(dir) < len(l.Locate("")) && errors.Is(err, fs.ErrPermission) {
			break // a directory that cannot be read is not one that was made here
		}
		if err != nil {
			return err
		}
		synced = append(synced, dir)
	}
	for _, dir := range synced {
		l.durable[dir] = true
	}
	return nil
}

func (l *local) syncDir(dir string) error {
	f, err := l.fs.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func (l *local) Open(ctx context.Context, name string) (io.ReadCloser, int64, error) {
	if err := ctx.Err(); err != nil {
		return nil, 0, err
	}
	f, err := l.fs.Open(l.Locate(name))
	if err != nil {
		return nil, 0, err
	}
	info, err := f.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, f.Close())
	}
	return f, info.Size(), nil
}

func (l *local) List(ctx context.Context, folder string) ([]string, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	names, err := l.fs.List(l.Locate(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	slices.Sort(names)
	return names, err
}

func (l *local) Delete(ctx context.Context, name string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	l.mu.Lock()
	delete(l.durable, l.Locate(name))
	l.mu.Unlock()
	if err := l.fs.Remove(l.Locate(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
