package checkpoint

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/asofdb/asof/config"
)

// backlogRetry is the least pause before failed uploads are tried again for the sake of a writer that they hold up.
const backlogRetry = time.Second

// uploader takes the changelog from the state store and stores it as segments.
//
// Changes are loose until an upload takes them, and an upload takes all that are
// loose, so segments follow each other without a gap. One starts at a cut that
// finds too much for a manifest, or before any cut asks: when the store has
// handed over the pre-emptive threshold, and the batch that this opens has
// reached its delay or its size. No upload spans a cut of more than a manifest holds.
//
// An upload that has failed keeps its changes, and the next checkpoint starts it again.
type uploader struct {
	ctx      context.Context
	series   *Series
	settings *config.Settings
	folder   folder
	threads  chan struct{}
	drained  chan struct{}
	work     sync.WaitGroup

	mu sync.Mutex
	// The loose changes run from start to end: first the tail, which the last cut
	// left for its manifest and which is only appended to, then the chunks.
	start, end int64
	tail       []byte
	chunks     [][]byte
	batch      *time.Timer // set while loose changes wait out the delay
	retry      *time.Timer
	uploads    []*upload // those that no draft has taken, in order
	// round counts the cuts and the waits for room. Each gives an upload one try that starts within it.
	round    int
	inFlight int64 // the bytes in those that are not stored
}

// upload is a segment on its way to storage. The uploader's lock guards it.
type upload struct {
	segment
	chunks [][]byte // nil once it is stored
	size   int64    // as stored
	// done is closed when the present try ends, and cancel ends it sooner.
	done   chan struct{}
	cancel context.CancelFunc
	round  int
	err    error // of the last try, once it has ended
}

func newUploader(ctx context.Context, s *Series, from *checkpoint) *uploader {
	settings := s.config.Settings
	u := &uploader{
		ctx: ctx, series: s, settings: settings, folder: s.folder,
		threads: make(chan struct{}, config.UploadThreads.Get(settings)), drained: make(chan struct{}, 1),
		start: from.end - int64(len(from.tail)), end: from.end, tail: slices.Clip(from.tail),
	}
	u.folder.buffer = int(config.UploadBufferSize.Get(settings))
	return u
}

// add is the store's state.Changelog.
func (u *uploader) add(position int64, records []byte, due bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.chunks, u.end = append(u.chunks, records), position+int64(len(records))
	if !due {
		return
	}
	size, delay := u.end-u.start, config.PersistDelay.Get(u.settings)
	switch {
	case delay == 0, size >= config.PersistSizeThreshold.Get(u.settings), u.inFlight+size > u.inFlightLimit():
		u.flush()
	case u.batch == nil:
		u.after(&u.batch, delay, u.flush)
	}
}

// after calls fn under the lock once a time has passed, unless the timer is stopped first.
func (u *uploader) after(timer **time.Timer, d time.Duration, fn func()) {
	var own *time.Timer
	own = time.AfterFunc(d, func() {
		u.mu.Lock()
		defer u.mu.Unlock()
		if *timer == own {
			*timer = nil
			fn()
		}
	})
	*timer = own
}

func stopTimer(timer **time.Timer) {
	if *timer != nil {
		(*timer).Stop()
		*timer = nil
	}
}

// cut ends the batch, since nothing more can join it. It returns the changes
// that are left for the manifest to hold.
func (u *uploader) cut() (tail []byte) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.round++
	if u.end-u.start > u.series.config.inlineThreshold() {
		u.flush()
	}
	stopTimer(&u.batch)
	for _, chunk := range u.chunks {
		u.tail = append(u.tail, chunk...)
	}
	u.chunks = nil
	return slices.Clip(u.tail)
}

// flush starts an upload of the loose changes.
func (u *uploader) flush() {
	stopTimer(&u.batch)
	if u.end == u.start {
		return
	}
	up := &upload{segment: segment{start: u.start, end: u.end}, chunks: append([][]byte{u.tail}, u.chunks...)}
	u.start, u.tail, u.chunks = u.end, nil, nil
	u.uploads, u.inFlight = append(u.uploads, up), u.inFlight+up.end-up.start
	u.try(up)
}

func (u *uploader) try(up *upload) {
	ctx, cancel := context.WithCancel(u.ctx)
	done, chunks := make(chan struct{}), up.chunks
	up.done, up.cancel, up.round, up.err = done, cancel, u.round, nil
	u.work.Go(func() {
		defer cancel()
		object, size, err := u.store(ctx, chunks)
		u.mu.Lock()
		defer u.mu.Unlock()
		defer close(done)
		if up.err = err; err == nil {
			up.object, up.size, up.chunks = object, size, nil
			u.inFlight -= up.end - up.start
		}
		if !u.overLimit() {
			signal(u.drained)
		} else if u.retry == nil && u.ctx.Err() == nil {
			u.after(&u.retry, max(backlogRetry, config.RetryDelay.Get(u.settings)), func() { u.tryFailed(math.MaxInt) })
		}
	})
}

// tryFailed starts again the uploads that have failed in a try from before a round.
func (u *uploader) tryFailed(round int) {
	for _, up := range u.uploads {
		if up.err != nil && up.round < round {
			u.try(up)
		}
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (u *uploader) inFlightLimit() int64 {
	return min(config.InFlightLimit.Get(u.settings), u.series.config.State.Memory.Changelog())
}

func (u *uploader) overLimit() bool { return u.inFlight > u.inFlightLimit() }

func (u *uploader) backlogged() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.overLimit()
}

// awaitRoom waits until the uploads are within their limit.
func (u *uploader) awaitRoom(ctx context.Context) error {
	u.mu.Lock()
	over := u.overLimit()
	u.round++
	u.mu.Unlock()
	if !over {
		return nil
	}
	return u.await(ctx, math.MaxInt64, u.overLimit)
}

// await waits for the uploads that end by a position, in order, while more
// returns true under the lock.
func (u *uploader) await(ctx context.Context, end int64, more func() bool) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	uploads := slices.DeleteFunc(slices.Clone(u.uploads), func(up *upload) bool { return up.end > end })
	for _, up := range uploads {
		for up.chunks != nil && more() {
			if up.err != nil && up.round == u.round {
				return up.err
			}
			u.tryFailed(u.round)
			done := up.done
			u.mu.Unlock()
			select {
			case <-done:
				u.mu.Lock()
			case <-ctx.Done():
				// They may hang for good. The next checkpoint starts them afresh.
				u.mu.Lock()
				u.abandon(uploads)
				return ctx.Err()
			}
		}
	}
	return nil
}

// abandon ends the tries that are running, which does not wait for storage. It lets go of the lock meanwhile.
func (u *uploader) abandon(uploads []*upload) {
	var done []chan struct{}
	for _, up := range uploads {
		up.cancel()
		done = append(done, up.done)
	}
	u.mu.Unlock()
	defer u.mu.Lock()
	for _, c := range done {
		<-c
	}
}

// take returns the segments up to a position once all of them are stored, with
// their size in storage. From then on they are the caller's.
func (u *uploader) take(ctx context.Context, end int64) (segments []segment, size int64, err error) {
	if err := u.await(ctx, end, func() bool { return true }); err != nil {
		return nil, 0, err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, up := range u.uploads {
		if up.end <= end {
			segments, size = append(segments, up.segment), size+up.size
		}
	}
	u.uploads = slices.Delete(u.uploads, 0, len(segments))
	return segments, size, nil
}

// truncate drops the part of the tail that a materialization has made needless.
func (u *uploader) truncate(position int64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	n := min(max(0, position-u.start), int64(len(u.tail)))
	u.start, u.tail = u.start+n, u.tail[n:]
}

// close waits for the work, whose context has ended, and returns the segments that no draft took.
func (u *uploader) close() (names []string) {
	u.mu.Lock()
	stopTimer(&u.batch)
	stopTimer(&u.retry)
	u.mu.Unlock()
	u.work.Wait()
	for _, up := range u.uploads {
		if up.chunks == nil {
			names = append(names, up.object.name)
		}
	}
	return names
}
