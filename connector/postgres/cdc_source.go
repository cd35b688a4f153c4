package postgres

import (
	"cmp"
	"context"
	"fmt"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// cdcSource follows a table through a slot. For a one-off query, and in the
// startup mode that asks for it, it is a scan.
type cdcSource struct{ scanSource }

var _ connector.Holding = (*cdcSource)(nil)

// debeziumPublication is the one that Flink reads unless told another.
const debeziumPublication = "dbz_publication"

func (s *cdcSource) scans(spec connector.ReadSpec) bool {
	return spec.Bounded || s.startup == modeSnapshot
}

func (s *cdcSource) Start(ctx context.Context, spec connector.ReadSpec) ([]connector.Partition, error) {
	if s.scans(spec) {
		return s.scanSource.Start(ctx, spec)
	}
	ctx, cancel := s.server.promptly(ctx)
	defer cancel()
	c, err := s.server.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer c.close()
	if err := s.checkServer(ctx, c); err != nil {
		return nil, err
	}
	source, err := s.describe(ctx, c)
	if err != nil {
		return nil, err
	}
	if err := s.checkCapturable(ctx, c, source); err != nil {
		return nil, err
	}
	replication, err := s.server.replicate(ctx)
	if err != nil {
		return nil, err
	}
	defer replication.close()
	setup := &setup{cdcSource: s, spec: spec, conn: c, replication: replication, source: source}
	at, err := setup.run(ctx)
	if err != nil {
		setup.undo(ctx)
		return nil, err
	}
	return []connector.Partition{at.partition()}, nil
}

// setup makes the publication and the slot of a new reader.
type setup struct {
	*cdcSource
	spec              connector.ReadSpec
	conn, replication *conn
	source            *remoteTable

	origin
	madePublication bool
}

func (s *setup) run(ctx context.Context) (at position, err error) {
	if s.cluster, _, err = s.replication.identify(ctx); err != nil {
		return at, err
	}
	s.origin = origin{cluster: s.cluster, table: s.source.oid, slot: s.slotFor(s.spec)}
	found, err := s.freeSlot(ctx)
	if err != nil {
		return at, err
	}
	// The publication comes first: the log is decoded with the catalog as it was at each change.
	if err := s.settlePublication(ctx); err != nil {
		return at, err
	}
	at = position{name: s.source.label, origin: s.origin}
	if s.startup == modeCommitted {
		return at.withoutCopy(found.confirmed), nil
	}
	s.madeSlot, at.madeSlot = !found.exists, !found.exists
	name := s.slot
	if found.exists {
		name = s.replication.temporarySlot()
	}
	lsn, exported, err := s.replication.createSlot(ctx, name, found.exists)
	if hasCode(err, sqlerr.DuplicateObject) {
		s.madeSlot = false
	}
	if hasCode(err, codeLockNotAvailable) {
		return at, s.blockedByTransaction(ctx, s.conn)
	} else if err != nil || s.startup == modeLatest {
		return at.withoutCopy(lsn), err
	}
	snap, err := s.openSnapshot(ctx, exported)
	if err != nil {
		return at, err
	}
	at = at.following(lsn, 0)
	snap.lsn, at.copying, at.offset = lsn, true, at.offset-1
	s.parking.park(snap, at)
	return at, nil
}

// freeSlot returns the slot to use, once no other reader needs it. It may not exist yet.
func (s *setup) freeSlot(ctx context.Context) (slot, error) {
	found, err := s.conn.releasedSlot(ctx, s.slot)
	switch {
	case err != nil:
		return found, err
	case !found.exists && s.startup == modeCommitted:
		return found, sqlerr.New(sqlerr.UndefinedObject, "replication slot %q does not exist", s.slot).
			Hint("'%s' = '%s' goes on from a slot that is there. Check '%s'.", optStartup.Key, modeCommitted, optSlot.Key)
	case !found.exists:
		return found, nil
	}
	own, err := s.conn.publication(ctx, s.slot)
	if err != nil {
		return found, err
	}
	named := optSlot.Get(s.Options) != ""
	if err := found.checkFree(own, s.spec, named); err != nil || named {
		return found, err
	}
	return slot{name: s.slot}, s.conn.dropSlot(ctx, s.slot)
}

func (s *setup) settlePublication(ctx context.Context) error {
	named := optPublication.Get(s.Options)
	p, err := s.conn.publication(ctx, cmp.Or(named, s.slot))
	if err == nil && named == "" && !p.exists && (s.startup == modeCommitted || optAutocreate.Get(s.Options) == "disabled") {
		p, err = s.conn.publication(ctx, debeziumPublication)
	}
	if err != nil {
		return err
	}
	s.publication = p.name
	s.madePublication, err = s.publish(ctx, s.conn, s.source, p, named == "" && p.name == s.slot)
	return err
}

// undo removes what a setup that failed has made, even if its statement was cancelled.
func (s *setup) undo(ctx context.Context) {
	if !s.madeSlot && !s.madePublication {
		return
	}
	s.replication.close()
	ctx, cancel := s.server.promptly(context.WithoutCancel(ctx))
	defer cancel()
	c, err := s.server.connect(ctx)
	if err == nil {
		defer c.close()
		err = c.remove(ctx, s.slot, s.madeSlot, s.madePublication)
	}
	if err != nil {
		s.log.Warn("could not remove the replication slot and publication of a job that was not created", "slot", s.slot, "error", err)
	}
}

// remove drops a slot, and then the publication of the same name, as far as told to.
func (c *conn) remove(ctx context.Context, name string, slot, publication bool) error {
	if slot {
		if err := c.dropSlot(ctx, name); err != nil {
			return err
		}
	}
	if !publication {
		return nil
	}
	return c.exec(ctx, "BEGIN; "+c.server.settings("SET LOCAL")+"DROP PUBLICATION IF EXISTS "+identifier(name)+"; COMMIT")
}

func (s *cdcSource) Open(spec connector.ReadSpec, from []connector.Partition) (connector.Reader, error) {
	at, err := decodePosition(from)
	if err != nil {
		return nil, err
	} else if at.slot == "" {
		return s.scanSource.Open(spec, from)
	}
	return startCDCReader(s.table, spec, at, s.parking.take(at)), nil
}

// Drop implements connector.Holding. It leaves a slot that was there before the
// job, and one that a job from this one's savepoint has taken over. With no
// position it knows too little to drop any but that of a reader that never ran.
func (s *cdcSource) Drop(ctx context.Context, spec connector.ReadSpec, positions []connector.Partition) error {
	at, err := decodePosition(positions)
	if err == nil {
		s.parking.take(at).close()
	} else if !s.scans(spec) {
		at = position{origin: origin{slot: s.slotFor(spec), madeSlot: optSlot.Get(s.Options) == ""}}
	}
	if at.slot == "" {
		return nil
	}
	ctx, cancel := s.server.promptly(ctx)
	defer cancel()
	if err := s.drop(ctx, spec, at.origin); err != nil {
		return sqlerr.From(fmt.Errorf("cannot drop replication slot %q: %w", at.slot, err)).
			Hint("Postgres keeps its log until you run %s.", slot{name: at.slot}.dropSQL())
	}
	return nil
}

func (s *cdcSource) drop(ctx context.Context, spec connector.ReadSpec, o origin) error {
	placed := o.cluster != ""
	if placed {
		replication, err := s.connectToOrigin(ctx, position{origin: o})
		if err != nil {
			return err
		}
		replication.close()
	}
	c, err := s.server.connect(ctx)
	if err != nil {
		return err
	}
	defer c.close()
	own, err := c.publication(ctx, o.slot)
	if err != nil {
		return err
	}
	found, err := c.slot(ctx, o.slot)
	if err != nil {
		return err
	}
	mine := own.comment == reservedComment || placed && (own.comment == ownerComment(spec) || !own.ours()) || !found.exists
	if found.exists && (!mine || !o.madeSlot) {
		s.log.Warn("a replication slot is left, since this job did not make it or another has taken it over", "job", spec.Job, "slot", o.slot)
	}
	if !mine {
		return nil
	}
	return c.remove(ctx, o.slot, o.madeSlot, own.ours())
}

// connectToOrigin opens a replication connection to the cluster whose log a position is in.
func (t *table) connectToOrigin(ctx context.Context, at position) (*conn, error) {
	c, err := t.server.replicate(ctx)
	if err != nil {
		return nil, err
	}
	cluster, end, err := c.identify(ctx)
	switch {
	case err != nil:
	case cluster != at.cluster:
		err = unready("%s is another cluster than the job has read: its system identifier is %s, not %s", t.server, cluster, at.cluster).
			Hint("Point the table at the old cluster. If that is gone: " + startAfresh)
	case end < at.lsn:
		err = unready("the log of %s ends at %s, before the job's position %s", t.server, end, at.lsn).
			Hint("Postgres was put back to an earlier state. " + startAfresh)
	default:
		return c, nil
	}
	c.close()
	return nil, err
}
