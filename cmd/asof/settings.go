package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/asofdb/asof/config"
)

// settingFlags are --config and --set.
type settingFlags struct {
	configFile string
	settings   []string
}

func (f *settingFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.configFile, "config", "", "read settings from a YAML `FILE`")
	cmd.Flags().StringArrayVar(&f.settings, "set", nil, "change a setting, as `KEY=VALUE`; repeatable")
}

// load returns the settings, and prints their notices.
func (f *settingFlags) load() (*config.Settings, error) {
	settings := config.Defaults()
	var notices []string
	if f.configFile != "" {
		var err error
		if notices, err = settings.LoadFile(f.configFile); err != nil {
			return nil, err
		}
	}
	for _, setting := range f.settings {
		key, value, ok := strings.Cut(setting, "=")
		if !ok {
			// What follows the key may be a secret.
			key, _, _ = strings.Cut(strings.ReplaceAll(setting, " ", ":"), ":")
			return nil, fmt.Errorf("--set needs KEY=VALUE, but %q has no = after it", key)
		}
		notice, err := settings.Set(key, value, config.AtStartup)
		if err != nil {
			return nil, fmt.Errorf("--set: %w", err)
		}
		if notice != "" {
			notices = append(notices, notice)
		}
	}
	for _, notice := range notices {
		fmt.Fprintln(os.Stderr, "NOTICE:", notice)
	}
	return settings, nil
}
