package main

import (
	"errors"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/asofdb/asof/cmd/asof/internal/demo"
)

func demoCommand() *cobra.Command {
	cfg := demo.Config{Stdout: os.Stdout, Log: newLog(os.Stderr, slog.LevelError)}
	var addresses addressFlags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Enrich a live feed of orders with changing customers",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cfg.Duration < 0 {
				return usageError{errors.New("--duration cannot be negative")}
			}
			cfg.Addresses = addresses.resolve(cmd)
			cfg.SQL.AnyPort = !cmd.Flags().Changed("listen")
			return demo.Run(cmd.Context(), cfg)
		},
	}
	addresses.register(cmd, "serve SQL on a loopback `HOST:PORT`; if the default is taken, on a free port")
	cmd.Flags().DurationVar(&cfg.Duration, "duration", 0, "stop after this long, such as 10s (default: at Ctrl-C)")
	return cmd
}
