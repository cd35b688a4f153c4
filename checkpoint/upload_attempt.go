package checkpoint

import (
	"context"
	"path"
	"time"

	"github.com/asofdb/asof/config"
)

// store writes a segment, by as many attempts as the retry policy allows. Each
// has a name of its own. An attempt that is slow goes on beside the next: the
// first to finish wins, and whatever the others leave is discarded. After the
// last has started they get as long as they need, so a slow link slows
// checkpoints down and does not make them fail.
func (u *uploader) store(ctx context.Context, chunks [][]byte) (object ref, size int64, err error) {
	select {
	case u.threads <- struct{}{}:
		defer func() { <-u.threads }()
	case <-ctx.Done():
		return ref{}, 0, ctx.Err()
	}
	k := kindSegment
	if config.ChangelogCompression.Get(u.settings) {
		k, chunks = kindPacked, pack(chunks)
	}
	left := config.RetryAttempts.Get(u.settings)
	if config.RetryPolicy.Get(u.settings) == config.RetryNone {
		left = 1
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan attempt)
	next := time.NewTimer(0)
	defer next.Stop()
	for running := 0; left+running > 0; {
		select {
		case <-next.C:
			left, running = left-1, running+1
			u.work.Go(func() { u.attempt(ctx, k, chunks, results) })
			if left > 0 {
				next.Reset(config.UploadTimeout.Get(u.settings))
			}
		case a := <-results:
			if running, err = running-1, a.err; err == nil {
				return a.object, totalSize(chunks) + envelopeSize, nil
			}
			if left > 0 {
				next.Reset(config.RetryDelay.Get(u.settings))
			}
		case <-ctx.Done():
			return ref{}, 0, ctx.Err()
		}
	}
	return ref{}, 0, err
}

type attempt struct {
	object ref
	err    error
}

// attempt writes a segment once. Its file is wanted only if it succeeds and its result is received.
func (u *uploader) attempt(ctx context.Context, k kind, chunks [][]byte, results chan<- attempt) {
	name := path.Join(u.series.segmentFolder, path.Base(u.series.newName(k)))
	object, err := u.folder.put(ctx, name, k, chunks...)
	select {
	case results <- attempt{object, err}:
		if err == nil {
			return
		}
	case <-ctx.Done():
	}
	u.series.discarder.discard([]string{name})
}
