package engine

import "sync"

// beacon wakes any number of waiters.
type beacon struct {
	mu sync.Mutex
	c  chan struct{}
}

// wait returns a channel that the next raise closes.
func (b *beacon) wait() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.c == nil {
		b.c = make(chan struct{})
	}
	return b.c
}

func (b *beacon) raise() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.c != nil {
		close(b.c)
		b.c = nil
	}
}
