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
	// readAhead is how much a client may send behind a running statement, and still be seen to leave.
	readAhead = 16 << 10
)

// conn is one client. One goroutine reads its messages, runs them and answers.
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
	return &conn{server: server, socket: socket, in: bufio.NewReaderSize(socket, readAhead), out: output{to: socket}}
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
	defer session.Close()
	if err := c.greet(ctx, startup, user, session); err != nil {
		return err
	}
	return (&dialogue{conn: c, session: session, watch: &watch{conn: c, ctx: ctx, end: end}}).run(ctx)
}
