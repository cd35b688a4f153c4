package state

import (
	"errors"
	"fmt"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// ingestSize is the least that is worth a table of its own.
const ingestSize = 2 << 20

var sorters = sync.Pool{New: func() any { return new(sorter) }}

// sorted makes a table of records for Pebble to ingest, at a third of the cost
// of having it sort and flush a batch, and returns its path. It makes none if
// they are few or include a range deletion.
func (d *database) sorted(records []byte) (path string, err error) {
	if len(records) < ingestSize || d.err() != nil {
		return "", nil
	}
	d.sorting <- struct{}{}
	defer func() { <-d.sorting }()
	s := sorters.Get().(*sorter)
	defer sorters.Put(s)
	defer func() { s.records = nil }()
	if !s.load(records) {
		return "", nil
	}
	s.sort(s.items, 0)

	path = d.fs.PathJoin(d.dir, fmt.Sprintf("ingest-%d.sst", d.tables.Add(1)))
	f, err := d.options.FS.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return "", err
	}
	options := d.options.MakeWriterOptions(0, sstable.TableFormatPebblev4)
	options.Compression = sstable.NoCompression
	options.DisableValueBlocks = true
	if d.ranged.Load() { // A table that overlaps no other is never rewritten.
		options.BlockSize = seekBlock
	}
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
	return path, errors.Join(err, w.Close(), d.err())
}
