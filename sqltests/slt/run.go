package slt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/asofdb/asof/connector/kafka/broker"
)

// recordTimeout ends an attempt that hangs, so that the failure names its line.
const recordTimeout = time.Minute

// Config is what a file runs against.
type Config struct {
	// Start starts the server: first, and again after each restart. It keeps its data between them.
	Start func(ctx context.Context) (addr string, stop func() error, err error)
	// Dir is the server's file root.
	Dir string
	// Broker, if not nil, is used in place of a new one, and left running.
	Broker *broker.Broker
	// Rewrite puts actual results in place of expected ones that differ.
	Rewrite bool
}

// runner is the state of one file, shared with the files that it includes.
type runner struct {
	Config
	addr string
	stop func() error
	// broker and registry are started when first needed.
	broker   *broker.Broker
	registry *srfake.Registry

	clients map[string]*pgconn.PgConn
	next    string   // the connection of the next SQL record
	notices []string // of the latest SQL record

	environment bool // whether environment variables are substituted
	sort        sortMode
	including   []string
}

var errHalt = errors.New("halt")

// Run runs a file up to its first failure, whose error starts with the file and line.
func Run(ctx context.Context, path string, cfg Config) (err error) {
	r := &runner{Config: cfg, broker: cfg.Broker, clients: map[string]*pgconn.PgConn{}}
	defer func() {
		err = errors.Join(err, r.stopServer())
		if r.broker != cfg.Broker {
			r.broker.Close()
		}
		if r.registry != nil {
			r.registry.Close()
		}
	}()
	if err := r.startServer(ctx); err != nil {
		return err
	}
	if err := r.runFile(ctx, path); !errors.Is(err, errHalt) {
		return err
	}
	return nil
}

func (r *runner) startServer(ctx context.Context) error {
	addr, stop, err := r.Start(ctx)
	if err != nil {
		return fmt.Errorf("starting the server: %w", err)
	}
	r.addr, r.stop = addr, stop
	return nil
}

func (r *runner) stopServer() error {
	for _, c := range r.clients {
		_ = c.Close(context.Background())
	}
	clear(r.clients)
	stop := r.stop
	if r.stop = nil; stop == nil {
		return nil
	}
	return stop()
}

func (r *runner) runFile(ctx context.Context, path string) error {
	if slices.Contains(r.including, filepath.Clean(path)) {
		return fmt.Errorf("%s includes itself", path)
	}
	r.including = append(r.including, filepath.Clean(path))
	defer func() { r.including = r.including[:len(r.including)-1] }()
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	lines := strings.Split(string(text), "\n")
	records, err := parse(path, lines)
	if err != nil {
		return err
	}
	var rewritten []string
	copied := 0
	for _, rec := range records {
		if rec.directive == "include" {
			err = r.include(ctx, filepath.Join(filepath.Dir(path), rec.target))
		} else {
			err = r.retry(ctx, rec)
		}
		var m *mismatch
		if r.Rewrite && errors.As(err, &m) {
			rewritten = slices.Concat(rewritten, lines[copied:rec.from], []string{separator}, m.actual)
			copied, err = rec.to, nil
		}
		if err != nil {
			err = fmt.Errorf("%s:%d: %s\n%w", path, rec.line, strings.Join(lines[rec.line-1:rec.from], "\n"), err)
			break
		}
	}
	if rewritten != nil {
		if err := os.WriteFile(path, []byte(strings.Join(append(rewritten, lines[copied:]...), "\n")), 0o644); err != nil {
			return err
		}
	}
	return err
}

func (r *runner) include(ctx context.Context, pattern string) error {
	paths, err := filepath.Glob(pattern)
	if err == nil && len(paths) == 0 {
		return fmt.Errorf("no file matches %s", pattern)
	}
	for _, path := range paths {
		if err := r.runFile(ctx, path); err != nil {
			return err
		}
	}
	return err
}

// retry runs a record until it passes or has had all its attempts.
func (r *runner) retry(ctx context.Context, rec *record) error {
	if rec.directive == "statement" || rec.directive == "query" {
		defer func() { r.next = "" }()
	}
	for attempt := 1; ; attempt++ {
		err := r.runRecord(ctx, rec)
		if err == nil || attempt == rec.attempts {
			return err
		}
		select {
		case <-time.After(rec.backoff):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (r *runner) runRecord(whole context.Context, rec *record) error {
	ctx, cancel := context.WithTimeout(whole, recordTimeout)
	defer cancel()
	switch rec.directive {
	case "statement", "query":
		return r.runSQL(ctx, rec)
	case "notice":
		return r.checkNotice(rec)
	case "topic":
		return r.createTopic(ctx, rec)
	case "produce":
		return r.produce(ctx, rec)
	case "consume":
		return r.consume(ctx, rec)
	case "schema":
		return r.registerSchema(rec)
	case "write":
		return r.writeFile(rec)
	case "files":
		return r.compareFiles(rec)
	case "restart":
		if err := r.stopServer(); err != nil {
			return err
		}
		return r.startServer(whole)
	case "halt":
		return errHalt
	case "connection":
		if r.next = rec.target; r.next == "default" {
			r.next = ""
		}
	case "control":
		if rec.target == "sortmode" {
			r.sort = sortMode(rec.value)
		} else {
			r.environment = rec.value == "on"
		}
	}
	return nil
}

// actual returns the lines that rows make under a record's "----".
func (r *runner) actual(rec *record, rows [][]string) []string {
	for _, row := range rows {
		for i := range row {
			row[i] = r.conceal(row[i])
		}
	}
	if rec.sort != "" {
		return layOut(rows, rec.sort)
	}
	return layOut(rows, r.sort)
}
