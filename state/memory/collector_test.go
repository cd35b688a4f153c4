package memory

import (
	"math"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func softLimit() int64 { return debug.SetMemoryLimit(-1) }

func TestTheCollectorGetsWhatMappedCachesLeave(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(math.MaxInt64))
	b := New(1024 * mb)
	stop := b.Steer()
	assert.EqualValues(t, 1024*mb, softLimit())
	b.Account(nil).Share(OffHeap).Hold(400 * mb)
	b.Account(nil).Share(OnHeap).Hold(50 * mb)
	assert.EqualValues(t, 624*mb, softLimit())
	stop()
	assert.EqualValues(t, math.MaxInt64, softLimit())
}

func TestTheCollectorsLimitGivesWayToWhatIsLive(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(math.MaxInt64))
	b := New(64 * mb)
	defer b.Steer()()
	live := make([]byte, 100*mb)
	runtime.GC()
	b.steered.collected()
	assert.Greater(t, softLimit(), int64(125*mb))
	runtime.KeepAlive(live)
	runtime.GC()
	b.steered.collected()
	assert.EqualValues(t, 64*mb, softLimit())
}

func TestALimitFromOutsideStands(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(777 * mb))
	New(64 * mb).Steer()()
	assert.EqualValues(t, 777*mb, softLimit())
}
