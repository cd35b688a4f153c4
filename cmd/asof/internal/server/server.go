// Package server puts an engine behind the Postgres protocol.
package server

import (
	"cmp"
	"context"
	"errors"

	"github.com/asofdb/asof/engine"
	"github.com/asofdb/asof/wire"
)

// Server is an engine that is taking connections.
type Server struct {
	Engine *engine.Engine
	wire   *wire.Server
}

// Start binds the address first, so that no job resumes if it is taken. ctx
// bounds only the start.
func Start(ctx context.Context, listen string, cfg engine.Config) (*Server, error) {
	w, err := wire.Listen(wire.Config{Listen: listen, Settings: cfg.Settings, Log: cfg.Log})
	if err != nil {
		return nil, err
	}
	e, err := engine.Open(ctx, cfg)
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	w.Start(func() wire.Session { return e.NewSession() })
	return &Server{Engine: e, wire: w}, nil
}

// Addr returns the HOST:PORT that clients connect to.
func (s *Server) Addr() string { return s.wire.Addr() }

// Close ends every connection, and then stops the jobs after a last checkpoint.
// If the engine has stopped itself, the error is why.
func (s *Server) Close() error {
	err := errors.Join(s.wire.Close(), s.Engine.Close())
	return cmp.Or(s.Engine.Err(), err)
}
