package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
)

// follower reads the files under a path as they come and grow. They are one
// partition, so that the job's work for a chunk does not depend on their number,
// and so that those that are gone can be forgotten.
//
// A listing queues a visit to each file that has changed, and gives it the next
// stretch of offsets, about one for each new byte. The chunks of a visit lie
// inside its stretch and only the last reaches its end. So a position has reached
// an answer of Ends exactly when all that was in that listing has been read.
//
// A visit reads no further than the listing saw, since the job takes the time of
// the listing for the time by which the records existed.
type follower struct {
	*cutter
	start connector.Partition
	woken chan struct{}

	// listing is held from the start of a listing until its visits are queued.
	listing  sync.Mutex
	listedAt time.Time // when the last listing ended
	took     time.Duration

	// mu guards what follows. Only Read changes the stored fields of entries, so it may look at them without.
	mu     sync.Mutex
	ledger *ledger
	latest map[string]version // what the last listing saw
	queue  []visit
	end    int64

	// These belong to Read, and describe the first visit in the queue once it has begun.
	cursor *cursor
	entry  *entry
	offset int64
}

// visit is a turn of one file.
type visit struct {
	listed
	// from is how much of the file earlier visits cover.
	from int64
	// start and end are its stretch of offsets, of at least two.
	start, end int64
	// about is set if the visit is for the sake of an entry, whose file is missing or has rested.
	about   *entry
	missing bool
}

func newFollower(cutter *cutter, from connector.Partition) (connector.Reader, error) {
	ledger, err := openLedger(from.Identity)
	if err != nil {
		return nil, err
	}
	f := &follower{
		cutter: cutter, start: from, woken: make(chan struct{}, 1),
		ledger: ledger, latest: map[string]version{}, end: from.Offset, offset: from.Offset,
	}
	for name, e := range ledger.byName {
		if f.latest[name] = e.version; e.stage == reading {
			f.enqueue(visit{listed: listed{name, e.version}, from: e.offset})
		}
	}
	return f, nil
}

func (f *follower) enqueue(v visit) {
	v.start, v.end = f.end, f.end+max(v.size-v.from, 2)
	if f.queue, f.end = append(f.queue, v), v.end; v.about != nil {
		v.about.visits++
	}
}

func (f *follower) Ends(ctx context.Context) ([]connector.End, error) {
	end, err := f.refresh(ctx, 0)
	return []connector.End{{Start: f.start, Offset: end}}, err
}

// refresh lists the files, unless that was done within the given time, and returns
// the end. However often it is called, listing takes at most a quarter of the time.
func (f *follower) refresh(ctx context.Context, within time.Duration) (end int64, err error) {
	f.listing.Lock()
	defer f.listing.Unlock()
	if time.Since(f.listedAt) < within {
		return 0, nil
	}
	select {
	case <-time.After(min(3*f.took, time.Second) - time.Since(f.listedAt)):
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	began := time.Now()
	files, err := f.listSurely(ctx)
	if err != nil {
		return 0, err
	}
	end = f.plan(files)
	f.listedAt, f.took = time.Now(), time.Since(began)
	return end, nil
}

// listSurely lists twice if a file has gone, since one that is renamed during a
// listing can be missed under both of its names.
func (f *follower) listSurely(ctx context.Context) (files []listed, err error) {
	for range 2 {
		files, err = f.list(ctx)
		f.mu.Lock()
		_, wasFile := f.latest[f.path]
		wasEmpty, known := len(f.latest) == 0 && len(f.ledger.entries) > 0, 0
		for _, file := range files {
			if _, ok := f.latest[file.name]; ok {
				known++
			}
		}
		all := known == len(f.latest)
		f.mu.Unlock()
		if isMissing(err) && (wasFile || wasEmpty) {
			err = nil // A followed file may be away for a moment, while it is rotated.
		}
		if all || err != nil {
			break
		}
	}
	return files, err
}

// plan queues the visits that a listing calls for, and returns the end of the last.
func (f *follower) plan(files []listed) (end int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	latest := make(map[string]version, len(files))
	for _, file := range files {
		latest[file.name] = file.version
		before, known := f.latest[file.name]
		switch e := f.ledger.byName[file.name]; {
		case known && before.inode == file.inode && before.size < file.size:
			f.enqueue(visit{listed: file, from: before.size})
		case !known || before != file.version:
			f.enqueue(visit{listed: file})
		case e != nil && e.stage == holding && e.visits == 0 && f.follow.hasRested(file.modified):
			f.enqueue(visit{listed: file, from: file.size, about: e})
		}
	}
	// These come last, so that a file that was renamed is found under its new name first.
	var missing []*entry
	for _, e := range f.ledger.entries {
		if _, there := latest[e.name]; e.stage == gone && time.Since(e.goneAt) > rememberGone {
			f.ledger.forget(e)
		} else if e.stage != gone && !there && e.visits == 0 {
			missing = append(missing, e)
		}
	}
	slices.SortFunc(missing, func(a, b *entry) int { return strings.Compare(a.name, b.name) })
	for _, e := range missing {
		f.enqueue(visit{listed: listed{e.name, e.version}, from: e.size, about: e, missing: true})
	}
	if f.latest = latest; len(f.queue) > 0 {
		select {
		case f.woken <- struct{}{}:
		default:
		}
	}
	return f.end
}

func (f *follower) Read(ctx context.Context) (connector.Chunk, error) {
	for {
		v, err := f.await(ctx)
		if err != nil {
			return nil, err
		}
		k, done, err := f.step(ctx, v)
		if errors.Is(err, errChanged) && !errors.Is(err, errReplaced) {
			// It was rewritten as it was read. Beginning again finds out what has become of it.
			f.Close()
			continue
		} else if err != nil {
			return nil, err
		}
		f.mu.Lock()
		if f.offset = max(f.offset, v.start+1); done {
			f.Close()
			if f.offset, f.queue = v.end, f.queue[1:]; v.about != nil {
				v.about.visits--
			}
		}
		k.after = connector.Partition{Name: f.start.Name, Offset: f.offset, Stop: connector.Unbounded, Identity: f.ledger.identity()}
		f.mu.Unlock()
		return k, nil
	}
}

// await returns the first visit in the queue.
func (f *follower) await(ctx context.Context) (visit, error) {
	for ctx.Err() == nil {
		f.mu.Lock()
		queue := f.queue
		f.mu.Unlock()
		if len(queue) > 0 {
			return queue[0], nil
		}
		if _, err := f.refresh(ctx, f.follow.interval); err != nil {
			return visit{}, err
		}
		f.listing.Lock()
		due := f.follow.interval - time.Since(f.listedAt)
		f.listing.Unlock()
		select {
		case <-f.woken:
		case <-time.After(due):
		case <-ctx.Done():
		}
	}
	return visit{}, ctx.Err()
}

// step returns the next chunk of a visit, and whether it is the last.
func (f *follower) step(ctx context.Context, v visit) (k *chunk, done bool, err error) {
	if f.cursor == nil {
		if k, done, err = f.begin(ctx, v); k != nil || err != nil {
			return k, done, err
		}
	}
	c, e := f.cursor, f.entry
	if k, err = c.next(ctx); err != nil {
		return nil, false, err
	}
	f.update(e, func() {
		if e.position = c.position; c.done && c.held {
			e.stage = holding
		} else if c.done {
			e.stage = drained
		}
	})
	f.offset = max(f.offset, min(v.start+c.text.progress(c.offset)-v.from, v.end-1))
	return k, c.done, nil
}

func (f *follower) update(e *entry, change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ledger.update(e, change)
}

// Explain says what is left to read, since the offsets are not records.
func (f *follower) Explain() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.queue) == 0 {
		return ""
	}
	first := f.queue[0]
	return fmt.Sprintf("reading %s, and then %s more", cmp.Or(first.name, f.path), config.FormatSize((f.end-first.end+1023)&^1023))
}

func (f *follower) Commit([]connector.Partition) {}

// Close also serves to end a visit.
func (f *follower) Close() {
	if f.cursor != nil {
		f.cursor.close()
	}
	f.cursor, f.entry = nil, nil
}
