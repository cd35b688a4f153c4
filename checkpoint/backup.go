package checkpoint

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"io"
	"log/slog"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/asofdb/asof/config"
)

// backup keeps the files of a series' last materialization on a local disk, as
// hard links to the store's own, each named by the digest of its object. Nothing
// in it is synced or trusted, so a failure to keep it costs only time.
type backup struct {
	fs  vfs.FS
	log *slog.Logger
	// dirs has the series' folder in each directory. Only the first is written to.
	dirs    []string
	enabled bool
}

func newBackup(c Config) backup {
	b := backup{fs: c.State.FS, log: c.Log}
	roots := config.LocalBackupDirs.Get(c.Settings)
	first := int(crc32.ChecksumIEEE([]byte(c.Name)) >> 1)
	for i := range roots {
		b.dirs = append(b.dirs, b.fs.PathJoin(roots[(first%len(roots)+i)%len(roots)], "asof-backup", c.Name))
	}
	if c.BackupDir != "" {
		b.dirs = append(b.dirs, b.fs.PathJoin(c.BackupDir, c.Name))
	}
	b.enabled = config.LocalBackup.Get(c.Settings) && len(b.dirs) > 0
	return b
}

// PruneBackups removes the local backups of the series in the folder that c
// names, but for those to keep. Another machine may have removed a series.
func PruneBackups(c Config, keep func(series string) bool) {
	b := newBackup(c.withDefaults())
	for _, dir := range b.dirs {
		names, _ := b.fs.List(dir) // most are not there
		for _, name := range names {
			if keep(c.Name + "/" + name) {
				continue
			}
			if err := b.fs.RemoveAll(b.fs.PathJoin(dir, name)); err != nil {
				b.log.Warn("could not clean the local backup", "error", err)
			}
		}
	}
}

func copyName(r ref) string { return hex.EncodeToString(r.digest[:]) }

// add keeps the file at path, which holds the payload of r and will not change.
func (b backup) add(r ref, path string) {
	if !b.enabled {
		return
	}
	to := b.fs.PathJoin(b.dirs[0], copyName(r))
	err := b.fs.MkdirAll(b.dirs[0], 0o700)
	if err == nil {
		err = vfs.LinkOrCopy(b.fs, path, to)
	}
	if err != nil && !errors.Is(err, os.ErrExist) {
		b.log.Warn("could not add to the local backup", "error", err)
	}
}

// drop removes the copies of an object, which are of no use.
func (b backup) drop(r ref) {
	for _, dir := range b.dirs {
		_ = b.fs.Remove(b.fs.PathJoin(dir, copyName(r))) // most are not there
	}
}

// keepOnly removes all but the given files.
func (b backup) keepOnly(files []baseFile) {
	needed := map[string]bool{}
	for _, f := range files {
		needed[copyName(f.object)] = true
	}
	for i, dir := range b.dirs {
		var err error
		if i > 0 || !b.enabled || len(files) == 0 {
			err = b.fs.RemoveAll(dir)
		} else if names, listErr := b.fs.List(dir); listErr == nil {
			for _, name := range names {
				if !needed[name] {
					err = errors.Join(err, b.fs.Remove(b.fs.PathJoin(dir, name)))
				}
			}
		}
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			b.log.Warn("could not clean the local backup", "error", err)
		}
	}
}

// find returns the path of a sound copy of an object, or "". It also checks the
// stored object, on which later checkpoints will build: all of it if it is on a
// local disk, and else only that it is there and has the right size.
func (b backup) find(ctx context.Context, f folder, r ref) (string, error) {
	for _, dir := range b.dirs {
		path := b.fs.PathJoin(dir, copyName(r))
		file, size, ok := openCopy(b.fs, path)
		if !ok {
			continue
		}
		var err error
		if f.remote(r.name) {
			if ok = matches(r, size, file); ok {
				err = f.checkSize(ctx, r.name, size)
			}
		} else {
			same := &comparer{r: file}
			var stored int64
			stored, err = f.getStream(ctx, r, same)
			ok = !same.differs && stored == size
		}
		_ = file.Close() // it was only read
		if ok || err != nil {
			return path, err
		}
		b.log.Warn("a file of the local backup does not match its digest, and is not used", "file", path)
	}
	return "", nil
}

func (f folder) checkSize(ctx context.Context, name string, want int64) error {
	file, size, err := f.open(ctx, name)
	if err != nil {
		return err
	}
	_ = file.Close() // nothing was read
	if size != want {
		return f.damaged(name, "it is not as long as it was written")
	}
	return nil
}

func openCopy(fs vfs.FS, path string) (file vfs.File, size int64, ok bool) {
	info, err := fs.Stat(path)
	if err == nil {
		file, err = fs.Open(path)
	}
	if err != nil {
		return nil, 0, false
	}
	return file, info.Size(), true
}

// matches reports whether a reader has the payload of the object that r pins.
func matches(r ref, size int64, payload io.Reader) bool {
	hash := sha256.New()
	hash.Write(newHeader(kindOf(r.name), size).encode())
	return copyPayload(hash, payload, size) == nil && digest(hash.Sum(nil)) == r.digest
}

// comparer notes whether what is written to it differs from what a reader has.
type comparer struct {
	r       io.Reader
	scratch []byte
	differs bool
}

func (c *comparer) Write(p []byte) (int, error) {
	if !c.differs {
		if len(c.scratch) < len(p) {
			c.scratch = make([]byte, len(p))
		}
		_, err := io.ReadFull(c.r, c.scratch[:len(p)])
		c.differs = err != nil || !bytes.Equal(c.scratch[:len(p)], p)
	}
	return len(p), nil
}
