package memory

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACacheMayTakeWhatTheOthersLeave(t *testing.T) {
	b := WithCaches(1000)
	large, small := b.Account(nil).Share(OffHeap), b.Account(nil).Share(OnHeap)
	assert.EqualValues(t, 1000, large.Hold(0))
	assert.EqualValues(t, 1000, small.Hold(100))
	assert.EqualValues(t, 900, large.Hold(700))
	assert.EqualValues(t, 700, b.Held(OffHeap))
	assert.EqualValues(t, 100, b.Held(OnHeap))
}

func TestAFullPoolIsSharedEquallyAmongThoseThatWantMore(t *testing.T) {
	b, woken := WithCaches(1000), 0
	first := b.Account(func() { woken++ })
	early, small, late := first.Share(OffHeap), b.Account(nil).Share(OnHeap), b.Account(nil).Share(OnHeap)
	small.Hold(100)
	early.Hold(900)
	assert.Zero(t, woken)

	assert.EqualValues(t, 450, late.Hold(200))
	assert.Equal(t, 1, woken, "the cache that holds too much is told")
	assert.EqualValues(t, 700, early.Hold(900), "and gives up only what is wanted")
	early.Hold(700)
	late.Hold(450)
	assert.EqualValues(t, 450, early.Hold(700))
	assert.EqualValues(t, 700, first.Held())

	first.Close()
	assert.EqualValues(t, 900, late.Hold(450))
	assert.Zero(t, b.Held(OffHeap))
}

func TestNoBudgetIsNoLimit(t *testing.T) {
	account := (*Budget)(nil).Account(nil)
	assert.EqualValues(t, math.MaxInt64, account.Share(OnHeap).Hold(1<<50))
	assert.Zero(t, account.Held())
	account.Close()
}

func TestJobsShareTheRoomForBuffers(t *testing.T) {
	b := New(512 * mb)
	assert.EqualValues(t, 64*mb, b.Outbox())
	b.CountJobs(4)
	assert.EqualValues(t, 16*mb, b.Outbox())
	assert.EqualValues(t, 8*mb, b.Changelog())
	b.CountJobs(1000)
	assert.EqualValues(t, mb, b.Outbox(), "each has enough to go on")
}
