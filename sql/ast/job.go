package ast

import "github.com/asofdb/asof/sql/sqlerr"

// CreateJob is CREATE [OR REPLACE] JOB Name AS Insert. OrReplace and
// IfNotExists are never both set.
type CreateJob struct {
	Pos         sqlerr.Pos
	Name        Ident
	OrReplace   bool
	IfNotExists bool
	Insert      *Insert
}

// PauseJob is PAUSE JOB.
type PauseJob struct {
	Pos  sqlerr.Pos
	Name Ident
}

// ResumeJob is RESUME JOB Name [SKIP RECORD].
type ResumeJob struct {
	Pos        sqlerr.Pos
	Name       Ident
	SkipRecord bool
}

// PurgeDeadLetters is PURGE DEAD LETTERS FOR JOB Job [THROUGH Through].
type PurgeDeadLetters struct {
	Pos sqlerr.Pos
	Job Ident
	// Through is the number of the last one to delete, or the greatest there is.
	Through uint64
}

// StopJob is STOP JOB Name [WITH SAVEPOINT].
type StopJob struct {
	Pos           sqlerr.Pos
	Name          Ident
	WithSavepoint bool
}

// CreateSavepoint is CREATE SAVEPOINT FOR JOB Job.
type CreateSavepoint struct {
	Pos sqlerr.Pos
	Job Ident
}

// StatementSet is EXECUTE STATEMENT SET BEGIN Inserts END, or the older
// BEGIN STATEMENT SET; Inserts END. A semicolon follows each INSERT.
type StatementSet struct {
	Pos sqlerr.Pos
	// Inserts is empty only if the set is Open.
	Inserts []*Insert
	// Texts has the source of each of Inserts. Each parses alone.
	Texts []string
	// Open is set if the text ended before END. psql cuts its input at
	// semicolons, so the rest comes as statements of their own: any number of
	// *Insert, and then an *EndStatementSet.
	Open bool
}

// EndStatementSet is an END that closes no set of its own text.
type EndStatementSet struct{ Pos sqlerr.Pos }

func (s *CreateJob) Position() sqlerr.Pos        { return s.Pos }
func (s *PauseJob) Position() sqlerr.Pos         { return s.Pos }
func (s *ResumeJob) Position() sqlerr.Pos        { return s.Pos }
func (s *PurgeDeadLetters) Position() sqlerr.Pos { return s.Pos }
func (s *StopJob) Position() sqlerr.Pos          { return s.Pos }
func (s *CreateSavepoint) Position() sqlerr.Pos  { return s.Pos }
func (s *StatementSet) Position() sqlerr.Pos     { return s.Pos }
func (s *EndStatementSet) Position() sqlerr.Pos  { return s.Pos }

func (*CreateJob) statement()        {}
func (*PauseJob) statement()         {}
func (*ResumeJob) statement()        {}
func (*PurgeDeadLetters) statement() {}
func (*StopJob) statement()          {}
func (*CreateSavepoint) statement()  {}
func (*StatementSet) statement()     {}
func (*EndStatementSet) statement()  {}
