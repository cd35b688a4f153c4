package wire

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/asofdb/asof/auth"
	"github.com/asofdb/asof/sql/sqlerr"
)

const (
	// startupTimeout is how long a client has to say who it is.
	startupTimeout = time.Minute
	// farewellTimeout is how long a connection that is ending waits for its client to read.
	farewellTimeout = time.Second
)

var errExtendedProtocol = sqlerr.New(sqlerr.FeatureNotSupported, "the extended query protocol is not supported").
	Hint("Have the driver send simple queries: default_query_exec_mode=simple_protocol in pgx, preferQueryMode=simple in JDBC.")

// conn is one client. Its own goroutine runs statements and writes; a second
// one reads (see inbox), so that a client's leaving is noticed during a statement.
type conn struct {
	server *Server
	socket net.Conn
	in     *bufio.Reader
	out    output
	key    pgproto3.BackendKeyData
	// binding ties a login to the certificate that the client saw. It is nil without TLS.
	binding []byte
	// cancelStatement belongs to the latest statement, which may have ended.
	cancelStatement atomic.Pointer[context.CancelFunc]
}

func newConn(server *Server, socket net.Conn) *conn {
	return &conn{server: server, socket: socket, in: bufio.NewReader(socket), out: output{to: socket}}
}

// serve runs the connection to its end, and closes it.
func (c *conn) serve(newSession func(auth.User) Session) {
	defer func() { _ = c.socket.Close() }()
	err := c.converse(newSession)
	if c.server.ctx.Err() != nil {
		err = errShutdown
	}
	// Any other kind of error means that nobody is there to tell.
	var fatal *sqlerr.Error
	if !errors.As(err, &fatal) {
		return
	}
	if fatal != errShutdown {
		c.server.log.Warn("ended a connection", "client", c.socket.RemoteAddr().String(), "error", err)
	}
	_ = c.socket.SetDeadline(time.Now().Add(farewellTimeout))
	c.out.send(errorResponse("FATAL", fatal, ""))
	if tcp, ok := c.socket.(interface{ CloseWrite() error }); ok && c.out.flush() == nil && fatal != errShutdown {
		// Closing with input unread resets the connection, and the client could lose the error.
		_ = tcp.CloseWrite()
		_, _ = io.Copy(io.Discard, c.socket)
	}
}

// converse returns why the connection must end.
func (c *conn) converse(newSession func(auth.User) Session) (err error) {
	defer func() {
		if p := recover(); p != nil {
			c.server.log.Error("a connection panicked", "panic", p, "stack", string(debug.Stack()))
			err = sqlerr.New(sqlerr.InternalError, "internal error: %v", p).Hint("This is a bug in asof. The server's log has the details.")
		}
	}()
	ctx, end := context.WithCancelCause(c.server.ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer end(nil)
	late := time.AfterFunc(startupTimeout, func() { end(context.DeadlineExceeded) })
	defer late.Stop()
	plain := c.socket // TLS may take its place, and shares its deadlines.
	background.Go(func() {
		<-ctx.Done()
		_ = plain.SetReadDeadline(time.Now())
		_ = plain.SetWriteDeadline(time.Now().Add(farewellTimeout))
	})

	startup, err := c.receiveStartup(ctx)
	if err != nil {
		return err
	}
	user, err := c.logIn(startup)
	if err != nil {
		return err
	}
	late.Stop()
	if err := c.server.admit(c); err != nil {
		return err
	}
	defer c.server.release(c)
	session := newSession(user)
	if err := c.greet(startup, user); err != nil {
		return err
	}
	inbox := newInbox(c.in, c.server.maxStatement)
	background.Go(func() { end(inbox.fill(ctx)) })
	return c.answer(ctx, inbox, session)
}

// answer replies to each message in turn.
func (c *conn) answer(ctx context.Context, inbox *inbox, session Session) error {
	// After an error in the extended protocol, all is ignored up to the next Sync.
	skipping := false
	for {
		m, err := inbox.next(ctx)
		switch {
		case err != nil:
			return err
		case m.kind == syncMessage:
			skipping = false
			c.out.ready()
		case skipping:
		case m.kind == extendedMessage:
			skipping = true
			c.out.send(errorResponse("ERROR", errExtendedProtocol, ""))
		case m.kind == refusedMessage:
			c.out.send(errorResponse("ERROR", m.refusal, ""))
			c.out.ready()
		default:
			if err := c.query(ctx, session, m.text); err != nil {
				return err
			}
			c.out.ready()
		}
		if err := c.out.flush(); err != nil {
			return err
		}
	}
}

// query runs a text and sends its outcome. It fails only if the connection is ending.
func (c *conn) query(ctx context.Context, session Session, text string) error {
	statement, cancel := context.WithCancel(ctx)
	defer cancel()
	c.cancelStatement.Store(&cancel)
	w := &resultWriter{ctx: statement, out: &c.out, text: text}
	err := session.Execute(statement, text, w)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		c.out.send(errorResponse("ERROR", sqlerr.From(err), text))
	case !w.completed:
		c.out.send(&pgproto3.EmptyQueryResponse{})
	}
	return nil
}
