package sql

import "github.com/asofdb/asof/sql/ast"

const (
	isolationHint = "Transactions are READ COMMITTED. One statement sees all stored tables at one moment."
	savepointHint = "A transaction is committed or rolled back as a whole."
	lockHint      = "Rows are never locked. A transaction fails with 40001 if another changes a row that it has updated or deleted."
)

func (p *parser) begin() ast.Statement {
	s := &ast.Begin{Pos: p.pos()}
	if p.next().text == "start" {
		p.expect("transaction")
	} else if !p.accept("work") {
		p.accept("transaction")
	}
	if !p.atEnd() {
		s.Access = p.transactionModes()
	}
	return s
}

func (p *parser) atSetTransaction() bool {
	return p.at("set transaction") && !p.assignsAt(2) || p.at("set session characteristics")
}

func (p *parser) setTransaction() ast.Statement {
	s := &ast.SetTransaction{Pos: p.next().pos(), Default: p.accept("session characteristics")}
	if s.Default {
		p.expect("as")
	}
	p.expect("transaction")
	s.Access = p.transactionModes()
	return s
}

func (p *parser) transactionModes() (access ast.Access) {
	for more := true; more; more = p.accept(",") || !p.atEnd() {
		p.refuse(
			unbuilt{"isolation level serializable", "", isolationHint},
			unbuilt{"isolation level repeatable read", "", isolationHint},
			unbuilt{"snapshot", "SET TRANSACTION SNAPSHOT", isolationHint})
		switch {
		case p.accept("read only"):
			access = ast.ReadOnly
		case p.accept("read write"):
			access = ast.ReadWrite
		// As in Postgres, READ UNCOMMITTED is READ COMMITTED, to which DEFERRABLE means nothing.
		case p.accept("isolation level read committed"), p.accept("isolation level read uncommitted"):
		case p.accept("deferrable"), p.accept("not deferrable"):
		default:
			fail(p.expected("ISOLATION LEVEL READ COMMITTED, READ ONLY or READ WRITE"))
		}
	}
	return access
}

func (p *parser) endTransaction() ast.Statement {
	verb := p.next()
	if !p.accept("work") {
		p.accept("transaction")
	}
	p.refuse(
		unbuilt{"to", "ROLLBACK TO SAVEPOINT", savepointHint},
		unbuilt{"prepared", "a prepared transaction", savepointHint},
		unbuilt{"and chain", "", "Send BEGIN after it."})
	p.accept("and no chain")
	return &ast.EndTransaction{Pos: verb.pos(), Commit: verb.text == "commit" || verb.text == "end"}
}
