package format

import (
	"bytes"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var errFraction = sqlerr.New(sqlerr.InvalidTextRepresentation, "it is not a whole number")

func (s *Spelling) appendNumber(v *vector.Vector, text []byte) error {
	var room [64]byte
	plain, ok := respell(room[:0], text, s.DecimalSeparator(), s.thousands)
	if !ok {
		if err := s.explainNumber(text); err != nil {
			return err
		}
		plain = text // NaN, or an error in the type's own words
	}
	t := v.Type
	if s.decimal == 0 && (s.doubtPoints || t.IsInteger()) && mayBeThousands(plain) {
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "its point may part thousands or start a fraction; set %s to '.' for the first, or %s to '.' for the second",
			s.name(thousandsSeparator), s.name(decimalSeparator))
	}
	if t.Kind == types.Numeric {
		data, err := types.AppendNumeric(v.Data, plain)
		if err == nil {
			v.Data = data
			v.EndBytes()
		}
		return err
	}
	if t.IsInteger() && ok && bytes.ContainsAny(plain, ".eE") {
		var wideRoom [64]byte
		exact, err := types.AppendNumeric(wideRoom[:0], plain)
		if err != nil {
			return err
		}
		var fraction []byte
		if plain, fraction, _ = bytes.Cut(exact, []byte(".")); len(bytes.TrimLeft(fraction, "0")) > 0 {
			return errFraction
		}
	}
	x, err := types.Parse(t, plain)
	if err == nil {
		v.Append(x)
	}
	return err
}

// mayBeThousands reports whether a plain number has the shape of 12.345.
func mayBeThousands(plain []byte) bool {
	whole, rest := cutDigits(bytes.TrimPrefix(plain, []byte("-")))
	if len(whole) == 0 || len(whole) > 3 || whole[0] == '0' || len(rest) != 4 || rest[0] != '.' {
		return false
	}
	fraction, _ := cutDigits(rest[1:])
	return len(fraction) == 3
}

// respell appends the number in text as SQL writes it, if it is one with the
// given separators. Thousands may be 0, for none.
func respell(dst, text []byte, decimal, thousands byte) (plain []byte, ok bool) {
	text, negative := cutNumberSign(text)
	if negative {
		dst = append(dst, '-')
	}
	whole, text := cutDigits(text)
	dst = append(dst, whole...)
	// Groups before the last may have two digits, as in India.
	for group, first := whole, true; ; first = false {
		rest, more := cutThousands(text, thousands)
		if !more {
			if !first && len(group) != 3 {
				return nil, false
			}
			break
		}
		if len(group) == 0 || len(group) > 3 || first && group[0] == '0' || !first && len(group) == 1 {
			return nil, false
		}
		group, text = cutDigits(rest)
		dst = append(dst, group...)
	}
	var fraction []byte
	if len(text) > 0 && text[0] == decimal {
		fraction, text = cutDigits(text[1:])
		dst = append(append(dst, '.'), fraction...)
	}
	if len(text) > 1 && text[0]|0x20 == 'e' {
		if digits, rest := cutDigits(bytes.TrimLeft(text[1:], "+-")); len(digits) > 0 && len(rest) == 0 {
			dst, text = append(dst, text...), nil
		}
	}
	return dst, len(whole)+len(fraction) > 0 && len(text) == 0
}

// cutNumberSign knows the minus of typesetters, and the two of accountants: (5) and 5-.
func cutNumberSign(text []byte) (rest []byte, negative bool) {
	switch n := len(text); {
	case n < 2:
		return text, false
	case text[0] == '-' || text[0] == '+':
		return text[1:], text[0] == '-'
	case text[0] == '(' && text[n-1] == ')':
		return text[1 : n-1], true
	case text[n-1] == '-':
		return text[:n-1], true
	}
	return bytes.CutPrefix(text, []byte("\u2212"))
}

// lookalikes lists what programs write for a separator of thousands.
var lookalikes = [...][]string{
	',': {","}, '.': {"."}, ' ': {" ", "\u00a0", "\u202f", "\u2009"}, '\'': {"'", "\u2019"},
}

func cutThousands(text []byte, thousands byte) (rest []byte, ok bool) {
	for _, mark := range lookalikes[thousands] {
		if len(text) >= len(mark) && string(text[:len(mark)]) == mark {
			return text[len(mark):], true
		}
	}
	return text, false
}

// explainNumber returns an error that names the options under which text would
// be a number, or nil if there are none.
func (s *Spelling) explainNumber(text []byte) error {
	readings := ""
	for _, decimal := range []byte{'.', ','} {
		for _, thousands := range []byte{0, ',', '.', ' ', '\''} {
			if _, ok := respell(nil, text, decimal, thousands); !ok || decimal == thousands {
				continue
			}
			if readings != "" {
				readings += ", or else "
			}
			switch thousands {
			case 0:
				readings += s.name(decimalSeparator) + " = '" + string(decimal) + "'"
			case '\'':
				readings += s.name(thousandsSeparator) + " = ''''"
			default:
				readings += s.name(thousandsSeparator) + " = '" + string(thousands) + "'"
			}
			if thousands != 0 && decimal == ',' && bytes.IndexByte(text, ',') >= 0 {
				readings += " and " + s.name(decimalSeparator) + " = ','"
			}
			break
		}
		if !bytes.ContainsAny(text, ".,") {
			break
		}
	}
	if readings == "" {
		return nil
	}
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "it is a number only with %s", readings)
}
