package postgres

import (
	"cmp"
	"context"
	"strings"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// marker is a run's row in the progress table. It holds the last epoch that is
// published, and the token of the only writer that may publish the next.
type marker struct {
	table    string
	job, run string
}

const markerColumns = "run text PRIMARY KEY, job text NOT NULL, epoch bigint NOT NULL, writer text, published_at timestamptz"

func (s *sink) newMarker(spec connector.WriteSpec, target *remoteTable) *marker {
	return &marker{table: cmp.Or(strings.TrimSpace(optProgress.Get(s.Options)), identifier(target.schema)+".asof_progress"), job: spec.Job, run: spec.Run}
}

// create adds the marker unless it is there.
func (m *marker) create(ctx context.Context, c *conn) error {
	if err := c.ensureTable(ctx, m.table, func() (string, error) { return markerColumns, nil }); err != nil {
		return err
	}
	_, err := c.query(ctx, "INSERT INTO "+m.table+" (run, job, epoch) VALUES ($1, $2, 0) ON CONFLICT (run) DO UPDATE SET job = excluded.job", m.run, m.job)
	if hasCode(err, sqlerr.InsufficientPrivilege) {
		return sqlerr.From(err).Hint("Run GRANT SELECT, INSERT, UPDATE ON %s TO %s, or name another table in '%s'.", m.table, identifier(c.server.user), optProgress.Key)
	}
	return err
}

// sessionOf returns the application_name of the transactions that lock a run's marker.
func sessionOf(run string) string { return "asof run " + run }

// evict ends the transactions of a run's earlier writers. That of a frozen process, or
// one behind a broken network, would keep the marker locked for hours.
func (c *conn) evict(ctx context.Context, run string) error {
	_, err := c.query(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name = $1 AND usename = current_user AND pid <> pg_backend_pid()`, sessionOf(run))
	return err
}

// take makes token the writer, and returns the last epoch that is published. It
// waits for the outcome of a transaction that is publishing.
func (m *marker) take(ctx context.Context, c *conn, token string, r connector.Recovery) (uint64, error) {
	if r.Confirmed == 0 && len(r.Pending) == 0 {
		if err := m.create(ctx, c); err != nil {
			return 0, err
		}
	}
	row, err := c.row(ctx, "UPDATE "+m.table+" SET writer = $2 WHERE run = $1 RETURNING epoch", m.run, token)
	switch {
	case hasCode(err, sqlerr.UndefinedTable):
		return 0, m.lost("has been dropped")
	case err != nil:
		return 0, err
	case row == nil:
		return 0, m.lost("has lost the job's marker")
	}
	return m.judge(uint64(number(row[0])), r)
}

// judge fails unless the marker's epoch fits the checkpoint.
func (m *marker) judge(marked uint64, r connector.Recovery) (published uint64, err error) {
	switch last := r.Confirmed + uint64(len(r.Pending)); {
	case marked < r.Confirmed:
		return 0, unready("progress table %s has the job at epoch %d, behind its checkpoint at %d", m.table, marked, r.Confirmed).
			Hint("Postgres has lost committed rows, as in a restore or a failover. Check the target table, then drop the job and create it again.")
	case marked > last && !r.Settling:
		return 0, unready("progress table %s has the job at epoch %d, ahead of its checkpoint at %d", m.table, marked, last).
			Hint("The checkpoint is not the job's latest, or a copy of the job has run elsewhere. Going on would repeat rows.")
	default:
		return min(marked, last), nil
	}
}

func (m *marker) lost(how string) error {
	return unready("progress table %s %s", m.table, how).
		Hint("There is no telling which rows are published. Check the target table, then drop the job and create it again.")
}

// advance moves the marker to an epoch, if it is at the one before and token is still the writer.
func (m *marker) advance(ctx context.Context, c *conn, token string, epoch uint64) error {
	row, err := c.row(ctx, "UPDATE "+m.table+" SET epoch = $3::bigint, published_at = now() WHERE run = $1 AND writer = $2 AND epoch = $3::bigint - 1 RETURNING epoch",
		m.run, token, epoch)
	if err == nil && row == nil || hasCode(err, sqlerr.UndefinedTable) {
		// Recovering tells a successor, to which this process gives way, from a marker that is lost.
		return sqlerr.New(sqlerr.ConnectionFailure, "the job's marker in %s was changed by something else", m.table)
	}
	return err
}
