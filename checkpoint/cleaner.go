package checkpoint

import (
	"context"
	"log/slog"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/asofdb/asof/sql/sqlerr"
)

// parallelDeletes is the width of a cleaner in parallel mode.
const parallelDeletes = 8

// cleaner deletes objects in the background. It is given only what its own
// writer stored or restored, and what earlier writers abandoned. A successor
// starts from this writer's last checkpoint or a later one, so a cleaner that
// wakes late removes nothing that the successor's checkpoints name.
type cleaner struct {
	folder folder
	log    *slog.Logger
	width  int // how many it deletes at once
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
	return slices.Sorted(maps.Keys(set))
}

// sweep discards what writers before the given claim left and no retained checkpoint needs.
func (c *cleaner) sweep(ctx context.Context, claim uint64, retained []*checkpoint) error {
	var orphans []string
	for _, sub := range append([]string{manifestFolder}, c.folder.dataFolders()...) {
		names, err := c.folder.list(ctx, sub)
		if _, _, placed := placeOf(sub); err != nil && placed {
			c.log.Warn("could not look for old changelog files", "error", err) // the place may be long out of use
		} else if err != nil {
			return err
		}
		var older []string
		for _, name := range names {
			if number, _, ok := splitName(name); ok && number <= claim && path.Join(sub, name) != numberedName(claim, kindSeal) {
				older = append(older, path.Join(sub, name))
			}
		}
		orphans = append(orphans, unneeded(older, retained)...)
	}
	c.discard(orphans)
	return nil
}

// discard has the objects deleted.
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
		// Manifests go first, so that one which is there has its files.
		data := slices.DeleteFunc(slices.Clone(names), inManifestFolder)
		c.deleteEach(slices.DeleteFunc(names, func(name string) bool { return !inManifestFolder(name) }))
		c.deleteEach(data)
	}
}

func inManifestFolder(name string) bool { return strings.HasPrefix(name, manifestFolder+"/") }

func (c *cleaner) deleteEach(names []string) {
	var group errgroup.Group
	group.SetLimit(c.width)
	var failing atomic.Bool // then the rest wait too, or an outage would cost a timeout for each
	for _, name := range names {
		group.Go(func() (err error) {
			if !failing.Load() {
				if err = c.folder.delete(context.Background(), name); err == nil {
					return nil
				}
				if sqlerr.Transient(err) {
					failing.Store(true)
				}
			}
			c.mu.Lock()
			defer c.mu.Unlock()
			c.refused = append(c.refused, name)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		c.log.Warn("could not remove old checkpoint files", "error", err)
	}
}

// close waits for the deletions. What is refused is left to the next sweep.
func (c *cleaner) close() { c.work.Wait() }
