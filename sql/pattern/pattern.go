// Package pattern runs Postgres's regular expressions on Go's engine, which takes
// time in proportion to the text. What that engine cannot do is refused.
package pattern

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/asofdb/asof/sql/sqlerr"
)

// Pattern is a compiled regular expression. It is safe for concurrent use.
type Pattern struct {
	// Global is set by the flag g.
	Global bool

	plain *regexp.Regexp
	// resumed is set if the pattern looks at what precedes a match. It is any one
	// character, and then the pattern as a group.
	resumed *regexp.Regexp
	// unsettled is set if Go's engine could end a match elsewhere than Postgres's.
	unsettled bool
}

// Compile reads one of Postgres's advanced regular expressions, with its flags.
func Compile(text, flags string) (*Pattern, error) {
	p, t := new(Pattern), translator{rest: text}
	for _, flag := range flags {
		if flag == 'g' {
			p.Global = true
		} else if !t.setOption(flag) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid regular expression option: %q", string(flag)).
				Hint("The flags are c, g, i, m, n, p, q, s, t, w and x.")
		}
	}
	if t.translate(); t.err != nil {
		return nil, t.err
	}
	// Postgres takes the longest match, or the shortest if the first quantifier is
	// lazy. Go's first match is the shortest if nothing in the pattern is greedy.
	shortest := t.group.prefers == lazy
	p.unsettled = shortest && t.hasGreedy && !t.endsAnchored
	compile := func(source string) (*regexp.Regexp, error) {
		re, err := regexp.Compile(source)
		if err != nil {
			return nil, unsupported("a size such as this", "Use smaller counts in {m,n}, or fewer levels of them.")
		}
		if !shortest {
			re.Longest()
		}
		return re, nil
	}
	var err error
	if p.plain, err = compile(string(t.out)); err == nil && t.looksBack {
		p.resumed, err = compile("(?s:.)(" + string(t.out) + ")")
	}
	return p, err
}

// CompileJava reads a regular expression as Flink's functions do. Only its
// first match can be asked for.
func CompileJava(text string) (*Pattern, error) {
	if strings.Contains(text, "&&") || strings.Contains(text, "[:") {
		return nil, unsupported("&& or [:", "Put a backslash before the second character.")
	}
	re, err := regexp.Compile(text)
	if failure, ok := errors.AsType[*syntax.Error](err); ok {
		switch failure.Code {
		case syntax.ErrInvalidPerlOp, syntax.ErrInvalidEscape, syntax.ErrInvalidNamedCapture, syntax.ErrInvalidRepeatOp:
			return nil, unsupported(failure.Expr, "There is no lookahead, lookbehind, back reference or possessive quantifier.")
		}
		return nil, invalid(string(failure.Code))
	}
	return &Pattern{plain: re}, err
}

func invalid(reason string) error {
	return sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: %s", reason)
}

func unsupported(what, hint string) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "a regular expression with %s is not supported", what).Hint("%s", hint)
}

// Matches reports whether s has a match.
func (p *Pattern) Matches(s []byte) bool { return p.plain.Match(s) }

// Groups returns how many groups capture.
func (p *Pattern) Groups() int { return p.plain.NumSubexp() }

// CheckFind returns an error if Find must not be used.
func (p *Pattern) CheckFind() error {
	if p.unsettled {
		return unsupported("a lazy quantifier and then a greedy one, or |,", "End the pattern with $, or write a class such as [^,]* for .*?.")
	}
	return nil
}

// Match has the two ends of a match and then of each group, or -1 for one that took no part.
type Match []int

// Group returns the part of s that group n matched, where 0 is the whole match.
func (m Match) Group(s []byte, n int) (_ []byte, ok bool) {
	if n < 0 || 2*n >= len(m) || m[2*n] < 0 {
		return nil, false
	}
	return s[m[2*n]:m[2*n+1]], true
}

// Find returns the first match that starts at byte from or later, or nil.
func (p *Pattern) Find(s []byte, from int) (m Match) {
	switch {
	case from > len(s):
		return nil
	case from == 0 || p.resumed == nil:
		m = p.plain.FindSubmatchIndex(s[from:])
	default:
		_, width := utf8.DecodeLastRune(s[:from])
		from -= width
		if m = p.resumed.FindSubmatchIndex(s[from:]); m != nil {
			m = m[2:]
		}
	}
	for i := range m {
		if m[i] >= 0 {
			m[i] += from
		}
	}
	return m
}

// Next returns the match after m. Unlike in Go, an empty one may touch m.
func (p *Pattern) Next(s []byte, m Match) Match {
	if m[0] < m[1] {
		return p.Find(s, m[1])
	}
	_, width := utf8.DecodeRune(s[m[1]:])
	return p.Find(s, m[1]+max(width, 1))
}
