package wire

import "golang.org/x/sys/unix"

// awaitInput returns when a socket can be read, or after a millisecond.
func awaitInput(fd uintptr) {
	socket := [1]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	_, _ = unix.Poll(socket[:], 1) // After an interruption, Go's poller does the waiting.
}
