// Package console is the HTTP side of a server: a read-only web console, Prometheus metrics and a health check.
package console

import (
	"context"
	"crypto/tls"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asofdb/asof/auth"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/engine"
	"github.com/asofdb/asof/sql/sqlerr"
)

//go:embed web
var web embed.FS

// jobPatience is how long a request waits for a job to say how it stands.
const jobPatience = 3 * time.Second

// Config says where and to whom to serve.
type Config struct {
	// Listen is a HOST:PORT. Port 0 picks a free one.
	Listen   string
	Settings *config.Settings
	Users    *auth.Users
	Log      *slog.Logger
}

// Server serves HTTP, or HTTPS if a certificate is set.
type Server struct {
	listener net.Listener
	guard    guard
	http     *http.Server
	stop     context.CancelFunc
	// running counts the accepting goroutine and the connections, so that Close outlasts every request.
	running sync.WaitGroup
}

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
	s := &Server{guard: newGuard(cfg, encryption, !addr.IP.IsLoopback())}
	if s.listener, err = net.ListenTCP("tcp", addr); err != nil {
		return nil, sqlerr.New(sqlerr.IOError, "cannot serve HTTP: %w", err).Hint("Give --http another address, or off.")
	}
	if encryption != nil {
		s.listener = tls.NewListener(s.listener, encryption)
	}
	ctx, stop := context.WithCancel(context.Background())
	s.stop, s.http = stop, &http.Server{
		ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog:    slog.NewLogLogger(cfg.Log.Handler(), slog.LevelDebug),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnState:   s.countConnections(int64(config.MaxConnections.Get(cfg.Settings))),
	}
	return s, nil
}

// spareConnections lets a browser, which opens several, in however low the limit is.
const spareConnections = 16

// countConnections closes those that come beyond a limit.
func (s *Server) countConnections(limit int64) func(net.Conn, http.ConnState) {
	var open atomic.Int64
	return func(c net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			s.running.Add(1)
			if open.Add(1) > limit+spareConnections {
				c.Close()
			}
		case http.StateClosed:
			open.Add(-1)
			s.running.Done()
		}
	}
}

// URL returns where the console is.
func (s *Server) URL() string {
	if s.guard.tls != nil {
		return "https://" + s.listener.Addr().String()
	}
	return "http://" + s.listener.Addr().String()
}

// Start begins to serve, in the background. It is called once, before Close.
func (s *Server) Start(e *engine.Engine) {
	pages, _ := fs.Sub(web, "web") // It fails only for a malformed name.
	private := http.NewServeMux()
	private.Handle("/", http.FileServerFS(pages))
	private.Handle("/metrics", metricsHandler(e, s.guard.log))
	private.Handle("/api/jobs", jobsHandler{e})
	all := http.NewServeMux()
	all.Handle("/", s.guard.loggedIn(private))
	// Like pg_isready, it needs no login, and so says nothing but whether the server works.
	all.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) {
		if e.Err() != nil {
			http.Error(w, "stopping", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	s.http.Handler = s.guard.screen(all)
	s.running.Go(func() {
		if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			s.guard.log.Error("no longer serving HTTP", "error", err)
		}
	})
}

// Close ends every connection. When it returns, the engine is not in use.
func (s *Server) Close() error {
	s.stop()
	err := s.http.Close()
	s.listener.Close() // That is done already, unless Start was not called.
	s.running.Wait()
	return err
}
