package connector

import (
	"context"
	"time"

	"github.com/asofdb/asof/exec/vector"
)

// Sink is a table that can be written. Errors are classed as for a Source.
type Sink interface {
	// AcceptsChanges reports whether the sink can take updates and deletes.
	AcceptsChanges() bool
	// Prepare checks, before a job is created, that the destination can be
	// reached, and creates it if it is missing. It answers within seconds.
	Prepare(ctx context.Context, spec WriteSpec) error
	// Open returns a writer. It does not wait for the outside system.
	Open(spec WriteSpec) (Writer, error)
}

// Staging is implemented by a sink that keeps output beside its destination until that is published.
type Staging interface {
	// Discard removes what a run has staged, once it will never publish again.
	Discard(ctx context.Context, spec WriteSpec) error
}

// Gathering is implemented by a writer that publishes several epochs at once.
type Gathering interface {
	// GatherFor returns how long output may wait for more. It waits less if
	// somebody waits for it, or if the outbox fills.
	GatherFor() time.Duration
	// PublishAll is Publish for epochs that follow each other.
	PublishAll(ctx context.Context, outputs []Output) error
}

// WriteSpec says who is writing.
type WriteSpec struct {
	// Job is the job's name, or empty for a statement that writes once. Such a
	// statement is never recovered, so its writer needs no marker.
	Job string
	// Run is random, and the same from a job's creation through all its restarts.
	Run string
	// AtLeastOnce is the default for a table that names no delivery guarantee.
	AtLeastOnce bool
}

// Output is what a sink wrote between two checkpoints, or a reference to it.
// It is part of a checkpoint until it is known to be published.
type Output struct {
	// Epoch counts the outputs of a run from 1, with no gaps.
	Epoch uint64
	// Data is in a versioned form of the sink's own.
	Data []byte
}

// Recovery is what a checkpoint knows about its sink.
type Recovery struct {
	// Confirmed is the last epoch known to be published, or 0.
	Confirmed uint64
	// Pending holds the later outputs, in order. Some may be published already.
	Pending []Output
	// CheckClaim fails if another process has taken over the job.
	CheckClaim func(context.Context) error
	// Settling is set when a new run first completes the output of the checkpoint
	// that it starts from. That need not be its run's last, so the sink may be past
	// Pending, which counts as published, and must keep whatever else it has staged.
	Settling bool
}

// Writer writes a sink exactly once, in three stages that run concurrently with
// each other: workers call Encode; one goroutine calls Write and Cut; another
// calls Recover and Publish. Close comes after they have all returned.
//
// Write may start before Recover has succeeded, so that a job runs on while its
// destination is down.
type Writer interface {
	// Encode replaces the columns of b, which are the table's writable ones,
	// with whatever Write wants. It may drop rows, and marks with b.Fail those
	// that cannot be written. Batches are encoded concurrently.
	Encode(b *vector.Batch)
	// Write adds encoded rows to the open epoch, and may block. It keeps no
	// reference to b. It returns how many bytes it added to what Cut will hand
	// over, by which the job bounds its outbox.
	Write(ctx context.Context, b *vector.Batch) (held int, err error)
	// Cut closes the open epoch, quickly. The function that it returns is called
	// on another goroutine before the checkpoint is written. It makes durable
	// what was written outside the checkpoint, and returns the epoch's
	// Output.Data, or nil if there is nothing to publish.
	Cut() func(context.Context) ([]byte, error)
	// Recover fences earlier writers, checks the claim, and returns the last
	// epoch that is published. It is called before the first Publish, and again
	// after one fails.
	Recover(ctx context.Context, r Recovery) (published uint64, err error)
	// Publish makes the epoch after the last published one visible, atomically.
	// Its checkpoint is durable. After an error it may or may not have happened.
	Publish(ctx context.Context, out Output) error
	// Close releases the writer. It leaves what Cut handed over for the next one.
	Close()
}
