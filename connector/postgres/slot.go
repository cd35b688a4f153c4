package postgres

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

var notInSlotName = regexp.MustCompile(`[^a-z0-9]+`)

// slotFor returns the name of a reader's slot. Slots of all databases share one set of names.
func (t *table) slotFor(spec connector.ReadSpec) string {
	if name := optSlot.Get(t.Options); name != "" {
		return name
	}
	words := notInSlotName.ReplaceAllString(strings.ToLower("asof "+spec.Job+" "+t.Name), "_")
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", t.server.database, spec.Job, spec.Reader))
	return fmt.Sprintf("%s_%x", words[:min(len(words), maxName-9)], digest[:4])
}

// slot is the state of a replication slot.
type slot struct {
	name   string
	exists bool
	// usable is set if it decodes this database with pgoutput, and lost if it has been invalidated.
	usable, lost bool
	// holder is the process that streams from it, or 0.
	holder    int64
	confirmed pglogrepl.LSN
}

func (c *conn) slot(ctx context.Context, name string) (slot, error) {
	row, err := c.row(ctx, `SELECT plugin = 'pgoutput' AND database = current_database(),
		wal_status = 'lost' OR to_jsonb(s)->>'invalidation_reason' IS NOT NULL, active_pid, confirmed_flush_lsn - '0/0'
		FROM pg_replication_slots s WHERE slot_name = $1`, name)
	if row == nil {
		return slot{name: name}, err
	}
	return slot{name: name, exists: true, usable: row[0] == "t", lost: row[1] == "t", holder: number(row[2]), confirmed: pglogrepl.LSN(number(row[3]))}, nil
}

func (s slot) dropSQL() string { return fmt.Sprintf("SELECT pg_drop_replication_slot('%s')", s.name) }

func (s slot) inUse(code sqlerr.Code) *sqlerr.Error {
	return sqlerr.New(code, "replication slot %q is in use by process %d", s.name, s.holder).
		Hint("A slot has one reader. Stop the other, or give this one its own '%s', or leave that option out.", optSlot.Key)
}

// checkFree fails unless a new reader may take a slot that exists. Its own publication is p.
func (s slot) checkFree(p publication, spec connector.ReadSpec, named bool) error {
	switch {
	case s.holder != 0:
		return s.inUse(sqlerr.ObjectInUse)
	case p.comment == reservedComment && !named:
		return nil
	case !named:
		return sqlerr.New(sqlerr.DuplicateObject, "replication slot %q is left from another job named %q", s.name, spec.Job).
			Hint("If that job is gone, run %s. If not, give this job another name or a '%s'.", s.dropSQL(), optSlot.Key)
	case p.ours() && p.comment != reservedComment && p.comment != ownerComment(spec):
		return sqlerr.New(sqlerr.ObjectInUse, "replication slot %q is %s", s.name, strings.TrimPrefix(p.comment, commentPrefix)).
			Hint("A slot has one reader. Give this one its own '%s', or leave that option out. If that job is gone, run %s.", optSlot.Key, s.dropSQL())
	case !s.usable:
		return unready("replication slot %q is not a pgoutput slot of this database", s.name).Hint("Give another '%s', or run %s.", optSlot.Key, s.dropSQL())
	case s.lost:
		return unready("replication slot %q has been invalidated", s.name).Hint("Run %s, and it will be made anew.", s.dropSQL())
	}
	return nil
}

// checkHolds fails unless the slot still has every change from lsn on. Asked
// for less, Postgres would skip ahead without a word.
func (s slot) checkHolds(lsn pglogrepl.LSN) error {
	switch {
	case !s.exists || !s.usable:
		return unready("replication slot %q is gone, and with it the changes since %s", s.name, lsn).
			Hint("A slot is lost when it is dropped, and in a failover or a restore of Postgres. " + startAfresh)
	case s.lost:
		return unready("replication slot %q has been invalidated, and the changes since %s are gone", s.name, lsn).
			Hint("The job fell further behind than max_slot_wal_keep_size allows, or the slot was idle for too long. " + startAfresh)
	case s.confirmed > lsn:
		return unready("replication slot %q is confirmed up to %s, and the job needs the changes since %s", s.name, s.confirmed, lsn).
			Hint("The checkpoint or savepoint is older than what the slot keeps, or something else has read the slot. Restore a later one, or start without one.")
	}
	return nil
}

// createSlot makes a slot on a replication connection. It returns where its log
// begins and the name of the matching snapshot, which lasts until the next command.
// Postgres first waits for the transactions that are open.
func (c *conn) createSlot(ctx context.Context, name string, temporary bool) (pglogrepl.LSN, string, error) {
	made, err := pglogrepl.CreateReplicationSlot(ctx, c.pg, identifier(name), "pgoutput",
		pglogrepl.CreateReplicationSlotOptions{Temporary: temporary, Mode: pglogrepl.LogicalReplication, SnapshotAction: "EXPORT_SNAPSHOT"})
	if err = c.server.explain(err); hasCode(err, sqlerr.ConfigurationLimitExceeded) {
		return 0, "", sqlerr.From(err).Hint("Raise max_replication_slots, or drop a slot that pg_replication_slots shows unused. A snapshot needs a second slot for a moment.")
	} else if err != nil {
		return 0, "", err
	}
	lsn, err := pglogrepl.ParseLSN(made.ConsistentPoint)
	return lsn, made.SnapshotName, err
}

// slotSnapshot makes a slot on a replication connection, and opens its snapshot on another.
func (t *table) slotSnapshot(ctx context.Context, replication *conn, name string, temporary bool) (*snapshot, error) {
	lsn, exported, err := replication.createSlot(ctx, name, temporary)
	if err != nil {
		return nil, err
	}
	s, err := t.openSnapshot(ctx, exported)
	if err != nil {
		return nil, err
	}
	s.lsn = lsn
	return s, nil
}

// temporarySlot names a slot that ends with a replication connection.
func (c *conn) temporarySlot() string { return fmt.Sprintf("asof_snapshot_%d", c.pg.PID()) }

// blockedByTransaction explains why a slot could not be made in time.
func (t *table) blockedByTransaction(ctx context.Context, c *conn) error {
	which := "an open transaction"
	row, _ := c.row(ctx, "SELECT pid FROM pg_stat_activity WHERE backend_xid IS NOT NULL ORDER BY age(backend_xid) DESC LIMIT 1") // It only adds detail.
	if row != nil {
		which = "the open transaction of process " + row[0]
	}
	return unready("%s cannot make a replication slot until %s has ended", t.server, which).
		Hint("Try again once it has, or raise '%s'.", optTimeout.Key)
}

// releasedSlot is slot, after giving the server a moment to see that its reader has gone.
func (c *conn) releasedSlot(ctx context.Context, name string) (slot, error) {
	for deadline := time.Now().Add(2 * time.Second); ; {
		found, err := c.slot(ctx, name)
		if err != nil || found.holder == 0 || time.Now().After(deadline) {
			return found, err
		}
		select {
		case <-time.After(shortestPause):
		case <-ctx.Done():
			return found, nil
		}
	}
}

// dropSlot drops a slot if it exists.
func (c *conn) dropSlot(ctx context.Context, name string) error {
	found, err := c.releasedSlot(ctx, name)
	if err != nil || !found.exists {
		return err
	}
	return c.exec(ctx, found.dropSQL())
}

// identify returns the system identifier of a replication connection's cluster, and the end of its log.
func (c *conn) identify(ctx context.Context) (string, pglogrepl.LSN, error) {
	system, err := pglogrepl.IdentifySystem(ctx, c.pg)
	return system.SystemID, system.XLogPos, c.server.explain(err)
}
