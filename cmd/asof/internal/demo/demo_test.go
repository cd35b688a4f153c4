package demo

import (
	"log/slog"
	"net"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTakenPortIsGivenUpOnlyIfAnyWillDo(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	cfg := Config{Stdout: t.Output(), Log: slog.New(slog.DiscardHandler)}
	cfg.SQL.Listen = taken.Addr().String()
	_, err = startServer(t.Context(), cfg, t.TempDir())
	require.ErrorIs(t, err, syscall.EADDRINUSE)

	cfg.SQL.AnyPort, cfg.HTTP.Listen = true, cfg.SQL.Listen
	_, err = startServer(t.Context(), cfg, t.TempDir())
	require.ErrorIs(t, err, syscall.EADDRINUSE)
	require.ErrorContains(t, err, "HTTP")

	cfg.HTTP.AnyPort = true
	s, err := startServer(t.Context(), cfg, t.TempDir())
	require.NoError(t, err)
	require.NotEqual(t, cfg.SQL.Listen, s.Addr())
	require.NotEqual(t, "http://"+cfg.HTTP.Listen, s.Console())
	require.NoError(t, s.Close())
}
