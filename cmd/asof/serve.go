package main

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/asofdb/asof/cmd/asof/internal/server"
	"github.com/asofdb/asof/engine"
)

func serveCommand() *cobra.Command {
	flags := engineFlags{dataDir: "./asof-data", fileRoot: "."}
	var listen string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve SQL over the Postgres protocol",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return flags.with(func(cfg engine.Config) error {
				cfg.Stdout, cfg.Log = os.Stdout, newLog(os.Stderr, slog.LevelInfo)
				s, err := server.Start(cmd.Context(), listen, cfg)
				if err != nil {
					return err
				}
				fmt.Println("listening on", s.Addr())
				select {
				case <-cmd.Context().Done():
				case <-s.Engine.Fenced():
				}
				return s.Close()
			})
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&listen, "listen", defaultListen, "serve SQL on a loopback `HOST:PORT`; port 0 picks a free one")
	return cmd
}
