package postgres

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/asofdb/asof/connector"
)

const (
	// scanPatience is how long Ends waits for the log to be read to its end.
	scanPatience = 25 * time.Millisecond
	// inspectEvery is how often the publication is checked. Nothing in the log says that a table has left it.
	inspectEvery = 10 * time.Second
)

// watch is the connection on which a cdcReader asks for the log's end.
type watch struct {
	mu        sync.Mutex
	conn      *conn
	inspected time.Time
	// nudged is the last end at which the log was made to flush.
	nudged pglogrepl.LSN
}

// askEnd reads no table and writes nothing. Only what is flushed can be decoded.
const askEnd = `
SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END - '0/0',
       to_regclass($1)::oid, current_setting('wal_block_size')`

func (r *cdcReader) Ends(ctx context.Context) ([]connector.End, error) {
	if err := r.currentOutage(); err != nil {
		return nil, err
	}
	w := &r.watch
	w.mu.Lock()
	defer w.mu.Unlock()
	ctx, cancel := r.server.promptly(ctx)
	defer cancel()
	offset, err := r.askEnd(ctx)
	if err != nil {
		disconnect(&w.conn)
		return nil, err
	}
	return []connector.End{{Start: r.began, Offset: offset}}, nil
}

func (r *cdcReader) askEnd(ctx context.Context) (offset int64, err error) {
	w := &r.watch
	if w.conn == nil {
		if err := r.connectWatch(ctx); err != nil {
			return 0, err
		}
	}
	result := w.conn.pg.ExecPrepared(ctx, "end", [][]byte{[]byte(r.remoteName)}, nil, nil).Read()
	if result.Err != nil {
		return 0, r.server.explain(result.Err)
	}
	row := result.Rows[0]
	end, table, pageSize := pglogrepl.LSN(number(string(row[0]))), number(string(row[1])), number(string(row[2]))
	if uint32(table) != r.origin.table {
		return 0, r.replaced()
	}
	if time.Since(w.inspected) >= inspectEvery {
		w.inspected = time.Now()
		if _, err := r.checkTable(ctx, w.conn); err != nil {
			return 0, err
		}
	}
	offset, scanned := r.progress.end(ctx, end, scanPatience)
	if !scanned && int64(end)%pageSize == 0 && end != w.nudged && r.Explain() == "" {
		w.nudged = end
		r.nudge(ctx)
	}
	return offset, nil
}

// connectWatch makes sure of the cluster, since the end of another's log would mean nothing.
func (r *cdcReader) connectWatch(ctx context.Context) error {
	replication, err := r.connectToOrigin(ctx, position{origin: r.origin})
	if err != nil {
		return err
	}
	replication.close()
	w := &r.watch
	if w.conn, err = r.server.connect(ctx); err != nil {
		return err
	}
	w.inspected = time.Now()
	_, err = w.conn.pg.Prepare(ctx, "end", askEnd, nil)
	return r.server.explain(err)
}

// nudge has Postgres flush its log to the end of a record. While a transaction
// is open it flushes whole pages, so the log may end in half a record, which
// cannot be decoded until something commits. Facts would wait for that. This
// commits an empty message, which no table sees and which ends the need for another.
func (r *cdcReader) nudge(ctx context.Context) {
	err := r.watch.conn.exec(ctx, "SET LOCAL synchronous_commit = local; SELECT pg_logical_emit_message(true, 'asof', ''::text)")
	if err != nil {
		r.log.Debug("could not have the log flushed", "error", err)
	}
}
