package engine

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/engine/tables"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// transaction is a block from BEGIN, or the statements that a client sends
// before a Sync. It covers the rows of stored tables, and settings.
//
// A change to the catalog or to a job cannot wait for COMMIT, nor be taken
// back. Refusing it would shut out the drivers that begin a transaction unasked.
// So it takes effect at once, and what is refused is the ROLLBACK.
type transaction struct {
	explicit, failed, readOnly bool
	draft                      *tables.Draft
	written                    []*object
	// settings are those to go back to.
	settings *config.Settings
	// lasting has the tags of the statements that have taken effect.
	lasting []string
}

var (
	errFailedTransaction = sqlerr.New(sqlerr.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")
	errReadOnly          = sqlerr.New(sqlerr.ReadOnlySQLTransaction, "cannot change anything in a read-only transaction")
)

func (s *Session) begin() *transaction {
	if s.tx == nil {
		s.tx = &transaction{draft: s.engine.tables.NewDraft(), settings: s.settings, readOnly: config.DefaultReadOnly.Get(s.settings)}
		s.settings = s.settings.Clone()
	}
	return s.tx
}

// Status says whether a transaction block is open.
func (s *Session) Status() result.Status {
	switch {
	case s.tx == nil || !s.tx.explicit:
		return result.Idle
	case s.tx.failed:
		return result.FailedTransaction
	}
	return result.InTransaction
}

// effect is what a statement does, as a transaction sees it.
type effect uint8

const (
	reads effect = iota
	writesRows
	writesOutside
	changesCatalog
)

// effectOf takes a statement's plan, if it has one.
func effectOf(stmt ast.Statement, plan *planner.Plan) effect {
	switch stmt.(type) {
	case *ast.Explain, *ast.Flush:
		return reads
	}
	_, copies := stmt.(*ast.Copy)
	switch {
	case readsOnly(stmt):
		return reads
	case copies:
		return writesRows
	case plan == nil || !plan.OneOff:
		return changesCatalog
	case plan.Target.Kind == planner.StoredTable:
		return writesRows
	}
	return writesOutside
}

// admit refuses what the transaction could not honour. It returns a writer that notes what it cannot undo.
func (s *Session) admit(stmt ast.Statement, plan *planner.Plan, w result.Writer) (result.Writer, error) {
	tx, does := s.tx, effectOf(stmt, plan)
	_, flushes := stmt.(*ast.Flush)
	switch {
	case does != reads && s.readOnly():
		return nil, errReadOnly
	case tx == nil:
	case does == writesOutside && (tx.explicit || len(tx.written) > 0):
		return nil, sqlerr.New(sqlerr.ActiveSQLTransaction, "INSERT into connector table %q cannot run inside a transaction", plan.Target.Name).
			Hint("Its rows could not be taken back. Turn on autocommit.")
	case flushes && len(tx.written) > 0:
		return nil, sqlerr.New(sqlerr.ActiveSQLTransaction, "FLUSH cannot run in a transaction that has written rows").
			Hint("Jobs see them at the commit, so COMMIT first.")
	case does >= writesOutside:
		return lastingWriter{w, tx, s.engine}, nil
	}
	return w, nil
}

func (s *Session) readOnly() bool {
	if s.tx != nil {
		return s.tx.readOnly
	}
	return config.DefaultReadOnly.Get(s.settings)
}

// lastingWriter is the writer of a statement that its transaction cannot undo.
type lastingWriter struct {
	result.Writer
	tx     *transaction
	engine *Engine
}

func (w lastingWriter) Complete(tag string) error {
	verb := strings.TrimRight(tag, " 0123456789")
	if w.tx.explicit && len(w.tx.lasting) == 0 {
		notify(w, verb+" takes effect at once, and ROLLBACK cannot undo it")
	}
	if !slices.Contains(w.tx.lasting, verb) {
		w.tx.lasting = append(w.tx.lasting, verb)
	}
	// Rows written to a table that this statement has dropped are gone with it.
	w.tx.written = slices.DeleteFunc(w.tx.written, func(o *object) bool {
		dropped := strings.HasPrefix(tag, "DROP") && !slices.Contains(w.engine.catalog.Load().objects, o)
		if dropped {
			w.tx.draft.Forget(o.stored)
		}
		return dropped
	})
	return w.Writer.Complete(tag)
}

// stored returns the stored tables as this session sees them.
func (s *Session) stored() tables.Readable {
	if s.tx != nil && len(s.tx.written) > 0 {
		return s.tx.draft
	}
	return s.engine.tables
}

// write changes a stored table: in the open transaction, or else in one of its own.
func (s *Session) write(ctx context.Context, table *object, fn func(tables.Writer, *tables.Def) error) error {
	tx := s.tx
	if tx == nil {
		return s.commitRows(ctx, []*object{table}, func(tx *tables.Tx) error { return fn(tx, table.stored) })
	}
	if !slices.Contains(tx.written, table) {
		tx.written = append(tx.written, table)
	}
	if err := fn(tx.draft, table.stored); err != nil {
		return err
	}
	return s.checkHeld(0)
}

// checkHeld bounds the rows that wait for a commit, given those of the running statement.
func (s *Session) checkHeld(size int64) error {
	if s.tx != nil {
		size += s.tx.draft.Size()
	}
	if limit := config.TransactionSize.Get(s.settings); size > limit {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "the rows of one transaction may take at most %s (%s)", config.FormatSize(limit), config.TransactionSize.Name()).
			Hint("Write them in several transactions, or start asof with a higher limit.")
	}
	return nil
}

func (s *Session) commitRows(ctx context.Context, written []*object, fn func(*tables.Tx) error) error {
	err := s.commit(ctx, func(tx *tables.Tx) error {
		for _, table := range written {
			if table.dropped.Load() {
				return sqlerr.New(sqlerr.UndefinedTable, "relation %q has been dropped", table.name)
			}
		}
		return fn(tx)
	})
	if err != nil {
		return err
	}
	s.writes++
	for _, table := range written {
		s.written[table.id] = s.writes
	}
	s.engine.wantCompaction()
	return nil
}

// refuseStaleViews keeps a transaction from reading a view that lacks its own writes.
func (s *Session) refuseStaleViews(c *catalog, plan *planner.Plan) error {
	if s.tx == nil || len(s.tx.written) == 0 {
		return nil
	}
	for _, scan := range plan.Scans() {
		if scan.Table.Kind != planner.MaterializedView {
			continue
		}
		for _, view := range c.relation(scan.Table.Name).job.chain() {
			if i := slices.IndexFunc(s.tx.written, func(o *object) bool { return slices.Contains(view.reads, o) }); i >= 0 {
				return sqlerr.New(sqlerr.ActiveSQLTransaction, "materialized view %q cannot be read in a transaction that has changed %q", scan.Table.Name, s.tx.written[i].name).
					Hint("The view sees those rows at the commit, so COMMIT first.")
			}
		}
	}
	return nil
}

func (s *Session) beginBlock(stmt *ast.Begin, w result.Writer) error {
	tx := s.begin()
	if tx.explicit {
		warn(w, "there is already a transaction in progress")
	}
	if tx.explicit = true; stmt.Access != ast.SameAccess {
		tx.readOnly = stmt.Access == ast.ReadOnly
	}
	return w.Complete("BEGIN")
}

func (s *Session) setTransaction(stmt *ast.SetTransaction, w result.Writer) error {
	switch {
	case stmt.Access == ast.SameAccess:
	case stmt.Default:
		return s.set(&ast.Set{Key: config.DefaultReadOnly.Name(), Value: strconv.FormatBool(stmt.Access == ast.ReadOnly)}, w)
	case s.tx == nil:
		return sqlerr.New(sqlerr.NoActiveSQLTransaction, "SET TRANSACTION can only be used in transaction blocks")
	default:
		s.tx.readOnly = stmt.Access == ast.ReadOnly
	}
	return w.Complete("SET")
}

func (s *Session) endBlock(ctx context.Context, commit bool, w result.Writer) error {
	tx, tag := s.tx, "ROLLBACK"
	if tx == nil || !tx.explicit {
		warn(w, "there is no transaction in progress")
	}
	switch {
	case commit && (tx == nil || !tx.failed):
		if tag = "COMMIT"; tx != nil {
			if err := s.commitTransaction(ctx, w); err != nil {
				return err
			}
		}
	case tx != nil:
		if s.rollBack(); len(tx.lasting) > 0 {
			return tx.notUndone(sqlerr.FeatureNotSupported)
		}
	}
	return w.Complete(tag)
}

func (tx *transaction) notUndone(code sqlerr.Code) *sqlerr.Error {
	return sqlerr.New(code, "the transaction has been rolled back, except for its %s, which cannot be undone", strings.Join(tx.lasting, ", ")).
		Hint("Only settings and the rows of stored tables wait for COMMIT. Commit after each change to tables or jobs.")
}

// commitTransaction ends the transaction, whether or not it succeeds.
func (s *Session) commitTransaction(ctx context.Context, w result.Writer) error {
	tx := s.tx
	if len(tx.written) > 0 {
		if err := s.commitRows(ctx, tx.written, tx.draft.Apply); err != nil {
			tx.explicit = false
			s.Fail(w)
			return err
		}
	}
	s.tx = nil
	s.closePortals(func(p *portal) bool { return !p.hold })
	return nil
}

func (s *Session) rollBack() {
	tx := s.tx
	s.tx, s.settings = nil, tx.settings
	s.closePortals(func(p *portal) bool { return !p.hold || p.madeIn == tx })
}

// Fail is told of each error that the client gets. It dooms a transaction block,
// and rolls back any other transaction. Calling it again does nothing.
func (s *Session) Fail(w result.Writer) {
	switch tx := s.tx; {
	case tx == nil:
	case tx.explicit:
		tx.failed, tx.draft, tx.written, s.setFailed = true, nil, nil, true
	default:
		if s.rollBack(); len(tx.lasting) > 0 {
			w.Notice(tx.notUndone(sqlerr.Warning))
		}
	}
}

// Sync commits what has run since the last one, unless a transaction block is open.
func (s *Session) Sync(ctx context.Context, w result.Writer) error {
	switch {
	case s.tx == nil:
		s.closePortals(func(p *portal) bool { return !p.hold })
	case !s.tx.explicit:
		return s.engine.secrets.Error(s.commitTransaction(ctx, w))
	}
	return nil
}

// refuseIfFailed lets only its end through to a transaction that has failed.
func (s *Session) refuseIfFailed(stmt ast.Statement) error {
	switch stmt.(type) {
	case *ast.EndTransaction, *ast.EndStatementSet, nil:
		return nil
	}
	if s.Status() == result.FailedTransaction {
		return errFailedTransaction
	}
	return nil
}
