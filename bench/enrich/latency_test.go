package enrich

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAStallIsChargedToEveryOrderThatItHeldUp(t *testing.T) {
	// latencyWith has all orders take 2 ms, but for a stall of 100 ms that begins at a time.
	latencyWith := func(stall time.Duration) Latency {
		s, began := newSchedule(3*Rate/2), time.Unix(1000, 0)
		for i := range s.took {
			at := time.Duration(i)*time.Second/Rate + min(time.Duration(i), 1)*2*time.Millisecond
			if at >= stall {
				at = max(at, stall+100*time.Millisecond)
			}
			require.NoError(t, s.arrive(fmt.Appendf(nil, `{"order_id":%d,"amount":1}`, i+1), began.Add(at)))
		}
		return s.latency()
	}
	const ms = time.Millisecond
	assert.Equal(t, Latency{P50: 2 * ms, P99: 2 * ms, Max: 2 * ms}, latencyWith(200*ms), "in the warm-up")

	// It holds a tenth of the measured orders, and a tenth of those for 90 ms or more.
	stalled := latencyWith(time.Second)
	assert.Equal(t, 2*ms, stalled.P50)
	assert.InDelta(t, 92*ms, stalled.P99, float64(ms)/10)
	assert.Equal(t, 102*ms, stalled.Max)
}

func TestARowOfNoKnownOrderFailsAPacedRun(t *testing.T) {
	for _, row := range []string{`{"order_id":0,"a":1}`, `{"order_id":4,"a":1}`, `{}`} {
		assert.ErrorContains(t, newSchedule(3).arrive([]byte(row), time.Time{}), "names no order")
	}
}
