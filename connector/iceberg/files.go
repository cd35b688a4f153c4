package iceberg

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// files reaches a table's files by the locations in its metadata. Anyone may
// have written those, so each local one is held to the file root. A location is
// never unescaped: in Iceberg a percent sign is part of the name.
type files struct {
	env connector.Env
	s3  storage.S3Options

	mu      sync.Mutex
	buckets map[string]storage.Storage
}

var s3Location = regexp.MustCompile(`^(?is)s3[an]?://([^/]*)/?(.*)$`)

func splitS3(location string) (bucket, key string, ok bool) {
	if m := s3Location.FindStringSubmatch(location); m != nil {
		return m[1], m[2], true
	}
	return "", "", false
}

func under(location string, elements ...string) string {
	return strings.TrimRight(location, "/") + "/" + strings.Join(elements, "/")
}

// absolute turns the warehouse option into a location that other readers can follow.
func (f *files) absolute(warehouse string) (string, error) {
	if _, _, ok := splitS3(warehouse); ok {
		return warehouse, nil
	}
	path, err := connector.LocalPath(warehouse)
	if err == nil {
		path, err = f.env.Resolve(path)
	}
	return "file://" + path, err
}

func (f *files) locate(location string) (store storage.Storage, name string, err error) {
	bucket, key, ok := splitS3(location)
	if !ok {
		if strings.HasPrefix(strings.ToLower(location), "file:/") {
			location = strings.ReplaceAll(location, "%", "%25")
		}
		path, err := connector.LocalPath(location)
		if err == nil {
			path, err = f.env.Resolve(path)
		}
		return storage.Local(f.env.FS, filepath.Dir(path)), filepath.Base(path), err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.buckets[bucket] == nil {
		if strings.Contains(bucket, "?") { // A query could choose another endpoint.
			return nil, "", invalid("%q is not the name of a bucket", bucket)
		}
		if f.buckets[bucket], err = storage.Open("s3://"+bucket, storage.Options{S3: f.s3}); err != nil {
			return nil, "", err
		}
	}
	return f.buckets[bucket], key, nil
}

func fileError(verb, location string, err error) error {
	if err == nil {
		return nil
	}
	code := sqlerr.IOError
	if known, ok := errors.AsType[*sqlerr.Error](err); ok {
		named := *known
		named.Message = "could not " + verb + " " + location + ": " + known.Message
		return &named
	} else if errors.Is(err, fs.ErrNotExist) {
		code = sqlerr.UndefinedFile
	} else if errors.Is(err, syscall.ENOSPC) {
		code = sqlerr.DiskFull
	}
	return sqlerr.New(code, "could not %s %s: %w", verb, location, err)
}

// read returns a whole file. If there is none the error is fs.ErrNotExist.
func (f *files) read(ctx context.Context, location string) ([]byte, error) {
	store, name, err := f.locate(location)
	if err != nil {
		return nil, err
	}
	r, _, err := store.Open(ctx, name)
	if err != nil {
		return nil, fileError("read", location, err)
	}
	defer r.Close()
	data, err := io.ReadAll(r)
	return data, fileError("read", location, err)
}

// create stores a file atomically and durably. If it exists the error is fs.ErrExist.
func (f *files) create(ctx context.Context, location string, data []byte) error {
	store, name, err := f.locate(location)
	if err != nil {
		return err
	}
	return fileError("write", location, store.Create(ctx, name, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}))
}

func (f *files) list(ctx context.Context, location string) ([]string, error) {
	store, name, err := f.locate(location)
	if err != nil {
		return nil, err
	}
	names, err := store.List(ctx, name)
	return names, fileError("list", location, err)
}

// discard removes files that nothing names. One that stays is only an orphan.
func (f *files) discard(ctx context.Context, locations ...string) {
	for _, location := range locations {
		if store, name, err := f.locate(location); err == nil {
			_ = store.Delete(ctx, name)
		}
	}
}

// object is a file that is open for reading at any offset.
type object struct {
	location string
	readAt   func(p []byte, offset int64) (int, error)
	// closer is nil for a remote file.
	closer io.Closer
	// failure is the last error of the storage, which a decoder may have reworded.
	failure atomic.Pointer[error]
}

func (f *files) open(ctx context.Context, location string) (*object, error) {
	store, name, err := f.locate(location)
	if err != nil {
		return nil, err
	}
	if remote, ok := store.(storage.Ranged); ok {
		return &object{location: location, readAt: func(p []byte, offset int64) (int, error) {
			if err := remote.ReadRange(ctx, name, p, offset); err != nil {
				return 0, err
			}
			return len(p), nil
		}}, nil
	}
	r, _, err := store.Open(ctx, name)
	if err != nil {
		return nil, fileError("read", location, err)
	}
	return &object{location: location, readAt: r.(io.ReaderAt).ReadAt, closer: r}, nil
}

func (o *object) ReadAt(p []byte, offset int64) (int, error) {
	n, err := o.readAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		o.failure.Store(new(fileError("read", o.location, err)))
	}
	return n, err
}

func (o *object) close() {
	if o.closer != nil {
		_ = o.closer.Close() // It was only read.
	}
}
