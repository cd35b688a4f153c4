package sqltests

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/auth"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/engine"
	"github.com/asofdb/asof/sqltests/slt"
	"github.com/asofdb/asof/wire"
)

var rewrite = flag.Bool("rewrite", false, "put actual results in place of expected ones that differ")

func TestSLT(t *testing.T) {
	paths, err := filepath.Glob("*.slt")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(strings.TrimSuffix(path, ".slt"), func(t *testing.T) {
			t.Parallel()
			// The temporary directory is behind a link on macOS, and output names the real path.
			root, err := filepath.EvalSymlinks(t.TempDir())
			require.NoError(t, err)
			cfg := engine.Config{
				DataDir: t.TempDir(), FileRoot: root, Settings: config.Defaults(),
				Stdout: t.Output(), Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
			}
			start := func(ctx context.Context) (string, func() error, error) { return startServer(ctx, cfg) }
			if err := slt.Run(t.Context(), path, slt.Config{Start: start, Dir: root, Rewrite: *rewrite}); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func startServer(ctx context.Context, cfg engine.Config) (addr string, stop func() error, err error) {
	server, err := wire.Listen(wire.Config{Listen: "127.0.0.1:0", Settings: cfg.Settings, Log: cfg.Log})
	if err != nil {
		return "", nil, err
	}
	e, err := engine.Open(ctx, cfg)
	if err != nil {
		return "", nil, errors.Join(err, server.Close())
	}
	server.Start(func(user auth.User) wire.Session { return e.SessionOf(user) })
	return server.Addr(), func() error { return errors.Join(server.Close(), e.Close()) }, nil
}
