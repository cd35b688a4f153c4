package exec

import (
	"context"
	"time"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// How often a source is asked for its ends.
const (
	// Unprompted, to find new partitions, idle ones and outages.
	askEvery = time.Second
	// While facts are paused, since their wait runs from when they were seen.
	askPausedEvery = 100 * time.Millisecond
	// At most, however many facts are at the gate.
	askGap = 2 * time.Millisecond
)

// source is a scan at run time. Two goroutines wait on the outside system so
// that the job never does: one reads chunks, and one asks for the ends.
type source struct {
	*tracker
	plan    *planner.Scan
	input   Input
	spec    connector.ReadSpec
	scan    *operator.Scan
	reader  connector.Reader
	batches operator.Batches
	// started is set if the reader is new in this attempt, and has no positions from a checkpoint.
	started bool
	// fixedKey lists the decoded columns of a primary key that must not be updated.
	fixedKey []int

	chunks  chan arrival
	answers chan answer
	asks    chan struct{}
	pauses  chan struct{}
	// prompted is when the job last sent on asks.
	prompted operator.Moment
	// sent is the last watermark that went downstream.
	sent int64
	// inCommit is set if the last chunk taken ended inside a commit.
	inCommit bool
}

// arrival is a chunk, with when it was read.
type arrival struct {
	connector.Chunk
	at operator.Moment
}

func newSource(plan *planner.Scan, spec Spec, window int) (*source, error) {
	scan, err := operator.NewScan(plan)
	s := &source{
		plan: plan, input: spec.Inputs[plan], scan: scan, sent: vector.NoTime, spec: readSpec(plan, spec),
		chunks: make(chan arrival, window), answers: make(chan answer, 4),
		asks: make(chan struct{}, 1), pauses: make(chan struct{}, 1),
	}
	s.tracker = newTracker(plan.Dimension, plan.Table.Policy.IdleTimeout)
	if snapshotting, ok := s.input.Source.(connector.Snapshotting); ok && plan.Dimension && snapshotting.MayBeSnapshotting() {
		s.guard = snapshotGuard{on: true, joinEmpty: plan.Table.Policy.JoinEmpty, closedAt: vector.NoTime}
	}
	if plan.Table.Policy.FailOnKeyUpdate && plan.Stream != types.AppendOnly {
		s.fixedKey = plan.DecodedKey()
	}
	return s, err
}

func readSpec(plan *planner.Scan, spec Spec) connector.ReadSpec {
	return connector.ReadSpec{
		Job: spec.Name, Reader: plan.ID, Columns: ConnectorColumns(plan), Dimension: plan.Dimension, History: plan.History,
		Bounded: spec.Plan.OneOff, BatchSize: config.BatchSize.Get(spec.Settings),
	}
}

// ConnectorColumns numbers the columns to read as a connector does, without the computed ones.
func ConnectorColumns(plan *planner.Scan) []int {
	columns := make([]int, len(plan.Read))
	for i, c := range plan.Read {
		for _, before := range plan.Table.Columns[:c] {
			if before.Computed == nil {
				columns[i]++
			}
		}
	}
	return columns
}

func (s *source) start(j *Job) (err error) {
	if s.ended() || s.shared {
		return nil
	}
	if s.reader, err = s.input.Source.Open(s.spec, s.positions()); err != nil {
		return s.named(err)
	}
	if !s.spec.Bounded {
		signal(s.asks)
	}
	j.spawn(func(ctx context.Context) error { return s.named(s.read(ctx, j.wake)) })
	j.spawn(func(ctx context.Context) error { return s.named(s.watch(ctx, j.wake)) })
	return nil
}

func (s *source) named(err error) error {
	if err == nil {
		return nil
	}
	return wrap(err, "cannot read %q", s.plan.Table.Name)
}

func (s *source) read(ctx context.Context, wake func()) error {
	for {
		chunk, err := s.reader.Read(ctx)
		if err != nil {
			return err
		}
		read := arrival{Chunk: chunk, at: operator.Now()}
		if s.backedUp() {
			signal(s.pauses)
		}
		select {
		case s.chunks <- read:
			wake()
		case <-ctx.Done():
			chunk.Release()
			return nil
		}
	}
}

// backedUp reports whether facts are waiting to be taken, and so no more are being read.
func (s *source) backedUp() bool { return !s.plan.Dimension && len(s.chunks) == cap(s.chunks) }

func (s *source) watch(ctx context.Context, wake func()) error {
	every := min(askEvery, max(s.idleTimeout/2, askGap))
	whilePaused := min(every, askPausedEvery)
	if polling, ok := s.input.Source.(connector.Polling); ok && polling.PollInterval() > 0 {
		every = polling.PollInterval()
		whilePaused = every
	}
	timer := time.NewTimer(every)
	defer timer.Stop()
	for pauses := s.pauses; ; {
		select {
		case <-pauses:
			pauses = nil
			timer.Reset(whilePaused)
			continue
		case <-s.asks:
		case <-timer.C:
		case <-ctx.Done():
			return nil
		}
		a := answer{asked: operator.Now()}
		a.ends, a.err = s.reader.Ends(ctx)
		a.answered = operator.Now()
		if a.err != nil && !sqlerr.Transient(a.err) {
			return a.err
		}
		select {
		case s.answers <- a:
			wake()
		case <-ctx.Done():
			return nil
		}
		if pauses = s.pauses; s.backedUp() {
			signal(s.pauses)
		}
		if timer.Reset(every); a.err != nil {
			timer.Reset(min(every, askEvery))
		}
		sleep(ctx, askGap)
	}
}

// askBy sees to it that the source is asked for its ends at or after m. If that
// is still to come, it returns when to call again.
func (s *source) askBy(m operator.Moment) (again operator.Moment) {
	if m == operator.Eventually {
		return 0
	}
	if earliest := s.guard.earliest(); earliest != operator.Eventually {
		m = max(m, earliest)
	}
	return s.ask(m)
}

func (s *source) ask(m operator.Moment) (again operator.Moment) {
	if m <= max(s.prompted, s.asked) {
		return 0
	}
	now := operator.Now()
	if m > now {
		return m
	}
	s.prompted = now
	signal(s.asks)
	return 0
}

// takeAnswers applies the answers that have come, and reports whether one named a new partition.
func (s *source) takeAnswers() (changed bool) {
	for {
		select {
		case a := <-s.answers:
			changed = s.hear(a) || changed
		default:
			return changed
		}
	}
}

// take returns a task for each chunk that is ready, up to limit, and if asked no
// further than a commit's end. With none, it may return an empty batch that carries the watermark.
func (s *source) take(limit int, toCommit bool) []task {
	var tasks []task
	for len(tasks) < limit && len(s.chunks) > 0 && (s.inCommit || !toCommit) {
		chunk, b := <-s.chunks, s.batches.Get()
		committed, ok := chunk.Chunk.(connector.Committed)
		s.inCommit = ok && committed.InCommit()
		b.Seen, b.Interleaved = s.seen(chunk.After(), chunk.at), len(s.partitions) > 1
		b.Origin = &operator.Origin{Records: chunk.Chunk, Scan: s.plan.ID}
		tasks = append(tasks, task{Batch: b, chunk: chunk})
	}
	if len(tasks) == 0 && s.watermark > s.sent && !s.plan.Dimension {
		b := s.batches.Get()
		b.Seen = operator.Now()
		tasks = append(tasks, task{Batch: b})
	}
	return tasks
}

// decode runs on a worker.
func (s *source) decode(t *task) {
	if t.chunk.Chunk != nil && t.chunk.Len() > 0 {
		s.decodeRecords(t)
	}
	if marked, ok := t.chunk.Chunk.(connector.Watermarked); ok && s.plan.Watermark != nil {
		t.Watermark = marked.Watermark()
	}
}

func (s *source) decodeRecords(t *task) {
	t.chunk.Decode(&t.Batch.Batch)
	if len(s.fixedKey) > 0 && t.Len > 0 {
		refuseKeyUpdates(&t.Batch.Batch, s.fixedKey)
	}
	t.read = t.Len + len(t.Rejects)
	s.scan.Apply(t.Batch)
	t.malformed = len(t.Rejects)
}

// consume moves the position past a decoded batch, and gives it the table's watermark.
func (s *source) consume(t task) {
	if t.chunk.Chunk != nil {
		s.advance(t.chunk.After(), t.Watermark)
		s.midTransaction = t.MidTransaction
		s.guard.observe(t.chunk.Len(), t.Changes, operator.Now())
	}
	t.Watermark, s.sent = s.watermark, s.watermark
}

func (s *source) close() {
	if s.reader != nil {
		s.reader.Close()
	}
	for len(s.chunks) > 0 {
		(<-s.chunks).Release()
	}
}

// Fingerprint implements operator.Checkpointed.
func (s *source) Fingerprint() string { return s.input.Fingerprint }

const sourceFormat = 1

// Save implements operator.Checkpointed.
func (s *source) Save() []byte {
	var e codec.Encoder
	e.Uint(sourceFormat)
	s.save(&e)
	return e.Data
}

// Restore implements operator.Checkpointed.
func (s *source) Restore(data []byte) error { return restoreTracker(s.tracker, s.plan.ID, data) }

func restoreTracker(t *tracker, id string, data []byte) error {
	d := codec.NewDecoder("the position of "+id, data)
	d.Version(sourceFormat)
	t.restore(d, operator.Now())
	return d.Finish()
}
