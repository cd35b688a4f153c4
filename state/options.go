package state

import (
	"fmt"
	"log/slog"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/asofdb/asof/state/memory"
)

// Cache is a block cache that stores share.
type Cache struct{ pebble *pebble.Cache }

// NewCache returns a cache of size bytes, which it takes only as it fills.
// Memtables count against it, up to 16 MiB for a busy store, and a cache with no
// room beside them makes each Get read from disk.
func NewCache(size int64) *Cache { return &Cache{pebble.NewCache(size)} }

// Size returns how many bytes of blocks the cache holds.
func (c *Cache) Size() int64 { return c.pebble.Size() }

// Close frees the cache once the stores that use it are gone. None may be opened on it after.
func (c *Cache) Close() { c.pebble.Unref() }

// Options says what a store runs on. The zero value works.
type Options struct {
	FS vfs.FS
	// Cache, if nil, is one of the store's own.
	Cache *Cache
	// Memory, if not nil, sizes the store's buffers.
	Memory *memory.Budget
	Log    *slog.Logger
	// Lookups tunes the store for Get, at a cost to writes. Without it the store
	// is tuned for state that is written often and read only at a restart.
	Lookups bool
}

// WithDefaults returns o with a file system and a log.
func (o Options) WithDefaults() Options {
	if o.FS == nil {
		o.FS = vfs.Default
	}
	if o.Log == nil {
		o.Log = slog.New(slog.DiscardHandler)
	}
	return o
}

func pebbleOptions(o Options, fs vfs.FS, fail func(error), probed func() bool) *pebble.Options {
	p := &pebble.Options{
		FS:         fs,
		DisableWAL: true,
		CacheSize:  64 << 20, // unless one is shared
		// Checkpoints hold Pebble's files, so the format must not move with the library.
		FormatMajorVersion:          pebble.FormatColumnarBlocks,
		Logger:                      logger{o.Log},
		MemTableSize:                uint64(o.Memory.MemTable()),
		MemTableStopWritesThreshold: 4,
		L0CompactionThreshold:       128, // Pebble starts at half this many overlapping tables
		L0StopWritesThreshold:       1000,
		LBaseMaxBytes:               512 << 20,
		MaxManifestFileSize:         256 << 10,
		EventListener: &pebble.EventListener{
			BackgroundError: fail,
			DataCorruption:  func(info pebble.DataCorruptionInfo) { fail(info.Details) },
		},
	}
	if o.Cache != nil {
		p.Cache = o.Cache.pebble
	}
	p.Experimental.FileCacheShards = 1
	p.Experimental.EnableColumnarBlocks = func() bool { return false } // they take longer to write
	p.Experimental.DisableIngestAsFlushable = func() bool { return true }
	// The default adds a goroutine that wakes every 100 ms, and outlives a failed
	// Open, to see if the limit on compactions has risen. Here it is always one.
	p.Experimental.CompactionScheduler = pebble.NewConcurrencyLimitSchedulerWithNoPeriodicGrantingForTest()
	p.TargetFileSizes[0] = 16 << 20
	p.Levels[0].BlockSize = 32 << 10
	p.Levels[0].Compression = func() *sstable.CompressionProfile { return sstable.SnappyCompression }
	// A Range mostly reads what a compaction has written, one block for each key.
	p.Levels[1].BlockSize, p.Levels[1].IndexBlockSize = seekBlock, 32<<10
	p.Levels[1].Compression = func() *sstable.CompressionProfile {
		if probed() {
			return sstable.NoCompression
		}
		return sstable.SnappyCompression
	}
	if o.Lookups {
		p.Levels[1] = pebble.LevelOptions{}
		p.L0CompactionThreshold = 8
		p.Levels[0].BlockSize = 8 << 10
		p.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	}
	p.EnsureDefaults()
	return p
}

type logger struct{ log *slog.Logger }

func (l logger) Infof(format string, args ...any)  { l.log.Debug(fmt.Sprintf(format, args...)) }
func (l logger) Errorf(format string, args ...any) { l.log.Error(fmt.Sprintf(format, args...)) }

// Fatalf must not return. With write errors kept from Pebble, only a broken invariant reaches it.
func (l logger) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
