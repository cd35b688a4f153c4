package scan

import (
	"bytes"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/asofdb/asof/sql/sqlerr"
)

// Special has the high bit set in the first byte of w that a JSON string must
// escape, and in none before it. It is 0 if there is no such byte.
func Special(w uint64) uint64 { return marked(w) &^ w & highs }

// marked flags quotes, backslashes and control characters, and some bytes
// outside ASCII. Flipping bit 1 puts the quote next to the control characters.
func marked(w uint64) uint64 { return (w ^ 2*ones - 0x21*ones) | (w ^ '\\'*ones - ones) }

// Plain returns the position of the first byte from i on that is special or
// outside ASCII. If it is a quote, the bytes before it are a string's content.
func Plain(b []byte, i int) int {
	for ; ; i += 8 {
		w := Word(b, i)
		if m := (marked(w) | w) & highs; m != 0 {
			return i + bits.TrailingZeros64(m)>>3
		}
	}
}

// skipString steps over the string at start, and reports whether it has escapes.
func (s *Scanner) skipString(start int) (end int, escaped bool) {
	b := s.Buf
	for i := start + 1; ; {
		switch i = Plain(b, i); {
		case b[i] == '"':
			return i + 1, escaped
		case b[i] == '\\':
			escaped = true
			if unescapes[b[i+1]] != 0 {
				i += 2
			} else if b[i+1] == 'u' && hex4(b[i+2:]) >= 0 {
				i += 6
			} else {
				return s.Expected(i, "a valid escape"), false
			}
		case b[i] >= utf8.RuneSelf:
			from := i
			for Special(Word(b, i)) == 0 {
				i += 8
			}
			if i += bits.TrailingZeros64(Special(Word(b, i))) >> 3; !utf8.Valid(b[from:i]) {
				return s.badEncoding(from), false
			}
		case i >= s.end:
			return s.Expected(i, "the closing quote of a string"), false
		default:
			return s.Expected(i, "an escape in place of a control character"), false
		}
	}
}

// badEncoding reports the first byte from i on that is not UTF-8.
func (s *Scanner) badEncoding(i int) int {
	for {
		r, size := utf8.DecodeRune(s.Buf[i:])
		if r == utf8.RuneError && size == 1 {
			return s.fail(sqlerr.New(sqlerr.CharacterNotInRepertoire, "invalid JSON at byte %d: 0x%02x is not valid UTF-8", i+1, s.Buf[i]).
				Hint("Convert the input to UTF-8."))
		}
		i += size
	}
}

func (s *Scanner) stringValue(i int) (Value, int) {
	end, escaped := s.skipString(i)
	if s.err != nil {
		return Value{}, s.end
	}
	text := s.Buf[i+1 : end-1]
	if !escaped {
		return Value{Kind: String, Text: text}, end
	}
	var ok bool
	if s.text, ok = unescape(s.text[:0], text); !ok {
		return Value{Kind: Broken, Text: s.Buf[i:end]}, end
	}
	return Value{Kind: String, Text: s.text}, end
}

var unescapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unescape appends the text that the content of a valid string stands for. It
// fails on half of a surrogate pair.
func unescape(dst, src []byte) ([]byte, bool) {
	for {
		i := bytes.IndexByte(src, '\\')
		if i < 0 {
			return append(dst, src...), true
		}
		dst, src = append(dst, src[:i]...), src[i:]
		if src[1] != 'u' {
			dst, src = append(dst, unescapes[src[1]]), src[2:]
			continue
		}
		r := hex4(src[2:])
		if src = src[6:]; utf16.IsSurrogate(r) {
			if len(src) < 6 || src[0] != '\\' || src[1] != 'u' {
				return dst, false
			}
			if r, src = utf16.DecodeRune(r, hex4(src[2:])), src[6:]; r == utf8.RuneError {
				return dst, false
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
}

// hex4 returns the value of four hexadecimal digits, or -1.
func hex4(b []byte) rune {
	var r rune
	for _, c := range b[:4] {
		switch {
		case c-'0' <= 9:
			r = r<<4 | rune(c-'0')
		case c|0x20-'a' <= 5:
			r = r<<4 | rune(c|0x20-'a'+10)
		default:
			return -1
		}
	}
	return r
}
