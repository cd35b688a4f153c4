package engine

import (
	"context"
	"slices"
	"time"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/sql/sqlerr"
)

// removeOrphans removes the checkpoints of jobs whose creation or dropping was cut short.
func (e *Engine) removeOrphans(ctx context.Context) error {
	names, err := checkpoint.List(ctx, e.storage, checkpoint.JobsFolder)
	if err != nil {
		return err
	}
	// A process that takes over creates its jobs after its claim, so none of them is in this list.
	if err := e.checkClaim(ctx); err != nil {
		return err
	}
	c := e.catalog.Load()
	if len(names) > 0 && !c.everWritten {
		return sqlerr.New(sqlerr.DataCorrupted, "%s holds the checkpoints of jobs, but the catalog in %s is missing",
			e.storage.Locate(checkpoint.JobsFolder), e.storage.Locate(checkpoint.TablesName)).
			Hint("Put the catalog back, or remove both to start afresh.")
	}
	inUse := func(name string) bool {
		return slices.ContainsFunc(c.jobs(), func(j *job) bool { return j.seriesName() == name })
	}
	checkpoint.PruneBackups(e.seriesConfig(checkpoint.JobsFolder, e.config.Settings, e.config.Log), inUse)
	for _, name := range names {
		if !inUse(name) {
			if err := checkpoint.Remove(ctx, e.seriesConfig(name, e.config.Settings, e.config.Log)); err != nil {
				return err
			}
		}
	}
	return nil
}

// compact drops what no job needs from the logs of the stored tables, a while after they change.
func (e *Engine) compact(ctx context.Context) {
	for {
		select {
		case <-e.compactions:
		case <-ctx.Done():
			return
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return
		}
		if err := e.tables.Compact(ctx, e.catalog.Load().storedTables()); err != nil && ctx.Err() == nil {
			e.config.Log.Warn("could not compact the stored tables", "error", err)
		}
	}
}

func (e *Engine) wantCompaction() {
	select {
	case e.compactions <- struct{}{}:
	default:
	}
}
