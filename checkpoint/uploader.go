package checkpoint

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/asofdb/asof/config"
)

const (
	// maxUploads is how many full buffers are written at once before the state's writer waits.
	maxUploads = 2
	// maxUnwritten bounds the changelog that is kept in memory because storage refused it.
	maxUnwritten = 128 << 20
)

// piece is a run of the changelog that no draft has taken yet.
type piece struct {
	start, end int64
	// done is nil unless an early upload was started. Once it is closed, either
	// object is stored and records is nil, or the upload failed.
	done    chan struct{}
	records []byte
	object  ref
}

// uploader takes the changelog from the state store, and stores each full buffer
// before a checkpoint asks for it.
type uploader struct {
	ctx     context.Context
	series  *Series
	slots   chan struct{}
	drained chan struct{}

	mu      sync.Mutex
	pieces  []*piece
	refused int64 // the bytes in pieces whose upload failed
	cause   error
}

func newUploader(ctx context.Context, s *Series) *uploader {
	return &uploader{ctx: ctx, series: s, slots: make(chan struct{}, maxUploads), drained: make(chan struct{}, 1)}
}

// add is the store's state.Changelog.
func (u *uploader) add(position int64, records []byte, full bool) error {
	p := &piece{start: position, end: position + int64(len(records)), records: records}
	if full {
		u.slots <- struct{}{}
		p.done, p.object.name = make(chan struct{}), u.series.newName(kindSegment)
		go u.upload(p)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.pieces = append(u.pieces, p)
	if u.refused > maxUnwritten {
		return fmt.Errorf("too many changes are waiting to be stored: %w", u.cause)
	}
	return nil
}

func (u *uploader) upload(p *piece) {
	defer func() { <-u.slots }()
	defer close(p.done)
	object, err := u.series.folder.put(u.ctx, p.object.name, kindSegment, p.records)
	if err == nil {
		p.object, p.records = object, nil
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.refused, u.cause = u.refused+p.end-p.start, err
}

// until waits for the early uploads before a position, and returns the pieces there.
func (u *uploader) until(ctx context.Context, end int64) ([]*piece, error) {
	u.mu.Lock()
	pieces := slices.DeleteFunc(slices.Clone(u.pieces), func(p *piece) bool { return p.end > end })
	u.mu.Unlock()
	for _, p := range pieces {
		if p.done == nil {
			continue
		}
		select {
		case <-p.done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return pieces, nil
}

// drop forgets the first n pieces.
func (u *uploader) drop(n int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, p := range u.pieces[:n] {
		if p.done != nil {
			u.refused -= int64(len(p.records))
		}
	}
	u.pieces = slices.Delete(u.pieces, 0, n)
	select {
	case u.drained <- struct{}{}:
	default:
	}
}

func (u *uploader) backlogged() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.refused > config.InFlightLimit.Get(u.series.config.Settings)
}

// close waits for the uploads, and returns the names of those that no draft took.
func (u *uploader) close() (names []string) {
	for _, p := range u.pieces {
		if p.done != nil {
			<-p.done
			names = append(names, p.object.name)
		}
	}
	return names
}
