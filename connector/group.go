package connector

import (
	"context"
	"errors"
	"time"
)

// Grouping is implemented by a source whose partitions the processes of a group
// can share. The source's own system keeps the membership and the positions.
type Grouping interface {
	// Group checks, with no I/O, that the source and the sink can be used in a group.
	Group(spec GroupSpec, sink Sink) (Group, error)
	// Disband ends a group that has no members, for good, and returns where each
	// of its partitions stands. Only one heir ever gets them, as often as it asks.
	Disband(ctx context.Context, group, heir string) ([]Position, error)
}

// GroupSpec says what a group runs.
type GroupSpec struct {
	Name string
	// Timeout is how long a silent member keeps its partitions.
	Timeout time.Duration
	// Definition is what all members must agree on.
	Definition []Aspect
	Write      WriteSpec
}

// Aspect is a part of a job's definition: its name for the user, and a digest of it in letters and digits.
type Aspect struct{ Name, Digest string }

// Position is all that moves with a partition.
type Position struct {
	// Partition has the first offset whose output is not committed.
	Partition
	Watermark int64
	// Shape is the job's own note of the records' columns. It may be lost if it is long.
	Shape []byte
}

// Group is a group as one process sees it. Errors are classed as for a Source.
type Group interface {
	// Enter checks, as a job is created, that it may be a member. The first to
	// enter says where the group starts. If exact is set, it is an error that
	// the group has started elsewhere. It answers within seconds.
	Enter(ctx context.Context, starts []Position, exact bool) error
	// Join asks for a share of the partitions. It does not wait for the outside system.
	Join() (Member, error)
	// Writer returns what encodes and gathers the output for Term.Commit. It publishes nothing itself.
	Writer() Writer
}

// Member is a process's place in a group. One goroutine calls Next while
// another calls Survey. Leave comes after both have returned.
type Member interface {
	// Next ends the last term and waits for another.
	Next(ctx context.Context) (Term, error)
	// Survey returns the committed positions and the ends of all the group's partitions.
	Survey(ctx context.Context) ([]Position, []End, error)
	// Leave ends the last term, and hands its partitions to the others at once.
	Leave()
}

// Term is a time in which a member holds some partitions, or none.
type Term interface {
	// Starts returns the partitions, each where its last holder has left it.
	Starts() []Position
	// Open returns a reader of those partitions, whose chunks are Numbered.
	Open(spec ReadSpec) (Reader, error)
	// Commit publishes output and moves positions, atomically, unless another
	// member may have taken over a partition. After an error it may or may not
	// have happened, and the term is over: the next one starts from the truth.
	Commit(ctx context.Context, c Commit) error
	// Over is closed when the term has ended.
	Over() <-chan struct{}
}

// ErrTermOver is the answer to a Commit that has come after a rebalance.
var ErrTermOver = errors.New("the group has been rebalanced")

// Commit is what a member has made of the facts since its last one.
type Commit struct {
	// Output comes from the Cut of the group's Writer, and may be empty.
	Output  []byte
	Letters []Letter
	// Positions has the partitions that have moved, and is not empty.
	Positions []Position
}

// Letter is a fact that the job could not use.
type Letter struct {
	Source, Position, Reason string
	Payload                  []byte
}

// Numbered is implemented by the chunks of a Term's reader.
type Numbered interface {
	// Offset returns that of a record in its partition.
	Offset(record int32) int64
}
