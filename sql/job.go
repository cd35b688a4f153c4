package sql

import (
	"math"
	"strconv"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// jobName also takes a string, which is how Flink names a job.
func (p *parser) jobName() ast.Ident {
	if t := p.peek(0); t.kind == stringToken && t.text != "" {
		p.next()
		return ast.Ident{Pos: t.pos(), Name: t.text, Spelling: t.text}
	}
	return p.name("a job name")
}

func (p *parser) createJob(pos sqlerr.Pos, orReplace bool) ast.Statement {
	if orReplace && p.at("if not") {
		fail(syntaxError(p.pos(), "OR REPLACE cannot be used with IF NOT EXISTS",
			"Write OR REPLACE to change a job that exists, or IF NOT EXISTS to leave it as it is."))
	}
	s := &ast.CreateJob{Pos: pos, OrReplace: orReplace, IfNotExists: p.ifNotExists(), Name: p.jobName()}
	p.expect("as")
	if !p.at("insert") {
		fail(p.expected("INSERT INTO table SELECT ..."))
	}
	s.Insert = p.insert()
	return s
}

func (p *parser) pause() ast.Statement {
	pos := p.pos()
	p.expect("pause job")
	return &ast.PauseJob{Pos: pos, Name: p.jobName()}
}

func (p *parser) resume() ast.Statement {
	pos := p.pos()
	p.expect("resume job")
	s := &ast.ResumeJob{Pos: pos, Name: p.jobName()}
	if s.SkipRecord = p.at("skip"); s.SkipRecord {
		p.expect("skip record")
	}
	return s
}

func (p *parser) purge() ast.Statement {
	pos := p.pos()
	p.expect("purge dead letters for job")
	s := &ast.PurgeDeadLetters{Pos: pos, Job: p.jobName(), Through: math.MaxUint64}
	if p.at("through") {
		p.next()
		var err error
		if s.Through, err = strconv.ParseUint(p.peek(0).text, 10, 63); err != nil {
			fail(p.expected("the number of a dead letter"))
		}
		p.next()
	}
	return s
}

func (p *parser) stop() ast.Statement {
	drain := unbuilt{"with drain", "", "Leave it out. Rows that still wait for a watermark stay in the job's state, and are joined when it runs again."}
	pos := p.pos()
	p.expect("stop job")
	s := &ast.StopJob{Pos: pos, Name: p.jobName()}
	p.refuse(drain)
	if s.WithSavepoint = p.at("with"); s.WithSavepoint {
		p.expect("with savepoint")
	}
	p.refuse(drain)
	return s
}
