package memory

import "math"

const (
	mb = 1 << 20
	// base is what a process with one job needs besides its caches, with the smallest buffers.
	base = 48 * mb
)

// WorthSpilling is how much an operator keeps whatever its share is, since a store would take more.
const WorthSpilling = mb

// Limit returns the limit of the process.
func (b *Budget) Limit() int64 {
	if b == nil {
		return math.MaxInt64
	}
	return b.limit
}

// Caches returns the size of the pool for dimensions, and for the state of aggregates, joins, ranks and sorts.
func (b *Budget) Caches() int64 { return b.pool }

// BlockCache returns the size of the cache for the blocks and memtables of all stores.
func (b *Budget) BlockCache() int64 { return min(b.Limit()/8, 128*mb) }

// MemTable returns the size of a memtable. A busy store has four.
func (b *Budget) MemTable() int64 { return min(b.Limit()/128, 4*mb) }

// Segment returns how many bytes of writes a store gathers at a time. A busy one has about four segments.
func (b *Budget) Segment() int64 { return min(max(b.Limit()/64, 2*mb), 8*mb) }

// Connector returns the most that one reader fetches, or one writer has on its way.
func (b *Budget) Connector() int64 { return b.Limit() / 32 }

// Outbox returns how much unpublished output each job may hold at present.
func (b *Budget) Outbox() int64 { return b.perJob(b.Limit() / 8) }

// Changelog returns how much each job may have on its way to the checkpoints' storage at present.
func (b *Budget) Changelog() int64 { return b.perJob(b.Limit() / 16) }

// Replay returns how much of its changelog each job keeps in memory while it is restored.
func (b *Budget) Replay() int64 { return min(b.Limit()/16, 512*mb) }

func (b *Budget) perJob(all int64) int64 {
	if b == nil {
		return all
	}
	return max(all/max(b.jobs.Load(), 1), mb)
}

// CountJobs adds n, which is negative as they end, to the jobs that share the room for buffers.
func (b *Budget) CountJobs(n int64) {
	if b != nil {
		b.jobs.Add(n)
	}
}
