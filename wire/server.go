// Package wire serves the Postgres protocol, version 3.0, in its simple query form.
package wire

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Session runs the statements of one connection. Calls never overlap.
type Session interface {
	// Execute runs every statement in text, and calls nothing on w if there is
	// none. It returns soon after ctx ends. Positions in errors are in text.
	Execute(ctx context.Context, text string, w result.Writer) error
}

// Config is what a Server needs.
type Config struct {
	// Listen is a loopback HOST:PORT. Port 0 picks a free one.
	Listen   string
	Settings *config.Settings
	Log      *slog.Logger
}

// Server accepts connections and gives each a Session.
type Server struct {
	listener       net.Listener
	log            *slog.Logger
	maxConnections int
	maxStatement   int64

	ctx     context.Context // ends with errShutdown
	stop    context.CancelCauseFunc
	running sync.WaitGroup

	mu       sync.Mutex
	admitted map[uint32]*conn // by the process id that the client was told
	lastID   uint32
}

var errShutdown = sqlerr.New(sqlerr.AdminShutdown, "terminating connection because the server is shutting down")

// Listen binds the address. Clients wait until Start is called.
func Listen(cfg Config) (*Server, error) {
	addr, err := loopback(cfg.Listen)
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return nil, sqlerr.New(sqlerr.IOError, "cannot serve SQL: %w", err)
	}
	s := &Server{
		listener:       listener,
		log:            cfg.Log,
		maxConnections: config.MaxConnections.Get(cfg.Settings),
		maxStatement:   config.StatementSize.Get(cfg.Settings),
		admitted:       map[uint32]*conn{},
	}
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	return s, nil
}

// loopback resolves an address, and refuses one that other machines could reach.
func loopback(address string) (*net.TCPAddr, error) {
	addr, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot listen on %q: %w", address, err).
			Hint("Give a host and a port, such as 127.0.0.1:5454.")
	}
	if !addr.IP.IsLoopback() {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported,
			"refusing to listen on %q: asof has no authentication, so anyone who reached the port could run SQL", address).
			Hint("Listen on 127.0.0.1, and reach it from other machines through a tunnel such as ssh -L.")
	}
	return addr, nil
}

// Addr returns the HOST:PORT that is bound.
func (s *Server) Addr() string { return s.listener.Addr().String() }

// Start begins to serve, in the background. It is called once, before Close.
func (s *Server) Start(newSession func() Session) {
	s.running.Go(func() {
		for {
			socket, err := s.listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err != nil {
				// Most likely out of file descriptors, which passes as clients leave.
				s.log.Warn("cannot accept a connection", "error", err)
				time.Sleep(100 * time.Millisecond)
				continue
			}
			s.running.Go(func() { newConn(s, socket).serve(newSession) })
		}
	})
}

// Close stops listening, cancels every statement and tells each client why.
// When it returns, no Session is in use.
func (s *Server) Close() error {
	err := s.listener.Close()
	s.stop(errShutdown)
	s.running.Wait()
	if err != nil && !errors.Is(err, net.ErrClosed) {
		return fmt.Errorf("closing the listener: %w", err)
	}
	return nil
}

// admit counts c against the limit and gives it a cancel key. It comes after
// the startup packet, so that a full server still takes cancel requests.
func (s *Server) admit(c *conn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.admitted) >= s.maxConnections {
		return sqlerr.New(sqlerr.TooManyConnections, "too many connections: %s is %d", config.MaxConnections.Name(), s.maxConnections).
			Hint("Close a connection, or start the server with a higher limit.")
	}
	for c.key.ProcessID == 0 || s.admitted[c.key.ProcessID] != nil {
		s.lastID++
		c.key.ProcessID = s.lastID
	}
	c.key.SecretKey = make([]byte, 4)
	_, _ = rand.Read(c.key.SecretKey) // It never fails.
	s.admitted[c.key.ProcessID] = c
	return nil
}

func (s *Server) release(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.admitted, c.key.ProcessID)
}

// cancel ends the statement that the request names. As in Postgres, a wrong
// key gets no answer.
func (s *Server) cancel(request *pgproto3.CancelRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.admitted[request.ProcessID]
	if c == nil || subtle.ConstantTimeCompare(c.key.SecretKey, request.SecretKey) != 1 {
		return
	}
	if cancel := c.cancelStatement.Load(); cancel != nil {
		(*cancel)()
	}
}
