package postgres

import (
	"context"
	"encoding/binary"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/asofdb/asof/sql/sqlerr"
)

// stream is a replication connection that is sending its log. The reader's
// goroutine receives, and another reports to the server.
type stream struct {
	*conn
	progress *progress
	// heard is how far the server has said that it has sent.
	heard atomic.Uint64
	// replies is signalled when the server asks for a status.
	replies   chan struct{}
	abandoned bool

	stop     context.CancelFunc
	reported chan struct{}
}

func startStream(ctx context.Context, c *conn, from position, p *progress, pingEvery time.Duration) (*stream, error) {
	names := "'" + strings.ReplaceAll(identifier(from.publication), "'", "''") + "'"
	limited, cancel := c.server.promptly(ctx)
	defer cancel()
	err := pglogrepl.StartReplication(limited, c.pg, identifier(from.slot), from.lsn, pglogrepl.StartReplicationOptions{
		Mode: pglogrepl.LogicalReplication, PluginArgs: []string{"proto_version '1'", "publication_names " + names},
	})
	if err != nil {
		return nil, c.server.explain(err)
	}
	s := &stream{conn: c, progress: p, replies: make(chan struct{}, 1), reported: make(chan struct{})}
	ctx, s.stop = context.WithCancel(ctx)
	go s.report(ctx, pingEvery)
	return s, nil
}

// run hands the log to f until something fails.
func (s *stream) run(ctx context.Context, f *follower) error {
	var extended time.Time
	for ctx.Err() == nil && !s.abandoned {
		// The server answers pings even while it decodes, so a long silence is a dead connection.
		if s.pg.Frontend().ReadBufferLen() == 0 && time.Since(extended) > time.Second {
			extended = time.Now()
			_ = s.pg.Conn().SetReadDeadline(extended.Add(2 * senderTimeout)) // If it is closed, the read says so.
			if ctx.Err() != nil {
				break
			}
		}
		// A context would be watched anew for each message. It is report that ends this wait.
		received, err := s.pg.ReceiveMessage(context.Background())
		if err != nil {
			return s.server.explain(err)
		}
		switch m := received.(type) {
		case *pgproto3.CopyData:
			err = s.deliver(ctx, f, m.Data)
		case *pgproto3.ErrorResponse:
			err = s.failure(m)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			err = s.server.explain(io.EOF)
		}
		if err != nil {
			return err
		}
	}
	return errAgain
}

func (s *stream) failure(m *pgproto3.ErrorResponse) error {
	err := s.server.explain(pgconn.ErrorResponseToPgError(m))
	if hasCode(err, sqlerr.UndefinedObject) {
		return sqlerr.From(err).Hint("The publication was missing when a change was made. " + startAfresh)
	}
	return err
}

func (s *stream) deliver(ctx context.Context, f *follower, data []byte) error {
	if len(data) == 0 {
		return errMalformed
	}
	more := s.pg.Frontend().ReadBufferLen() > 0
	switch data[0] {
	case pglogrepl.XLogDataByteID:
		wal, err := pglogrepl.ParseXLogData(data[1:])
		if err != nil {
			return errMalformed
		}
		return f.take(ctx, wal.WALData, more)
	case pglogrepl.PrimaryKeepaliveMessageByteID:
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		if err != nil {
			return errMalformed
		}
		if s.heard.Store(uint64(keepalive.ServerWALEnd)); keepalive.ReplyRequested {
			signal(s.replies)
		}
		return f.reach(ctx, keepalive.ServerWALEnd, more)
	}
	return nil
}

// report sends statuses until ctx ends, and then interrupts the receiver.
func (s *stream) report(ctx context.Context, pingEvery time.Duration) {
	defer close(s.reported)
	socket := s.pg.Conn()
	defer func() { _ = socket.SetReadDeadline(time.Now()) }() // If it is closed, nobody is reading.
	ticker := time.NewTicker(pingEvery)
	defer ticker.Stop()
	var confirmed pglogrepl.LSN
	for ping, last := true, false; ; {
		var statuses []byte
		heard := pglogrepl.LSN(s.heard.Load())
		if now := s.progress.confirmable(); now > confirmed {
			confirmed, statuses = now, appendStatus(statuses, heard, now, false)
		}
		// A server that shuts down waits until the last status has flushed all that it
		// sent, which a job that is behind never would. If that status names no flushed
		// position, the server goes by the received one, and the slot stays where it is.
		statuses = appendStatus(statuses, heard, 0, ping)
		_ = socket.SetWriteDeadline(time.Now().Add(s.server.timeout)) // If it is closed, the write says so.
		if _, err := socket.Write(statuses); err != nil {
			_ = socket.Close() // It is the receiver that reports this.
			return
		} else if last {
			return
		}
		select {
		case <-s.replies:
			ping = false
		case <-s.progress.news:
			ping = true
		case <-ticker.C:
			ping = true
		case <-ctx.Done():
			ping, last = false, true
		}
	}
}

// appendStatus appends a standby status update. That of pglogrepl cannot leave
// out the flushed position: it would confirm the received one instead.
func appendStatus(dst []byte, received, flushed pglogrepl.LSN, ping bool) []byte {
	const length = 4 + 1 + 4*8 + 1
	dst = append(binary.BigEndian.AppendUint32(append(dst, 'd'), length), pglogrepl.StandbyStatusUpdateByteID)
	for _, x := range []uint64{uint64(received), uint64(flushed), uint64(flushed), uint64(time.Now().UnixMicro() - year2000)} {
		dst = binary.BigEndian.AppendUint64(dst, x)
	}
	if ping {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// abandon gives up a stream that the job has stopped reading. A server cannot
// shut down while it has unsent changes for a client that still answers.
func (s *stream) abandon() {
	s.abandoned = true
	s.close()
}

func (s *stream) close() {
	s.stop()
	<-s.reported
	s.conn.close()
}
