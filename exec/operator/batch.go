package operator

import (
	"sync"
	"sync/atomic"

	"github.com/asofdb/asof/exec/vector"
)

// Batch is rows on their way through a job.
type Batch struct {
	vector.Batch
	// Seen is when the job first knew that the rows existed.
	Seen Moment
	// Watermark is the stream's watermark once these rows have passed.
	Watermark int64
	// Origin holds the records that the rows came from, if any.
	Origin *Origin
	// Interleaved is set if the source has other partitions, which are read in no fixed order with this one.
	Interleaved bool
	// Filtered, Unmatched and Late count the rows dropped since the job last took count.
	Filtered, Unmatched, Late int64
	// Err is a fault that is no row's, and fails the job.
	Err error

	home *Batches
}

// Batches recycles the batches of one stage. They all go the same way, so each
// finds its vectors already the right size.
type Batches struct{ pool sync.Pool }

// Get returns an empty batch.
func (p *Batches) Get() *Batch {
	if b, ok := p.pool.Get().(*Batch); ok {
		return b
	}
	return &Batch{Watermark: vector.NoTime, home: p}
}

// Release ends the use of b. Any goroutine may call it.
func (b *Batch) Release() {
	b.Origin.release()
	b.Reset()
	*b = Batch{Batch: b.Batch, Watermark: vector.NoTime, home: b.home}
	b.home.pool.Put(b)
}

// split moves the first n rows of b to a new batch, which has no watermark.
func (b *Batch) split(n int) *Batch {
	first, rest := b.home.Get(), b.home.Get()
	first.AppendRows(&b.Batch, vector.Span(0, n))
	first.Seen, first.Origin = b.Seen, b.Origin.share()
	// Keep would leave the old vectors with b, and b may be split once for each of its rows.
	rest.AppendRows(&b.Batch, vector.Span(n, b.Len))
	b.Batch, rest.Batch = rest.Batch, b.Batch
	rest.Release()
	return first
}

// Records is the raw form of a batch's rows, kept for dead letters.
type Records interface {
	Describe(record int32) (position string, payload []byte)
	Release()
}

// Origin is source records, shared by the batches that came from them.
type Origin struct {
	Records
	// Scan is the id of the scan that read them.
	Scan   string
	shares atomic.Int32
}

func (o *Origin) share() *Origin {
	if o != nil {
		o.shares.Add(1)
	}
	return o
}

func (o *Origin) release() {
	if o != nil && o.shares.Add(-1) < 0 {
		o.Release()
	}
}
