package file

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// makeDirectory creates what is missing of dir, durably.
func makeDirectory(disk vfs.FS, dir string) error {
	parent := filepath.Dir(dir)
	_, err := disk.Stat(dir)
	if err == nil {
		// Its maker may have died before this sync. A parent that cannot be synced
		// is not one that it was made in.
		_ = syncDirectory(disk, parent)
	}
	if !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeDirectory(disk, parent); err != nil {
		return err
	}
	if err := disk.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return syncDirectory(disk, parent)
}

func syncDirectory(disk vfs.FS, dir string) error {
	f, err := disk.OpenDir(dir)
	if err == nil {
		err = errors.Join(f.Sync(), f.Close())
	}
	if err != nil {
		return failed("sync directory", dir, err)
	}
	return nil
}
