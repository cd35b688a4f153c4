package sql

import (
	"cmp"
	"strings"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

const (
	statementsHint = "The statements are SELECT, INSERT, UPDATE, DELETE, COPY, SUBSCRIBE, BEGIN, COMMIT, ROLLBACK, DECLARE, FETCH, CLOSE, CREATE, DROP, ALTER USER, SHOW, SET, RESET, PAUSE JOB, RESUME JOB, STOP JOB, PURGE DEAD LETTERS, EXECUTE STATEMENT SET, FLUSH and EXPLAIN."
	objectsHint    = "The kinds of object are TABLE, VIEW, MATERIALIZED VIEW, JOB and USER."
	recreateHint   = "DROP the object and CREATE it again."
	preparedHint   = "Have the driver prepare the statement, or write its values in."
)

// unbuiltStatements has the first word of each statement of Postgres or Flink
// that asof cannot run, with a hint if there is a better one than the list.
var unbuiltStatements = map[string]string{
	"savepoint": savepointHint, "release": savepointHint, "lock": lockHint,
	"prepare": preparedHint, "execute": preparedHint,
	"alter":    recreateHint,
	"truncate": "Use DELETE without WHERE.", "refresh": "A materialized view keeps itself up to date.",
	"describe": "Use SHOW CREATE TABLE.", "desc": "Use SHOW CREATE TABLE.",
	"merge":   "INSERT replaces a row that has the same primary key.",
	"analyze": "", "analyse": "", "call": "", "checkpoint": "", "cluster": "", "comment": "",
	"do": "", "grant": "", "import": "", "listen": "", "load": "",
	"notify": "", "reassign": "", "reindex": "", "revoke": "", "security": "",
	"unlisten": "", "use": "", "vacuum": "",
}

// unbuiltObjects has the words that can follow CREATE or DROP in Postgres or Flink.
var unbuiltObjects = wordSet(`access aggregate cast catalog collation constraint conversion database default
	domain event extension foreign function global group index language local model operator owned policy
	procedural procedure publication recursive role routine rule savepoint schema sequence server statistics
	subscription system tablespace temporary text transform trigger trusted type unique unlogged`)

func (p *parser) wholeStatement() ast.Statement {
	s := p.statement()
	p.conclude(s)
	return s
}

// conclude checks that nothing follows s, and gives it its hints.
func (p *parser) conclude(s ast.Statement) {
	p.refuse(unbuilt{emitPhrase, "EMIT ON WINDOW CLOSE outside a materialized view", "Leave it out: a job whose sink is append-only emits each window once."})
	if !p.atEnd() {
		fail(p.unexpected("The statement could end before this. Check for a missing comma, operator or semicolon."))
	}
	if len(p.defaults) > 0 {
		fail(syntaxError(p.defaults[0].pos, "DEFAULT is not allowed in this context", "Only the plain VALUES of an INSERT can hold DEFAULT."))
	}
	p.resolveWindows(nil, 0)
	if p.deferred != nil {
		fail(p.deferred)
	}
	p.placeHints(s)
}

func (p *parser) statement() ast.Statement {
	if p.at("create user") || p.at("alter user") || p.at("drop user") {
		return p.userStatement()
	}
	switch p.peek(0).syntax() {
	case "select", "(", "with", "values", "table":
		return p.query()
	case "insert":
		return p.insert()
	case "update":
		return p.update()
	case "delete":
		return p.delete()
	case "create":
		return p.create()
	case "drop":
		return p.drop()
	case "show":
		return p.show()
	case "set":
		if p.atSetTransaction() {
			return p.setTransaction()
		}
		return p.set()
	case "reset":
		return p.reset()
	case "pause":
		return p.pause()
	case "resume":
		return p.resume()
	case "purge":
		return p.purge()
	case "stop":
		return p.stop()
	case "execute", "begin":
		if p.peek(1).syntax() == "statement" {
			return p.statementSet()
		} else if p.at("begin") {
			return p.begin()
		}
	case "end":
		if p.peek(1).kind == endToken {
			return &ast.EndStatementSet{Pos: p.next().pos()}
		}
		return p.endTransaction()
	case "start":
		return p.begin()
	case "commit", "rollback", "abort":
		return p.endTransaction()
	case "copy":
		return p.copy()
	case "subscribe":
		return p.subscribe()
	case "declare":
		return p.declare()
	case "fetch", "move":
		return p.fetch()
	case "close":
		return p.closeCursor()
	case "deallocate":
		return p.deallocate()
	case "discard":
		return p.discard()
	case "flush":
		return p.flush()
	case "explain":
		return p.explain()
	}
	fail(p.unknownStatement())
	return nil
}

func (p *parser) unknownStatement() *sqlerr.Error {
	word := p.peek(0).syntax()
	if hint, ok := unbuiltStatements[word]; ok {
		return notSupported(p.pos(), strings.ToUpper(word), cmp.Or(hint, statementsHint))
	}
	known := strings.Fields("SELECT INSERT UPDATE DELETE COPY SUBSCRIBE BEGIN COMMIT ROLLBACK DECLARE FETCH CLOSE CREATE DROP SHOW SET RESET PAUSE RESUME STOP PURGE EXECUTE FLUSH EXPLAIN")
	if nearest, ok := sqlerr.Nearest(word, known); ok {
		return p.unexpected("Perhaps you meant " + nearest + ".")
	}
	return p.unexpected(statementsHint)
}

func (p *parser) create() ast.Statement {
	pos := p.next().pos()
	switch {
	case p.accept("or replace job"):
		return p.createJob(pos, true)
	case p.at("savepoint"):
		p.expect("savepoint for job")
		return &ast.CreateSavepoint{Pos: pos, Job: p.jobName()}
	}
	p.refuse(
		unbuilt{"or replace", "CREATE OR REPLACE of anything but a JOB", recreateHint},
		unbuilt{"or alter", "CREATE OR ALTER", recreateHint})
	temporary := p.accept("temporary") || p.accept("temp")
	if temporary && (p.at("materialized") || p.at("job")) {
		fail(p.unexpected("Only a table or a plain view can be temporary."))
	}
	switch p.objectKind("CREATE") {
	case ast.Table:
		return p.createTable(pos, temporary)
	case ast.View:
		return p.createView(pos, temporary)
	case ast.MaterializedView:
		return p.createMaterializedView(pos)
	default:
		return p.createJob(pos, false)
	}
}

func (p *parser) objectKind(verb string) ast.ObjectKind {
	p.refuse(unbuilt{"materialized table", verb + " MATERIALIZED TABLE", "Use a MATERIALIZED VIEW."})
	switch word := p.peek(0).syntax(); {
	case p.accept("table"):
		return ast.Table
	case p.accept("view"):
		return ast.View
	case p.accept("job"):
		return ast.Job
	case unbuiltObjects[word]:
		fail(notSupported(p.pos(), verb+" "+strings.ToUpper(word), objectsHint))
	case word != "materialized":
		fail(p.expected("TABLE, VIEW, MATERIALIZED VIEW or JOB"))
	}
	p.expect("materialized view")
	return ast.MaterializedView
}

func (p *parser) objectName(kind ast.ObjectKind) ast.TableName {
	if kind == ast.Job {
		return ast.TableName{Pos: p.pos(), Name: p.jobName()}
	}
	return p.tableName()
}

func (p *parser) ifNotExists() bool {
	if !p.at("if not") {
		return false
	}
	p.expect("if not exists")
	return true
}

func (p *parser) drop() ast.Statement {
	s := &ast.Drop{Pos: p.next().pos(), Kind: p.objectKind("DROP"), IfExists: p.accept("if exists")}
	s.Name = p.objectName(s.Kind)
	p.refuse(unbuilt{",", "DROP of several objects", "Write one DROP for each."})
	if s.Cascade = p.accept("cascade"); !s.Cascade {
		p.accept("restrict")
	}
	return s
}

func (p *parser) flush() ast.Statement {
	s := &ast.Flush{Pos: p.next().pos()}
	if p.accept("job") {
		s.Job = p.jobName()
	}
	return s
}

var explainOptions = wordSet(`analyze analyse verbose costs settings buffers wal timing summary format
	estimated_cost changelog_mode json_execution_plan plan_advice`)

// analyze reads the ways to ask EXPLAIN for ANALYZE alone.
func (p *parser) analyze() bool {
	for _, word := range []string{"analyze", "analyse"} {
		if p.accept(word) || p.accept("( "+word+" )") || p.accept("( "+word+" true )") || p.accept("( "+word+" on )") {
			return true
		}
	}
	return false
}

func (p *parser) explain() ast.Statement {
	const hint = "EXPLAIN takes a query, an INSERT, a STATEMENT SET, CREATE MATERIALIZED VIEW or CREATE JOB. Its only option is ANALYZE."
	s := &ast.Explain{Pos: p.next().pos()}
	p.accept("plan for")
	s.Analyze = p.analyze()
	option := p.peek(0)
	if p.at("(") {
		option = p.peek(1)
		if (p.at("( analyze ,") || p.at("( analyse ,")) && !s.Analyze {
			option = p.peek(3)
		}
	}
	if explainOptions[option.syntax()] {
		fail(notSupported(option.pos(), "EXPLAIN "+strings.ToUpper(option.text), hint))
	}
	if p.at("explain") {
		fail(p.unexpected(hint))
	}
	first := p.index
	if p.at("statement") {
		s.Statement = p.statementSet()
	} else {
		s.Statement = p.statement()
	}
	if _, query := s.Statement.(*ast.Select); s.Analyze && !query {
		fail(notSupported(s.Statement.Position(), "EXPLAIN ANALYZE of anything but a query",
			"Analyze its SELECT. The web console shows the rows and time of each node of a running job."))
	}
	switch s.Statement.(type) {
	case *ast.Select, *ast.Insert, *ast.CreateMaterializedView, *ast.CreateJob, *ast.StatementSet:
	case *ast.Update, *ast.Delete:
		fail(notSupported(s.Statement.Position(), "EXPLAIN of UPDATE or DELETE", hint))
	default:
		p.index = first
		fail(p.unexpected(hint))
	}
	return s
}
