package postgres

import (
	"context"
	"maps"
	"slices"
	"time"
)

// partitions knows the leaves of a partitioned table, under whose own oids the log has its changes.
type partitions struct {
	known map[uint32]bool
	// belongs asks about a relation that is new, and that the transaction xid has changed.
	belongs func(ctx context.Context, oid, xid uint32) (bool, error)
}

func findPartitions(ctx context.Context, catalog *conn, source *remoteTable, o origin) (*partitions, error) {
	leaves, err := catalog.leaves(ctx, source)
	if err != nil {
		return nil, err
	}
	own, err := catalog.publication(ctx, o.publication)
	p := &partitions{known: map[uint32]bool{}}
	for _, l := range leaves {
		p.known[l.oid] = true
	}
	p.belongs = func(ctx context.Context, oid, xid uint32) (bool, error) {
		if own.ours() {
			return true, nil
		}
		if err := catalog.awaitVisible(ctx, xid); err != nil {
			return false, err
		}
		row, err := catalog.row(ctx, "SELECT 1 FROM pg_partition_ancestors($1::oid) WHERE relid = $2::oid", oid, source.oid)
		return row != nil, err
	}
	return p, err
}

func (p *partitions) include(ctx context.Context, oid, xid uint32) (bool, error) {
	if p.known[oid] {
		return true, nil
	}
	belongs, err := p.belongs(ctx, oid, xid)
	if belongs {
		p.known[oid] = true
	}
	return belongs, err
}

func (p *partitions) allAmong(oids []uint32) bool {
	return covers(oids, slices.Collect(maps.Keys(p.known)))
}

// awaitVisible waits until the catalog shows what a transaction has done. Its
// commit is in the log before that, and long before if it waits for a standby.
func (c *conn) awaitVisible(ctx context.Context, xid uint32) error {
	for {
		row, err := c.row(ctx, "SELECT 1 FROM pg_locks WHERE transactionid = $1::xid AND mode = 'ExclusiveLock' AND granted", xid)
		if row == nil {
			return err
		}
		select {
		case <-time.After(shortestPause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
