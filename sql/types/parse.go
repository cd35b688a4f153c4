package types

import (
	"bytes"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/asofdb/asof/sql/sqlerr"
)

// Parse reads a value of type t by Postgres's input rules, and rounds it to t's
// modifiers. The value does not share memory with text.
func Parse(t Type, text []byte) (v Value, err error) {
	// The readers that let text escape get a copy, so that it can be on a caller's stack.
	switch t.Kind {
	case Bool:
		v.Int, err = parseBool(text)
	case Int2, Int4, Int8:
		v.Int, err = parseInteger(text, t.Kind)
	case Float4, Float8:
		v.Float, err = parseFloat(text, t.Kind)
	case Decimal:
		if t.Layout() == WideLayout {
			v.Wide, err = ParseWideDecimal(text, t)
		} else {
			v.Int, err = ParseNarrowDecimal(text, t)
		}
	case Numeric:
		v.Bytes, err = AppendNumeric(nil, text)
	case Unknown, Text:
		if err = CheckText(text); err == nil {
			text, err = FitText(text, t)
			v.Bytes = bytes.Clone(text)
		}
	case Bytea:
		v.Bytes, err = parseBytea(text)
	case Date:
		v.Int, err = ParseDate(text)
	case Time:
		v.Int, err = ParseTime(text)
		v.Int = RoundMicros(v.Int, t.Scale)
	case Timestamp, Timestamptz:
		v.Int, err = ParseTimestamp(text, t.Kind == Timestamptz)
		v.Int = RoundTimestamp(v.Int, t.Scale)
	case Interval:
		var interval IntervalValue
		interval, err = parseInterval(bytes.Clone(text))
		v.Wide = interval.Wide()
	case JSONB, UUID, Array, Row, Map:
		v.Bytes, err = AppendParsed(nil, t, bytes.Clone(text))
	}
	if err != nil {
		return Value{}, err
	}
	return v, nil
}

// AppendParsed is Parse for a type of the bytes layout, and appends the value's
// bytes to dst. After an error, what it has appended means nothing.
func AppendParsed(dst []byte, t Type, text []byte) (_ []byte, err error) {
	switch t.Kind {
	case Numeric:
		return AppendNumeric(dst, text)
	case JSONB:
		return AppendJSONB(dst, text)
	case UUID:
		return AppendUUID(dst, text)
	case Array:
		return appendArrayLiteral(dst, t, text)
	case Row:
		return appendRowLiteral(dst, t, text)
	case Map:
		return appendMapLiteral(dst, t, text)
	case Bytea:
		text, err = parseBytea(text)
	default:
		if err = CheckText(text); err == nil {
			text, err = FitText(text, t)
		}
	}
	return append(dst, text...), err
}

func parseBool(text []byte) (int64, error) {
	word := trimSpace(text)
	abbreviates := func(s string) bool { return len(word) > 0 && len(word) <= len(s) && isWord(word, s[:len(word)]) }
	switch {
	case abbreviates("true"), abbreviates("yes"), abbreviates("1"), isWord(word, "on"):
		return 1, nil
	case abbreviates("false"), abbreviates("no"), abbreviates("0"), len(word) > 1 && abbreviates("off"):
		return 0, nil
	}
	return 0, errSyntax(sqlerr.InvalidTextRepresentation, "boolean", text)
}

// MaxInteger returns the greatest value of an integer kind. Its least is ^MaxInteger.
func MaxInteger(k Kind) int64 {
	switch k {
	case Int2:
		return math.MaxInt16
	case Int4:
		return math.MaxInt32
	}
	return math.MaxInt64
}

func parseInteger(text []byte, k Kind) (int64, error) {
	negative, rest := cutSign(trimSpace(text))
	digits, rest := cutDigits(rest)
	limit := uint64(MaxInteger(k))
	if negative {
		limit++
	}
	var x uint64
	for _, c := range digits {
		next := x*10 + uint64(c-'0')
		if x > math.MaxInt64/10 || next > limit {
			return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, "value %s is out of range for type %s", quote(text), k)
		}
		x = next
	}
	if len(digits) == 0 || len(rest) > 0 {
		return 0, errSyntax(sqlerr.InvalidTextRepresentation, k.String(), text)
	}
	if negative {
		x = -x
	}
	return int64(x), nil
}

// CheckText refuses bytes that are not UTF-8, or that hold a NUL.
func CheckText(text []byte) error {
	if utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		return nil
	}
	for {
		r, size := utf8.DecodeRune(text)
		if r == 0 || r == utf8.RuneError && size == 1 {
			return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, text[0])
		}
		text = text[size:]
	}
}

// ClipText returns as many characters of text as type t holds.
func ClipText(text []byte, t Type) []byte {
	left := int(t.Precision)
	if left == 0 || len(text) <= left {
		return text
	}
	for i, c := range text {
		if utf8.RuneStart(c) {
			if left--; left < 0 {
				return text[:i]
			}
		}
	}
	return text
}

// FitText is ClipText, but refuses to drop anything other than spaces.
func FitText(text []byte, t Type) ([]byte, error) {
	kept := ClipText(text, t)
	if len(bytes.TrimLeft(text[len(kept):], " ")) > 0 {
		return nil, sqlerr.New(sqlerr.StringDataRightTruncation, "value too long for type %s", t)
	}
	return kept, nil
}

func parseBytea(text []byte) ([]byte, error) {
	if digits, ok := bytes.CutPrefix(text, []byte(`\x`)); ok {
		return parseHex(digits)
	}
	out := make([]byte, 0, len(text))
	for b := text; len(b) > 0; {
		switch {
		case b[0] != '\\':
			out, b = append(out, b[0]), b[1:]
		case len(b) >= 2 && b[1] == '\\':
			out, b = append(out, '\\'), b[2:]
		case len(b) >= 4 && b[1]-'0' < 4 && b[2]-'0' < 8 && b[3]-'0' < 8:
			out, b = append(out, (b[1]-'0')<<6|(b[2]-'0')<<3|(b[3]-'0')), b[4:]
		default:
			return nil, errSyntax(sqlerr.InvalidTextRepresentation, "bytea", text)
		}
	}
	return out, nil
}

func parseHex(digits []byte) ([]byte, error) {
	out := make([]byte, 0, len(digits)/2)
	high := -1
	for i, c := range digits {
		if high < 0 && isSpace(c) {
			continue
		}
		switch x := strings.IndexByte("0123456789abcdef", lower(c)); {
		case x < 0:
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid hexadecimal digit: %s", quote(digits[i:i+1]))
		case high < 0:
			high = x
		default:
			out, high = append(out, byte(high<<4|x)), -1
		}
	}
	if high >= 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid hexadecimal data: odd number of digits")
	}
	return out, nil
}

func errSyntax(code sqlerr.Code, typeName string, text []byte) *sqlerr.Error {
	return sqlerr.New(code, "invalid input syntax for type %s: %s", typeName, quote(text))
}

// quote makes input fit for a message: short, valid UTF-8, and with no NUL.
func quote(text []byte) string {
	const longest = 200
	s := strings.ReplaceAll(strings.ToValidUTF8(string(text[:min(len(text), longest)]), "\uFFFD"), "\x00", "\uFFFD")
	if len(text) > longest {
		s += "..."
	}
	return `"` + s + `"`
}

func isSpace(c byte) bool  { return c == ' ' || c-'\t' < 5 }
func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }

func lower(c byte) byte {
	if isLetter(c) {
		return c | 0x20
	}
	return c
}

// isWord reports whether b is word, which is in lower case, in any case.
func isWord(b []byte, word string) bool {
	if len(b) != len(word) {
		return false
	}
	for i, c := range b {
		if lower(c) != word[i] {
			return false
		}
	}
	return true
}

func trimSpace(b []byte) []byte {
	_, b = cutWhile(b, isSpace)
	for len(b) > 0 && isSpace(b[len(b)-1]) {
		b = b[:len(b)-1]
	}
	return b
}

func cutSign(b []byte) (negative bool, rest []byte) {
	if len(b) > 0 && (b[0] == '-' || b[0] == '+') {
		return b[0] == '-', b[1:]
	}
	return false, b
}

func cutDigits(b []byte) (digits, rest []byte) { return cutWhile(b, isDigit) }

func cutWhile(b []byte, in func(byte) bool) (run, rest []byte) {
	i := 0
	for i < len(b) && in(b[i]) {
		i++
	}
	return b[:i], b[i:]
}
