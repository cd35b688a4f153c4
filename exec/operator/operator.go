// Package operator holds what a job does to its rows. Operators start no
// goroutines and touch no channels: the job's loop calls them.
package operator

import (
	"hash/fnv"
	"math"
	"time"

	"github.com/asofdb/asof/planner"
)

// Transform changes a batch in place and keeps nothing. Workers call it concurrently.
type Transform interface {
	Apply(b *Batch)
}

// Operator keeps something between batches. Prepare and Complete are its share
// of the workers' time, and are called concurrently. The other methods are
// called by the job's goroutine, while no worker runs.
type Operator interface {
	// Prepare readies a batch for Push.
	Prepare(port int, b *Batch)
	// Push takes over a batch.
	Push(port int, b *Batch) error
	// Pull hands over the next batch that may leave, or nil.
	Pull(in Inputs) (*Batch, error)
	// Complete finishes a batch that Pull gave.
	Complete(b *Batch)
	// Tend does a bounded share of upkeep after a step, and says what the
	// operator is waiting for.
	Tend(in Inputs) Status
	// Close frees what the operator holds.
	Close()
}

// Checkpointed is an operator with state outside its store.
type Checkpointed interface {
	// Fingerprint changes if the state of one operator would be wrong for the other.
	Fingerprint() string
	Save() []byte
	Restore(data []byte) error
}

// Inputs is what the job knows about an operator's surroundings.
type Inputs struct {
	Now Moment
	// Wall is the wall clock, in microseconds since 1970.
	Wall int64
	// Waived ends every finite wait for the facts seen up to it.
	Waived Moment
	Ports  []Progress
	// Group is how far the facts of all members are committed, in a job that is shared.
	Group Progress
}

// Progress is how far an input has come.
type Progress struct {
	// Ended is set once the input has delivered its last batch.
	Ended bool
	// Current is the latest moment at which the source was asked for its end,
	// and everything up to that end has since been pushed.
	Current Moment
	// MidTransaction is set while only part of a transaction has been pushed.
	MidTransaction bool
	// Watermark is the source's, or vector.NoTime.
	Watermark int64
	// IdleSince is since when every partition has been idle with nothing held
	// on the way here, or 0.
	IdleSince Moment
}

// Hold says why the first row in an operator cannot leave.
type Hold uint8

// The reasons for a hold.
const (
	NotHeld       Hold = iota
	HeldAtGate         // the dimension is not current
	HeldWatermark      // the dimension's watermark has not passed the fact
)

// Status is what an operator tells the job after each step.
type Status struct {
	// Full pauses what feeds the operator, but for a dimension. Blocked pauses only port 0 or 1.
	Full    bool
	Blocked [2]bool
	// Ended is set once the operator will give no more rows.
	Ended bool
	// Unsaved puts off a checkpoint: the operator holds rows that one would
	// lose, and that leave as soon as there is room for them.
	Unsaved bool
	// Changed is set if Tend changed what a checkpoint would hold.
	Changed bool
	// Wake is when Tend has more to do, or 0.
	Wake Moment

	// Waiting counts the rows inside, and Oldest is the earliest that any
	// batch inside was seen, or 0 if there is none.
	Waiting int64
	Oldest  Moment
	Hold    Hold
	// Needs is how current the dimension must be to end the hold. It is
	// Eventually if only the watermark can.
	Needs Moment
	// Time is the event time of the held fact.
	Time int64

	// Parked counts the facts that wait aside for their key, and hold up no other.
	// Due is how current the dimension must be for the next of them to leave.
	Parked int64
	Due    Moment
}

// Passive gives an operator the methods that it has no use for.
type Passive struct{}

// Prepare implements Operator.
func (Passive) Prepare(int, *Batch) {}

// Pull implements Operator.
func (Passive) Pull(Inputs) (*Batch, error) { return nil, nil }

// Complete implements Operator.
func (Passive) Complete(*Batch) {}

// Tend implements Operator for one that holds nothing back.
func (Passive) Tend(in Inputs) Status { return Status{Ended: in.Ports[0].Ended} }

// Close implements Operator.
func (Passive) Close() {}

// Moment is a reading of the process's monotonic clock. It means nothing after
// a restart, and the zero value is before every reading.
type Moment int64

// Eventually is after every reading.
const Eventually Moment = math.MaxInt64

var processStart = time.Now()

// Now reads the clock.
func Now() Moment { return Moment(time.Since(processStart)) + 1 }

// Add returns the moment d after m. Nothing comes after Eventually.
func (m Moment) Add(d time.Duration) Moment {
	if d == planner.Forever || Moment(d) > Eventually-m {
		return Eventually
	}
	return m + Moment(d)
}

// Keyspace returns the prefix of the keys that the operator with an id has in its job's store.
func Keyspace(id string) []byte {
	h := fnv.New32a()
	_, _ = h.Write([]byte(id)) // A hash does not fail.
	return h.Sum(nil)[:4:4]
}
