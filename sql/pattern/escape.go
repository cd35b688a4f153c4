package pattern

import (
	"strconv"
	"unicode/utf8"
)

var (
	constraints  = map[rune]string{'A': `\A`, 'Z': `\z`, 'y': `\b`, 'Y': `\B`}
	classEscapes = map[rune]string{'d': "[:digit:]", 's': "[:space:]", 'w': "[:word:]", 'D': "[:^digit:]", 'S': "[:^space:]", 'W': "[:^word:]"}
	controls     = map[rune]rune{'a': '\a', 'b': '\b', 'B': '\\', 'e': 0x1b, 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v'}

	errWordEdge = unsupported("the start or end of a word", `Write \y, which matches at both.`)
)

func (t *translator) escape() {
	switch r, _ := utf8.DecodeRuneInString(t.rest); {
	case constraints[r] != "":
		t.emit(constraints[t.next()], false)
		t.looksBack, t.endsAnchored = true, r == 'Z'
	case classEscapes[r] != "":
		t.emit("["+classEscapes[t.next()]+"]", true)
	case r == 'm' || r == 'M':
		t.fail(errWordEdge)
	case isDigit(r) && r != '0':
		t.fail(unsupported("a back reference", "Capture both parts with regexp_match, and compare them."))
	default:
		t.character(t.escapedCharacter())
	}
}

// escapedCharacter reads what follows a backslash and stands for one character.
func (t *translator) escapedCharacter() rune {
	if t.rest == "" {
		t.fail(errEscape)
	}
	switch r := t.next(); {
	case controls[r] != 0:
		return controls[r]
	case r == 'c' && t.rest != "":
		return t.next() & 0x1f
	case r == 'u':
		return t.code(16, 4, 4)
	case r == 'U':
		return t.code(16, 8, 8)
	case r == 'x':
		return t.code(16, 1, 255)
	case r == '0':
		return t.code(8, 0, 2)
	case isLetter(r) || isDigit(r):
		t.fail(errEscape)
		return 0
	default:
		return r
	}
}

// code reads the number of a character, in from least to most digits.
func (t *translator) code(base, least, most int) (r rune) {
	n := 0
	for ; n < min(most, len(t.rest)) && r <= utf8.MaxRune; n++ {
		digit, err := strconv.ParseUint(t.rest[n:n+1], base, 8)
		if err != nil {
			break
		}
		r = r*rune(base) + rune(digit)
	}
	if t.rest = t.rest[n:]; n < least || r > utf8.MaxRune {
		t.fail(errEscape)
	}
	return r
}
