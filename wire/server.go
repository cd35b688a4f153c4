// Package wire serves the Postgres protocol, version 3.0.
package wire

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/asofdb/asof/auth"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Config is what a Server needs.
type Config struct {
	// Listen is a HOST:PORT, on loopback unless there are Users already. Port 0 picks a free one.
	Listen   string
	Settings *config.Settings
	Log      *slog.Logger
	// Users may log in. While there are none, nobody has to.
	Users *auth.Users
}

// Server accepts connections and gives each a Session.
type Server struct {
	listener       net.Listener
	log            *slog.Logger
	maxConnections int
	maxStatement   int64
	users          *auth.Users
	tls            *tls.Config // nil without a certificate
	tlsRequired    bool

	ctx     context.Context // ends with errShutdown
	stop    context.CancelCauseFunc
	running sync.WaitGroup
	latest  atomic.Pointer[linger]

	mu       sync.Mutex
	admitted map[uint32]*conn // by the process id that the client was told
	lastID   uint32
}

var errShutdown = sqlerr.New(sqlerr.AdminShutdown, "terminating connection because the server is shutting down")

// Listen binds the address. Clients wait until Start is called.
func Listen(cfg Config) (*Server, error) {
	addr, err := auth.ListenAddress(cfg.Listen, cfg.Users)
	if err != nil {
		return nil, err
	}
	encryption, err := auth.TLSConfig(cfg.Settings, cfg.Log)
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
		users:          cfg.Users,
		tls:            encryption,
		tlsRequired:    encryption != nil && config.TLSRequired.Get(cfg.Settings),
		admitted:       map[uint32]*conn{},
	}
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	return s, nil
}

// Addr returns the HOST:PORT that is bound.
func (s *Server) Addr() string { return s.listener.Addr().String() }

// Start begins to serve, in the background. It is called once, before Close.
func (s *Server) Start(newSession func(auth.User) Session) {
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
