package file

import (
	"bytes"
	"context"
	"math"
	"slices"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

const (
	// maxOpenFiles stay open between their turns. Any others are opened for each.
	maxOpenFiles = 32
	// oversizedPrefix is the most that is kept of a line that is too long.
	oversizedPrefix = 4 << 10
)

// reader reads each chunk straight into the buffer that the chunk keeps. What
// follows the last line that it takes is read again for the next, so all that
// it remembers of a file is a position.
type reader struct {
	source    *source
	decoder   *format.TableDecoder
	batchSize int
	maxLine   int
	ends      []connector.End
	// inTurns is unset if the files are one log, to be read in the order of their names.
	inTurns bool

	waiting   []*cursor // the unfinished files, the next first
	openFiles int
	readSize  int // about what a batch takes
}

// cursor is a position in a file.
type cursor struct {
	connector.Partition
	in   *input // nil while closed
	line int64  // the number of the line at Offset, or 0 if that is not known
}

func (s *source) Open(spec connector.ReadSpec, from []connector.Partition) (connector.Reader, error) {
	decoder, err := s.binding.NewDecoder(spec.Columns)
	if err != nil {
		return nil, err
	}
	r := &reader{
		source: s, decoder: decoder, batchSize: max(spec.BatchSize, 1), maxLine: s.env.MaxRecordSize,
		inTurns: s.Stream() == types.AppendOnly, readSize: largestBuffer,
	}
	if r.maxLine <= 0 {
		r.maxLine = math.MaxInt32
	}
	for _, p := range slices.SortedFunc(slices.Values(from), byName) {
		r.ends = append(r.ends, connector.End{Start: p, Offset: p.Stop})
		if c := (&cursor{Partition: p}); !p.Ended() {
			if p.Offset == 0 {
				c.line = 1
			}
			r.waiting = append(r.waiting, c)
		}
	}
	return r, nil
}

// Ends needs no new listing, since the files and their ends were fixed by Start.
func (r *reader) Ends(context.Context) ([]connector.End, error) { return slices.Clone(r.ends), nil }

func (r *reader) Commit([]connector.Partition) {}

func (r *reader) Close() {
	for _, c := range r.waiting {
		r.close(c)
	}
}

func (r *reader) close(c *cursor) {
	if c.in != nil {
		c.in.Close()
		c.in = nil
		r.openFiles--
	}
}

func (r *reader) open(c *cursor) error {
	in, err := r.source.open(c.Name)
	if err != nil {
		return err
	}
	identity, err := in.identify(c.Stop)
	if err == nil && identity != c.Identity {
		err = changed(c.Name, "replaced")
	}
	if err != nil {
		in.Close()
		return err
	}
	c.in = in
	r.openFiles++
	return nil
}

func (r *reader) Read(ctx context.Context) (connector.Chunk, error) {
	if len(r.waiting) == 0 {
		<-ctx.Done()
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c := r.waiting[0]
	if c.in == nil {
		if err := r.open(c); err != nil {
			return nil, err
		}
	}
	chunk, err := r.next(ctx, c)
	if err != nil {
		return nil, err
	}
	if c.Ended() || r.openFiles > maxOpenFiles {
		r.close(c)
	}
	if c.Ended() {
		r.waiting = r.waiting[1:]
	} else if r.inTurns {
		r.waiting = append(r.waiting[1:], c)
	}
	return chunk, nil
}

// next reads a chunk at c, and moves c past it.
func (r *reader) next(ctx context.Context, c *cursor) (*chunk, error) {
	for size := int64(r.readSize); ; size *= 4 {
		size = min(size, c.Stop-c.Offset, max(largestBuffer, int64(r.maxLine)+int64(len(byteOrderMark+"\r\n"))))
		k := &chunk{decoder: r.decoder, in: c.in, start: c.Offset, line: c.line, buffer: newBuffer(int(size))}
		if err := c.in.fill(k.data, c.Offset); err != nil {
			k.Release()
			return nil, err
		}
		used, lines, tooLong := r.split(k, c.Offset+size == c.Stop)
		if used == 0 && tooLong {
			return r.skipLine(ctx, c, k)
		}
		if used > 0 {
			perBatch := int64(used) * int64(min(r.batchSize, largestBuffer)) / int64(max(len(k.records), 1))
			r.readSize = int(min(perBatch+perBatch/32+512, largestBuffer))
			k.after = c.advance(int64(used), lines)
			return k, nil
		}
		k.Release()
	}
}

func (c *cursor) advance(bytes, lines int64) connector.Partition {
	if c.Offset += bytes; c.line > 0 {
		c.line += lines
	}
	return c.Partition
}

const byteOrderMark = "\xef\xbb\xbf"

// split makes records of the whole lines at the start of k.data, up to a batch
// of them or one that is too long. It returns the bytes and lines that it used.
func (r *reader) split(k *chunk, endsFile bool) (used int, lines int64, tooLong bool) {
	for data := k.data; used < len(data) && len(k.records) < r.batchSize; lines++ {
		line := data[used:]
		n := bytes.IndexByte(line, '\n')
		whole := n >= 0 || endsFile
		if n >= 0 {
			line = line[:n]
		}
		next := min(used+len(line)+1, len(data))
		if len(line) > 0 && line[len(line)-1] == '\r' {
			line = line[:len(line)-1]
		}
		if used == 0 && k.start == 0 {
			line = bytes.TrimPrefix(line, []byte(byteOrderMark))
		}
		if tooLong = len(line) > r.maxLine; tooLong || !whole {
			break
		}
		if len(line) > 0 && (line[0] > ' ' || len(bytes.TrimLeft(line, " \t\r")) > 0) {
			k.records = append(k.records, format.Record{Value: line, Time: vector.NoTime})
		}
		used = next
	}
	return used, lines, tooLong
}

// skipLine moves c past a line that is too long, whose start is in read, and
// returns a chunk that rejects it.
func (r *reader) skipLine(ctx context.Context, c *cursor, read *chunk) (*chunk, error) {
	defer read.Release()
	prefix := bytes.Clone(read.data[:min(r.maxLine, oversizedPrefix)])
	length, window := int64(0), read.data
	for {
		if n := bytes.IndexByte(window, '\n'); n >= 0 {
			length += int64(n)
			break
		}
		if length += int64(len(window)); c.Offset+length == c.Stop {
			break
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		window = read.data[:min(int64(cap(read.data)), c.Stop-c.Offset-length)]
		if err := c.in.fill(window, c.Offset+length); err != nil {
			return nil, err
		}
	}
	k := &chunk{
		decoder: r.decoder, in: c.in, start: c.Offset, line: c.line, reject: format.TooLarge(length, r.maxLine),
		buffer: &buffer{data: prefix, records: []format.Record{{Value: prefix}}},
	}
	k.after = c.advance(min(length+1, c.Stop-c.Offset), 1)
	return k, nil
}
