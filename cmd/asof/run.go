package main

import (
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/asofdb/asof/cmd/asof/internal/script"
	"github.com/asofdb/asof/cmd/asof/internal/terminal"
	"github.com/asofdb/asof/engine"
)

func runCommand() *cobra.Command {
	var flags engineFlags
	var check bool
	cmd := &cobra.Command{
		Use:   "run FILE.sql",
		Short: "Run a script, with no server, until its jobs end",
		Long: `Run a script, with no server, until its jobs end or a signal stops them.

With --data-dir, a second run skips the statements already applied and resumes the jobs.
Exit status: 0 done, 1 failed, 2 usage, 3 done but with dead letters.`,
		Args: oneArgument("the path of a script"),
		RunE: func(cmd *cobra.Command, args []string) error {
			source, err := terminal.ReadSource(args[0])
			if err != nil {
				return usageError{err}
			}
			return flags.with(func(cfg engine.Config) error {
				screen := terminal.NewScreen(os.Stdout, os.Stderr)
				cfg.Stdout, cfg.Log = screen.Stdout(), newLog(screen.Stderr(), slog.LevelWarn)
				if check {
					return script.Check(source, cfg, screen)
				}
				return script.Run(cmd.Context(), source, cfg, screen)
			})
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&check, "check", false, "plan the script and run nothing")
	return cmd
}
