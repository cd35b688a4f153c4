package checkpoint

import (
	"cmp"
	"log/slog"

	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/state"
)

// Config describes a series.
type Config struct {
	Storage storage.Storage
	// Name is the series' folder in Storage, such as "jobs/7" or "tables".
	Name string
	// Settings must not change while the series is open. Nil is the defaults.
	Settings *config.Settings
	// StorageOptions opens other locations: savepoints, and the changelog's base path.
	StorageOptions storage.Options
	// MayImport, if not nil, can refuse each local path that Import would read.
	MayImport func(path string) error
	// WorkDir holds the state store, a cache that Open rebuilds. Each Open uses a
	// new folder in it, so the snapshots of an earlier one stay valid.
	WorkDir string
	// BackupDir holds the local backups of all series, unless the settings name
	// other directories. If it is empty too, there is no backup. Like WorkDir, it is on State.FS.
	BackupDir string
	State     state.Options
	Log       *slog.Logger
}

// StorageOptions returns what the settings say about storage.
func StorageOptions(s *config.Settings) storage.Options {
	return storage.Options{S3: storage.S3Options{
		Endpoint: config.S3Endpoint.Get(s), Region: config.S3Region.Get(s), PathStyle: config.S3PathStyle.Get(s),
		AccessKey: config.S3AccessKey.Get(s), SecretKey: config.S3SecretKey.Get(s),
	}}
}

func (c Config) withDefaults() Config {
	c.Settings = cmp.Or(c.Settings, config.Defaults())
	c.State.Log = cmp.Or(c.State.Log, c.Log)
	c.State = c.State.WithDefaults()
	c.Log = cmp.Or(c.Log, c.State.Log)
	return c
}

func (c Config) folder() folder {
	return folder{storage: c.Storage, name: c.Name, options: c.StorageOptions, buffer: int(config.WriteBufferSize.Get(c.Settings))}
}

func (c Config) changelog() bool        { return config.ChangelogEnabled.Get(c.Settings) }
func (c Config) retained() int          { return config.CheckpointsRetained.Get(c.Settings) }
func (c Config) inlineThreshold() int64 { return config.InlineThreshold.Get(c.Settings) }
