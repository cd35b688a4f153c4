package postgres

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/asofdb/asof/sql/sqlerr"
)

// snapshot is an open transaction in which a table stands still.
type snapshot struct {
	*conn
	source *remoteTable
	// order is the key by which it is read, so that a later snapshot can go on. It may be nil.
	order []string
	// A snapshot of a slot holds exactly the transactions that committed before lsn.
	// They include all whose ids are before horizon.
	lsn     pglogrepl.LSN
	horizon uint32
}

// openSnapshot starts a snapshot: the exported one of that name, or else a new one.
func (t *table) openSnapshot(ctx context.Context, exported string) (_ *snapshot, err error) {
	c, err := t.server.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			c.close()
		}
	}()
	mode := "ISOLATION LEVEL REPEATABLE READ READ ONLY"
	if exported != "" {
		mode += "; SET TRANSACTION SNAPSHOT " + literal(exported)
	}
	if t.changing {
		// The log hides no row, so a policy that hides some must be an error.
		mode += "; SET LOCAL row_security = off"
	}
	if err := c.begin(ctx, mode); err != nil {
		return nil, err
	}
	s := &snapshot{conn: c}
	if s.source, err = t.describe(ctx, c); err != nil {
		return nil, err
	}
	keys, err := c.keys(ctx, s.source)
	if err != nil {
		return nil, err
	}
	if len(keys) > 0 {
		s.order = keys[0]
	}
	return s, s.lock(ctx)
}

const checkRewritten = `
SELECT txid_snapshot_xmin(txid_current_snapshot()) % 4294967296,
       EXISTS (SELECT FROM pg_class WHERE oid IN ` + leavesOfTable + ` AND relfilenode NOT IN (0, pg_relation_filenode(oid)))`

// lock keeps the table from being rewritten, as by ALTER TABLE, after which
// this snapshot would find it empty. It fails if that has happened already.
func (s *snapshot) lock(ctx context.Context) error {
	err := s.exec(ctx, "SELECT FROM "+s.source.label+" LIMIT 0")
	if hasCode(err, sqlerr.InsufficientPrivilege) && !s.source.readable {
		return unreadable(s.server, s.source)
	} else if err != nil {
		return err
	}
	row, err := s.row(ctx, checkRewritten, s.source.oid)
	if err != nil {
		return err
	}
	if s.horizon = uint32(number(row[0])); row[1] == "t" {
		return sqlerr.New(sqlerr.ConnectionFailure, "table %s was rewritten just as its snapshot began", s.source.label).Hint("Try again.")
	}
	return nil
}

func unreadable(s *server, r *remoteTable) error {
	return sqlerr.New(sqlerr.InsufficientPrivilege, "user %q may not read table %s", s.user, r.label).
		Hint("Run GRANT SELECT ON %s TO %s.", r.label, identifier(s.user))
}

func (s *snapshot) close() {
	if s != nil {
		s.conn.close()
	}
}

// resumes reports whether the snapshot can go on from a cursor.
func (s *snapshot) resumes(c cursor) bool { return len(c.after) > 0 && slices.Equal(c.order, s.order) }

// compare returns the condition that the key stands to the cursor as operator says.
func (c cursor) compare(operator string) string {
	return fmt.Sprintf("(%s) %s (%s)", joined(c.order, identifier), operator, joined(c.after, literal))
}

// copyRest delivers the rows after the cursor, which the snapshot resumes unless
// it has no rows. The last chunk stays open, and the cursor after it is returned.
func (f *feed) copyRest(ctx context.Context, s *snapshot) (cursor, error) {
	var conditions []string
	if f.at.rows > 0 {
		conditions = append(conditions, f.at.compare(">"))
	}
	if b := f.bounds; b.column != "" {
		column, err := s.source.column(b.column)
		if err != nil {
			return cursor{}, err
		}
		conditions = append(conditions, fmt.Sprintf("%s BETWEEN %d AND %d", identifier(column.name), b.from, b.to))
	}
	return f.copyRows(ctx, s, conditions, true)
}

// copyRows delivers the rows that meet the conditions, and moves the cursor if told to advance.
func (f *feed) copyRows(ctx context.Context, s *snapshot, conditions []string, advance bool) (cursor, error) {
	l := f.snapshotLayout(s)
	sql := "SELECT " + joined(l.names, identifier) + " FROM " + s.source.label
	if len(conditions) > 0 {
		sql += " WHERE " + strings.Join(conditions, " AND ")
	}
	if advance && len(s.order) > 0 {
		sql += " ORDER BY " + joined(s.order, identifier)
	}
	f.noteOutage(nil)
	f.noteCopied(s)
	next := f.at
	// key has the last row's key, whole even if the row is over the size limit.
	key := make([][]byte, len(l.order))
	reached := func() position {
		if advance && next.rows > f.at.rows {
			next.order, next.after = s.order, nil
			for _, text := range key {
				next.after = append(next.after, string(text))
			}
		}
		if next.slot == "" {
			next.offset = next.rows
		}
		return next
	}
	rows := s.pg.ExecParams(ctx, sql, nil, nil, nil, nil)
	for rows.NextRow() {
		if f.open.filled(1) {
			if err := f.cut(ctx, reached()); err != nil {
				_, _ = rows.Close() // The context has ended, so this only releases the connection.
				return cursor{}, err
			}
			f.noteCopied(s)
		}
		row := rows.Values()
		for i, at := range l.order {
			key[i] = append(key[i][:0], row[at]...)
		}
		if advance {
			next.rows++
		}
		f.addCopied(row, record{kind: insertMessage, copied: true, layout: l, time: next.stamp, number: uint64(next.rows)})
	}
	_, err := rows.Close()
	return reached().cursor, s.server.explain(err)
}

func (f *feed) addCopied(row [][]byte, r record) {
	const sample = 256
	for _, text := range row {
		r.size += len(text)
	}
	limit := math.MaxInt
	if r.size > f.decoder.sizeLimit {
		limit = sample
	}
	f.open.data = appendTuple(f.open.data, row, limit)
	f.open.add(r)
}

// snapshotLayout returns the layout of the columns that are read, and those of the key.
func (f *feed) snapshotLayout(s *snapshot) *layout {
	var read []int
	for _, c := range f.decoder.columns {
		if c.metadata < 0 {
			read = append(read, c.declared)
		}
	}
	wanted := slices.Concat(f.remoteNames(s.source, read), s.order)
	names := slices.DeleteFunc(s.source.names(), func(name string) bool { return !slices.Contains(wanted, name) })
	l := f.newLayout(s.source, names, s.source.columns)
	for _, name := range s.order {
		l.order = append(l.order, slices.Index(names, name))
	}
	return l
}

func (f *feed) noteCopied(s *snapshot) {
	of := ""
	if s.source.estimate > f.at.rows {
		of = fmt.Sprintf(" of about %d", s.source.estimate)
	}
	f.noteActivity(fmt.Sprintf("%d%s rows of %s are copied", f.at.rows, of, s.source.label))
}

// parking keeps the snapshot that Start took until Open takes it, so that a
// table is copied as it was when its job or query began.
type parking struct {
	mu     sync.Mutex
	parked *snapshot
	// identity is that of the position that the snapshot belongs to.
	identity string
	expiry   *time.Timer
}

// parkingLimit ends a snapshot whose reader is never opened. One that opens later takes a new one.
const parkingLimit = 30 * time.Second

func (p *parking) park(s *snapshot, at position) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear().close()
	p.parked, p.identity = s, at.partition().Identity
	p.expiry = time.AfterFunc(parkingLimit, func() { p.take(at).close() })
}

// take returns the snapshot of a position, or nil.
func (p *parking) take(at position) *snapshot {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.identity != at.partition().Identity {
		return nil
	}
	return p.clear()
}

func (p *parking) clear() *snapshot {
	s := p.parked
	if s != nil {
		p.expiry.Stop()
	}
	p.parked, p.identity = nil, ""
	return s
}
