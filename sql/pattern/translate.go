package pattern

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// translator rewrites a pattern in Go's syntax. It folds case itself, since the C
// collation has 26 letters where Go has all of Unicode's.
type translator struct {
	rest string
	out  []byte
	err  error

	ignoreCase, literal, expanded bool
	// dotStops keeps . and [^x] from a newline, and anchorsLines lets ^ and $ match at one.
	dotStops, anchorsLines bool

	// group is the innermost open group, or the whole pattern, and outer has those around it.
	group group
	outer []group
	// repeatable is set after something that a quantifier may follow.
	repeatable bool
	// hasGreedy is set by a greedy quantifier or a |, wherever it is.
	hasGreedy, endsAnchored, looksBack bool
}

// preference says whether a part of a pattern takes the longest match or the shortest.
type preference uint8

const (
	indifferent preference = iota
	greedy
	lazy
)

// group is greedy if it has a |. Otherwise it prefers what the first of its atoms
// that has a preference does, where an atom's quantifier overrules its inside.
type group struct{ prefers, beforeLastAtom preference }

func (t *translator) fail(err error) {
	if t.rest = ""; t.err == nil {
		t.err = err
	}
}

func (t *translator) take(prefix string) (ok bool) {
	t.rest, ok = strings.CutPrefix(t.rest, prefix)
	return ok
}

func (t *translator) next() rune {
	r, width := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[width:]
	return r
}

func (t *translator) setOption(letter rune) bool {
	switch letter {
	case 'i', 'c':
		t.ignoreCase = letter == 'i'
	case 'm', 'n', 'p', 'w', 's':
		t.dotStops, t.anchorsLines = letter != 'w' && letter != 's', letter != 'p' && letter != 's'
	case 'x', 't':
		t.expanded = letter == 'x'
	case 'q':
		t.literal = true
	case 'b', 'e':
		t.fail(unsupported("the flag "+string(letter), "Write it in the default syntax."))
	default:
		return false
	}
	return true
}

func isLetter(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' }
func isDigit(r rune) bool  { return '0' <= r && r <= '9' }

// prefixes reads what may stand only at the start: ***=, ***: and (?flags).
func (t *translator) prefixes() {
	if t.literal = t.literal || t.take("***="); t.literal {
		return
	}
	if t.take("***:"); len(t.rest) < 3 || !isLetter(rune(t.rest[2])) || !t.take("(?") {
		return
	}
	for t.err == nil && !t.take(")") {
		if !t.setOption(t.next()) {
			t.fail(invalid("invalid embedded option"))
		}
	}
}

func (t *translator) translate() {
	for t.prefixes(); t.rest != ""; {
		switch r := t.next(); {
		case t.literal:
			t.character(r)
		case t.expanded && strings.ContainsRune(" \t\n\v\f\r", r):
		case t.expanded && r == '#':
			_, t.rest, _ = strings.Cut(t.rest, "\n")
		default:
			t.symbol(r)
		}
	}
	if len(t.outer) > 0 {
		t.fail(errParentheses)
	}
}

var (
	errParentheses = invalid("parentheses () not balanced")
	errEscape      = invalid(`invalid escape \ sequence`)
)

func (t *translator) emit(text string, repeatable bool) {
	t.out, t.repeatable, t.endsAnchored = append(t.out, text...), repeatable, false
	t.group.beforeLastAtom = t.group.prefers
}

func (t *translator) character(r rune) { t.emit("["+t.span(r, r)+"]", true) }

// span returns the characters from low to high, for the inside of brackets.
func (t *translator) span(low, high rune) string {
	const format = `\x{%x}-\x{%x}`
	text := fmt.Sprintf(format, low, high)
	for _, first := range "Aa" {
		if from, to := max(low, first), min(high, first+25); t.ignoreCase && from <= to {
			text += fmt.Sprintf(format, from^0x20, to^0x20)
		}
	}
	return text
}

func (t *translator) symbol(r rune) {
	switch {
	case r == '(':
		t.open()
	case r == ')':
		t.close()
	case r == '|':
		t.group.prefers, t.hasGreedy = greedy, true
		t.emit("|", false)
	case r == '*' || r == '+' || r == '?':
		t.quantifier(string(r), false)
	case r == '{' && t.rest != "" && isDigit(rune(t.rest[0])):
		t.bounds()
	case r == '^' || r == '$':
		t.anchor(r)
	case r == '.' && t.dotStops:
		t.emit(".", true)
	case r == '.':
		t.emit("(?s:.)", true)
	case r == '[':
		t.brackets()
	case r == '\\':
		t.escape()
	default:
		t.character(r)
	}
}

func (t *translator) anchor(r rune) {
	if t.looksBack = t.looksBack || r == '^'; t.anchorsLines {
		t.emit("(?m:"+string(r)+")", false)
		return
	}
	t.emit(string(r), false)
	t.endsAnchored = r == '$'
}

func (t *translator) open() {
	switch {
	case t.take("?#"):
		_, t.rest, _ = strings.Cut(t.rest, ")")
		return
	case t.take("?=") || t.take("?!") || t.take("?<=") || t.take("?<!"):
		t.fail(unsupported("lookahead or lookbehind", "Match the context too and capture the part that you want, or join two tests with AND."))
	case t.take("?:"):
		t.emit("(?:", false)
	default:
		t.emit("(", false)
	}
	t.outer, t.group = append(t.outer, t.group), group{}
}

func (t *translator) close() {
	last, inside := len(t.outer)-1, t.group.prefers
	if last < 0 {
		t.fail(errParentheses)
		return
	}
	t.outer, t.group = t.outer[:last], t.outer[last]
	t.emit(")", true)
	t.group.prefers = cmp.Or(t.group.prefers, inside)
}

// quantifier writes one. An exact one, such as {3}, is neither lazy nor greedy.
func (t *translator) quantifier(text string, exact bool) {
	if !t.repeatable {
		t.fail(invalid("quantifier operand invalid"))
	}
	own := greedy
	if t.take("?") {
		text, own = text+"?", lazy
	}
	if !exact {
		t.group.prefers, t.hasGreedy = cmp.Or(t.group.beforeLastAtom, own), t.hasGreedy || own == greedy
	}
	t.emit(text, false)
}

func (t *translator) bounds() {
	inside, rest, closed := strings.Cut(t.rest, "}")
	first, second, ranged := strings.Cut(inside, ",")
	least, err := strconv.ParseUint(first, 10, 8)
	text := fmt.Sprint("{", least)
	if ranged {
		text += ","
	}
	most := least
	if second != "" && err == nil {
		most, err = strconv.ParseUint(second, 10, 8)
		text += fmt.Sprint(most)
	}
	if t.rest = rest; !closed || err != nil || most < least {
		t.fail(invalid("invalid repetition count(s)"))
	}
	t.quantifier(text+"}", !ranged)
}
