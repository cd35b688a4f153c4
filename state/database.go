package state

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/batchrepr"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/asofdb/asof/sql/sqlerr"
)

const folderPrefix = "store-"

// folders keeps one store from removing the folder that another has made and not yet locked.
var folders sync.Mutex

// database is a Pebble instance in a folder of its own. A Store and its views
// share it, and the last to let go removes it.
type database struct {
	pebble  *pebble.DB
	options *pebble.Options
	fs      vfs.FS
	dir     string
	lock    io.Closer // held on the folder, to tell it from one that a dead process left
	log     *slog.Logger
	refs    atomic.Int32
	tables  atomic.Int64  // how many were made to be ingested
	sorting chan struct{} // a token for each that is being made
	failure atomic.Pointer[sqlerr.Error]
	// ranged is set once the store has a Range, and probed once that has been read.
	ranged, probed atomic.Bool
}

func openDatabase(parent string, o Options, from *Origin) (*database, error) {
	o = o.WithDefaults()
	d := &database{fs: o.FS, dir: o.FS.PathJoin(parent, folderPrefix+rand.Text()), log: o.Log}
	d.refs.Store(1)
	d.sorting = make(chan struct{}, runtime.GOMAXPROCS(0))
	if err := d.open(parent, o, from); err != nil {
		_ = d.release() // the first error is the one to report
		return nil, err
	}
	return d, nil
}

func (d *database) open(parent string, o Options, from *Origin) error {
	data := d.fs.PathJoin(d.dir, "data")
	err := d.claimFolder(parent)
	if err == nil {
		err = d.fs.MkdirAll(data, 0o700)
	}
	if err != nil {
		return d.check(err)
	}
	fs := &cacheFS{FS: d.fs, fail: d.fail}
	d.options = pebbleOptions(o, fs, d.fail, d.probed.Load)
	if from != nil {
		d.options.ErrorIfNotExists = true
		if err := from.Fill(data); err != nil {
			return err
		}
	}
	d.pebble, err = pebble.Open(data, d.options)
	return d.check(err)
}

// claimFolder removes the folders under parent that nobody holds, and makes its own.
func (d *database) claimFolder(parent string) error {
	folders.Lock()
	defer folders.Unlock()
	if err := d.fs.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	names, err := d.fs.List(parent)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !strings.HasPrefix(name, folderPrefix) {
			continue
		}
		dir := d.fs.PathJoin(parent, name)
		if lock, err := d.fs.Lock(d.fs.PathJoin(dir, "owner")); err == nil {
			if err := errors.Join(d.fs.RemoveAll(dir), lock.Close()); err != nil {
				d.log.Warn("could not remove old state", "error", err)
			}
		}
	}
	if err := d.fs.MkdirAll(d.dir, 0o700); err != nil {
		return err
	}
	d.lock, err = d.fs.Lock(d.fs.PathJoin(d.dir, "owner"))
	return err
}

func (d *database) release() error {
	if d.refs.Add(-1) > 0 {
		return nil
	}
	var err error
	if d.pebble != nil {
		err = d.pebble.Close()
	}
	err = errors.Join(err, d.fs.RemoveAll(d.dir))
	if d.lock != nil {
		err = errors.Join(err, d.lock.Close())
	}
	folders.Lock()
	defer folders.Unlock()
	_ = d.fs.Remove(d.fs.PathDir(d.dir)) // only if it is empty
	return err
}

// fail records the first failure.
func (d *database) fail(err error) {
	code := sqlerr.IOError
	var known *sqlerr.Error
	switch {
	case errors.As(err, &known):
		d.failure.CompareAndSwap(nil, sqlerr.From(err))
		return
	case errors.Is(err, syscall.ENOSPC):
		code = sqlerr.DiskFull
	case pebble.IsCorruptionError(err):
		code = sqlerr.DataCorrupted
	}
	d.failure.CompareAndSwap(nil, sqlerr.New(code, "the state in %s has failed: %w", d.dir, err))
}

func (d *database) err() error {
	if err := d.failure.Load(); err != nil {
		return err
	}
	return nil
}

// check records err, if there is one, and returns the first failure.
func (d *database) check(err error) error {
	if err != nil {
		d.fail(err)
	}
	return d.err()
}

// apply takes records that follow room for a batch header. Pebble may keep a large batch.
func (d *database) apply(batch []byte, count uint32) error {
	batchrepr.SetCount(batch, count)
	var b pebble.Batch
	if err := b.SetRepr(batch); err != nil {
		return fmt.Errorf("applying writes: %w", err)
	}
	return d.pebble.Apply(&b, pebble.NoSync)
}

func (d *database) get(r pebble.Reader, key []byte) ([]byte, bool, error) {
	value, closer, err := r.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, false, d.err()
	}
	if err == nil {
		value = bytes.Clone(value)
		err = closer.Close()
	}
	if err := d.check(err); err != nil {
		return nil, false, err
	}
	return value, true, nil
}

func (d *database) scan(r pebble.Reader, start, end []byte, fn func(key, value []byte) error) error {
	iter, err := r.NewIter(bounds(start, end))
	if err != nil {
		return d.check(err)
	}
	return d.visit(iter, fn)
}

// visit calls fn with all that an iterator has, and closes it.
func (d *database) visit(iter *pebble.Iterator, fn func(key, value []byte) error) (err error) {
	defer func() {
		if failure := d.check(iter.Close()); failure != nil {
			err = failure
		}
	}()
	for ok := iter.First(); ok; ok = iter.Next() {
		if err := fn(iter.Key(), iter.Value()); err != nil {
			return err
		}
	}
	return nil
}

func bounds(start, end []byte) *pebble.IterOptions {
	if end != nil && string(start) > string(end) {
		start = end
	}
	return &pebble.IterOptions{LowerBound: start, UpperBound: end}
}
