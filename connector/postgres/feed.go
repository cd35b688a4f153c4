package postgres

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// feed is the goroutine of a reader. It gathers records into chunks, and after
// an outage goes on from the position of the last chunk that it handed over.
type feed struct {
	*table
	decoder *decoder
	chunks  chan *chunk

	// at is the position after the last chunk, and open the next one. They belong to the goroutine.
	at   position
	open *chunk
	// onStall, if set, is called when a chunk has not been taken for stallLimit.
	onStall func()

	cancel context.CancelFunc
	// failure is why the goroutine gave up. It is set before failed is closed.
	failure      error
	failed, done chan struct{}

	mu sync.Mutex
	// outage is why nothing can be read at present, and activity what a copy is doing.
	outage   error
	activity string
}

const (
	stallLimit = 30 * time.Second

	// The bounds of the pause between attempts.
	shortestPause = 50 * time.Millisecond
	longestPause  = 2 * time.Second
)

// errAgain ends an attempt that has not failed, so that the next starts at once.
var errAgain = errors.New("the reader starts again from its position")

func newFeed(t *table, spec connector.ReadSpec, from position) *feed {
	d := newDecoder(t, spec)
	return &feed{
		table: t, decoder: d, at: from, open: newChunk(d),
		chunks: make(chan *chunk, 2), failed: make(chan struct{}), done: make(chan struct{}),
	}
}

// start calls attempt until it succeeds or fails for good.
func (f *feed) start(attempt func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.Background())
	f.cancel = cancel
	go func() {
		defer close(f.done)
		if f.failure = f.retry(ctx, attempt); f.failure != nil {
			close(f.failed)
		}
	}()
}

func (f *feed) retry(ctx context.Context, attempt func(context.Context) error) error {
	for pause := shortestPause; ; {
		err := attempt(ctx)
		f.discard()
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, errAgain):
			continue
		case !sqlerr.Transient(err):
			return err
		}
		if f.noteOutage(err) {
			pause = shortestPause
			f.log.Warn("cannot read from Postgres; trying again", "error", err)
		}
		select {
		case <-time.After(pause):
			pause = min(2*pause, longestPause)
		case <-ctx.Done():
			return nil
		}
	}
}

// discard drops the records that have not been handed over.
func (f *feed) discard() { f.open.records, f.open.data = f.open.records[:0], f.open.data[:0] }

// cut hands over the open chunk, which reaches the position next.
func (f *feed) cut(ctx context.Context, next position) error {
	c := f.open
	if len(c.records) == 0 && (f.at.midway() || next.midway()) {
		c.add(record{})
	}
	c.after, c.midway, c.lastOfCopy = next.partition(), next.midway(), f.at.copying && !next.copying
	f.at, f.open = next, newChunk(f.decoder)
	select {
	case f.chunks <- c:
		return nil
	default:
	}
	for stalled := time.After(stallLimit); ; {
		select {
		case f.chunks <- c:
			return nil
		case <-stalled:
			if f.onStall != nil {
				f.onStall()
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// noteOutage sets the outage, which is over if err is nil, and reports whether there was none before.
func (f *feed) noteOutage(err error) (first bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	first, f.outage = f.outage == nil, err
	return first
}

func (f *feed) currentOutage() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.outage
}

func (f *feed) noteActivity(activity string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.activity = activity
}

// Explain implements connector.Explaining. It is empty unless a copy is under way.
func (f *feed) Explain() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.activity
}

// Read gives the chunks that came before a failure, and then the failure.
func (f *feed) Read(ctx context.Context) (connector.Chunk, error) {
	select {
	case c := <-f.chunks:
		return c, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-f.failed:
		if len(f.chunks) > 0 {
			return <-f.chunks, nil
		}
		return nil, f.failure
	}
}

func (f *feed) Close() {
	f.cancel()
	<-f.done
}
