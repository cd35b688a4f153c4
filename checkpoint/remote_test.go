package checkpoint

import (
	"context"
	"io"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/asofdb/asof/checkpoint/storage"
)

// remoteStorage passes for a bucket, and notes what it is asked. Its hooks may block or fail a call.
type remoteStorage struct {
	storage.Storage

	mu                 sync.Mutex
	onCreate, onDelete func(ctx context.Context, name string) error
	// These are by the name's extension.
	created, read map[string]int
	largestWrite  map[string]int

	written atomic.Int64
}

func remote(c Config) (Config, *remoteStorage) {
	r := &remoteStorage{Storage: c.Storage, created: map[string]int{}, read: map[string]int{}, largestWrite: map[string]int{}}
	c.Storage = r
	return c, r
}

func (r *remoteStorage) Locate(name string) string { return "mock://" + name }

func (r *remoteStorage) locked(fn func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fn()
}

func (r *remoteStorage) count(counts map[string]int, extension string) (n int) {
	r.locked(func() { n = counts[extension] })
	return n
}

// onSegments sets a hook for the creation of segments, which are numbered from 1.
func (r *remoteStorage) onSegments(hook func(ctx context.Context, n int) error) {
	n := 0
	r.locked(func() {
		r.onCreate = func(ctx context.Context, name string) error {
			if hook == nil || !slices.Contains([]kind{kindSegment, kindPacked}, kindOf(name)) {
				return nil
			}
			var own int
			r.locked(func() { n++; own = n })
			return hook(ctx, own)
		}
	})
}

type writerFunc func(p []byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (r *remoteStorage) Create(ctx context.Context, name string, write func(io.Writer) error) error {
	var hook func(context.Context, string) error
	extension := path.Ext(name)
	r.locked(func() { hook = r.onCreate; r.created[extension]++ })
	err := r.Storage.Create(ctx, name, func(w io.Writer) error {
		return write(writerFunc(func(p []byte) (int, error) {
			r.locked(func() { r.largestWrite[extension] = max(r.largestWrite[extension], len(p)) })
			r.written.Add(int64(len(p)))
			return w.Write(p)
		}))
	})
	if err == nil && hook != nil { // so the object is there, and only the answer is late or lost
		err = hook(ctx, name)
	}
	return err
}

func (r *remoteStorage) Delete(ctx context.Context, name string) error {
	var hook func(context.Context, string) error
	if r.locked(func() { hook = r.onDelete }); hook != nil {
		if err := hook(ctx, name); err != nil {
			return err
		}
	}
	return r.Storage.Delete(ctx, name)
}

type readerFunc func(p []byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (r *remoteStorage) Open(ctx context.Context, name string) (io.ReadCloser, int64, error) {
	file, size, err := r.Storage.Open(ctx, name)
	return struct {
		io.Reader
		io.Closer
	}{readerFunc(func(p []byte) (int, error) {
		n, err := file.Read(p)
		r.locked(func() { r.read[path.Ext(name)] += n })
		return n, err
	}), file}, size, err
}

// hookedFS calls a function before each file is opened, one call at a time.
type hookedFS struct {
	vfs.FS
	mu     sync.Mutex
	onOpen func(name string)
}

func (fs *hookedFS) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.onOpen(name)
	return fs.FS.Open(name, options...)
}
