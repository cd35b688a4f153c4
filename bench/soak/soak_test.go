package main

import (
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyGrowthAfterTheWarmUpFails(t *testing.T) {
	const samples = 240
	run := func(goroutines func(i int) int) error {
		var taken [parts][]sample
		for i := range samples {
			taken[i*parts/samples] = append(taken[i*parts/samples], sample{100, 10, 10, float64(goroutines(i)), 20})
		}
		return report(io.Discard, taken, time.Hour)
	}
	require.NoError(t, run(func(i int) int { return min(i, samples/parts) }), "a rise in the warm-up")
	require.NoError(t, run(func(i int) int { return 50 + i%20 }), "a saw")
	assert.EqualError(t, run(func(i int) int { return 50 + i/10 }), "Goroutines grew from 58.5 to 70.5")
}

func TestAWrongOrRepeatedRowFails(t *testing.T) {
	row := func(tier string) []byte {
		return fmt.Appendf(nil, `{"order_id":1,"name":"Customer 7544","tier":%q}`, tier)
	}
	seen := make([]bool, 2)
	require.NoError(t, checkRow(row("new"), seen))
	require.ErrorContains(t, checkRow(row("new"), seen), "a repeat")
	require.ErrorContains(t, checkRow(row("gold"), make([]bool, 2)), `the tier "new"`)
	require.NoError(t, checkRow([]byte(`{"order_id":0,"name":null,"tier":null}`), seen))
}
