package wire

import (
	"bufio"
	"context"
	"errors"
	"os"
	"sync"
	"time"
)

// watchInterval is how long a statement runs, at most, before it is watched.
const watchInterval = 10 * time.Millisecond

// watch looks after a statement that runs long: it sends what the statement has
// written, and reads ahead to see the client leave. A short one is spared the
// cost of a second goroutine, and its answer goes out in one write.
//
// Between start and stop, the connection's own goroutine does not read.
type watch struct {
	conn *conn
	ctx  context.Context
	end  context.CancelCauseFunc

	mu             sync.Mutex
	timer          *time.Timer
	armed, running bool
	// done is set while the socket is being watched, and closed when that is over.
	done chan struct{}
}

// start leaves alone a timer that is already set: to move it would cost more than to watch early.
func (w *watch) start() {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.timer == nil:
		w.timer = time.AfterFunc(watchInterval, w.look)
	case !w.armed:
		w.timer.Reset(watchInterval)
	}
	w.running, w.armed = true, true
}

func (w *watch) look() {
	w.mu.Lock()
	if w.armed = false; !w.running {
		w.mu.Unlock()
		return
	}
	done := make(chan struct{})
	defer close(done)
	w.done = done
	w.mu.Unlock()

	w.conn.out.setEager(true)
	err := w.conn.out.flush()
	for err == nil {
		_, err = w.conn.in.Peek(w.conn.in.Buffered() + 1)
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, bufio.ErrBufferFull) {
		w.end(err)
	}
}

func (w *watch) stop() {
	w.mu.Lock()
	done := w.done
	w.running, w.done = false, nil
	w.mu.Unlock()
	if done != nil {
		_ = w.conn.socket.SetReadDeadline(time.Now())
		<-done
		w.resumeReads()
		w.conn.out.setEager(false)
	}
}

// resumeReads takes back a deadline, unless the connection is ending and so has set one too.
func (w *watch) resumeReads() {
	if _ = w.conn.socket.SetReadDeadline(time.Time{}); w.ctx.Err() != nil {
		_ = w.conn.socket.SetReadDeadline(time.Now())
	}
}

func (w *watch) close() {
	if w.stop(); w.timer != nil {
		w.timer.Stop()
	}
}
