// Package csv is the format 'csv': each record is a row of delimited text.
package csv

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Format is the format 'csv'.
var Format = format.Format{
	Name: "csv",
	Options: append([]connector.Option{
		fieldDelimiter, quoteCharacter, disableQuote, escapeCharacter, elementDelimiter, nullLiteral, allowComments,
		trimSpaces, emptyAsNull, ignoreTrailing, trailingComma, failOnMissing, headerOption, ignoreFirstLine, skipRows, emptyRows,
		format.TimestampUnit,
		{Key: "write-bigdecimal-in-scientific-notation", Values: connector.Booleans, NoEffect: "decimals are always written as plain numbers"},
	}, format.SpellingOptions...),
	NewDecoder: newMessageDecoder,
	NewEncoder: func(spec format.Spec) (format.Encoder, error) { return newEncoder(spec) },
	Framing:    framing,
}

var (
	fieldDelimiter   = connector.Option{Key: "field-delimiter", Default: ","}
	quoteCharacter   = connector.Option{Key: "quote-character", Default: `"`}
	disableQuote     = connector.Option{Key: "disable-quote-character", Default: "false", Values: connector.Booleans}
	escapeCharacter  = connector.Option{Key: "escape-character"}
	elementDelimiter = connector.Option{Key: "array-element-delimiter", Default: ";"}
	nullLiteral      = connector.Option{Key: "null-literal"}
	allowComments    = connector.Option{Key: "allow-comments", Default: "false", Values: connector.Booleans}
	trimSpaces       = connector.Option{Key: "trim-spaces", Default: "false", Values: connector.Booleans}
	emptyAsNull      = connector.Option{Key: "empty-string-as-null", Default: "false", Values: connector.Booleans}
	ignoreTrailing   = connector.Option{Key: "ignore-trailing-unmappable", Default: "false", Values: connector.Booleans}
	trailingComma    = connector.Option{Key: "allow-trailing-comma", Default: "true", Values: connector.Booleans}
	failOnMissing    = connector.Option{Key: "fail-on-missing-columns", Values: connector.Booleans}
	headerOption     = connector.Option{Key: "header", Default: "auto", Values: []string{"auto", "true", "false"}}
	ignoreFirstLine  = connector.Option{Key: "ignore-first-line", Default: "false", Values: connector.Booleans}
	skipRows         = connector.Option{Key: "skip-rows", Default: "0"}
	emptyRows        = connector.Option{Key: "empty-rows", Values: []string{"skip", "read"}}
)

func named(o connector.Option) string { return "'csv." + o.Key + "'" }

func invalid(o connector.Option, value string) *sqlerr.Error {
	o.Key = "csv." + o.Key
	return o.Invalid(value)
}

// dialect is the syntax of a file or of messages.
type dialect struct {
	delimiter     string // one character
	quote, escape byte   // 0 for none
	newline       byte
	comments      bool
	// trimLeft and trimRight drop the spaces around what is not in quotes.
	trimLeft, trimRight bool
	null                string
	hasNull             bool
}

// settings holds the checked options.
type settings struct {
	dialect
	element  string
	spelling *format.Spelling
	header   string
	// emptyRows is "" unless the table sets it.
	emptyRows string
	// missing is the value of failOnMissing, which has three states.
	missing                                    string
	emptyAsNull, ignoreTrailing, trailingComma bool
	skipRows                                   int
}

func newSettings(opts connector.Options) (s settings, err error) {
	on := func(o connector.Option) bool { return o.Get(opts) == "true" }
	s = settings{
		dialect: dialect{
			delimiter: unescape(fieldDelimiter.Get(opts)), newline: '\n', comments: on(allowComments),
			trimLeft: on(trimSpaces), trimRight: on(trimSpaces),
		},
		element: elementDelimiter.Get(opts), header: headerOption.Get(opts), missing: failOnMissing.Get(opts),
		emptyAsNull: on(emptyAsNull), ignoreTrailing: on(ignoreTrailing), trailingComma: on(trailingComma), emptyRows: emptyRows.Get(opts),
	}
	s.null, s.hasNull = opts[nullLiteral.Key]
	if !isDelimiter(s.delimiter) {
		return s, invalid(fieldDelimiter, opts[fieldDelimiter.Key]).Hint(`Give one character, or an escape such as '\t' or '\u0001'.`)
	}
	if _, given := opts[quoteCharacter.Key]; given && on(disableQuote) {
		return s, sqlerr.New(sqlerr.InvalidParameterValue, "%s cannot be set with %s", named(quoteCharacter), named(disableQuote))
	}
	if s.quote, err = s.character(quoteCharacter, opts); err != nil {
		return s, err
	}
	if on(disableQuote) {
		s.quote = 0
	}
	if s.escape, err = s.character(escapeCharacter, opts); err != nil {
		return s, err
	}
	if s.escape == s.quote {
		s.escape = 0 // A doubled quote is always one quote.
	}
	if s.element == "" {
		return s, invalid(elementDelimiter, "")
	}
	if strings.ContainsAny(s.null, s.delimiter+"\r\n") || s.quote != 0 && strings.HasPrefix(s.null, string(s.quote)) {
		return s, invalid(nullLiteral, s.null).Hint("It cannot hold the delimiter or a line end, or start with a quote.")
	}
	if s.skipRows, err = strconv.Atoi(skipRows.Get(opts)); err != nil || s.skipRows < 0 {
		return s, invalid(skipRows, skipRows.Get(opts)).Hint("Give the number of lines above the header or the first row.")
	}
	s.spelling, err = format.NewSpelling("csv", opts)
	return s, err
}

func isDelimiter(text string) bool {
	return utf8.RuneCountInString(text) == 1 && utf8.ValidString(text) && !strings.ContainsAny(text, "\r\n\x00")
}

// unescape reads the escapes of a Java string.
func unescape(text string) string {
	if plain, err := strconv.Unquote(`"` + text + `"`); err == nil {
		return plain
	}
	return text
}

func (d *dialect) character(o connector.Option, opts connector.Options) (byte, error) {
	text := o.Get(opts)
	if _, given := opts[o.Key]; !given && text == "" {
		return 0, nil
	}
	if len(text) != 1 || text[0] <= ' ' || text[0] >= utf8.RuneSelf || text == d.delimiter {
		return 0, invalid(o, text).Hint("Give one ASCII character other than the delimiter.")
	}
	return text[0], nil
}
