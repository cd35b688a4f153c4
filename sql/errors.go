package sql

import (
	"fmt"
	"strings"

	"github.com/asofdb/asof/sql/sqlerr"
)

// failure unwinds the lexer, the parser and the converter to Parse, which
// returns its error.
type failure struct{ err *sqlerr.Error }

func fail(err *sqlerr.Error) { panic(failure{err}) }

func syntaxError(pos sqlerr.Pos, message, hint string) *sqlerr.Error {
	return sqlerr.New(sqlerr.SyntaxError, "%s", message).At(pos).Hint("%s", hint)
}

// notSupported is the error for valid SQL that asof cannot run.
func notSupported(pos sqlerr.Pos, what, hint string) *sqlerr.Error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "%s is not supported yet", what).At(pos).Hint("%s", hint)
}

// unexpected is the syntax error at the current token. It never repeats a
// string, which may be a password.
func (p *parser) unexpected(hint string) *sqlerr.Error {
	const longest = 64
	t := p.peek(0)
	near := p.src[t.start:t.end()]
	switch {
	case near == "":
		return syntaxError(t.pos(), "syntax error at end of input", hint)
	case t.kind == stringToken:
		near = "'...'"
	case len(near) > longest:
		near = strings.ToValidUTF8(near[:longest], "") + "..."
	}
	return syntaxError(t.pos(), `syntax error at or near "`+near+`"`, hint)
}

// expected is the syntax error for a token that is not what must come here.
func (p *parser) expected(what string) *sqlerr.Error {
	return p.unexpected("Expected " + what + ".")
}

// expectedName is expected for a place where a name could stand.
func (p *parser) expectedName(what string) *sqlerr.Error {
	if t := p.peek(0); t.kind == wordToken {
		return p.unexpected(fmt.Sprintf("Expected %s. %s is a reserved word; as a name, write it in double quotes.",
			what, strings.ToUpper(t.text)))
	}
	return p.expected(what)
}

// unbuilt is a form of valid SQL that asof cannot run, known by its first tokens.
type unbuilt struct {
	tokens string // in lower case, one space apart
	what   string // for the message; the tokens in upper case if empty
	hint   string
}

// refuse fails if one of the forms starts at the current token.
func (p *parser) refuse(forms ...unbuilt) {
	for _, f := range forms {
		if p.at(f.tokens) {
			if f.what == "" {
				f.what = strings.ToUpper(f.tokens)
			}
			fail(notSupported(p.pos(), f.what, f.hint))
		}
	}
}

func (p *parser) tooDeep() *sqlerr.Error {
	return sqlerr.New(sqlerr.StatementTooComplex, "statement is nested too deeply: limits.nesting-depth is %d", p.limits.Nesting).
		At(p.pos()).Hint("Simplify the statement or raise limits.nesting-depth. In a chain, %d operators or joins count as one level.", linksPerLevel)
}

// tooLong is the error for the statement that starts at an offset.
func tooLong(start, maxSize int) *sqlerr.Error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "statement is too long: limits.statement-size is %d bytes", maxSize).
		At(sqlerr.Pos(start + 1)).Hint("Split the statement or raise limits.statement-size.")
}
