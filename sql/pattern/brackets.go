package pattern

import (
	"slices"
	"strings"
)

var (
	classNames = strings.Fields("alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit")

	errBrackets = invalid("brackets [] not balanced")
	errRange    = invalid("invalid character range")
)

// brackets translates a set of characters, whose [ has been read.
func (t *translator) brackets() {
	if t.take("[:<:]]") || t.take("[:>:]]") {
		t.fail(errWordEdge)
	}
	negated := t.take("^")
	var set strings.Builder
	for first := true; t.err == nil && (first || !t.take("]")); first = false {
		low, class := t.member()
		high := low
		if t.atRange() {
			t.next()
			var last string
			if high, last = t.member(); class != "" || last != "" || high < low || t.atRange() {
				t.fail(errRange)
			}
		}
		if class == "" {
			class = t.span(low, high)
		}
		set.WriteString(class)
	}
	switch {
	case negated && t.dotStops:
		t.emit(`[^\n`+set.String()+"]", true)
	case negated:
		t.emit("[^"+set.String()+"]", true)
	default:
		t.emit("["+set.String()+"]", true)
	}
}

func (t *translator) atRange() bool {
	return strings.HasPrefix(t.rest, "-") && !strings.HasPrefix(t.rest, "-]")
}

// member reads one character of a set, or a class, which it returns in Go's syntax.
func (t *translator) member() (r rune, class string) {
	switch {
	case t.rest == "":
		t.fail(errBrackets)
	case t.take("[:"):
		name, rest, closed := strings.Cut(t.rest, ":]")
		if t.rest = rest; !closed || !slices.Contains(classNames, name) {
			t.fail(invalid("invalid character class"))
		}
		if t.ignoreCase && (name == "lower" || name == "upper") {
			name = "alpha"
		}
		return 0, "[:" + name + ":]"
	case t.take("[.") || t.take("[="):
		t.fail(unsupported("a collating element", "Write the character itself."))
	case !t.take(`\`):
		return t.next(), ""
	case t.rest != "" && classEscapes[rune(t.rest[0])] != "":
		return 0, classEscapes[t.next()]
	default:
		return t.escapedCharacter(), ""
	}
	return 0, ""
}
