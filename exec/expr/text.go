package expr

import (
	"bytes"
	"math"
	"unicode/utf8"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var textBuilders = map[string]builder{
	"concatenate":     strict(toBytes(concatenate)),
	"concat":          lenient(concat(false)),
	"concat_ws":       lenient(concat(true)),
	"format":          lenient(format),
	"quote_literal":   strict(toBytes(quoteLiteral)),
	"quote_nullable":  lenient(func(*scalar.Call) kernel { return toBytes(quoteLiteral) }),
	"lower":           strict(toBytes(changeCase('A'))),
	"upper":           strict(toBytes(changeCase('a'))),
	"initcap":         strict(toBytes(initcap)),
	"length":          typed(length),
	"octet_length":    strict(toSlot(func(args []operand, i int) (int64, error) { return int64(len(args[0].bytes(i))), nil })),
	"bit_length":      strict(toSlot(bitLength)),
	"substring":       typed(substring),
	"left":            strict(toBytes(left)),
	"right":           strict(toBytes(right)),
	"overlay":         typed(overlay),
	"position":        typed(position),
	"starts_with":     strict(toSlot(startsWith)),
	"trim":            typed(trim),
	"pad":             typed(pad),
	"repeat":          strict(toBytes(repeat)),
	"replace":         strict(toBytes(replace)),
	"translate":       strict(toBytes(translate)),
	"reverse":         strict(toBytes(reverse)),
	"split_part":      strict(toBytes(splitPart)),
	"string_to_array": lenient(func(*scalar.Call) kernel { return toBytes(stringToArray) }),
	"ascii":           strict(toSlot(firstCode)),
	"chr":             strict(toBytes(characterOf)),
}

func concatenate(dst []byte, args []operand, i int) ([]byte, error) {
	return append(append(dst, args[0].bytes(i)...), args[1].bytes(i)...), nil
}

// changeCase flips the 26 letters from first on. The C collation has no others.
func changeCase(first byte) func([]byte, []operand, int) ([]byte, error) {
	return func(dst []byte, args []operand, i int) ([]byte, error) {
		start := len(dst)
		dst = append(dst, args[0].bytes(i)...)
		for j := start; j < len(dst); j++ {
			if dst[j]-first < 26 {
				dst[j] ^= 'a' - 'A'
			}
		}
		return dst, nil
	}
}

// alphabet says what one character is: a byte, or a UTF-8 sequence.
type alphabet struct{ unicode bool }

func alphabetOf(c *scalar.Call) alphabet { return alphabet{c.Args[0].Type().Kind == types.Text} }

// width returns the length of the first character of s, which is not empty.
func (a alphabet) width(s []byte) int {
	n := 1
	for a.unicode && n < len(s) && !utf8.RuneStart(s[n]) {
		n++
	}
	return n
}

var characters = alphabet{unicode: true}

func (a alphabet) count(s []byte) int64 {
	if !a.unicode {
		return int64(len(s))
	}
	var n int64
	for _, b := range s {
		n += truth(utf8.RuneStart(b))
	}
	return n
}

// skip returns the length of the first n characters of s, or of all if it has fewer.
func (a alphabet) skip(s []byte, n int64) (end int) {
	if !a.unicode {
		return int(min(max(n, 0), int64(len(s))))
	}
	for ; n > 0 && end < len(s); n-- {
		end += a.width(s[end:])
	}
	return end
}

func length(c *scalar.Call) kernel {
	a := alphabetOf(c)
	return toSlot(func(args []operand, i int) (int64, error) { return a.count(args[0].bytes(i)), nil })
}

func bitLength(args []operand, i int) (int64, error) {
	return int4Limits.check(8*int64(len(args[0].bytes(i))), true)
}

var (
	int4Limits = limitsOf(types.Of(types.Int4))

	errNegativeLength = sqlerr.New(sqlerr.SubstringError, "negative substring length not allowed")
	errFieldZero      = sqlerr.New(sqlerr.InvalidParameterValue, "field position must not be zero").Hint("The first field is 1, and the last is -1.")
)

// intOr returns argument n of row i, or otherwise if the call has no such argument.
func intOr(args []operand, n, i int, otherwise int64) int64 {
	if n < len(args) {
		return args[n].int(i)
	}
	return otherwise
}

func substring(c *scalar.Call) kernel {
	a := alphabetOf(c)
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		s, before := args[0].bytes(i), args[1].int(i)-1
		if s = s[a.skip(s, before):]; len(args) == 2 {
			return append(dst, s...), nil
		}
		if args[2].int(i) < 0 {
			return dst, errNegativeLength
		}
		return append(dst, s[:a.skip(s, args[2].int(i)+min(before, 0))]...), nil
	})
}

func left(dst []byte, args []operand, i int) ([]byte, error) {
	s, n := args[0].bytes(i), args[1].int(i)
	if n < 0 {
		n += characters.count(s)
	}
	return append(dst, s[:characters.skip(s, n)]...), nil
}

func right(dst []byte, args []operand, i int) ([]byte, error) {
	s, dropped := args[0].bytes(i), -args[1].int(i)
	if dropped <= 0 || dropped > math.MaxInt32 { // Postgres's negation of the least integer wraps round.
		dropped = characters.count(s) - max(dropped, -dropped)
	}
	return append(dst, s[characters.skip(s, dropped):]...), nil
}

func overlay(c *scalar.Call) kernel {
	a := alphabetOf(c)
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		s, insert, start := args[0].bytes(i), args[1].bytes(i), args[2].int(i)
		if start <= 0 {
			return dst, errNegativeLength
		}
		end, err := int4Limits.check(start+intOr(args, 3, i, a.count(insert)), true)
		return append(append(append(dst, s[:a.skip(s, start-1)]...), insert...), s[a.skip(s, end-1):]...), err
	})
}

// position has, for LOCATE, a third argument: the character to start from.
func position(c *scalar.Call) kernel {
	a := alphabetOf(c)
	return toSlot(func(args []operand, i int) (int64, error) {
		s := args[0].bytes(i)
		from := a.skip(s, intOr(args, 2, i, 1)-1)
		at := bytes.Index(s[from:], args[1].bytes(i))
		if at < 0 {
			return 0, nil
		}
		return a.count(s[:from+at]) + 1, nil
	})
}

func startsWith(args []operand, i int) (int64, error) {
	return truth(bytes.HasPrefix(args[0].bytes(i), args[1].bytes(i))), nil
}

// field returns the field at a place counted from 0. With no separator, s is one field.
func field(s, separator []byte, place int64) (_ []byte, ok bool) {
	if len(separator) == 0 {
		return s, place == 0
	}
	for ; place > 0; place-- {
		if _, s, ok = bytes.Cut(s, separator); !ok {
			return nil, false
		}
	}
	s, _, _ = bytes.Cut(s, separator)
	return s, place == 0
}

func splitPart(dst []byte, args []operand, i int) ([]byte, error) {
	s, separator, n := args[0].bytes(i), args[1].bytes(i), args[2].int(i)
	if n == 0 {
		return dst, errFieldZero
	}
	if n < 0 {
		n += 2 + int64(bytes.Count(s, separator))*truth(len(separator) > 0)
	}
	if part, ok := field(s, separator, n-1); ok {
		dst = append(dst, part...)
	}
	return dst, nil
}

func stringToArray(dst []byte, args []operand, i int) ([]byte, error) {
	if args[0].null(i) {
		return dst, errNull
	}
	s := args[0].bytes(i)
	for more := len(s) > 0; more; {
		part := s
		switch {
		case args[1].null(i):
			part, s = s[:characters.width(s)], s[characters.width(s):]
			more = len(s) > 0
		case len(args[1].bytes(i)) == 0:
			more = false
		default:
			part, s, more = bytes.Cut(s, args[1].bytes(i))
		}
		if len(args) > 2 && !args[2].null(i) && bytes.Equal(part, args[2].bytes(i)) {
			dst = types.AppendNullItem(dst)
		} else {
			dst = types.AppendBytesItem(dst, part)
		}
	}
	return dst, nil
}
