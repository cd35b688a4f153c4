package operator

import (
	"time"

	"github.com/asofdb/asof/exec/keyed"
	"github.com/asofdb/asof/state/memory"
)

// Stateful is an operator that can say how much it keeps.
type Stateful interface {
	StateSize() keyed.Stats
}

// KeyedState makes an operator Caching and Stateful.
type KeyedState struct{ space *keyed.Space }

// NewKeyedState returns the state of the operator with an id.
func NewKeyedState(id string, env Env) KeyedState {
	return KeyedState{keyed.NewSpace(keyed.Config{
		Store: env.Store, Durable: env.Durable, Prefix: Keyspace(id), TTL: env.TTL,
		Memory: env.Memory, Share: env.Account.Share(memory.OnHeap),
	})}
}

// WriteBack implements Caching.
func (k KeyedState) WriteBack() error { return k.space.WriteBack() }

// StateSize implements Stateful.
func (k KeyedState) StateSize() keyed.Stats { return k.space.Stats() }

// nextExpiry returns when Pull has keys of t to look over, for Status.Wake.
func nextExpiry(t *keyed.Table, in Inputs) Moment {
	if wait, ever := t.NextExpiry(in.Wall); ever {
		return in.Now.Add(max(wait, expiryPause))
	}
	return 0
}

// expiryPause is the least time between two shares of a sweep, in a job that has nothing else to do.
const expiryPause = 2 * time.Millisecond
