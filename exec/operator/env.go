package operator

import (
	"log/slog"
	"time"

	"github.com/asofdb/asof/state"
	"github.com/asofdb/asof/state/memory"
)

// Env is what a job lends to an operator.
type Env struct {
	// Store returns the job's store. A one-off plan opens a throw-away one at the
	// first call, which is slow, so its operators call it only to spill.
	Store func() (*state.Store, error)
	// Durable is set in a job, whose store is checkpointed and may hold state already.
	Durable bool
	// BatchSize is about the most rows that an operator puts in a batch.
	BatchSize int
	// Memory is how many bytes of state an operator may keep in memory.
	Memory int64
	// Account is where it asks how much of that the process can spare.
	Account *memory.Account
	// TTL is how long state is kept after it was last written, or 0 for no limit.
	TTL time.Duration
	// Reject is given the records that are bad only against an operator's state.
	Reject Rejecter
	Log    *slog.Logger
}

// Caching is an operator that holds back writes to its store.
type Caching interface {
	// WriteBack makes them, just before a checkpoint is cut.
	WriteBack() error
}
