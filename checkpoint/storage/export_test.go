package storage

import "time"

// Hurry gives S3 storage small parts and short waits.
func Hurry(s Storage, partSize int, silence time.Duration) {
	l := &s.(*bucket).limits
	l.partSize, l.silence, l.backoff, l.patience = partSize, silence, time.Millisecond, time.Hour
}
