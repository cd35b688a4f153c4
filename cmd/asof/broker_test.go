package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBrokerListensOnlyOnLoopback(t *testing.T) {
	for _, address := range []string{"127.0.0.1:9092", "[::1]:0"} {
		resolved, err := brokerAddress(address)
		require.NoError(t, err)
		require.Equal(t, address, resolved)
	}
	for _, address := range []string{"", ":9092", "0.0.0.0:9092", "[::]:9092", "203.0.113.1:9092"} {
		_, err := brokerAddress(address)
		require.ErrorContains(t, err, "no authentication", address)
	}
}
