package format

import (
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/asofdb/asof/sql/sqlerr"
)

// Charset returns the encoding that an option's value names, or nil for UTF-8.
func Charset(option, name string) (encoding.Encoding, error) {
	charset, _ := ianaindex.IANA.Encoding(name)
	if charset == nil {
		charset, _ = htmlindex.Get(name)
	}
	switch charset {
	case nil, encoding.Replacement:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid value '%s' for option '%s'", name, option).
			Hint("Give the name of a character set, such as UTF-8, windows-1252 or Shift_JIS.")
	case unicode.UTF8:
		return nil, nil
	}
	return charset, nil
}
