package state

import (
	"bufio"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// cacheFS is the disk as Pebble sees it. The files are a cache that no restart
// reads, so nothing is synced.
//
// Pebble answers a failed write by ending the process, or by trying again for
// ever while writers stall. So it is told that every write worked, and the error
// goes to fail instead. From then on the store gives that error for every read
// and checkpoint, and nobody sees what Pebble holds.
type cacheFS struct {
	vfs.FS
	fail func(error)
}

func (fs *cacheFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f := fs.wrap(fs.FS.Create(name, category))
	if strings.HasSuffix(name, ".sst") {
		return tableFile{f, bufio.NewWriterSize(f, 64<<10)}, nil
	}
	return f, nil
}

func (fs *cacheFS) OpenDir(name string) (vfs.File, error) { return fs.wrap(fs.FS.OpenDir(name)), nil }

func (fs *cacheFS) Remove(name string) error {
	_ = fs.FS.Remove(name) // what is left goes with the store's folder
	return nil
}

func (fs *cacheFS) Unwrap() vfs.FS { return fs.FS }

func (fs *cacheFS) wrap(f vfs.File, err error) vfs.File {
	if err != nil {
		fs.fail(err)
		f, _ = vfs.NewMem().Create("lost", vfs.WriteCategoryUnspecified) // cannot fail
	}
	return cacheFile{File: f, fail: fs.fail}
}

type cacheFile struct {
	vfs.File
	fail func(error)
}

func (f cacheFile) Write(p []byte) (int, error) {
	if _, err := f.File.Write(p); err != nil {
		f.fail(err)
	}
	return len(p), nil
}

func (f cacheFile) Close() error {
	if err := f.File.Close(); err != nil {
		f.fail(err)
	}
	return nil
}

// tableFile gathers a table's small blocks into few writes. Nothing reads it before it is closed.
type tableFile struct {
	vfs.File
	buffer *bufio.Writer
}

func (f tableFile) Write(p []byte) (int, error) { return f.buffer.Write(p) }

func (f tableFile) Close() error {
	_ = f.buffer.Flush() // A cacheFile's writes do not fail.
	return f.File.Close()
}

func (cacheFile) Preallocate(_, _ int64) error { return nil }
func (cacheFile) Sync() error                  { return nil }
func (cacheFile) SyncData() error              { return nil }
func (cacheFile) SyncTo(int64) (bool, error)   { return true, nil }
