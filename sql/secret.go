package sql

import (
	"regexp"
	"slices"
	"strings"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/secret"
	"github.com/asofdb/asof/sql/sqlerr"
)

var secretVariable = regexp.MustCompile(`^` + secret.VariablePrefix + `\w+$`)

// optionValue reads the value of o, which may be env('NAME').
func (p *parser) optionValue(o *ast.Option) {
	if !p.accept("env (") {
		o.Value = p.value()
		return
	}
	pos := p.pos()
	// The name is not quoted in the error, in case the secret itself stands there.
	if o.Env = p.stringValue("the name of a variable"); !secretVariable.MatchString(o.Env) {
		fail(sqlerr.New(sqlerr.InsufficientPrivilege, "env() reads only variables whose names start with %s", secret.VariablePrefix).
			At(pos).Hint("Name the variable as in env('%sKAFKA'), with letters, digits and underscores.", secret.VariablePrefix))
	}
	p.expect(")")
	o.Value = "env('" + o.Env + "')"
}

// withoutSecret keeps a syntax error from quoting a piece of a secret, as it would
// after a stray quote in a password.
func withoutSecret(err *sqlerr.Error, text string) *sqlerr.Error {
	const near = "syntax error at or near "
	at := int(err.Pos) - 1
	if !strings.HasPrefix(err.Message, near) || strings.HasSuffix(err.Message, `"'...'"`) ||
		!slices.ContainsFunc(secret.Suspected(text), func(s secret.Span) bool { return s.Start <= at && at < s.End }) {
		return err
	}
	return syntaxError(err.Pos, near+`"`+secret.Mask+`"`, "Write a secret option as 'key' = 'value', with each quote in the value doubled.")
}

// Shown returns the statement's Text with the secrets in its options masked.
func (s Statement) Shown() string {
	text := s.Text
	for _, o := range slices.Backward(s.options) {
		if shown := secret.Shown(o.Key, o.Value); shown != o.Value && o.Env == "" {
			text = text[:o.ValuePos-s.Pos] + "'" + strings.ReplaceAll(shown, "'", "''") + "'" + text[o.ValueEnd-s.Pos:]
		}
	}
	text, _ = secret.Replace(text, secret.InOptions(text), 0)
	return text
}

// allOptions returns the options of the statement and of its hints, in order.
func (p *parser) allOptions() []ast.Option {
	all := p.read
	for _, h := range p.hints {
		all = append(all, h.read...)
	}
	slices.SortFunc(all, func(a, b ast.Option) int { return int(a.Pos - b.Pos) })
	return all
}
