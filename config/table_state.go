package config

const leastMemory, mostMemory = 64 * mb, 64 * tb

// The settings of state, and of the memory that holds it.
var (
	MemoryLimit = define(size(leastMemory, mostMemory), defaultMemoryLimit(containerMemory(), machineMemory()), setting{
		name: "state.memory-limit", reach: process, defaultText: "2/3 of the container's limit, or half of the machine's memory",
		description: "The memory that the process aims to stay within. State that does not fit is read from disk.",
	})
	// StateSize is 0 for no limit.
	StateSize = define(size(0, 1024*tb), 0, setting{
		name:        "state.max-size",
		description: "The size on disk of a job's state at which the job fails. Zero is no limit.",
	})
	OperatorCacheSize = define(size(1, tb), 64*gb, setting{
		name:        "state.operator-cache-size",
		description: "The most state that one aggregate, join, rank or sort keeps in memory, if state.memory-limit allows as much. The rest is on disk.",
	})
	ViewLogSize = define(size(1, tb), 1024*mb, setting{
		name:        "state.view-log.max-size",
		description: "How much of its change log a materialized view keeps for a reader that is behind. One that needs more fails.",
	})
	// StateTTL is 0 for no limit.
	StateTTL = define(duration(0, 36500*day), 0, setting{
		name:        "table.exec.state.ttl",
		description: "How long an aggregate, a join or a rank keeps a key after it last changed. Zero is for ever.",
	})
)
