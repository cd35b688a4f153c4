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
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/asofdb/asof/sql/sqlerr"
)

// Every stored object is an envelope:
//
//	"ASOF"  kind (1 byte)  version (1)  payload length (8, big-endian)  payload  SHA-256 of all before
const (
	magic        = "ASOF"
	headerSize   = len(magic) + 2 + 8
	envelopeSize = int64(headerSize + sha256.Size)
	// flinkMagic starts the _metadata file of Flink's savepoints.
	flinkMagic = "\x49\x60\x67\x2d"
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
	kindSeal          // nothing; its name says that a manifest was written
	kindPacked        // changelog records, compressed
)

var extensions = []string{"", "manifest", "log", "page", "base", "file", "blob", "seal", "logz"}

func (k kind) String() string { return extensions[k] }

// kindOf returns the kind that a name says, or 0.
func kindOf(name string) kind {
	if name == savepointManifest {
		return kindManifest
	}
	return kind(max(0, slices.Index(extensions, strings.TrimPrefix(path.Ext(name), "."))))
}

// version returns the format that is written, and the newest that is read.
func (k kind) version() byte {
	if k == kindManifest {
		return 2
	}
	return 1
}

type header struct {
	kind    kind
	version byte
	size    int64 // of the payload
}

func newHeader(k kind, size int64) header { return header{k, k.version(), size} }

func (h header) encode() []byte {
	return binary.BigEndian.AppendUint64(append([]byte(magic), byte(h.kind), h.version), uint64(h.size))
}

type digest = [sha256.Size]byte

// ref names an object and pins its content. The zero value names none.
type ref struct {
	name   string // relative to the series' folder
	digest digest
}

// put stores the concatenation of payload.
func (f folder) put(ctx context.Context, name string, k kind, payload ...[]byte) (ref, error) {
	return f.putStream(ctx, name, newHeader(k, totalSize(payload)), func(w io.Writer) error {
		for _, p := range payload {
			if _, err := w.Write(p); err != nil {
				return err
			}
		}
		return nil
	})
}

func totalSize(chunks [][]byte) (size int64) {
	for _, c := range chunks {
		size += int64(len(c))
	}
	return size
}

var writeBuffers = sync.Pool{New: func() any { return new([]byte) }}

// putStream stores the bytes that payload writes, hashing them on their way.
func (f folder) putStream(ctx context.Context, name string, h header, payload func(io.Writer) error) (ref, error) {
	r := ref{name: name}
	if f.frozen {
		return r, f.failed("write", name, fs.ErrPermission)
	}
	s, at := f.resolve(name)
	request, done := lingering(ctx)
	defer done()
	err := s.Create(request, at, func(w io.Writer) error {
		size := 64 << 10
		if f.buffer > 0 {
			size = int(min(int64(f.buffer), h.size+envelopeSize))
		}
		buffer := writeBuffers.Get().(*[]byte)
		defer writeBuffers.Put(buffer)
		*buffer = slices.Grow((*buffer)[:0], size)
		out, hash := &bufferedWriter{ctx: ctx, w: w, buffer: (*buffer)[:0:size]}, sha256.New()
		hashed := io.MultiWriter(hash, out)
		if _, err := hashed.Write(h.encode()); err != nil {
			return err
		}
		if err := payload(hashed); err != nil {
			return err
		}
		if out.written != int64(headerSize)+h.size {
			return io.ErrUnexpectedEOF
		}
		if _, err := out.Write(hash.Sum(r.digest[:0])); err != nil {
			return err
		}
		return out.flush()
	})
	return r, f.failed("write", name, err)
}

// lingering returns a context that outlasts the cancellation of ctx by a moment, unless
// ctx has a deadline. A write that was dropped once it had been sent could land after
// the deletion of its object.
func lingering(ctx context.Context) (context.Context, func()) {
	const grace = time.Second
	if _, timed := ctx.Deadline(); timed {
		return ctx, func() {}
	}
	request, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return request, func() {
		stop()
		cancel()
	}
}

// bufferedWriter passes on full buffers, never more at once, and stops when ctx ends.
type bufferedWriter struct {
	ctx     context.Context
	w       io.Writer
	buffer  []byte
	written int64
}

func (w *bufferedWriter) Write(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		m := min(len(p)-n, cap(w.buffer)-len(w.buffer))
		if w.buffer, n = append(w.buffer, p[n:n+m]...), n+m; len(w.buffer) == cap(w.buffer) {
			err = w.flush()
		}
	}
	w.written += int64(n)
	return n, err
}

func (w *bufferedWriter) flush() (err error) {
	if err = w.ctx.Err(); err == nil && len(w.buffer) > 0 {
		_, err = w.w.Write(w.buffer)
	}
	w.buffer = w.buffer[:0]
	return err
}

// get returns the payload of the object that r pins.
func (f folder) get(ctx context.Context, r ref, k kind) ([]byte, error) {
	payload, _, got, err := f.getNamed(ctx, r.name, k)
	if err != nil {
		return nil, err
	}
	return payload, f.pinned(r, got)
}

// getNamed returns the payload of an object that nothing pins, its format version and its digest.
func (f folder) getNamed(ctx context.Context, name string, k kind) (payload []byte, version byte, d digest, err error) {
	d, err = f.read(ctx, name, k, func(r io.Reader, h header) error {
		payload, version = make([]byte, h.size), h.version
		_, err := io.ReadFull(r, payload)
		return err
	})
	return payload, version, d, err
}

// getStream copies a payload to w, which must not be used after an error, and returns its size.
func (f folder) getStream(ctx context.Context, r ref, w io.Writer) (size int64, err error) {
	got, err := f.read(ctx, r.name, kindOf(r.name), func(r io.Reader, h header) error {
		size = h.size
		return copyPayload(w, r, size)
	})
	if err != nil {
		return 0, err
	}
	return size, f.pinned(r, got)
}

func (f folder) pinned(r ref, got digest) error {
	if got != r.digest {
		return f.damaged(r.name, "it is not the file that the checkpoint names")
	}
	return nil
}

// open returns an object and the size of its payload.
func (f folder) open(ctx context.Context, name string) (io.ReadCloser, int64, error) {
	s, at := f.resolve(name)
	file, size, err := s.Open(ctx, at)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, 0, f.missing(name)
	case err != nil:
		return nil, 0, f.failed("read", name, err)
	case size < envelopeSize:
		_ = file.Close()
		return nil, 0, f.damaged(name, "it is cut short")
	}
	return file, size - envelopeSize, nil
}

func (f folder) read(ctx context.Context, name string, k kind, payload func(io.Reader, header) error) (d digest, err error) {
	file, size, err := f.open(ctx, name)
	if err != nil {
		return d, err
	}
	defer file.Close()
	hash := sha256.New()
	in := io.TeeReader(contextReader{ctx, file}, hash)
	var start [headerSize]byte
	if _, err := io.ReadFull(in, start[:]); err != nil {
		return d, f.failed("read", name, err)
	}
	h := header{kind(start[len(magic)]), start[len(magic)+1], int64(binary.BigEndian.Uint64(start[len(magic)+2:]))}
	switch {
	case string(start[:len(magic)]) == flinkMagic:
		return d, sqlerr.New(sqlerr.FeatureNotSupported, "%s was written by Flink, whose state asof cannot read", f.describe(name)).
			Hint("Start the job from the offsets that the Flink job has committed, with 'scan.startup.mode' = 'group-offsets'.")
	case string(start[:len(magic)]) != magic:
		return d, f.damaged(name, "it does not start as a checkpoint file does")
	case h.version > k.version():
		return d, sqlerr.New(sqlerr.FeatureNotSupported, "%s has format version %d, and this asof reads up to version %d",
			f.describe(name), h.version, k.version()).Hint("Use the asof that wrote it, or a later one.")
	case h.kind != k:
		return d, f.damaged(name, "it is not a "+k.String()+" file")
	case h.size != size:
		return d, f.damaged(name, "it is not as long as it says")
	}
	if err = payload(io.LimitReader(in, size), h); err == nil {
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

type contextReader struct {
	ctx context.Context
	r   io.Reader
}

func (r contextReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.r.Read(p)
}
