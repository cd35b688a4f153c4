package engine

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// results collects rows as text, with spaces between the values.
type results struct {
	rows, notices []string
}

func (r *results) Columns([]types.Column) error { return nil }
func (r *results) Complete(string) error        { return nil }
func (r *results) Notice(n *sqlerr.Error)       { r.notices = append(r.notices, n.Message) }

func (r *results) Rows(b *vector.Batch) error {
	for i := range b.Len {
		values := make([]string, len(b.Cols))
		for c, v := range b.Cols {
			if values[c] = "NULL"; !v.IsNull(i) {
				values[c] = string(types.AppendText(nil, v.Type, v.Value(i)))
			}
		}
		r.rows = append(r.rows, strings.Join(values, " "))
	}
	return nil
}

// server is an engine that a test can restart, with one session.
type server struct {
	t       require.TestingT
	config  Config
	engine  *Engine
	session *Session
}

func newServer(t require.TestingT, dir string, settings ...string) *server {
	s := &server{t: t, config: Config{DataDir: dir + "/data", FileRoot: dir}}
	s.open(settings...)
	return s
}

// open takes settings as key=value.
func (s *server) open(settings ...string) {
	require.NoError(s.t, s.tryOpen(settings...))
}

func (s *server) tryOpen(settings ...string) (err error) {
	s.config.Settings = config.Defaults()
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		_, err := s.config.Settings.Set(key, value, config.AtStartup)
		require.NoError(s.t, err)
	}
	if s.engine, err = Open(context.Background(), s.config); err == nil {
		s.session = s.engine.NewSession()
	}
	return err
}

func (s *server) close() {
	if s.engine != nil {
		require.NoError(s.t, s.engine.Close())
	}
}

// crash closes the engine with no last checkpoint.
func (s *server) crash() {
	for _, j := range s.engine.catalog.Load().jobs() {
		j.abort()
	}
	s.close()
}

func (s *server) try(format string, args ...any) (results, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var r results
	err := s.session.Execute(ctx, fmt.Sprintf(format, args...), &r)
	return r, err
}

func (s *server) run(format string, args ...any) []string {
	r, err := s.try(format, args...)
	require.NoError(s.t, err, "%s\njobs: %+v", fmt.Sprintf(format, args...), s.engine.Jobs())
	return r.rows
}
