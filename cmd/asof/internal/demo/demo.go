// Package demo runs the main job on a made-up shop, all in one process.
package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/asofdb/asof/cmd/asof/internal/demo/shop"
	"github.com/asofdb/asof/cmd/asof/internal/server"
	"github.com/asofdb/asof/cmd/asof/internal/terminal"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector/kafka/broker"
	"github.com/asofdb/asof/engine"
)

//go:embed demo.sql
var script string

// Config says how the demo runs.
type Config struct {
	server.Addresses
	// Duration counts from when the jobs have started. Zero is no limit.
	Duration time.Duration
	Stdout   io.Writer
	Log      *slog.Logger
}

// Run shows the demo until ctx ends or its duration has passed. It leaves no file behind.
func Run(ctx context.Context, cfg Config) (err error) {
	dir, err := os.MkdirTemp("", "asof-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b, err := broker.Start(broker.Config{Listen: "127.0.0.1:0"})
	if err != nil {
		return err
	}
	defer b.Close()
	s, err := startServer(ctx, cfg, dir)
	if err != nil {
		return unlessStopped(ctx, err)
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	return unlessStopped(ctx, show(ctx, cfg, b.Addr(), s))
}

// unlessStopped drops an error that came of being asked to stop.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func startServer(ctx context.Context, cfg Config, dir string) (*server.Server, error) {
	engineConfig := engine.Config{
		DataDir: filepath.Join(dir, "data"), FileRoot: filepath.Join(dir, "files"),
		Settings: config.Defaults(), Stdout: cfg.Stdout, Log: cfg.Log,
	}
	if err := os.Mkdir(engineConfig.FileRoot, 0o700); err != nil {
		return nil, err
	}
	return server.Start(ctx, cfg.Addresses, engineConfig)
}

func show(ctx context.Context, cfg Config, brokerAddr string, s *server.Server) error {
	store, err := shop.Open(ctx, brokerAddr)
	if err != nil {
		return err
	}
	defer store.Close()
	source := terminal.Source{Name: "demo.sql", Text: strings.ReplaceAll(script, "${BROKER}", brokerAddr)}
	fmt.Fprintln(cfg.Stdout, source.Text)
	results := &terminal.Results{Stdout: cfg.Stdout, Stderr: cfg.Stdout, Source: source}
	if err := s.Engine.NewSession().Execute(ctx, source.Text, results); err != nil {
		return source.Locate(err)
	}
	host, port, err := net.SplitHostPort(s.Addr())
	if err != nil {
		return err
	}
	browse := ""
	if url := s.Console(); url != "" {
		browse = "Or watch them in a browser:\n\n  " + url + "\n\n"
	}
	fmt.Fprintf(cfg.Stdout, `The jobs are running. In another terminal, try:

  psql -h %s -p %s -c 'SELECT * FROM gold_orders ORDER BY order_id DESC LIMIT 5'

%sChanges of tier, and the topic "enriched" as a read_committed consumer sees it (Ctrl-C stops):

`, host, port, browse)

	if cfg.Duration > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, cfg.Duration)
		defer cancel()
	}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return store.Trade(running, cfg.Stdout) })
	group.Go(func() error { return store.Watch(running, cfg.Stdout) })
	group.Go(func() error { return s.Engine.Wait(running) })
	return unlessStopped(ctx, group.Wait())
}
