package expr

import (
	"bytes"
	"unicode/utf8"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
)

var space = []byte(" ")

// bytesOr is intOr for an argument of the bytes layout.
func bytesOr(args []operand, n, i int, otherwise []byte) []byte {
	if n < len(args) {
		return args[n].bytes(i)
	}
	return otherwise
}

func initcap(dst []byte, args []operand, i int) ([]byte, error) {
	inWord := false
	for _, b := range args[0].bytes(i) {
		letter := b|0x20-'a' < 26
		if letter && inWord {
			b |= 0x20
		} else if letter {
			b &^= 0x20
		}
		dst, inWord = append(dst, b), letter || b-'0' < 10
	}
	return dst, nil
}

func trim(c *scalar.Call) kernel {
	a, leading, trailing := alphabetOf(c), c.Func.Name != "rtrim", c.Func.Name != "ltrim"
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		s, set := args[0].bytes(i), bytesOr(args, 1, i, space)
		for leading && len(s) > 0 && bytes.Contains(set, s[:a.width(s)]) {
			s = s[a.width(s):]
		}
		for trailing && len(s) > 0 {
			last := len(s) - 1
			for a.unicode && last > 0 && !utf8.RuneStart(s[last]) {
				last--
			}
			if !bytes.Contains(set, s[last:]) {
				break
			}
			s = s[:last]
		}
		return append(dst, s...), nil
	})
}

// appendCopies appends s n times, unless that would outgrow a vector.
func appendCopies(dst, s []byte, n int64) ([]byte, error) {
	if int64(len(dst))+n*int64(len(s)) > mostBytes {
		return dst, errTooLong
	}
	for ; n > 0 && len(s) > 0; n-- {
		dst = append(dst, s...)
	}
	return dst, nil
}

func repeat(dst []byte, args []operand, i int) ([]byte, error) {
	return appendCopies(dst, args[0].bytes(i), args[1].int(i))
}

func pad(c *scalar.Call) kernel {
	before := c.Func.Name == "lpad"
	return toBytes(func(dst []byte, args []operand, i int) (_ []byte, err error) {
		s, width, fill := args[0].bytes(i), args[1].int(i), bytesOr(args, 2, i, space)
		if s = s[:characters.skip(s, width)]; !before {
			dst = append(dst, s...)
		}
		if lacking, each := width-characters.count(s), characters.count(fill); lacking > 0 && each > 0 {
			if width >= mostBytes/utf8.UTFMax {
				return dst, errTooLong
			}
			dst, err = appendCopies(dst, fill, lacking/each)
			dst = append(dst, fill[:characters.skip(fill, lacking%each)]...)
		}
		if before {
			dst = append(dst, s...)
		}
		return dst, err
	})
}

func replace(dst []byte, args []operand, i int) ([]byte, error) {
	s, old, replacement := args[0].bytes(i), args[1].bytes(i), args[2].bytes(i)
	for len(old) > 0 && len(dst) <= mostBytes {
		before, after, found := bytes.Cut(s, old)
		if !found {
			break
		}
		dst, s = append(append(dst, before...), replacement...), after
	}
	return append(dst, s...), nil
}

func translate(dst []byte, args []operand, i int) ([]byte, error) {
	from, to := args[1].bytes(i), args[2].bytes(i)
	for s := args[0].bytes(i); len(s) > 0; {
		char := s[:characters.width(s)]
		s = s[len(char):]
		if at := bytes.Index(from, char); at >= 0 {
			char = to[characters.skip(to, characters.count(from[:at])):]
			char = char[:characters.skip(char, 1)]
		}
		dst = append(dst, char...)
	}
	return dst, nil
}

func reverse(dst []byte, args []operand, i int) ([]byte, error) {
	for s := args[0].bytes(i); len(s) > 0; {
		_, width := utf8.DecodeLastRune(s)
		dst, s = append(dst, s[len(s)-width:]...), s[:len(s)-width]
	}
	return dst, nil
}

func firstCode(args []operand, i int) (int64, error) {
	r, width := utf8.DecodeRune(args[0].bytes(i))
	return int64(r) * truth(width > 0), nil
}

func characterOf(dst []byte, args []operand, i int) ([]byte, error) {
	switch r := rune(args[0].int(i)); {
	case r < 0:
		return dst, sqlerr.New(sqlerr.InvalidParameterValue, "character number must be positive")
	case r == 0 || !utf8.ValidRune(r):
		return dst, sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character not valid for encoding: %d", r)
	default:
		return utf8.AppendRune(dst, r), nil
	}
}
