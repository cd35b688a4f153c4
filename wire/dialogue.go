package wire

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/sql/sqlerr"
)

// dialogue is a connection from its first ReadyForQuery on.
type dialogue struct {
	*conn
	session Session
	watch   *watch
	body    []byte
	// writer is for the message in hand.
	writer resultWriter
	// skipping is set after an error in the extended protocol, up to the next Sync.
	skipping bool
	// broken is set if the client's side of a COPY has made the connection useless.
	broken error
	// unread is what is left of the message in which a COPY failed.
	unread int
}

// run answers each message in turn, and returns why the connection must end.
func (d *dialogue) run(ctx context.Context) error {
	defer d.watch.close()
	linger := d.newLinger()
	for {
		if _, err := d.in.Discard(d.unread); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		d.unread = 0
		kind, size, err := readHeader(d.in)
		if err = cmp.Or(context.Cause(ctx), err); err != nil {
			return err
		}
		linger.heard()
		d.writer = resultWriter{dialogue: d, ctx: ctx}
		err = d.answer(ctx, kind, size)
		if cap(d.body) > flushSize {
			d.body = nil
		}
		var end fatalError
		switch {
		case ctx.Err() != nil || d.broken != nil:
			return cmp.Or(context.Cause(ctx), d.broken)
		case errors.As(err, &end):
			return end.error
		case err != nil:
			d.session.Fail(&d.writer)
			d.out.send(errorResponse("ERROR", sqlerr.From(err), d.writer.text))
			d.skipping = true
		}
		ends := kind == 'S' || (kind == 'Q' || kind == 'F') && (err != nil || !d.skipping)
		if ends {
			d.skipping = false
			d.out.send(&pgproto3.ReadyForQuery{TxStatus: byte(d.session.Status())})
		}
		if ends || kind == 'H' || err != nil {
			if err := d.out.flush(); err != nil {
				return err
			}
			if d.in.Buffered() == 0 {
				linger.await()
			}
		}
	}
}

// answer deals with one message. A body that is not needed, or is over the
// limit, is passed over and never held, which keeps the connection in step.
func (d *dialogue) answer(ctx context.Context, kind byte, size int) (err error) {
	var refusal error
	switch {
	case kind == 'X':
		return fatalError{io.EOF}
	case strings.IndexByte("QPBDECSHFdcf", kind) < 0:
		return fatalError{sqlerr.New(sqlerr.ProtocolViolation, "invalid frontend message type %q", kind)}
	case kind == 'S' || kind == 'H':
		if size > 0 {
			return fatalError{sqlerr.New(sqlerr.ProtocolViolation, "invalid message %q: it takes no body", kind)}
		} else if kind == 'S' {
			return d.session.Sync(ctx, &d.writer)
		}
	case d.skipping, kind == 'd', kind == 'c', kind == 'f':
		// The rest of a COPY that has failed is ignored too.
	case kind == 'F':
		refusal = sqlerr.New(sqlerr.FeatureNotSupported, "fast-path function calls are not supported")
	case int64(size)-1 > d.server.maxStatement:
		refusal = sqlerr.New(sqlerr.ProgramLimitExceeded, "the message has %d bytes, but %s is %d", size-1, config.StatementSize.Name(), d.server.maxStatement).
			Hint("Send it in smaller parts, or start the server with a higher limit.")
	default:
		if d.body, err = readBody(d.in, d.body, size); err != nil {
			return fatalError{err}
		}
		return d.dispatch(ctx, kind, &fields{rest: d.body})
	}
	if _, err := d.in.Discard(size); err != nil {
		return fatalError{err}
	}
	return refusal
}

func (d *dialogue) dispatch(ctx context.Context, kind byte, f *fields) error {
	switch kind {
	case 'Q':
		return d.query(ctx, f)
	case 'P':
		return d.parse(ctx, f)
	case 'B':
		return d.bind(f)
	case 'E':
		return d.execute(ctx, f)
	case 'D':
		return d.describe(f)
	}
	return d.close(f)
}

func (d *dialogue) query(ctx context.Context, f *fields) error {
	text := f.string()
	if err := cmp.Or(f.end("Query"), checkEncoding(text)); err != nil {
		return err
	}
	d.session.ClosePortal("")
	d.session.CloseStatement("")
	d.writer.text, d.writer.describes = text, true
	return d.statement(ctx, func(ctx context.Context) error { return d.session.Execute(ctx, text, &d.writer) })
}

// statement makes a call that a cancel request, or the client's leaving, ends.
func (d *dialogue) statement(ctx context.Context, run func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	d.cancelStatement.Store(&cancel)
	d.writer.ctx = ctx
	d.watch.start()
	defer d.watch.stop()
	err := run(ctx)
	d.writer.copy.abandon()
	if err == nil && !d.writer.completed {
		d.out.send(&pgproto3.EmptyQueryResponse{})
	}
	return err
}
