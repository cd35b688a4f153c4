package file

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/asofdb/asof/sql/sqlerr"
)

// text is the content of a file as UTF-8. Positions in a file count its bytes.
//
// Content that has to be decompressed or converted is a stream. It can only be
// read forwards, so going on from a position means passing over all before it.
type text struct {
	in *input
	// stream is nil if the file's own bytes are the text.
	stream io.Reader
	raw    *io.SectionReader
	// ahead holds what has been taken from stream, from the offset base on.
	ahead []byte
	base  int64
	ended bool
	// cutShort is set once a compressed file has ended before its stream did.
	cutShort bool
}

const (
	gzipMagic     = "\x1f\x8b"
	byteOrderMark = "\xef\xbb\xbf"
	magicSize     = 8
)

// openText reads content that does not show its encoding in charset, or if that is nil, as UTF-8.
func openText(in *input, charset encoding.Encoding) (*text, error) {
	t := &text{in: in, raw: io.NewSectionReader(in, 0, in.size)}
	magic := make([]byte, min(in.size, magicSize))
	if err := in.fill(magic, 0); err != nil {
		return nil, err
	}
	source := io.Reader(t.raw)
	if bytes.HasPrefix(magic, []byte(gzipMagic)) {
		unzipped, err := gzip.NewReader(t.raw)
		if err != nil {
			t.stream = bytes.NewReader(nil)
			return t, t.stop(err)
		}
		peeking := bufio.NewReaderSize(unzipped, magicSize)
		magic, _ = peeking.Peek(magicSize) // An error comes again with the next read.
		source, t.stream = peeking, peeking
	}
	charset, err := charsetOf(in.path, magic, charset)
	if charset != nil {
		t.stream = charset.NewDecoder().Reader(source)
	}
	return t, err
}

var (
	utf16LE, utf16BE = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)

	marks = []struct {
		magic   string
		charset encoding.Encoding
	}{
		{byteOrderMark, nil},
		{"\xff\xfe\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
		{"\x00\x00\xfe\xff", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
		{"\xff\xfe", utf16LE},
		{"\xfe\xff", utf16BE},
	}

	foreign = []struct{ magic, what, fix string }{
		{gzipMagic, "compressed with gzip twice", "Decompress it once."},
		{"\x28\xb5\x2f\xfd", "compressed with zstd", "Decompress it, or compress it with gzip."},
		{"\xfd7zXZ\x00", "compressed with xz", "Decompress it, or compress it with gzip."},
		{"BZh91AY&", "compressed with bzip2", "Decompress it, or compress it with gzip."},
		{"PK\x03\x04", "a zip archive or a spreadsheet", "Extract it, or save the sheet as CSV."},
		{"\xd0\xcf\x11\xe0", "an Office document", "Save the sheet as CSV."},
		{"PAR1\x15", "a Parquet file", "Export it as JSON or CSV."},
		{"Obj\x01", "an Avro container", "Export it as JSON or CSV."},
	}
)

// charsetOf refuses content that is plainly not text.
func charsetOf(path string, magic []byte, declared encoding.Encoding) (encoding.Encoding, error) {
	for _, f := range foreign {
		if bytes.HasPrefix(magic, []byte(f.magic)) {
			return nil, sqlerr.New(sqlerr.BadFileFormat, "file %q is %s, and only text and gzip can be read", path, f.what).Hint("%s", f.fix)
		}
	}
	for _, m := range marks {
		if bytes.HasPrefix(magic, []byte(m.magic)) {
			return m.charset, nil
		}
	}
	switch {
	case declared != nil || len(magic) < 4:
	case magic[0] != 0 && magic[1] == 0 && magic[2] != 0 && magic[3] == 0:
		return utf16LE, nil
	case magic[0] == 0 && magic[1] != 0 && magic[2] == 0 && magic[3] != 0:
		return utf16BE, nil
	}
	return declared, nil
}

// read returns up to size bytes from offset, and whether they reach the end. The
// offset is never less than that of the call before.
func (t *text) read(ctx context.Context, offset int64, size int) (b *buffer, end bool, err error) {
	if t.stream == nil {
		b = newBuffer(int(min(int64(size), t.in.size-offset)))
		err, end = t.in.fill(b.data, offset), offset+int64(len(b.data)) == t.in.size
	} else if err = t.seek(ctx, offset); err == nil {
		err = t.take(size)
		b = newBuffer(min(size, len(t.ahead)))
		end = copy(b.data, t.ahead) == len(t.ahead) && t.ended
	}
	// A rewritten file is the cause, if there is one, of any other error.
	if rewritten := t.in.confirm(); rewritten != nil {
		err = rewritten
	}
	if err != nil {
		b.release()
		return nil, false, err
	}
	return b, end, nil
}

// seek drops what lies before offset.
func (t *text) seek(ctx context.Context, offset int64) error {
	for {
		n := min(offset-t.base, int64(len(t.ahead)))
		t.ahead, t.base = t.ahead[:copy(t.ahead, t.ahead[n:])], t.base+n
		if t.base == offset {
			return nil
		}
		if t.ended {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "file %q has less text than was read from it before", t.in.path).
				Hint("Check that '%s' has not changed.", charsetOption.Key)
		}
		if err := errors.Join(ctx.Err(), t.take(largestBuffer)); err != nil {
			return err
		}
	}
}

// take has ahead hold size bytes, or all that are left.
func (t *text) take(size int) error {
	if cap(t.ahead) < size || cap(t.ahead) > largestBuffer && max(size, len(t.ahead)) <= largestBuffer {
		t.ahead = append(make([]byte, 0, max(size, len(t.ahead))), t.ahead...)
	}
	for len(t.ahead) < size && !t.ended {
		n, err := t.stream.Read(t.ahead[len(t.ahead):size])
		if t.ahead = t.ahead[:len(t.ahead)+n]; err != nil {
			return t.stop(err)
		}
	}
	return nil
}

// stop takes in the error with which the stream ended.
func (t *text) stop(err error) error {
	t.cutShort = errors.Is(err, io.ErrUnexpectedEOF)
	if t.ended = t.cutShort || errors.Is(err, io.EOF); t.ended {
		return nil
	}
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return failed("read", t.in.path, err)
	}
	return sqlerr.New(sqlerr.BadFileFormat, "file %q is damaged: %w", t.in.path, err).
		Hint("Rows that were read from it may be wrong. Get a sound copy of it.")
}

// progress returns about how far into the file's own bytes an offset lies.
func (t *text) progress(offset int64) int64 {
	if t.stream != nil {
		offset, _ = t.raw.Seek(0, io.SeekCurrent)
	}
	return offset
}
