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
	"github.com/asofdb/asof/state/memory"
	"github.com/asofdb/asof/wire"
)

var rewrite = flag.Bool("rewrite", false, "put actual results in place of expected ones that differ")

func TestSLT(t *testing.T) { runFiles(t, 0, "*.slt") }

// With no memory for its keys, a dimension is read from disk, and gives the same results.
func TestSLTWithDimensionsOnDisk(t *testing.T) {
	if *rewrite {
		t.Skip("TestSLT rewrites the files")
	}
	runFiles(t, 1, "temporal_*.slt", "time_travel.slt", "debezium_*.slt", "dimension_*.slt", "truncate_*.slt", "replace_job.slt", "restart.slt")
}

// runFiles gives the caches so many bytes, or with 0, what the settings do.
func runFiles(t *testing.T, caches int64, patterns ...string) {
	var paths []string
	for _, pattern := range patterns {
		matches, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, matches)
		paths = append(paths, matches...)
	}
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
			if caches > 0 {
				cfg.Memory = memory.WithCaches(caches)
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
