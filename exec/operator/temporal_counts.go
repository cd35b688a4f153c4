package operator

import (
	"log/slog"
	"math/bits"
	"sync"
)

// JoinCounts says how a join's facts have fared.
type JoinCounts struct {
	Hits int64
	// The misses, by reason.
	NullKey, NullTime, NoVersion, FailedCondition int64
	// LateVersions counts the versions that came after a fact at or after their time had left.
	LateVersions int64
}

// JoinStats describes a join at one moment.
type JoinStats struct {
	ID, Dimension string
	JoinCounts
	// ResidentKeys counts the Keys that are in memory, where the dimension takes Bytes.
	Waiting, Keys, ResidentKeys, Bytes int64
}

// joinCounter adds up the workers' counts, and logs the 1st, 2nd, 4th... of each kind of miss.
type joinCounter struct {
	mu sync.Mutex
	JoinCounts
	// newest is the greatest time of any fact that has been joined.
	newest int64
	log    *slog.Logger
}

func (c *joinCounter) add(more JoinCounts, newest int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Hits, c.newest = c.Hits+more.Hits, max(c.newest, newest)
	c.addMisses(&c.NullKey, more.NullKey, "the key is NULL or does not fit the dimension's type")
	c.addMisses(&c.NullTime, more.NullTime, "the time is NULL")
	c.addMisses(&c.NoVersion, more.NoVersion, "the key has no version")
	c.addMisses(&c.FailedCondition, more.FailedCondition, "the ON condition is not true")
}

func (c *joinCounter) addMisses(count *int64, more int64, reason string) {
	if passesPowerOfTwo(count, more) {
		c.log.Info("facts found no match", "reason", reason, "count", *count)
	}
}

func (c *joinCounter) addLate(more int64) {
	if passesPowerOfTwo(&c.LateVersions, more) {
		c.log.Warn("versions arrived after facts that may have needed them; consider raising 'join.max-wait'",
			"count", c.LateVersions)
	}
}

func passesPowerOfTwo(count *int64, more int64) bool {
	before := bits.Len64(uint64(*count))
	*count += more
	return bits.Len64(uint64(*count)) > before
}

// fields lists what is checkpointed, in its stored order.
func (c *joinCounter) fields() []*int64 {
	return []*int64{&c.newest, &c.Hits, &c.NullKey, &c.NullTime, &c.NoVersion, &c.FailedCondition, &c.LateVersions}
}
