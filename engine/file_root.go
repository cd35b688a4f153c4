package engine

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
)

// privatePaths returns the server's own files, which SQL may not reach even where
// they lie under the file root, as the data directory does by default. They hold
// secrets and verifiers, and a sink among them could damage a checkpoint.
func privatePaths(c Config) []string {
	if c.FileRoot == "" {
		return nil
	}
	locations := slices.Concat(c.Private, config.LocalBackupDirs.Get(c.Settings), []string{
		config.CheckpointDir.Get(c.Settings), config.ChangelogBasePath.Get(c.Settings), config.TLSKey.Get(c.Settings),
	})
	root, _ := filepath.Abs(c.FileRoot) // Without a working directory, no path resolves.
	switch {
	case c.DataDir == "":
	case within(root, c.DataDir):
		for _, name := range []string{"checkpoints", "state-cache", "local-backup", "LOCK"} {
			locations = append(locations, filepath.Join(c.DataDir, name))
		}
	default:
		locations = append(locations, c.DataDir)
	}
	var paths []string
	for _, location := range locations {
		if path, local := storage.IsLocal(location); local {
			// What cannot be resolved here cannot be for SQL either.
			if resolved, err := (connector.Env{}).Resolve(path); err == nil {
				paths = append(paths, resolved)
			}
		}
	}
	return paths
}

// guard returns the check for each file of a savepoint that SET has named, or nil if
// it came from the server's settings. Its folder is known to be allowed, but a link
// in it, or its manifest, could lead anywhere. Only reading may enter the server's checkpoints.
func (o *origin) guard(reading bool) func(path string) error {
	e := o.session.engine
	settings := e.config.Settings
	if !o.told || config.RecoveryPath.Get(o.session.settings) == config.RecoveryPath.Get(settings) {
		return nil
	}
	own := []string{e.place(config.SavepointDir.Get(settings), "savepoints")}
	if reading {
		own = append(own, e.checkpointDir(), e.place(config.ChangelogBasePath.Get(settings), "checkpoints"))
	}
	return func(path string) error {
		if slices.ContainsFunc(own, func(folder string) bool { return within(path, folder) }) {
			return nil
		}
		_, err := e.catalog.Load().env.Resolve(e.place(path, ""))
		return err
	}
}

// location returns the value of a setting that names a place. A local path that
// came by SET must be under the file root, or among the server's own savepoints or checkpoints.
func (s *Session) location(key config.Key[string]) (string, error) {
	e, location := s.engine, key.Get(s.settings)
	path, local := storage.IsLocal(location)
	if !local || location == "" || location == key.Get(e.config.Settings) {
		return location, nil
	}
	resolved, err := e.catalog.Load().env.Resolve(path)
	if err == nil {
		return resolved, nil
	}
	for _, own := range []string{e.place(config.SavepointDir.Get(e.config.Settings), "savepoints"), e.checkpointDir()} {
		if key.Name() == config.RecoveryPath.Name() && within(path, own) {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s: %w", key.Name(), err)
}

// within reports whether a location lies in a folder.
func within(location, folder string) bool {
	path, local := storage.IsLocal(location)
	root, localRoot := storage.IsLocal(folder)
	if local && localRoot {
		_, err := connector.Env{FileRoot: root}.Resolve(path)
		return err == nil && filepath.IsAbs(path)
	}
	root, _, _ = strings.Cut(folder, "?")
	return !local && strings.HasPrefix(location, strings.TrimSuffix(root, "/")+"/")
}
