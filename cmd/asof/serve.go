package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/asofdb/asof/auth"
	"github.com/asofdb/asof/cmd/asof/internal/server"
	"github.com/asofdb/asof/engine"
)

func serveCommand() *cobra.Command {
	flags := engineFlags{dataDir: "./asof-data", fileRoot: "."}
	var addresses addressFlags
	var logging logFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve SQL over the Postgres protocol, and a console and metrics over HTTP",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			log, err := logging.open(os.Stderr)
			if err != nil {
				return usageError{err}
			}
			// An unset shell variable must not leave the server open.
			password, given := os.LookupEnv(auth.PasswordVariable)
			if given && password == "" {
				return usageError{fmt.Errorf("%s cannot be empty", auth.PasswordVariable)}
			}
			return flags.with(func(cfg engine.Config) error {
				cfg.Stdout, cfg.Log, cfg.FirstPassword = os.Stdout, log, password
				s, err := server.Start(cmd.Context(), addresses.resolve(cmd), cfg)
				if err != nil {
					return err
				}
				log.Info("serving SQL", "address", s.Addr(), "passwords", s.Engine.Users().Required())
				fmt.Println("listening on", s.Addr())
				if url := s.Console(); url != "" {
					log.Info("serving HTTP", "address", url)
					fmt.Println("console at", url)
				}
				select {
				case <-cmd.Context().Done():
					log.Info("stopping after a last checkpoint; a second signal exits at once")
				case <-s.Engine.Fenced():
				}
				if err = s.Close(); err == nil {
					log.Info("stopped")
				}
				return err
			})
		},
	}
	flags.register(cmd)
	logging.register(cmd)
	addresses.register(cmd, "serve SQL on `HOST:PORT`, beyond loopback only with a password; port 0 picks a free one")
	return cmd
}
