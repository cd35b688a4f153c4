package postgres

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pglogrepl"
)

// progress is where the goroutines of a cdcReader meet: how far the log has been
// read, which ends the job has been told, and how far the slot may be confirmed.
//
// Most of a log is about other tables. An end in such a stretch is given as the
// position of the last chunk, which holds the same rows. So asking for the end
// makes no chunk, and with it no checkpoint, unless the reader is behind.
type progress struct {
	mu sync.Mutex
	// Every change that committed before scanned is in the chunks up to the offset delivered.
	scanned   pglogrepl.LSN
	delivered int64
	// promised is the greatest end given that was not scanned yet. owed is the
	// next such end that a chunk must reach, or 0.
	promised, owed int64
	confirmed      pglogrepl.LSN

	// moved is signalled when scanned grows, and news when the server should be sent a status.
	moved, news chan struct{}
}

func newProgress() *progress {
	return &progress{moved: make(chan struct{}, 1), news: make(chan struct{}, 1)}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// pass records that all changes before scanned are in the chunks up to an offset.
// It reports whether an end was given that only another chunk, at scanned, will reach.
func (p *progress) pass(scanned pglogrepl.LSN, delivered int64) (owed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.scanned, p.delivered = scanned, delivered
	signal(p.moved)
	if delivered >= p.promised {
		p.owed = 0
	} else if delivered >= p.owed {
		p.owed = p.promised
	}
	return p.owed != 0 && int64(scanned) >= p.owed
}

// end returns the offset that stands for the log's end, and whether the log has
// been read that far. It waits for that for at most patience.
func (p *progress) end(ctx context.Context, logEnd pglogrepl.LSN, patience time.Duration) (offset int64, scanned bool) {
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	for last := false; ; {
		if offset, scanned = p.offsetOf(logEnd, last); scanned || last {
			return offset, scanned
		}
		select {
		case <-p.moved:
		case <-timeout.C:
			last = true
		case <-ctx.Done():
			last = true
		}
	}
}

func (p *progress) offsetOf(logEnd pglogrepl.LSN, promise bool) (offset int64, scanned bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if scanned = p.scanned >= logEnd; !scanned && promise {
		if p.promised = max(p.promised, int64(logEnd)); p.owed == 0 {
			p.owed = p.promised
		}
		signal(p.news)
	}
	return max(p.delivered, p.promised), scanned
}

func (p *progress) confirm(lsn pglogrepl.LSN) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if lsn > p.confirmed {
		p.confirmed = lsn
		signal(p.news)
	}
}

func (p *progress) confirmable() pglogrepl.LSN {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.confirmed
}
