package file

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/sql/sqlerr"
)

const (
	// A file's layout is worked out from as little of its start as will do.
	smallestHead = 4 << 10
	largestHead  = 1 << 20
	// keptOfOversized is the most that is kept of a record that is too long.
	keptOfOversized = 4 << 10
)

// cutter is what the cursors of one reader share.
type cutter struct {
	*table
	columns   []int
	decoder   *format.TableDecoder
	batchSize int
	maxRecord int
	readSize  int // about what a batch takes
	cut       format.Cut
}

func (t *table) newCutter(spec connector.ReadSpec) (*cutter, error) {
	decoder, err := t.binding.NewDecoder(spec.Columns)
	return &cutter{
		table: t, columns: spec.Columns, decoder: decoder, batchSize: max(spec.BatchSize, 1),
		maxRecord: cmp.Or(t.env.MaxRecordSize, math.MaxInt32), readSize: largestBuffer,
	}, err
}

// position is all that is needed to go on in a file.
type position struct {
	// offset and lines count the bytes and the line ends of the text that has been used.
	offset, lines int64
	// head is how much text gave the layout, or 0 if none has. The same text
	// gives the same layout, however the file has grown.
	head int
	// skip is a Splitter's state inside a record that has been dealt with, or 0.
	skip uint64
	// early is set if that record was taken for the file's last, so that any more of it is a fault.
	early bool
}

// cursor reads each chunk straight into the buffer that the chunk keeps. What
// follows the last record that it takes is read again for the next.
type cursor struct {
	*cutter
	position
	text    *text // nil while closed
	layout  *format.Layout
	decoder *format.TableDecoder
	// done is set once all has been read that can be. With held, that leaves the
	// start of a record, which the file's writer may yet finish.
	done, held bool
}

func (c *cursor) open(in *input) (err error) {
	if c.text, err = openText(in, c.charset); err != nil {
		c.text = nil
		in.Close()
	}
	return err
}

func (c *cursor) close() {
	if c.text != nil {
		c.text.in.Close()
		c.text = nil
	}
}

// next returns the chunk at the position, which may have no records, and moves past it.
func (c *cursor) next(ctx context.Context) (*chunk, error) {
	if c.layout == nil {
		if k, err := c.inspect(ctx); k != nil || err != nil {
			return k, err
		}
	}
	if c.skip != 0 {
		return c.skipRest(ctx)
	}
	// The slack is for what a Splitter looks at around a record.
	largest := max(largestBuffer, c.maxRecord+keptOfOversized)
	for size := c.readSize; ; size = min(4*size, largest) {
		k, end, err := c.read(ctx, size)
		if err != nil {
			return nil, err
		}
		used := c.split(k, end && c.isComplete())
		switch {
		case used > 0:
			perBatch := int64(used) * int64(min(c.batchSize, largestBuffer)) / int64(max(len(k.records), 1))
			c.readSize = int(min(perBatch+perBatch/32+512, largestBuffer))
			c.done = end && used == len(k.data) && !c.text.cutShort
			return k, nil
		case end:
			if err := c.finish(k); err != nil {
				k.Release()
				return nil, err
			}
			return k, nil
		case size == largest:
			k.refuse(k.data[:min(c.maxRecord, keptOfOversized)], c.tooLarge())
			used, c.skip = c.layout.Skip(k.data, 0)
			c.advance(k.data[:used])
			return k.detached(), nil
		}
		k.Release()
	}
}

// isComplete reports whether the end of the text is known to end a record.
func (c *cursor) isComplete() bool { return c.follow == nil && !c.text.cutShort }

func (c *cursor) read(ctx context.Context, size int) (k *chunk, end bool, err error) {
	b, end, err := c.text.read(ctx, c.offset, size)
	if err != nil {
		return nil, false, err
	}
	k = &chunk{buffer: b, decoder: c.cutter.decoder, in: c.text.in, start: c.offset, line: c.lines + 1, newline: '\n'}
	if c.layout != nil {
		k.decoder, k.newline = c.decoder, c.layout.Newline
	}
	return k, end, nil
}

func (c *cursor) advance(used []byte) {
	c.offset += int64(len(used))
	c.lines += int64(bytes.Count(used, []byte{c.layout.Newline}))
}

// split gives k the records at its start, up to a batch of them or a bad one,
// which is alone in its chunk. It moves past them, and returns how far.
func (c *cursor) split(k *chunk, last bool) (used int) {
	cut := &c.cut
	splitUpTo := func(most int) {
		cut.Records = k.records[:0]
		c.layout.Split(cut, k.data, most, last)
		k.records, cut.Records = cut.Records, nil
	}
	if splitUpTo(c.batchSize); cut.Used > c.maxRecord {
		for i, r := range k.records {
			if len(r.Value) <= c.maxRecord {
				continue
			}
			if splitUpTo(max(i, 1)); i == 0 {
				k.refuse(r.Value[:min(c.maxRecord, keptOfOversized)], c.tooLarge())
			}
			break
		}
	}
	k.reject = cmp.Or(k.reject, cut.Fault)
	c.offset, c.lines = c.offset+int64(cut.Used), c.lines+int64(cut.Lines)
	return cut.Used
}

func (c *cursor) tooLarge() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "record is over the limit of %d bytes (limits.record-size)", c.maxRecord).
		Hint("Raise limits.record-size. If a quote or a bracket is left open, all up to the one that closes it counts as this record.")
}

// skipRest passes over more of a record that has been dealt with.
func (c *cursor) skipRest(ctx context.Context) (*chunk, error) {
	k, end, err := c.read(ctx, largestBuffer)
	if err != nil {
		return nil, err
	}
	used, state := c.layout.Skip(k.data, c.skip)
	if c.early && !format.IsBlank(k.data[:used]) {
		k.refuse(k.data[:min(used, keptOfOversized)], errResumed)
		c.early = false
	}
	c.advance(k.data[:used])
	c.skip, c.early = state, c.early && state != 0
	if end && used == len(k.data) && k.reject == nil {
		k.data, k.start, k.line = k.data[:0], c.offset, c.lines+1
		err = c.hold(k)
	}
	if k = k.detached(); err != nil {
		return nil, err
	}
	return k, nil
}

// inspect finds the file's layout. It returns a chunk if it cannot yet, or if the text before the records is bad.
func (c *cursor) inspect(ctx context.Context) (*chunk, error) {
	at := c.position
	c.position = position{}
	k, mark, err := c.readHead(ctx, at.head)
	if err != nil || c.layout == nil {
		c.position = at
		return k, err
	}
	if c.decoder = c.cutter.decoder; c.layout.Decoder != nil {
		c.decoder, err = c.binding.NewDecoderWith(c.layout.Decoder, c.columns)
	}
	if err != nil || at.offset > 0 {
		c.position = at
		k.Release()
		return nil, err
	}
	c.head = len(k.data)
	c.advance(k.data[:mark+c.layout.Start])
	if c.layout.Fault == nil {
		k.Release()
		return nil, nil
	}
	k.refuse(bytes.TrimRight(k.data[mark:c.offset], "\r\n"), c.layout.Fault)
	return k, nil
}

// readHead sets the layout from the start of the text, of the given size if that
// is not 0, and returns that start and the length of its byte order mark.
func (c *cursor) readHead(ctx context.Context, fixed int) (k *chunk, mark int, err error) {
	for size := cmp.Or(fixed, smallestHead); ; size *= 4 {
		k, end, err := c.read(ctx, size)
		if err != nil {
			return nil, 0, err
		}
		head := bytes.TrimPrefix(k.data, []byte(byteOrderMark))
		c.layout, err = c.framing.Inspect(head, false)
		settled := end && !c.text.cutShort && (c.follow == nil || !format.IsBlank(head) && c.follow.isQuiet(c.text.in))
		if c.layout == nil && err == nil && (settled || fixed > 0 || size >= largestHead) {
			c.layout, err = c.framing.Inspect(head, true)
		}
		switch {
		case err != nil:
			err = fmt.Errorf("file %q cannot be read as %s: %w", c.text.in.path, c.format, err)
		case c.layout != nil:
			return k, len(k.data) - len(head), nil
		case end:
			if format.IsBlank(head) {
				k.data = k.data[:0]
			}
			if err = c.hold(k); err == nil {
				return k, 0, nil
			}
		}
		if k.Release(); err != nil {
			return nil, 0, err
		}
	}
}
