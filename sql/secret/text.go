package secret

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Span is the bytes of a text from Start up to End.
type Span struct{ Start, End int }

// groups returns what the groups of a pattern match, each time that it does.
func groups(pattern *regexp.Regexp, text string) []Span {
	var spans []Span
	for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
		for pair := range slices.Chunk(match[2:], 2) {
			if pair[0] < pair[1] {
				spans = append(spans, Span{pair[0], pair[1]})
			}
		}
	}
	return spans
}

const quotedString = `'(?:[^']|'')*'`

var (
	quotedOption = regexp.MustCompile(keyEnding + `'\s*=\s*'((?:[^']|'')*)'`)
	// A bare key is told from a column by what stands before it.
	anyKey = regexp.MustCompile(`(?:` + keyEnding + "['\"`]" + `\s*[=:>]*|(?:[(,]|(?i:\bset))\s*[\w.-]*` + keyEnding + `(?:\s*[=:]+|\s+\B))\s*`)
	// A value ends at the next option or with its list or its line, but not inside its first quotes.
	valueStart = regexp.MustCompile(`^(?:[eE]'(?:[^'\\]|''|\\.)*'|` + quotedString + `(?:[ \t\r]*\n\s*` + quotedString + `)*|"[^"]*"|(?s:\$\w*\$.*?\$\w*\$))`)
	valueEnd   = regexp.MustCompile(`,\s*['"]?[\w.-]+['"]?\s*=|,?[ \t\r]*(?:\n|$)|\)\s*(?:;|\*/|$)`)
	// All that follows the word PASSWORD in a statement about a user, up to the end of its line or its last string.
	userPassword = regexp.MustCompile(`(?i)\b(?:create|alter)\s+(?:user|role)\b[^;]*?\b` + keyEnding + `\b\s*((?:` + quotedString + `\s*)*.*)`)
	noValue      = regexp.MustCompile(`^(?:(?i:env)\s*\(\s*'` + VariablePrefix + `\w+'|[,);]|$)`)
)

// InOptions finds each 'key' = 'value' whose key is a secret's, in comments too,
// and returns what lies between the value's quotes.
func InOptions(text string) []Span { return groups(quotedOption, text) }

// Suspected finds what may be a secret in SQL that need not parse: a quote may
// be missing, or one too many. It errs on the side of finding too much.
func Suspected(text string) []Span {
	spans, end := groups(inValue, text), 0
	for _, s := range groups(userPassword, text) {
		if !noValue.MatchString(text[s.Start:]) {
			spans = append(spans, s)
		}
	}
	for _, key := range anyKey.FindAllStringIndex(text, -1) {
		start := key[1]
		// Passing over a key inside the last value keeps the time linear.
		if start < end || noValue.MatchString(text[start:]) {
			continue
		}
		end = start + len(valueStart.FindString(text[start:]))
		end += valueEnd.FindStringIndex(text[end:])[0]
		spans = append(spans, Span{start, end})
	}
	return spans
}

// Replace puts Mask in place of the spans, which may overlap. It also returns
// where an offset of text has gone.
func Replace(text string, spans []Span, offset int) (string, int) {
	var b strings.Builder
	copied, moved := 0, offset
	for _, s := range slices.SortedFunc(slices.Values(spans), func(a, b Span) int { return cmp.Compare(a.Start, b.Start) }) {
		if s.Start > copied || b.Len() == 0 {
			b.WriteString(text[copied:s.Start] + Mask)
		}
		copied = max(copied, s.End)
		if offset >= copied {
			moved = b.Len() + offset - copied
		} else if offset >= s.Start {
			moved = b.Len() - len(Mask)
		}
	}
	return b.String() + text[copied:], moved
}
