//go:build !linux

package wire

// awaitInput leaves the waiting to Go's poller.
func awaitInput(uintptr) {}
