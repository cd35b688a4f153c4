package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/pprof"

	"github.com/spf13/cobra"

	"github.com/asofdb/asof/engine"
)

// engineFlags are the flags that serve and run share.
type engineFlags struct {
	dataDir, fileRoot, cpuProfile string
	settings                      settingFlags
}

// register adds the flags. What f holds already are their defaults.
func (f *engineFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.dataDir, "data-dir", f.dataDir, "keep tables, jobs and checkpoints in `DIR`, and resume from them")
	flags.StringVar(&f.fileRoot, "file-root", f.fileRoot, "let SQL reach no local path outside `DIR`")
	f.settings.register(cmd)
	flags.StringVar(&f.cpuProfile, "cpu-profile", "", "write a CPU profile to `FILE`, for go tool pprof")
	// An unset shell variable must not lift the file root, or make the data temporary.
	cmd.PreRunE = func(*cobra.Command, []string) error {
		for _, name := range []string{"data-dir", "file-root"} {
			if flag := flags.Lookup(name); flag.Changed && flag.Value.String() == "" {
				return usageError{fmt.Errorf("--%s cannot be empty", name)}
			}
		}
		return nil
	}
}

// with turns the flags into a configuration and calls work with it, under the
// profiler if one was asked for.
func (f *engineFlags) with(work func(engine.Config) error) (err error) {
	cfg := engine.Config{DataDir: f.dataDir, Private: []string{f.settings.configFile}, OwnsProcess: true}
	if cfg.Settings, err = f.settings.load(); err != nil {
		return usageError{err}
	}
	if cfg.FileRoot, err = f.checkFileRoot(); err != nil {
		return usageError{fmt.Errorf("--file-root: %w", err)}
	}
	if f.cpuProfile == "" {
		return work(cfg)
	}
	profile, err := os.Create(f.cpuProfile)
	if err != nil {
		return usageError{fmt.Errorf("--cpu-profile: %w", err)}
	}
	if err = pprof.StartCPUProfile(profile); err == nil {
		err = work(cfg)
		pprof.StopCPUProfile()
	}
	return errors.Join(err, profile.Close())
}

// checkFileRoot returns the root as an absolute path, or "" for none.
func (f *engineFlags) checkFileRoot() (string, error) {
	if f.fileRoot == "" {
		return "", nil
	}
	info, err := os.Stat(f.fileRoot)
	if err != nil {
		return "", err
	}
	if !info.IsDir() {
		return "", fmt.Errorf("%s is not a directory", f.fileRoot)
	}
	return filepath.Abs(f.fileRoot)
}

func newLog(to io.Writer, level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(to, &slog.HandlerOptions{Level: level}))
}
