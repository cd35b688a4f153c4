package exec

import (
	"context"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/operator"
)

// sink is the last stage of a job that writes to a connector. Workers encode,
// one goroutine writes, and another publishes the outbox.
type sink struct {
	operator.Passive
	writer connector.Writer
	window int
	// writes has room for a step's batches and a barrier beyond the window, so
	// that the job never blocks on it.
	writes chan write
	outbox *outbox
}

// write is a batch, or a barrier that closes the epoch after the batches before it.
type write struct {
	batch   *operator.Batch
	barrier chan<- epoch
}

// epoch is the output between two barriers.
type epoch struct {
	prepare func(context.Context) ([]byte, error)
	held    int64
}

func (j *Job) writeSpec() connector.WriteSpec {
	return connector.WriteSpec{
		Job: j.spec.Name, Run: j.run,
		AtLeastOnce: config.CheckpointMode.Get(j.spec.Settings) == config.AtLeastOnce,
	}
}

// outboxLimit falls as more jobs share the memory. Any goroutine may call it.
func (j *Job) outboxLimit() int64 {
	return min(config.OutboxSize.Get(j.spec.Settings), j.spec.Memory.Outbox())
}

func newSink(to connector.Sink, spec connector.WriteSpec, window int, limit func() int64) (*sink, error) {
	writer, err := to.Open(spec)
	if err != nil {
		return nil, err
	}
	return &sink{
		writer: writer, window: window, writes: make(chan write, 2*window+1),
		outbox: &outbox{limit: limit, ready: make(chan struct{}, 1)},
	}, nil
}

func (s *sink) start(j *Job) {
	named := func(err error) error {
		if err == nil {
			return nil
		}
		return wrap(err, "cannot write to %q", j.spec.Plan.Target.Name)
	}
	p := publisher{outbox: s.outbox, writer: s.writer, wake: j.wake, log: j.spec.Log}
	p.checkClaim = func(context.Context) error { return nil }
	if j.series != nil {
		p.checkClaim, p.retries = j.series.CheckClaim, true
	}
	j.spawn(func(ctx context.Context) error { return named(s.write(ctx, j.wake)) })
	publish := p.run
	if j.share != nil {
		publish = j.publishCommits
	}
	j.spawn(func(ctx context.Context) error { return named(publish(ctx)) })
}

func (s *sink) write(ctx context.Context, wake func()) error {
	for {
		select {
		case w := <-s.writes:
			if w.barrier != nil {
				w.barrier <- epoch{prepare: s.writer.Cut(), held: s.outbox.open.Swap(0)}
				continue
			}
			held, err := s.writer.Write(ctx, &w.batch.Batch)
			w.batch.Release()
			if err != nil {
				return err
			}
			s.outbox.hold(int64(held))
			wake()
		case <-ctx.Done():
			return nil
		}
	}
}

// cut closes the epoch once everything pushed so far is written.
func (s *sink) cut() <-chan epoch {
	barrier := make(chan epoch, 1)
	s.writes <- write{barrier: barrier}
	return barrier
}

// Prepare implements operator.Operator.
func (s *sink) Prepare(_ int, b *operator.Batch) {
	if b.Len > 0 {
		s.writer.Encode(&b.Batch)
		b.DropFailed()
	}
}

// Push implements operator.Operator.
func (s *sink) Push(_ int, b *operator.Batch) error {
	if b.Len == 0 {
		b.Release()
	} else {
		s.writes <- write{batch: b}
	}
	return nil
}

// Tend implements operator.Operator.
func (s *sink) Tend(in operator.Inputs) operator.Status {
	return operator.Status{Full: len(s.writes) >= s.window, Ended: in.Ports[0].Ended}
}

// Close implements operator.Operator.
func (s *sink) Close() { s.writer.Close() }
