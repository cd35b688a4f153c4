// Package server puts an engine behind the Postgres protocol.
package server

import (
	"cmp"
	"context"
	"errors"

	"github.com/asofdb/asof/auth"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/engine"
	"github.com/asofdb/asof/wire"
)

// Server is an engine that is taking connections.
type Server struct {
	Engine *engine.Engine
	wire   *wire.Server
}

// Start binds the address before any job resumes, in case it is taken. ctx
// bounds only the start.
func Start(ctx context.Context, listen string, cfg engine.Config) (_ *Server, err error) {
	s := new(Server)
	cfg.Users = new(auth.Users)
	bind := func() (err error) {
		s.wire, err = wire.Listen(wire.Config{Listen: listen, Settings: cfg.Settings, Log: cfg.Log, Users: cfg.Users})
		return err
	}
	if auth.Exposed(listen) {
		cfg.BeforeJobs = bind // Whether that is allowed depends on the users.
	} else if err := bind(); err != nil {
		return nil, err
	}
	if s.Engine, err = engine.Open(ctx, cfg); err != nil {
		if s.wire != nil {
			err = errors.Join(err, s.wire.Close())
		}
		return nil, err
	}
	if auth.Exposed(listen) && config.TLSCertificate.Get(cfg.Settings) == "" {
		cfg.Log.Warn("queries and results cross the network in the clear, since " + config.TLSCertificate.Name() + " is not set")
	}
	s.wire.Start(func(user auth.User) wire.Session { return s.Engine.SessionOf(user) })
	return s, nil
}

// Addr returns the HOST:PORT that clients connect to.
func (s *Server) Addr() string { return s.wire.Addr() }

// Close ends every connection, and then stops the jobs after a last checkpoint.
// If the engine has stopped itself, the error is why.
func (s *Server) Close() error {
	err := errors.Join(s.wire.Close(), s.Engine.Close())
	return cmp.Or(s.Engine.Err(), err)
}
