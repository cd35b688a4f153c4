// Package server puts an engine behind the Postgres protocol and HTTP.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"syscall"

	"github.com/asofdb/asof/auth"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/console"
	"github.com/asofdb/asof/engine"
	"github.com/asofdb/asof/wire"
)

// FreePort is an address on loopback that is never taken.
const FreePort = "127.0.0.1:0"

// Addresses are where to serve. If that of HTTP is empty, there is none.
type Addresses struct{ SQL, HTTP Address }

// Address is a HOST:PORT.
type Address struct {
	Listen string
	// AnyPort allows FreePort if Listen is taken.
	AnyPort bool
}

func (a Address) bind(log *slog.Logger, listen func(address string) error) error {
	err := listen(a.Listen)
	if a.AnyPort && errors.Is(err, syscall.EADDRINUSE) {
		log.Warn("the default port is taken, so a free one is used", "address", a.Listen)
		return listen(FreePort)
	}
	return err
}

// Server is an engine that is taking connections.
type Server struct {
	Engine  *engine.Engine
	wire    *wire.Server
	console *console.Server // nil without HTTP
}

// Start binds the addresses before any job resumes, in case one is taken. ctx
// bounds only the start.
func Start(ctx context.Context, at Addresses, cfg engine.Config) (_ *Server, err error) {
	s := new(Server)
	cfg.Users = new(auth.Users)
	sqlExposed, httpExposed := auth.Exposed(at.SQL.Listen), at.HTTP.Listen != "" && auth.Exposed(at.HTTP.Listen)
	if sqlExposed || httpExposed {
		cfg.BeforeJobs = func() error { return s.bind(at, cfg) } // Whether that is allowed depends on the users.
	} else {
		err = s.bind(at, cfg)
	}
	if err == nil {
		s.Engine, err = engine.Open(ctx, cfg)
	}
	if err != nil {
		_ = s.stopListening() // The first error is the one to show.
		return nil, err
	}
	if config.TLSCertificate.Get(cfg.Settings) == "" {
		since := " cross the network in the clear, since " + config.TLSCertificate.Name() + " is not set"
		if sqlExposed {
			cfg.Log.Warn("queries and results" + since)
		}
		if httpExposed {
			cfg.Log.Warn("the passwords of HTTP logins" + since)
		}
	}
	s.wire.Start(func(user auth.User) wire.Session { return s.Engine.SessionOf(user) })
	if s.console != nil {
		s.console.Start(s.Engine)
	}
	return s, nil
}

func (s *Server) bind(at Addresses, cfg engine.Config) error {
	err := at.SQL.bind(cfg.Log, func(address string) (err error) {
		s.wire, err = wire.Listen(wire.Config{Listen: address, Settings: cfg.Settings, Log: cfg.Log, Users: cfg.Users})
		return err
	})
	if err != nil || at.HTTP.Listen == "" {
		return err
	}
	return at.HTTP.bind(cfg.Log, func(address string) (err error) {
		s.console, err = console.Listen(console.Config{Listen: address, Settings: cfg.Settings, Log: cfg.Log, Users: cfg.Users})
		return err
	})
}

// Addr returns the HOST:PORT that SQL clients connect to.
func (s *Server) Addr() string { return s.wire.Addr() }

// Console returns the URL of the HTTP side, or "" if there is none.
func (s *Server) Console() string {
	if s.console == nil {
		return ""
	}
	return s.console.URL()
}

func (s *Server) stopListening() (err error) {
	if s.console != nil {
		err = s.console.Close()
	}
	if s.wire != nil {
		err = errors.Join(err, s.wire.Close())
	}
	return err
}

// Close ends every connection, and then stops the jobs after a last checkpoint.
// If the engine has stopped itself, the error is why.
func (s *Server) Close() error {
	err := errors.Join(s.stopListening(), s.Engine.Close())
	return cmp.Or(s.Engine.Err(), err)
}
