package state

import (
	"context"
	"errors"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// ingestSize is the least that is worth a table of its own.
const ingestSize = 2 << 20

var sorters = sync.Pool{New: func() any { return new(sorter) }}

// ingest sorts records and gives them to Pebble as a finished table, at a third
// of the cost of having it sort and flush a batch. It does nothing, and returns
// false, if they include a range deletion.
func (d *database) ingest(records []byte) (bool, error) {
	s := sorters.Get().(*sorter)
	defer sorters.Put(s)
	defer func() { s.records = nil }()
	if !s.load(records) {
		return false, nil
	}
	s.sort(s.items, 0)

	path := d.fs.PathJoin(d.dir, "ingest.sst")
	f, err := d.options.FS.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return false, err
	}
	options := d.options.MakeWriterOptions(0, sstable.TableFormatPebblev4)
	options.Compression = sstable.NoCompression
	options.DisableValueBlocks = true
	w := sstable.NewRawWriter(objstorageprovider.NewFileWritable(f), options)
	for i, it := range s.items {
		if i%prefetchRun == 0 {
			s.prefetch(i)
		}
		if it.replaced {
			continue
		}
		key, kind, value := s.key(it), pebble.InternalKeyKindDelete, []byte(nil)
		if it.set {
			kind = pebble.InternalKeyKindSet
			value, _ = readField(records, int(it.end))
		}
		if err = w.Add(pebble.MakeInternalKey(key, 0, kind), value, false); err != nil {
			break
		}
	}
	if err := errors.Join(err, w.Close(), d.err()); err != nil {
		return false, err
	}
	return true, d.pebble.Ingest(context.Background(), []string{path})
}
