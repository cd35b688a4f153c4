package wire

import (
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// A client is brisk if it has sent briskRun requests in a row, each within briskGap
	// of the answer to the one before, and no other client has sent any between them.
	briskGap = 200 * time.Microsecond
	briskRun = 8
)

// linger waits for a brisk client's next request in the connection's own thread, for a
// millisecond at most. Waiting in Go's poller wakes two other threads for each request,
// which takes longer than a lookup does. A thread that lingers keeps its processor from
// the jobs, so only one connection may, and not on the only processor.
type linger struct {
	// socket is nil if the connection never lingers. TLS may hold input that the socket does not show.
	socket syscall.RawConn
	// latest is the server's: the connection that last got a request.
	latest *atomic.Pointer[linger]
	// answered is when the client was last left to send a request, or zero once it has.
	answered time.Time
	run      int
}

func (c *conn) newLinger() *linger {
	l := &linger{latest: &c.server.latest}
	if plain, ok := c.socket.(syscall.Conn); ok && runtime.GOMAXPROCS(0) > 1 {
		l.socket, _ = plain.SyscallConn() // It is nil after an error.
	}
	return l
}

// await follows an answer, if nothing more has been received.
func (l *linger) await() {
	if l.socket == nil {
		return
	}
	if l.answered = time.Now(); l.brisk() {
		_ = l.socket.Control(awaitInput) // The read that follows reports any error.
	}
}

func (l *linger) brisk() bool { return l.run >= briskRun && l.latest.Load() == l }

// heard follows the arrival of any message.
func (l *linger) heard() {
	if !l.answered.IsZero() {
		l.note(time.Since(l.answered))
		l.answered = time.Time{}
	}
}

func (l *linger) note(gap time.Duration) {
	if l.run = min(l.run+1, briskRun); l.latest.Swap(l) != l || gap > briskGap {
		l.run = 0
	}
}
