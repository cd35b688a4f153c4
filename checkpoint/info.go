package checkpoint

import "time"

// Info describes a completed checkpoint.
type Info struct {
	// A restart copies the last checkpoint, which gives it a new Number and Location.
	Number uint64
	// Location is its manifest, as Import takes it.
	Location  string
	Completed time.Time
	// Duration runs from the cut. After a restart it lacks the writing of the manifest itself.
	Duration time.Duration
	// BytesWritten is what was stored since the checkpoint before, but for materializations in the background.
	BytesWritten int64
	// The rest is what a restore reads, before any compression.
	MaterializedBytes, ChangelogBytes, OutboxBytes int64
}

func (f folder) info(c *checkpoint) Info {
	info := Info{
		Number: c.number, Location: f.locate(c.self.name), Duration: time.Duration(c.micros) * time.Microsecond,
		BytesWritten: c.written, MaterializedBytes: c.materializedBytes, ChangelogBytes: c.end - c.materialized.position, OutboxBytes: c.outboxBytes,
	}
	if c.completed != 0 {
		info.Completed = time.UnixMicro(c.completed).UTC()
	}
	return info
}

// Retained lists the checkpoints that are kept, oldest first.
func (s *Series) Retained() (list []Info) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.retained {
		if c.exists {
			list = append(list, s.folder.info(c))
		}
	}
	return list
}

// OldestRetained returns the oldest checkpoint that is still retained, without
// its outbox, or nil if there is none. It is known as soon as Open returns. The
// parts must not be changed.
func (s *Series) OldestRetained() *Contents {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.retained[0]
	if !c.exists {
		return nil
	}
	return &Contents{Run: c.run, Parts: c.partData, Confirmed: c.confirmed}
}
