package sql

import (
	"strings"

	"github.com/asofdb/asof/sql/ast"
)

const userOptionsHint = "A user has a PASSWORD, and is an administrator (SUPERUSER) or only reads (NOSUPERUSER)."

var unbuiltUserOptions = wordSet(`admin bypassrls connection createdb createrole in inherit nobypassrls nocreatedb nocreaterole
	noinherit nologin noreplication rename replication reset role set sysid unencrypted user valid`)

// userStatement reads CREATE USER, ALTER USER or DROP USER.
func (p *parser) userStatement() ast.Statement {
	verb := p.next()
	p.next()
	switch verb.text {
	case "create":
		s := &ast.CreateUser{Pos: verb.pos(), IfNotExists: p.ifNotExists(), Name: p.name("a user name")}
		if s.UserOptions = p.userOptions(); s.Password == nil {
			fail(p.expected("PASSWORD"))
		}
		return s
	case "alter":
		s := &ast.AlterUser{Pos: verb.pos()}
		if !p.accept("current_user") && !p.accept("session_user") {
			s.Name = p.name("a user name")
		}
		if s.UserOptions = p.userOptions(); s.UserOptions == (ast.UserOptions{}) {
			fail(p.expected("PASSWORD, SUPERUSER or NOSUPERUSER"))
		}
		return s
	}
	s := &ast.DropUser{Pos: verb.pos(), IfExists: p.accept("if exists"), Name: p.name("a user name")}
	p.refuse(unbuilt{",", "DROP of several users", "Write one DROP for each."})
	return s
}

func (p *parser) userOptions() (o ast.UserOptions) {
	for p.accept("with"); !p.atEnd(); {
		pos, word := p.pos(), p.peek(0).syntax()
		repeated := false
		switch {
		case p.accept("login"):
		case p.accept("superuser") || p.accept("nosuperuser"):
			repeated, o.Admin = o.Admin != nil, new(word == "superuser")
		case p.accept("password") || p.accept("encrypted password"):
			repeated, o.Password = o.Password != nil, p.password()
		case unbuiltUserOptions[word]:
			fail(notSupported(pos, strings.ToUpper(word)+" for a user", userOptionsHint))
		default:
			fail(p.unexpected(userOptionsHint))
		}
		if repeated {
			fail(syntaxError(pos, "conflicting or redundant options", userOptionsHint))
		}
	}
	return o
}

// password reads a string or env(). The string is left out of the statement's
// canonical form, whose digest a script stores.
func (p *parser) password() *ast.Option {
	o := &ast.Option{Pos: p.pos(), ValuePos: p.pos()}
	p.refuse(unbuilt{"null", "a user without a password", "Give a password, or DROP the user."})
	if p.at("env (") {
		p.optionValue(o)
	} else {
		o.Value = p.stringValue("a password")
		p.tokens[p.index-1].secret = true
	}
	o.ValueEnd = p.pos()
	return o
}
