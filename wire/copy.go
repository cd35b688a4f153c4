package wire

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/asofdb/asof/sql/sqlerr"
)

func copyFormats(binary bool, columns int) (overall byte, each []uint16) {
	if binary {
		overall = pgproto3.BinaryFormat
	}
	return overall, slices.Repeat([]uint16{uint16(overall)}, columns)
}

func (w *resultWriter) CopyOut(binary bool, columns int) error {
	overall, each := copyFormats(binary, columns)
	w.copyingOut = true
	w.out.send(&pgproto3.CopyOutResponse{OverallFormat: overall, ColumnFormatCodes: each})
	return w.out.offer()
}

func (w *resultWriter) CopyData(row []byte) { w.out.send(&pgproto3.CopyData{Data: row}) }

func (w *resultWriter) CopyIn(ctx context.Context, binary bool, columns int) io.Reader {
	overall, each := copyFormats(binary, columns)
	w.watch.stop()
	w.out.send(&pgproto3.CopyInResponse{OverallFormat: overall, ColumnFormatCodes: each})
	r := &copyReader{dialogue: w.dialogue, ctx: ctx, err: w.out.flush(), interrupted: make(chan struct{})}
	r.forget = context.AfterFunc(ctx, func() {
		defer close(r.interrupted)
		_ = r.socket.SetReadDeadline(time.Now())
	})
	w.copy = r
	return r
}

// copyReader reads the bodies of CopyData messages, of any size, as one stream.
type copyReader struct {
	*dialogue
	ctx  context.Context
	left int // of the message in hand
	err  error

	// A wait for the client ends with ctx.
	forget      func() bool
	interrupted chan struct{}
}

func (r *copyReader) Read(p []byte) (n int, err error) {
	for r.err == nil && r.left == 0 {
		r.err = r.nextMessage()
	}
	if r.err != nil {
		return 0, r.err
	}
	n, err = r.in.Read(p[:min(len(p), r.left)])
	if r.left -= n; err != nil {
		r.err = r.lost(err)
	}
	return n, r.err
}

// lost explains a failure to read. Unless it was an interruption, the connection is over.
func (r *copyReader) lost(err error) error {
	if r.ctx.Err() != nil {
		return r.ctx.Err()
	}
	r.broken = err
	return sqlerr.New(sqlerr.ConnectionFailure, "the connection was lost during COPY: %v", err)
}

func (r *copyReader) nextMessage() error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	kind, size, err := readHeader(r.in)
	if err != nil {
		return r.lost(err)
	}
	switch r.left = size; {
	case kind == 'd':
		return nil
	case (kind == 'S' || kind == 'H') && size == 0:
		// A driver sends these before it knows that its statement is a COPY.
		return nil
	case kind == 'c' && size == 0:
		r.release()
		r.watch.start()
		return io.EOF
	case kind == 'f':
		reason, err := r.in.Peek(min(size, 1024))
		if err != nil {
			return r.lost(err)
		}
		return sqlerr.New(sqlerr.QueryCanceled, "COPY from stdin failed: %s", strings.TrimSuffix(string(reason), "\x00"))
	}
	r.broken = sqlerr.New(sqlerr.ProtocolViolation, "unexpected message type %q during COPY from stdin", kind)
	return r.broken
}

// release gives the socket back.
func (r *copyReader) release() {
	if r.forget != nil && !r.forget() {
		<-r.interrupted
		r.watch.resumeReads()
	}
	r.forget = nil
}

// abandon ends the use of r, which may be nil. The rest of the message in hand is passed over.
func (r *copyReader) abandon() {
	if r != nil {
		r.release()
		r.unread = r.left
	}
}
