package checkpoint

import (
	"bytes"
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/state"
)

const (
	// maxSegments starts a materialization however small the changelog is, so
	// that a restore never has very many files to read.
	maxSegments = 1024
	// materializeRetry is the pause after a materialization that failed.
	materializeRetry = 5 * time.Second
)

// materialization is a base and the object that holds it.
type materialization struct {
	object ref
	size   int64 // of its files
	base
}

// materializer copies the state store's files to storage in the background. It
// starts one only when a completed checkpoint has adopted the one before, so
// the files that it shares with that one cannot be cleaned under it.
type materializer struct {
	ctx    context.Context
	series *Series
	due    chan struct{}
	work   sync.WaitGroup

	mu      sync.Mutex
	adopted materialization
	running bool
	result  *materialization // finished, and not yet adopted
	written []string         // the objects that result added
	timer   *time.Timer      // set while a start is scheduled
	failed  bool             // the timer is the pause after a failure
}

func newMaterializer(ctx context.Context, s *Series, adopted materialization) *materializer {
	return &materializer{ctx: ctx, series: s, adopted: adopted, due: make(chan struct{}, 1)}
}

// consider is told of each completed checkpoint, and starts or schedules the next materialization.
func (m *materializer) consider(c *checkpoint) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.result != nil && m.result.object == c.base {
		m.adopted, m.result, m.written = *m.result, nil, nil
		select {
		case <-m.due:
		default:
		}
	}
	switch size := c.end - m.adopted.position; {
	case !m.series.config.changelog() || size == 0 || m.running || m.result != nil || m.failed:
	case size >= config.MaterializeSize.Get(m.series.config.Settings) || len(c.segments) >= maxSegments:
		m.start()
	case m.timer == nil:
		m.schedule(config.MaterializeInterval.Get(m.series.config.Settings))
	}
}

func (m *materializer) schedule(after time.Duration) {
	var timer *time.Timer
	timer = time.AfterFunc(after, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.timer == timer {
			m.start()
		}
	})
	m.timer = timer
}

func (m *materializer) unschedule() {
	if m.timer != nil {
		m.timer.Stop()
	}
	m.timer, m.failed = nil, false
}

func (m *materializer) start() {
	m.unschedule()
	if m.ctx.Err() != nil {
		return
	}
	m.running = true
	previous := m.adopted
	m.work.Go(func() {
		var result materialization
		var c cost
		err := m.series.store.Export(func(image state.Image) (err error) {
			result, err = m.series.materialize(m.ctx, image, previous, &c)
			return err
		})
		m.mu.Lock()
		defer m.mu.Unlock()
		m.running = false
		if err == nil {
			m.result, m.written = &result, c.written
			signal(m.due)
			return
		}
		m.series.cleaner.discard(c.written)
		if m.ctx.Err() == nil {
			m.series.config.Log.Warn("could not materialize state; the changelog goes on growing", "error", err)
			m.schedule(min(materializeRetry, config.MaterializeInterval.Get(m.series.config.Settings)))
			m.failed = true
		}
	})
}

// materialize stores an image. If checkpoints are incremental it shares the tables that previous has.
func (s *Series) materialize(ctx context.Context, image state.Image, previous materialization, c *cost) (m materialization, err error) {
	shared := map[string]ref{}
	if config.Incremental.Get(s.config.Settings) {
		for _, f := range previous.files {
			shared[f.name] = f.object
		}
	}
	m.position, m.files = image.Position, make([]baseFile, len(image.Files))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	for i, f := range image.Files {
		stored := &m.files[i]
		stored.name, m.size = f.Name, m.size+f.Size
		switch {
		case f.Immutable() && shared[f.Name].name != "":
			stored.object = shared[f.Name]
		case !f.Immutable() && f.Size <= s.config.inlineThreshold():
			group.Go(func() error {
				var content bytes.Buffer
				err := f.CopyTo(&content)
				stored.inline = content.Bytes()
				return err
			})
		default:
			name := c.next(s, kindFile, f.Size)
			group.Go(func() (err error) {
				if stored.object, err = s.folder.putStream(groupCtx, name, newHeader(kindFile, f.Size), f.CopyTo); err == nil && f.Immutable() {
					s.backup.add(stored.object, f.Path)
				}
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return m, err
	}
	payload := m.encode()
	m.object, err = s.folder.put(ctx, c.next(s, kindBase, int64(len(payload))), kindBase, payload)
	return m, err
}

// finished returns the materialization that waits to be adopted, or nil.
func (m *materializer) finished() *materialization {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.result
}

// close waits for the work, whose context has ended, and returns the objects that were never adopted.
func (m *materializer) close() []string {
	m.mu.Lock()
	m.unschedule()
	m.mu.Unlock()
	m.work.Wait()
	return m.written
}
