package engine

import (
	"context"
	"slices"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state/memory"
)

// MemoryPart is a row of asof.memory.
type MemoryPart struct {
	Name        string
	Limit, Used int64
}

// Memory says how state.memory-limit is spent. The first part is the whole process.
func (e *Engine) Memory() []MemoryPart {
	m := e.memory
	return []MemoryPart{
		{"process", m.Limit(), m.Used()},
		{"caches", m.Caches(), m.Held(memory.OnHeap) + m.Held(memory.OffHeap)},
		{"block_cache", m.BlockCache(), e.cache.Size()},
	}
}

var memoryView = systemView{
	columns: slices.Concat(columnsOf(types.Text, "part"), columnsOf(types.Int8, "limit_bytes", "used_bytes")),
	rows: func(_ context.Context, s *Session, _ *catalog, emit func(...types.Value) error) error {
		for _, p := range s.engine.Memory() {
			if err := emit(slices.Concat(texts(p.Name), numbers(p.Limit, p.Used))...); err != nil {
				return err
			}
		}
		return nil
	},
}

// raisesStateSize reports whether the session has set a state.max-size of its own that allows more than a job's.
func (s *Session) raisesStateSize(j *job) bool {
	key, server := config.StateSize, s.engine.config.Settings
	was, is := key.Get(j.settings.Load()), key.Get(s.settings)
	own := is != key.Get(server) || key.IsSet(s.settings) && !key.IsSet(server)
	return own && was != 0 && (is == 0 || is > was)
}
