package file

import (
	"bytes"
	"math"
	"time"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/sql/sqlerr"
)

// In a followed file, text after the last line end is either a last line that will
// never get one, or a line that is being written. Nothing in the file says which.
// So it is held back until the file has been quiet for a while. It is then a bad
// record, unless the table says how long a writer can pause.

const (
	defaultLastLineWait = 30 * time.Second
	forever             = time.Duration(math.MaxInt64)
)

var (
	errUnfinished = sqlerr.New(sqlerr.BadFileFormat, "the file's last record has no end, and may be incomplete; set '%s'", lastLineWait.Key).
			Hint("Set it to '0 s' if files are whole when they appear, to a time that no writer pauses for, or to 'forever'.")
	errResumed = sqlerr.New(sqlerr.BadFileFormat, "this is the rest of a record that was taken for the file's last; raise '%s'", lastLineWait.Key)
)

// hasRested reports whether a file that was last written at the given time has been left alone long enough.
func (f *following) hasRested(modified int64) bool {
	// A time far ahead is a wrong date, and not that of a writer whose clock is a little fast.
	age := time.Since(time.Unix(0, modified))
	return f.wait != forever && (max(age, 0) >= f.wait || age < -10*time.Minute)
}

// isQuiet reports whether in, to its very end, has rested.
func (f *following) isQuiet(in *input) bool {
	return in.size == in.checked.size && f.hasRested(in.checked.modified)
}

// finish deals with k, which holds all that is left of the text, and no whole record.
func (c *cursor) finish(k *chunk) error {
	rest := k.data
	if c.text.cutShort || len(rest) == 0 {
		return c.hold(k)
	}
	whole := c.layout.Whole != nil && c.layout.Whole(rest)
	if !whole && !c.follow.isQuiet(c.text.in) {
		return c.hold(k)
	}
	if whole || c.follow.readsLastLine || format.IsBlank(rest) {
		rest = rest[:c.split(k, true)]
	} else {
		k.refuse(bytes.TrimLeft(rest, jsonSpace), errUnfinished)
		c.advance(rest)
	}
	if c.done = len(rest) == len(k.data); c.done && !whole && !format.IsBlank(rest) {
		_, c.skip = c.layout.Skip(rest, 0)
		c.early = c.skip != 0
	}
	return nil
}

// hold ends the reading before k, which holds all that is left of the text.
func (c *cursor) hold(k *chunk) error {
	c.done, c.held = true, len(k.data) > 0 || c.text.cutShort
	if !c.text.cutShort || c.follow != nil && !c.follow.isQuiet(c.text.in) {
		return nil
	}
	err := sqlerr.New(sqlerr.BadFileFormat, "file %q is cut short: it ends before its gzip stream does", c.text.in.path)
	if c.follow == nil {
		return err
	}
	// The position stays, so that all is read if the rest does come.
	k.refuse(k.data[:min(len(k.data), keptOfOversized)], err)
	c.held = false
	return nil
}
