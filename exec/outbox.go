package exec

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/sql/sqlerr"
)

// outbox is the output that is not yet known to be published.
//
// An epoch's output is staged when its checkpoint is written, and may be
// published only once that checkpoint is durable. It is part of every
// checkpoint until it is published, and the sink's own marker says how far that
// has come. So after a crash at any point the output is either in the restored
// checkpoint, and is published unless the marker covers it, or was never
// visible, and is computed again.
type outbox struct {
	limit func() int64
	// open counts the bytes of the epoch being written, and size those of all epochs.
	open, size atomic.Int64
	// ready wakes the publisher.
	ready chan struct{}

	mu      sync.Mutex
	pending []staged
	outboxState
}

type staged struct {
	connector.Output
	held int64
}

type outboxState struct {
	// durable is the last epoch in a completed checkpoint.
	published, durable uint64
	// awaited is the last epoch that must not wait to be gathered with later ones.
	awaited uint64
	outage  outage
}

func (o *outbox) hold(n int64) {
	o.open.Add(n)
	o.size.Add(n)
}

func (o *outbox) full() bool { return o.size.Load() >= o.limit() }

// filling reports whether to checkpoint early, so that publishing overlaps the next epoch.
func (o *outbox) filling() bool { return o.open.Load() > o.limit()/4 }

func (o *outbox) state() outboxState {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.outboxState
}

func (o *outbox) restore(from *checkpoint.Contents) {
	o.published, o.durable = from.Confirmed, from.Confirmed+uint64(len(from.Outbox))
	o.awaited = o.durable
	for _, out := range from.Outbox {
		o.pending = append(o.pending, staged{connector.Output(out), int64(len(out.Data))})
		o.size.Add(int64(len(out.Data)))
	}
}

// stage adds an epoch's output, if it has any, and puts the outbox in a checkpoint.
func (o *outbox) stage(data []byte, held int64, into *checkpoint.Contents) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if data == nil {
		o.size.Add(-held)
	} else {
		next := o.published + uint64(len(o.pending)) + 1
		o.pending = append(o.pending, staged{connector.Output{Epoch: next, Data: data}, held})
	}
	into.Confirmed = o.published
	for _, out := range o.pending {
		into.Outbox = append(into.Outbox, checkpoint.Output(out.Output))
	}
}

// release lets the epochs up to last be published.
func (o *outbox) release(last uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.durable = last
	signal(o.ready)
}

// await ends the gathering of the epochs up to last.
func (o *outbox) await(last uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if last > o.awaited {
		o.awaited = last
		signal(o.ready)
	}
}

// gather waits for more epochs: for a while, or until one is awaited or the outbox is half full.
func (o *outbox) gather(ctx context.Context, while time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, while)
	defer cancel()
	for s := o.state(); s.awaited <= s.published && o.size.Load() < o.limit()/2; s = o.state() {
		select {
		case <-o.ready:
		case <-ctx.Done():
			return
		}
	}
}

// publishable returns the last epoch that is published, and the durable ones after it.
func (o *outbox) publishable() (published uint64, outputs []connector.Output) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, out := range o.pending[:o.durable-o.published] {
		outputs = append(outputs, out.Output)
	}
	return o.published, outputs
}

// confirm records that the sink holds the epochs up to last.
func (o *outbox) confirm(last uint64) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if last < o.published || last > o.durable {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState,
			"the sink holds this job's output up to epoch %d, but the checkpoint expects %d to %d", last, o.published, o.durable).
			Hint("The sink or the checkpoint directory was put back to an earlier state. Going on would lose or repeat rows.")
	}
	n := int(last - o.published)
	for _, out := range o.pending[:n] {
		o.size.Add(-out.held)
	}
	o.pending, o.published = slices.Delete(o.pending, 0, n), last
	return nil
}

func (o *outbox) noteOutage(err error, since operator.Moment) (began bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	began = o.outage.err == nil
	o.outage.note(err, since)
	return began
}

// The bounds of the pause before a checkpoint or a publication is tried again.
const (
	shortestPause = 50 * time.Millisecond
	longestPause  = 2 * time.Second
)

// publisher empties an outbox into a sink.
type publisher struct {
	outbox     *outbox
	writer     connector.Writer
	checkClaim func(context.Context) error
	// retries is set if an outage is waited out. A statement that writes once
	// has no marker, and so could not tell whether to write again.
	retries bool
	wake    func()
	log     *slog.Logger
}

func (p publisher) run(ctx context.Context) error {
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		since, err := p.publish(ctx)
		if ctx.Err() != nil || !p.retries || !sqlerr.Transient(err) {
			return err
		}
		if p.outbox.noteOutage(err, since) {
			p.log.Warn("cannot publish; the output is kept and tried again", "error", err)
		}
		p.wake()
		sleep(ctx, pause)
	}
}

// publish recovers the sink and publishes until something fails. It returns when that call began.
func (p publisher) publish(ctx context.Context) (since operator.Moment, err error) {
	since = operator.Now()
	// Recover fences other writers, which a process that was replaced must not do.
	if err := p.checkClaim(ctx); err != nil {
		return since, err
	}
	confirmed, pending := p.outbox.publishable()
	last, err := p.writer.Recover(ctx, connector.Recovery{Confirmed: confirmed, Pending: pending, CheckClaim: p.checkClaim})
	for err == nil {
		if err = p.outbox.confirm(last); err != nil {
			break
		}
		if _, pending = p.outbox.publishable(); len(pending) == 0 || last > confirmed {
			p.outbox.noteOutage(nil, 0)
		}
		p.wake()
		if gathering, ok := p.writer.(connector.Gathering); ok && len(pending) > 0 {
			if p.outbox.gather(ctx, gathering.GatherFor()); ctx.Err() != nil {
				return since, nil
			}
			_, pending = p.outbox.publishable()
			since, last = operator.Now(), pending[len(pending)-1].Epoch
			p.outbox.await(last) // After a failure they have waited long enough.
			err = gathering.PublishAll(ctx, pending)
			continue
		}
		if len(pending) > 0 {
			since, last = operator.Now(), pending[0].Epoch
			err = p.writer.Publish(ctx, pending[0])
			continue
		}
		select {
		case <-p.outbox.ready:
		case <-ctx.Done():
			return since, nil
		}
	}
	return since, err
}
