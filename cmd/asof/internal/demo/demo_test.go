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
	cfg := Config{Listen: taken.Addr().String(), Stdout: t.Output(), Log: slog.New(slog.DiscardHandler)}
	_, err = startServer(t.Context(), cfg, t.TempDir())
	require.ErrorIs(t, err, syscall.EADDRINUSE)

	cfg.AnyPort = true
	s, err := startServer(t.Context(), cfg, t.TempDir())
	require.NoError(t, err)
	require.NotEqual(t, cfg.Listen, s.Addr())
	require.NoError(t, s.Close())
}
