package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// systemView is a relation in the schema asof.
type systemView struct {
	columns []types.Column
	rows    func(ctx context.Context, s *Session, c *catalog, emit func(...types.Value) error) error
}

var systemViews = map[string]systemView{
	"jobs": {
		columns: slices.Concat(
			columnsOf(types.Text, "name", "state", "waiting_for", "last_error"),
			columnsOf(types.Int8, "read", "emitted", "filtered", "unmatched", "waiting", "dead_letters", "skipped", "late", "state_keys", "state_bytes")),
		rows: jobRows,
	},
	"joins": {
		columns: slices.Concat(
			columnsOf(types.Text, "job", "id", "dimension"),
			columnsOf(types.Int8, "waiting", "hits", "missed_null_key", "missed_null_time", "missed_no_version",
				"missed_condition", "late_versions", "keys", "resident_keys", "bytes")),
		rows: joinRows,
	},
	"checkpoints": {
		columns: slices.Concat(
			columnsOf(types.Text, "job", "path"), columnsOf(types.Timestamptz, "completed_at"), columnsOf(types.Interval, "duration"),
			columnsOf(types.Int8, "id", "bytes_written", "materialized_bytes", "changelog_bytes", "outbox_bytes")),
		rows: checkpointRows,
	},
	"settings": {columns: columnsOf(types.Text, "name", "value", "type", "default_value", "description"), rows: settingRows},
	"memory":   memoryView,
	"users":    usersView,
	"sources":  sourcesView,
	"dead_letters": {
		columns: slices.Concat(
			columnsOf(types.Text, "job", "source", "position", "reason"),
			columnsOf(types.Bytea, "payload"), columnsOf(types.Text, "payload_text"), columnsOf(types.Int8, "number")),
		rows: deadLetterRows,
	},
}

// JobStatus is a row of asof.jobs.
type JobStatus struct {
	Name, State, WaitingFor, LastError string
	exec.Counts
}

// Jobs describes every job.
func (e *Engine) Jobs() []JobStatus {
	var all []JobStatus
	for _, j := range e.catalog.Load().jobs() {
		status, _, _ := j.status(context.Background()) // It fails only when its context ends.
		all = append(all, status)
	}
	return all
}

func (j *job) status(ctx context.Context) (status JobStatus, attempt exec.Status, err error) {
	now := j.now()
	if attempt.Counts = now.counts; now.attempt != nil {
		if attempt, err = now.attempt.Status(ctx); err != nil {
			return status, attempt, err
		}
	}
	return j.describe(now, attempt), attempt, nil
}

func (j *job) describe(now standing, attempt exec.Status) JobStatus {
	status := JobStatus{Name: j.name, State: string(now.state), WaitingFor: j.engine.secrets.Text(attempt.WaitingFor), Counts: attempt.Counts}
	switch now.state {
	case starting:
		status.WaitingFor = "its checkpoint to be restored"
	case restarting:
		status.WaitingFor = "its next attempt, after a transient failure"
	case paused, stopped:
		status.WaitingFor = "RESUME JOB"
	case failed:
		status.WaitingFor = "RESUME JOB, once the cause of its failure is removed"
	}
	if attempt.Outage != nil {
		status.LastError = sqlerr.OneLine(j.engine.secrets.Error(attempt.Outage))
	} else if now.lastErr != nil {
		status.LastError = sqlerr.OneLine(now.lastErr)
	}
	return status
}

func jobRows(ctx context.Context, _ *Session, c *catalog, emit func(...types.Value) error) error {
	for _, j := range c.jobs() {
		s, attempt, err := j.status(ctx)
		if err == nil {
			err = emit(slices.Concat(texts(s.Name, s.State, s.WaitingFor, s.LastError),
				numbers(s.Read, s.Emitted, s.Filtered, s.Unmatched, s.Waiting, s.DeadLetters, s.Skipped, s.Late),
				numbers(attempt.StateKeys, attempt.StateBytes))...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func joinRows(ctx context.Context, _ *Session, c *catalog, emit func(...types.Value) error) error {
	for _, j := range c.jobs() {
		_, attempt, err := j.status(ctx)
		if err != nil {
			return err
		}
		for _, s := range attempt.Joins {
			if err := emit(slices.Concat(texts(j.name, s.ID, s.Dimension), numbers(s.Waiting, s.Hits,
				s.NullKey, s.NullTime, s.NoVersion, s.FailedCondition, s.LateVersions, s.Keys, s.ResidentKeys, s.Bytes))...); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkpointRows lists the retained checkpoints. Those of the catalog and the stored tables have no job.
func checkpointRows(_ context.Context, s *Session, c *catalog, emit func(...types.Value) error) (err error) {
	list := func(job string, retained []checkpoint.Info) {
		for _, info := range retained {
			times := []types.Value{{Int: info.Completed.UnixMicro()}, {Wide: types.IntervalValue{Micros: info.Duration.Microseconds()}.Wide()}}
			if err == nil {
				err = emit(slices.Concat(texts(job, info.Location), times,
					numbers(int64(info.Number), info.BytesWritten, info.MaterializedBytes, info.ChangelogBytes, info.OutboxBytes))...)
			}
		}
	}
	list("", s.engine.tables.Retained())
	for _, j := range c.jobs() {
		var retained []checkpoint.Info
		j.withSeries(func(series *checkpoint.Series) { retained = series.Retained() })
		list(j.name, retained)
	}
	return err
}

func settingRows(_ context.Context, s *Session, _ *catalog, emit func(...types.Value) error) error {
	for _, e := range s.settings.All() {
		if err := emit(texts(e.Name, e.Value, e.Type, e.Default, e.Description)...); err != nil {
			return err
		}
	}
	return nil
}

func (v systemView) table(name string) *planner.Table {
	t := &planner.Table{Name: name, Kind: planner.SystemView, AppendOnly: true}
	t.Policy.IdleTimeout = planner.Forever
	for _, c := range v.columns {
		t.Columns = append(t.Columns, planner.TableColumn{Name: c.Name, Spelling: c.Name, Type: c.Type})
	}
	return t
}

func (v systemView) scanner(s *Session, c *catalog) scanner {
	return func(ctx context.Context, emit func(row []byte) error) error {
		var b vector.Batch
		return v.rows(ctx, s, c, func(values ...types.Value) error {
			oneRow(&b, v.columns, values)
			return emit(vector.AppendRow(nil, b.Cols, 0))
		})
	}
}

func oneRow(b *vector.Batch, columns []types.Column, values []types.Value) {
	b.Reset()
	for i, c := range columns {
		b.AddColumn(c.Type).Append(values[i])
	}
	b.Len = 1
}

func columnsOf(kind types.Kind, names ...string) []types.Column {
	columns := make([]types.Column, len(names))
	for i, name := range names {
		columns[i] = types.Column{Name: name, Type: types.Of(kind)}
	}
	return columns
}

// texts makes values of strings that may hold any bytes. An empty one is NULL.
func texts(all ...string) []types.Value {
	values := make([]types.Value, len(all))
	for i, s := range all {
		values[i] = types.TextValue(strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD"))
		values[i].Null = s == ""
	}
	return values
}

func numbers(all ...int64) []types.Value {
	values := make([]types.Value, len(all))
	for i, n := range all {
		values[i].Int = n
	}
	return values
}
