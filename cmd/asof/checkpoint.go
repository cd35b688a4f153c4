package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/cmd/asof/internal/inspect"
	"github.com/asofdb/asof/config"
)

const aboutPath = `

PATH is a checkpoint directory, the folder of one job, a manifest or a savepoint, either local
or s3://. Nothing is written, and a server may be running.`

func checkpointCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "checkpoint",
		Short: "Inspect or verify checkpoints and savepoints",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usageError{errors.New("give a command: asof checkpoint inspect PATH, or asof checkpoint verify PATH")}
		},
	}
	var files bool
	describe := commandOnPath("inspect", "Show the positions, state and output that checkpoints hold",
		func(cmd *cobra.Command, location string, o storage.Options) error {
			return inspect.Describe(cmd.Context(), location, o, files, os.Stdout, os.Stderr)
		})
	describe.Flags().BoolVar(&files, "files", false, "list the files that each checkpoint needs")
	cmd.AddCommand(describe, commandOnPath("verify", "Check every file that checkpoints need against its digest",
		func(cmd *cobra.Command, location string, o storage.Options) error {
			return inspect.Verify(cmd.Context(), location, o, os.Stdout, os.Stderr)
		}))
	return cmd
}

// commandOnPath returns a command whose argument is a location, which settings say how to reach.
func commandOnPath(name, short string, run func(*cobra.Command, string, storage.Options) error) *cobra.Command {
	var flags settingFlags
	cmd := &cobra.Command{
		Use: name + " PATH", Short: short, Long: short + "." + aboutPath,
		Args: oneArgument("the path of checkpoints or a savepoint"),
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := flags.load()
			if err != nil {
				return usageError{err}
			}
			options := checkpoint.StorageOptions(settings)
			location, err := config.ParseLocation(args[0])
			if err == nil {
				_, err = storage.Open(location, options)
			}
			if err != nil {
				return usageError{err}
			}
			return run(cmd, location, options)
		},
	}
	flags.register(cmd)
	return cmd
}
