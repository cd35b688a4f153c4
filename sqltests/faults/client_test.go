package faults

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/engine"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// patience ends a wait that hangs.
const patience = 2 * time.Minute

// settings make a few rows enough to fill changelog files and to be materialized.
// Checkpoints come only when asked for, so that runs resemble each other.
var settings = []string{
	"execution.checkpointing.interval=1h",
	"execution.checkpointing.data-inline-threshold=512b",
	"state.changelog.periodic-materialize.max-size=1KB",
	"state.changelog.dstl.dfs.retry-delay-after-failure=5ms",
	"restart-strategy.exponential-delay.initial-backoff=5ms",
	"parallelism.default=2",
}

// A client takes a server through the script. Both have one machine to themselves.
type client struct {
	site   *site
	config engine.Config
	engine *engine.Engine // nil while stopped
	trace  trace
	// next is the step under way. If unsure, an earlier try at it may have taken effect.
	next   atomic.Int64
	unsure bool
	// hurried is set once there is no reason to wait for a materialization.
	hurried atomic.Bool
}

// client returns one whose server calls before, if not nil, ahead of each op on the disk.
func (s *site) client(machine string, before func(point) error) *client {
	c := &client{site: s, config: engine.Config{
		DataDir: "/machines/" + machine, Settings: config.Defaults(),
		Log: slog.New(slog.NewTextHandler(&s.log, nil)).With("machine", machine),
	}}
	c.config.FS = s.disk.through(func(o op) error {
		if before == nil {
			return nil
		}
		return before(c.at(o))
	})
	for _, setting := range slices.Concat(settings, s.settings, []string{"execution.checkpointing.dir=" + s.checkpoints}) {
		key, value, _ := strings.Cut(setting, "=")
		_, err := c.config.Settings.Set(key, value, config.AtStartup)
		require.NoError(s.t, err)
	}
	return c
}

func (c *client) at(o op) point { return c.trace.add(min(c.step(), len(script)-1), o) }

func (c *client) step() int { return int(c.next.Load()) }

// resume starts the server, and takes up the script at a step that another client may have done.
func (c *client) resume(step int) {
	c.site.t.Cleanup(func() { _ = c.stop() }) // It still runs only if the test has failed.
	c.next.Store(int64(step))
	c.unsure = true
	c.hurried.Store(true)
	require.NoError(c.site.t, c.start())
}

// runTo does the steps before end, none of which may fail.
func (c *client) runTo(end int) {
	for step := c.step(); step < end; step++ {
		require.NoError(c.site.t, c.advance(), "step %d, %s", step, script[step].name)
	}
}

// advance tries the next step.
func (c *client) advance() (err error) {
	switch step := script[c.step()]; step.name {
	case start:
		err = c.start()
	case stop:
		err = c.stop()
	case materialize:
		err = c.awaitMaterialization()
	case check:
		err = c.check()
	default:
		var done bool
		if c.unsure {
			done, err = c.applied()
		}
		if err == nil && !done {
			_, err = c.query(strings.ReplaceAll(step.sql, "${SINK}", c.site.sink))
		}
	}
	if c.unsure = err != nil; err == nil {
		c.next.Add(1)
	} else {
		c.config.Log.Info("the client got an error", "step", c.step(), "error", err)
	}
	return err
}

// applied reports whether the next step is seen to have taken effect.
func (c *client) applied() (bool, error) {
	if query := script[c.step()].applied; query != "" {
		rows, err := c.query(query)
		return len(rows) > 0, err
	}
	return false, nil
}

func (c *client) start() (err error) {
	if c.engine == nil {
		c.engine, err = engine.Open(c.site.t.Context(), c.config)
	}
	return err
}

func (c *client) stop() (err error) {
	if c.engine != nil {
		err, c.engine = c.engine.Close(), nil
	}
	return err
}

func (c *client) awaitMaterialization() error {
	tick := time.NewTicker(5 * time.Millisecond)
	defer tick.Stop()
	for deadline := time.Now().Add(patience); !c.hurried.Load(); <-tick.C {
		series, err := c.query("FLUSH; SELECT job FROM asof.checkpoints WHERE materialized_bytes > 0")
		if err != nil || slices.Contains(series, "enrich") && slices.Contains(series, "NULL") {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("only %q are materialized", series)
		}
	}
	return nil
}

var errWrongRows = errors.New("wrong rows")

func (c *client) check() error {
	if _, err := c.query("FLUSH"); err != nil {
		return err
	}
	for query, want := range wantRows() {
		if got, err := c.query(query); err != nil {
			return err
		} else if !slices.Equal(want, got) {
			return fmt.Errorf("%w: %s has %q, not %q", errWrongRows, query, got, want)
		}
	}
	return nil
}

func (c *client) query(text string) (rows, error) {
	ctx, cancel := context.WithTimeout(c.site.t.Context(), patience)
	defer cancel()
	var r rows
	err := c.engine.NewSession().Execute(ctx, text, &r)
	return r, err
}

// rows is a result.Writer that keeps each row as its values, with spaces between them.
type rows []string

func (*rows) Columns([]types.Column) error { return nil }
func (*rows) Complete(string) error        { return nil }
func (*rows) Notice(*sqlerr.Error)         {}

func (r *rows) Rows(b *vector.Batch) error {
	for i := range b.Len {
		values := make([]string, len(b.Cols))
		for c, v := range b.Cols {
			if values[c] = "NULL"; !v.IsNull(i) {
				values[c] = string(types.AppendText(nil, v.Type, v.Value(i)))
			}
		}
		*r = append(*r, strings.Join(values, " "))
	}
	return nil
}
