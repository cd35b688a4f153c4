// Command asof is a streaming SQL engine. docs/commands.md describes its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/asofdb/asof/cmd/asof/internal/script"
	"github.com/asofdb/asof/cmd/asof/internal/terminal"
)

// The exit statuses, other than 0.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitDeadLetters = 3
)

// usageError is a mistake on the command line that only a running command finds.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// oneArgument is cobra.ExactArgs(1), with a message that says what is wanted.
func oneArgument(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("%s takes one argument, %s, and was given %d", cmd.CommandPath(), what, len(args))
		}
		return nil
	}
}

func main() {
	started := false
	var logs atomic.Bool // whether standard error is a log, which has no room for prose
	root := &cobra.Command{
		Use:               "asof",
		Short:             "Streaming SQL that enriches Kafka facts with changing dimensions, exactly once",
		Version:           describeBuild(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{HiddenDefaultCmd: true},
		PersistentPreRun: func(cmd *cobra.Command, _ []string) {
			started = true
			logs.Store(cmd.Flags().Lookup("log-format") != nil)
		},
	}
	root.SetVersionTemplate("asof {{.Version}}\n")
	root.AddCommand(serveCommand(), runCommand(), checkpointCommand(), demoCommand(), brokerCommand(), versionCommand())
	cmd, err := root.ExecuteContextC(untilSignal(&logs))
	switch {
	case err == nil:
	case errors.Is(err, script.ErrDeadLetters):
		os.Exit(exitDeadLetters)
	case !started:
		fmt.Fprintf(os.Stderr, "%sSee '%s --help'.\n", terminal.Error(err), cmd.CommandPath())
		os.Exit(exitUsage)
	default:
		fmt.Fprint(os.Stderr, terminal.Error(err))
		if errors.As(err, new(usageError)) {
			os.Exit(exitUsage)
		}
		os.Exit(exitFailed)
	}
}

// untilSignal returns a context that the first SIGINT or SIGTERM ends. The
// second ends the process, with the status that a shell gives for the signal.
func untilSignal(quiet *atomic.Bool) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		<-signals
		if !quiet.Load() {
			fmt.Fprint(os.Stderr, "\nStopping. A second signal exits at once.\n")
		}
		cancel()
		os.Exit(128 + int((<-signals).(syscall.Signal)))
	}()
	return ctx
}
