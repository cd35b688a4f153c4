package file

import (
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

// startWriteback has the disk begin on a part of a file. It promises nothing:
// the sync that follows waits for it, and reports its errors.
func startWriteback(f vfs.File, offset, size int64) {
	if fd := f.Fd(); fd != vfs.InvalidFd {
		_ = unix.SyncFileRange(int(fd), offset, size, unix.SYNC_FILE_RANGE_WRITE)
	}
}
