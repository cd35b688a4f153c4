// Package simdisk is a disk in memory that tests can crash.
package simdisk

import (
	"io"
	"math/rand/v2"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Disk is Pebble's crashable file system, made safe to crash while it is in use.
//
// Pebble's Link, Lock and ReuseForWrite take a read lock twice, and deadlock
// with a crash that comes in between. Its Rename shows neither name for a
// moment. So those, Stat and Crash exclude each other here.
type Disk struct {
	vfs.FS
	mem *vfs.MemFS

	mu      sync.Mutex
	renamed [][2]string
}

// New returns an empty disk.
func New() *Disk { return wrap(vfs.NewCrashableMem()) } //nolint:forbidigo // This is the safe wrapper.

func wrap(mem *vfs.MemFS) *Disk { return &Disk{FS: mem, mem: mem} }

func (d *Disk) Link(oldname, newname string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.mem.Link(oldname, newname)
}

func (d *Disk) Lock(name string) (io.Closer, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.mem.Lock(name)
}

func (d *Disk) ReuseForWrite(oldname, newname string, category vfs.DiskWriteCategory) (vfs.File, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.mem.ReuseForWrite(oldname, newname, category)
}

func (d *Disk) Rename(oldname, newname string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.renamed = append(d.renamed, [2]string{oldname, newname})
	return d.mem.Rename(oldname, newname)
}

func (d *Disk) Stat(name string) (vfs.FileInfo, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.mem.Stat(name)
}

// Crash returns what is left after a loss of power, in which each block and
// name that was not synced survives with a chance of keep percent. d goes on as it was.
func (d *Disk) Crash(keep int, r *rand.Rand) *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	left := wrap(d.mem.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: keep, RNG: r}))
	for _, names := range d.renamed {
		if _, err := left.Stat(names[1]); err == nil {
			_ = left.Remove(names[0]) // A rename survives whole or not at all.
		}
	}
	return left
}

// Synced returns a disk with only what was synced.
func (d *Disk) Synced() *Disk { return d.Crash(0, nil) }

// Copy returns a disk with all that was written.
func (d *Disk) Copy() *Disk { return d.Crash(100, rand.New(rand.NewPCG(0, 0))) }
