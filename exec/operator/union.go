package operator

import (
	"math"

	"github.com/asofdb/asof/exec/vector"
)

// Union passes on the batches of all its ports.
type Union struct {
	Passive
	queue   Backlog
	marks   Watermarks
	sent    int64
	batches Batches
}

// NewUnion returns a Union with a number of ports.
func NewUnion(ports int) *Union { return &Union{marks: NewWatermarks(ports), sent: vector.NoTime} }

// Push implements Operator.
func (u *Union) Push(port int, b *Batch) error {
	u.marks.Note(port, b.Watermark)
	u.queue.Push(b)
	return nil
}

// Pull implements Operator. The watermark goes with the last batch that is inside, or else with an empty one.
func (u *Union) Pull(in Inputs) (*Batch, error) {
	b, mark := u.queue.Pop(), u.sent
	if len(u.queue) == 0 {
		mark = max(mark, u.marks.Least(in))
	}
	if b == nil {
		if mark == u.sent {
			return nil, nil
		}
		b = u.batches.Get()
		b.Seen = in.Now
	}
	b.Watermark, u.sent = mark, mark
	return b, nil
}

// Tend implements Operator.
func (u *Union) Tend(in Inputs) Status { return u.queue.Status(in) }

// Close implements Operator.
func (u *Union) Close() { u.queue.Release() }

// Watermarks has the greatest watermark that has come by each port.
type Watermarks []int64

// NewWatermarks returns watermarks that have not started.
func NewWatermarks(ports int) Watermarks {
	w := make(Watermarks, ports)
	for port := range w {
		w[port] = vector.NoTime
	}
	return w
}

// Note takes in the watermark of a batch.
func (w Watermarks) Note(port int, mark int64) { w[port] = max(w[port], mark) }

// Least returns the least watermark of the ports that are neither idle nor ended, or with none such, the greatest.
func (w Watermarks) Least(in Inputs) int64 {
	least, greatest := int64(math.MaxInt64), vector.NoTime
	for port, mark := range w {
		if greatest = max(greatest, mark); !in.Ports[port].Ended && in.Ports[port].IdleSince == 0 {
			least = min(least, mark)
		}
	}
	return min(least, greatest)
}
