package file

import (
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/zeebo/xxh3"

	"github.com/asofdb/asof/sql/sqlerr"
)

// version is what the file system says of a file, and changes when it is written.
type version struct {
	inode    uint64
	size     int64
	modified int64 // in nanoseconds since 1970
}

func versionOf(info fs.FileInfo) version {
	v := version{size: info.Size(), modified: info.ModTime().UnixNano()}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		v.inode = stat.Ino
	}
	return v
}

// input is an open file, of which the first size bytes are read.
type input struct {
	*os.File
	path string // as shown to the user
	version
	// sample is the digest of those bytes, as last confirmed when the file was at checked.
	sample  uint64
	checked version
}

func (t *table) stat(path string) (resolved string, _ fs.FileInfo, err error) {
	if resolved, err = t.env.Resolve(path); err != nil {
		return "", nil, err
	}
	info, err := os.Stat(resolved)
	if errors.Is(err, fs.ErrNotExist) {
		missing := sqlerr.New(sqlerr.UndefinedFile, "path %q does not exist", path)
		if resolved != path {
			missing = missing.Hint("It was looked for at %s.", resolved)
		}
		return "", nil, missing
	} else if err != nil {
		return "", nil, failed("read", path, err)
	}
	return resolved, info, nil
}

func isMissing(err error) bool { return err != nil && sqlerr.From(err).Code == sqlerr.UndefinedFile }

func notRegular(path string) error {
	return sqlerr.New(sqlerr.WrongObjectType, "%q is not a regular file", path).
		Hint("A source must be able to read its input again from any position.")
}

// open refuses what is not a regular file before opening it, which for a pipe would block.
func (t *table) open(path string) (*input, error) {
	resolved, info, err := t.stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, notRegular(path)
	}
	f, err := os.Open(resolved)
	if err != nil {
		return nil, failed("open", path, err)
	}
	if info, err = f.Stat(); err != nil {
		f.Close()
		return nil, failed("open", path, err)
	}
	return &input{File: f, path: path, version: versionOf(info), checked: versionOf(info)}, nil
}

// fill reads all of buf from an offset.
func (in *input) fill(buf []byte, offset int64) error {
	switch _, err := in.ReadAt(buf, offset); {
	case errors.Is(err, io.EOF):
		return changed(in.path, "truncated")
	case err != nil:
		return failed("read", in.path, err)
	}
	return nil
}

var errChanged = errors.New("after reading began")

func changed(path, how string) *sqlerr.Error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "file %q was %s %w", path, how, errChanged).
		Hint("Put the file back, or drop the job and create it again.")
}

// sampleSize is how much of each end of a file goes into its digest.
const sampleSize = 8 << 10

// digest covers the start and the end of the first size bytes. So a file that is
// copied, touched or added to is the same file, and one that is rewritten is not.
func (in *input) digest(size int64) (uint64, error) {
	n := min(size, sampleSize)
	b := newBuffer(2 * sampleSize)
	defer b.release()
	if err := in.fill(b.data[:n], 0); err != nil {
		return 0, err
	}
	if err := in.fill(b.data[n:2*n], size-n); err != nil {
		return 0, err
	}
	return xxh3.Hash(b.data[:2*n]), nil
}

// cutAt limits the input to its first size bytes, and takes their digest.
func (in *input) cutAt(size int64) (err error) {
	in.size = size
	in.sample, err = in.digest(size)
	return err
}

// confirm fails if the file has been rewritten in place, so that what was just
// read may belong to other content than what was read before.
func (in *input) confirm() error {
	info, err := in.Stat()
	if err != nil {
		return failed("read", in.path, err)
	}
	if now := versionOf(info); now != in.checked {
		sample, err := in.digest(in.size)
		if err != nil {
			return err
		}
		if sample != in.sample {
			return changed(in.path, "replaced")
		}
		in.checked = now
	}
	return nil
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum extends sum, which is that of the bytes before from, up to end.
func (in *input) checksum(stopped func() error, sum uint32, from, end int64) (uint32, error) {
	b := newBuffer(largestBuffer)
	defer b.release()
	for ; from < end; from += largestBuffer {
		part := b.data[:min(end-from, largestBuffer)]
		if err := stopped(); err != nil {
			return 0, err
		}
		if err := in.fill(part, from); err != nil {
			return 0, err
		}
		sum = crc32.Update(sum, castagnoli, part)
	}
	return sum, nil
}
