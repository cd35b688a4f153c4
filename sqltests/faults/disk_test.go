package faults

import (
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"path"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// disk is Pebble's crashable file system, with those operations made atomic that are so on a real one.
type disk struct {
	*vfs.MemFS
	mu      sync.Mutex
	renamed [][2]string
}

func newDisk() *disk { return &disk{MemFS: vfs.NewCrashableMem()} }

func (d *disk) Link(oldname, newname string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.MemFS.Link(oldname, newname)
}

func (d *disk) Lock(name string) (io.Closer, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.MemFS.Lock(name)
}

func (d *disk) Rename(oldname, newname string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.renamed = append(d.renamed, [2]string{oldname, newname})
	return d.MemFS.Rename(oldname, newname)
}

func (d *disk) Stat(name string) (vfs.FileInfo, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.MemFS.Stat(name)
}

// crash returns what is left after a loss of power, in which each block and
// name that was not synced survives with a chance of keep percent.
func (d *disk) crash(keep int, r *rand.Rand) *disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	left := &disk{MemFS: d.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: keep, RNG: r})}
	for _, names := range d.renamed {
		if _, err := left.Stat(names[1]); err == nil {
			_ = left.Remove(names[0]) // A rename survives whole or not at all.
		}
	}
	return left
}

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
