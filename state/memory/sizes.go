package memory

const (
	mb = 1 << 20
	// base is what a process with one job needs besides its caches, with the smallest buffers.
	base = 48 * mb
)

// Sizes is how a limit is divided. What is not named here is room for garbage.
type Sizes struct {
	Limit int64
	// Caches is the pool for dimensions, and for the state of aggregates, joins, ranks and sorts.
	Caches int64
	// BlockCache is for the blocks and memtables of all stores.
	BlockCache int64
}

// Divide returns the sizes for a limit.
func Divide(limit int64) Sizes {
	return Sizes{
		Limit:      limit,
		Caches:     max(limit-base, 0) / 2,
		BlockCache: min(limit/8, 256*mb),
	}
}
