package main

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"
)

// logFlags are --log-format and --log-level.
type logFlags struct{ format, level string }

func (f *logFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.format, "log-format", "text", "log in a `FORMAT`: text (key=value) or json")
	cmd.Flags().StringVar(&f.level, "log-level", "info", "log from a `LEVEL` up: debug, info, warn or error")
}

func (f *logFlags) open(to io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(f.level)) != nil {
		return nil, fmt.Errorf("--log-level is debug, info, warn or error, not %q", f.level)
	}
	switch f.format {
	case "text":
		return newLog(to, level), nil
	case "json":
		return slog.New(slog.NewJSONHandler(to, &slog.HandlerOptions{Level: level})), nil
	}
	return nil, fmt.Errorf("--log-format is text or json, not %q", f.format)
}
