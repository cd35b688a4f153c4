package kafka

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
)

func TestTheMemoryLimitLowersOnlyTheBuffersThatATableLeavesAlone(t *testing.T) {
	opts := connector.Options{optServers.Key: "127.0.0.1:9092", "properties.buffer.memory": "5000000"}
	p, err := parseProperties(opts)
	require.NoError(t, err)
	assert.Equal(t, readAhead, p.within(readAhead))
	p.fitBuffers(opts, 1<<20)
	assert.EqualValues(t, 1<<20, p.fetchMax)
	assert.EqualValues(t, 5_000_000, p.bufferMemory)
	assert.Equal(t, 1<<20, p.within(readAhead))
}
