package operator

import (
	"math"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/vector"
)

// closer follows the watermark for an operator that holds rows until it closes
// them. The watermark leaves only after all the rows that it closes.
type closer struct {
	// watermark is the greatest that has come, and sent the last that has left.
	watermark, sent int64
	// since is when the batch was seen that may have closed rows which are still inside, or 0.
	since Moment
	// late counts the rows dropped since the last batch left.
	late  int64
	ended bool
}

// newCloser returns one that starts by looking for closed rows, since a checkpoint may hold some.
func newCloser(now Moment) closer {
	return closer{watermark: vector.NoTime, sent: vector.NoTime, since: now}
}

// note takes in a batch's watermark, once its rows have been applied.
func (c *closer) note(b *Batch) {
	if c.since == 0 && (b.Watermark > c.watermark || c.late > 0) {
		c.since = b.Seen
	}
	c.watermark = max(c.watermark, b.Watermark)
}

// reached returns the greatest time that is closed, when a time closes that much after itself.
func (c *closer) reached(after int64) int64 {
	if c.watermark == vector.NoTime {
		return vector.NoTime
	}
	return c.watermark - after
}

// due is reached, or once the input has ended, the end of time. It reports whether to look.
func (c *closer) due(after int64, inputEnded bool) (upTo int64, look bool) {
	if inputEnded {
		return math.MaxInt64, !c.ended
	}
	return c.reached(after), c.since != 0
}

// settle notes that nothing more is due, and reports whether a batch has to leave to say so.
func (c *closer) settle(inputEnded bool) (news bool) {
	news = c.sent < c.watermark || c.late > 0
	c.since, c.sent, c.ended = 0, c.watermark, inputEnded
	return news
}

func (c *closer) stamp(out *Batch) { out.Watermark, out.Late, c.late = c.sent, c.late, 0 }

// status returns that of an operator whose last input was seen at a moment.
func (c *closer) status(inputEnded bool, seen Moment) Status {
	s := Status{Full: c.since != 0, Oldest: c.since, Ended: c.ended}
	if inputEnded && !c.ended && s.Oldest == 0 {
		s.Oldest = seen
	}
	return s
}

func (c *closer) save(e *codec.Encoder) {
	e.Int(c.watermark)
	e.Int(c.late)
}

func (c *closer) restore(d *codec.Decoder) { c.watermark, c.late = d.Int(), d.Int() }
