package checkpoint

import (
	"context"
	"log/slog"
	"maps"
	"path"
	"slices"
	"sync"
)

// cleaner deletes objects in the background. It is given only what its own
// writer stored or restored, and what earlier writers abandoned. A successor
// starts from this writer's last checkpoint or a later one, so a cleaner that
// wakes late removes nothing that the successor's checkpoints name.
type cleaner struct {
	folder folder
	log    *slog.Logger
	work   sync.WaitGroup

	mu      sync.Mutex
	queue   []string
	refused []string // tried again with the next discard
	running bool
}

// unneeded returns the names that none of the checkpoints needs.
func unneeded(names []string, retained []*checkpoint) []string {
	if len(names) == 0 {
		return nil
	}
	set := make(map[string]struct{}, len(names))
	for _, name := range names {
		set[name] = struct{}{}
	}
	for _, c := range retained {
		c.refs(func(r ref) { delete(set, r.name) })
	}
	names = slices.Sorted(maps.Keys(set))
	slices.Reverse(names) // manifests first
	return names
}

// sweep discards what writers before the given claim left and no retained checkpoint needs.
func (c *cleaner) sweep(ctx context.Context, claim uint64, retained []*checkpoint) error {
	var orphans []string
	for _, sub := range append([]string{manifestFolder}, c.folder.dataFolders()...) {
		names, err := c.folder.list(ctx, sub)
		if err != nil {
			return err
		}
		var older []string
		for _, name := range names {
			if number, _, ok := splitName(name); ok && number <= claim {
				older = append(older, path.Join(sub, name))
			}
		}
		orphans = append(orphans, unneeded(older, retained)...)
	}
	c.discard(orphans)
	return nil
}

// discard has the objects deleted, in order.
func (c *cleaner) discard(names []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue, c.refused = append(append(c.queue, c.refused...), names...), nil
	if !c.running && len(c.queue) > 0 {
		c.running = true
		c.work.Go(c.run)
	}
}

func (c *cleaner) run() {
	for {
		c.mu.Lock()
		names := c.queue
		c.queue, c.running = nil, len(names) > 0
		c.mu.Unlock()
		if len(names) == 0 {
			return
		}
		var cause error
		refused := slices.DeleteFunc(names, func(name string) bool {
			err := c.folder.delete(context.Background(), name)
			if err != nil {
				cause = err
			}
			return err == nil
		})
		if cause != nil {
			c.log.Warn("could not remove old checkpoint files", "files", len(refused), "error", cause)
			c.mu.Lock()
			c.refused = append(c.refused, refused...)
			c.mu.Unlock()
		}
	}
}

// close waits for the deletions. What is refused is left to the next sweep.
func (c *cleaner) close() { c.work.Wait() }
