package checkpoint

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"path"
	"syscall"

	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Every stored object is an envelope:
//
//	"ASOF"  kind (1 byte)  version (1)  payload length (8, big-endian)  payload  SHA-256 of all before
const (
	magic         = "ASOF"
	formatVersion = 1
	headerSize    = len(magic) + 2 + 8
	envelopeSize  = int64(headerSize + sha256.Size)
)

// kind says what an object holds. The numbers are stored.
type kind byte

const (
	kindManifest kind = iota + 1
	kindSegment       // changelog records
	kindPage          // a list of segments
	kindBase          // the list of a materialization's files
	kindFile          // one of those files
	kindBlob          // a part or an output
	kindSeal          // nothing; its name says which manifest was the last
)

func (k kind) String() string {
	return [...]string{"", "manifest", "log", "page", "base", "file", "blob", "seal"}[k]
}

type digest = [sha256.Size]byte

// ref names an object and pins its content. The zero value names none.
type ref struct {
	name   string // relative to the series' folder
	digest digest
}

// folder reads and writes the envelopes of one series.
type folder struct {
	storage storage.Storage
	name    string
}

func (f folder) path(name string) string   { return path.Join(f.name, name) }
func (f folder) locate(name string) string { return f.storage.Locate(f.path(name)) }

// describe returns what errors call an object.
func (f folder) describe(name string) string { return "checkpoint file " + f.locate(name) }

// put stores the concatenation of payload.
func (f folder) put(ctx context.Context, name string, k kind, payload ...[]byte) (ref, error) {
	var size int64
	for _, p := range payload {
		size += int64(len(p))
	}
	return f.putStream(ctx, name, k, size, func(w io.Writer) error {
		for _, p := range payload {
			if _, err := w.Write(p); err != nil {
				return err
			}
		}
		return nil
	})
}

// putStream stores the size bytes that payload writes, hashing them on their way.
func (f folder) putStream(ctx context.Context, name string, k kind, size int64, payload func(io.Writer) error) (ref, error) {
	r := ref{name: name}
	err := f.storage.Create(ctx, f.path(name), func(w io.Writer) error {
		hash := sha256.New()
		out := &pacedWriter{ctx: ctx, w: io.MultiWriter(hash, w)}
		header := binary.BigEndian.AppendUint64(append([]byte(magic), byte(k), formatVersion), uint64(size))
		if _, err := out.Write(header); err != nil {
			return err
		}
		if err := payload(out); err != nil {
			return err
		}
		if out.written != int64(headerSize)+size {
			return io.ErrUnexpectedEOF
		}
		_, err := w.Write(hash.Sum(r.digest[:0]))
		return err
	})
	return r, f.failed("write", name, err)
}

// pacedWriter writes in pieces that stay in the CPU's cache, and stops when ctx ends.
type pacedWriter struct {
	ctx     context.Context
	w       io.Writer
	written int64
}

func (w *pacedWriter) Write(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		if err = w.ctx.Err(); err == nil {
			var m int
			m, err = w.w.Write(p[n:min(len(p), n+256<<10)])
			n += m
		}
	}
	w.written += int64(n)
	return n, err
}

// get returns the payload of the object that r pins.
func (f folder) get(ctx context.Context, r ref, k kind) ([]byte, error) {
	payload, got, err := f.getNamed(ctx, r.name, k)
	if err != nil {
		return nil, err
	}
	return payload, f.pinned(r, got)
}

// getNamed returns the payload of an object that nothing pins, and its digest.
func (f folder) getNamed(ctx context.Context, name string, k kind) (payload []byte, d digest, err error) {
	d, err = f.read(ctx, name, k, func(r io.Reader, size int64) error {
		payload = make([]byte, size)
		_, err := io.ReadFull(r, payload)
		return err
	})
	return payload, d, err
}

// getStream copies a payload to w, which must not be used unless the result is nil.
func (f folder) getStream(ctx context.Context, r ref, k kind, w io.Writer) error {
	got, err := f.read(ctx, r.name, k, func(r io.Reader, size int64) error {
		_, err := io.CopyBuffer(&pacedWriter{ctx: ctx, w: w}, r, make([]byte, min(size+1, 256<<10)))
		return err
	})
	if err != nil {
		return err
	}
	return f.pinned(r, got)
}

func (f folder) pinned(r ref, got digest) error {
	if got != r.digest {
		return f.damaged(r.name, "it is not the file that the checkpoint names")
	}
	return nil
}

func (f folder) read(ctx context.Context, name string, k kind, payload func(io.Reader, int64) error) (d digest, err error) {
	file, size, err := f.storage.Open(ctx, f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return d, f.missing(name)
	}
	if err != nil {
		return d, f.failed("read", name, err)
	}
	defer file.Close()
	if size -= envelopeSize; size < 0 {
		return d, f.damaged(name, "it is cut short")
	}
	hash := sha256.New()
	in := io.TeeReader(file, hash)
	var header [headerSize]byte
	if _, err := io.ReadFull(in, header[:]); err != nil {
		return d, f.failed("read", name, err)
	}
	switch version := header[len(magic)+1]; {
	case string(header[:len(magic)]) != magic:
		return d, f.damaged(name, "it does not start as a checkpoint file does")
	case version > formatVersion:
		return d, sqlerr.New(sqlerr.FeatureNotSupported, "%s has format version %d, and this asof reads up to version %d",
			f.describe(name), version, formatVersion).Hint("Use the asof that wrote it, or a later one.")
	case kind(header[len(magic)]) != k:
		return d, f.damaged(name, "it is not a "+k.String()+" file")
	case binary.BigEndian.Uint64(header[len(magic)+2:]) != uint64(size):
		return d, f.damaged(name, "it is not as long as it says")
	}
	if err = payload(io.LimitReader(in, size), size); err == nil {
		_, err = io.ReadFull(file, d[:])
	}
	if err != nil {
		return d, f.failed("read", name, err)
	}
	if !bytes.Equal(hash.Sum(nil), d[:]) {
		return d, f.damaged(name, "its digest does not match its content")
	}
	return d, nil
}

func (f folder) list(ctx context.Context, sub string) ([]string, error) {
	names, err := f.storage.List(ctx, f.path(sub))
	return names, f.failed("list", sub, err)
}

func (f folder) delete(ctx context.Context, name string) error {
	return f.failed("remove", name, f.storage.Delete(ctx, f.path(name)))
}

func (f folder) damaged(name, reason string) error {
	return sqlerr.New(sqlerr.DataCorrupted, "%s is damaged: %s", f.describe(name), reason)
}

func (f folder) missing(name string) error {
	return sqlerr.New(sqlerr.UndefinedFile, "%s is missing: %w", f.describe(name), fs.ErrNotExist)
}

// failed names the object in an error from storage. It returns nil for nil.
func (f folder) failed(verb, name string, err error) error {
	code := sqlerr.IOError
	switch {
	case err == nil, errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, syscall.ENOSPC):
		code = sqlerr.DiskFull
	}
	return sqlerr.New(code, "could not %s %s: %w", verb, f.locate(name), err)
}
