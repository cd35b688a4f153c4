package faults

import (
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"path"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/asofdb/asof/sqltests/simdisk"
)

// disk is the simulated disk of a site.
type disk struct{ *simdisk.Disk }

func newDisk() *disk { return &disk{simdisk.New()} }

func (d *disk) crash(keep int, r *rand.Rand) *disk { return &disk{d.Crash(keep, r)} }

var kinds = map[errorfs.OpKind]string{
	errorfs.OpCreate: "create", errorfs.OpLink: "link", errorfs.OpRename: "rename", errorfs.OpMkdirAll: "mkdir",
	errorfs.OpRemove: "remove", errorfs.OpRemoveAll: "remove", errorfs.OpLock: "lock",
	errorfs.OpFileWrite: "write", errorfs.OpFileWriteAt: "write", errorfs.OpFilePreallocate: "write",
	errorfs.OpFileSync: "sync", errorfs.OpFileSyncData: "sync", errorfs.OpFileSyncTo: "sync",
	errorfs.OpOpen: "open", errorfs.OpList: "list", errorfs.OpStat: "stat",
}

// through returns the disk as one process sees it. An error from before fails the operation.
func (d *disk) through(before func(op) error) vfs.FS {
	return errorfs.Wrap(d, errorfs.InjectorFunc(func(o errorfs.Op) error {
		if kind := kinds[o.Kind]; kind != "" {
			if err := before(op{kind, o.Path}); err != nil {
				return &fs.PathError{Op: kind, Path: o.Path, Err: err}
			}
		}
		return nil
	}))
}

// files returns the content of each file under dir by its path. A directory is a path that ends in a slash.
func (d *disk) files(dir string) map[string]string {
	found := map[string]string{}
	names, _ := d.List(dir) // One that is not there holds nothing.
	for _, name := range names {
		name = path.Join(dir, name)
		if info, err := d.Stat(name); err == nil && info.IsDir() {
			found[name+"/"] = ""
			for name, content := range d.files(name) {
				found[name] = content
			}
		} else if content, err := d.read(name); err == nil {
			found[name] = content
		}
	}
	return found
}

func (d *disk) read(name string) (string, error) {
	f, err := d.Open(name)
	if err != nil {
		return "", err
	}
	var content strings.Builder
	_, err = io.Copy(&content, f)
	return content.String(), errors.Join(err, f.Close())
}
