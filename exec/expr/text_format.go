package expr

import (
	"bytes"
	"math"
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

func argumentTypes(c *scalar.Call) []types.Type {
	list := make([]types.Type, len(c.Args))
	for k, arg := range c.Args {
		list[k] = arg.Type()
	}
	return list
}

// concat joins the arguments that are not NULL. If separated, the first goes between the others.
func concat(separated bool) func(*scalar.Call) kernel {
	return func(c *scalar.Call) kernel {
		argTypes := argumentTypes(c)
		return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
			if separated && args[0].null(i) {
				return dst, errNull
			}
			var separator []byte
			for k := int(truth(separated)); k < len(args) && len(dst) <= mostBytes; k++ {
				if args[k].null(i) {
					continue
				}
				if dst = types.AppendText(append(dst, separator...), argTypes[k], args[k].value(i)); separated {
					separator = args[0].bytes(i)
				}
			}
			return dst, nil
		})
	}
}

func quoteLiteral(dst []byte, args []operand, i int) ([]byte, error) {
	if args[0].null(i) {
		return append(dst, "NULL"...), nil
	}
	return appendQuoted(dst, args[0].bytes(i)), nil
}

func appendQuoted(dst, s []byte) []byte {
	if bytes.IndexByte(s, '\\') >= 0 {
		dst = append(dst, 'E')
	}
	dst = append(dst, '\'')
	for _, b := range s {
		if dst = append(dst, b); b == '\'' || b == '\\' {
			dst = append(dst, b)
		}
	}
	return append(dst, '\'')
}

// rewriteTail replaces dst[start:] with what write appends for it.
func rewriteTail(dst []byte, start int, write func(dst, tail []byte) []byte) []byte {
	end := len(dst)
	dst = write(dst, dst[start:end:end])
	return append(dst[:start], dst[end:]...)
}

// specifier is a % of format, with what follows it.
type specifier struct {
	// argument counts from 1, and is 0 for the next one.
	argument, width int64
	leftAligned     bool
	verb            byte
}

func leadingNumber(s []byte) (n int64, rest []byte) {
	for ; len(s) > 0 && s[0]-'0' < 10; s = s[1:] {
		n = min(10*n+int64(s[0]-'0'), math.MaxInt32)
	}
	return n, s
}

func errFormat(message string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "%s", message).Hint("Write %%s or %%L for each argument, and %%%% for a single %%.")
}

func readSpecifier(s []byte) (spec specifier, rest []byte, err error) {
	if n, after := leadingNumber(s); len(after) < len(s) && len(after) > 0 && after[0] == '$' {
		if spec.argument, s = n, after[1:]; n == 0 {
			return spec, nil, errFormat("format specifies argument 0, but arguments are numbered from 1")
		}
	}
	rest = bytes.TrimLeft(s, "-")
	spec.leftAligned = len(rest) < len(s)
	if spec.width, rest = leadingNumber(rest); len(rest) == 0 {
		return spec, nil, errFormat("unterminated format() type specifier")
	}
	switch spec.verb = rest[0]; spec.verb {
	case 's', 'L':
		return spec, rest[1:], nil
	case 'I', '*':
		return spec, nil, sqlerr.New(sqlerr.FeatureNotSupported, "%%%c in format() is not supported", spec.verb).Hint("Use %%s, with a width in digits or with lpad.")
	}
	return spec, nil, errFormat("unrecognized format() type specifier")
}

func (spec specifier) append(dst []byte, t types.Type, v types.Value) ([]byte, error) {
	start := len(dst)
	if !v.Null {
		if dst = types.AppendText(dst, t, v); spec.verb == 'L' {
			dst = rewriteTail(dst, start, appendQuoted)
		}
	} else if spec.verb == 'L' {
		dst = append(dst, "NULL"...)
	}
	end := len(dst)
	dst, err := appendCopies(dst, space, spec.width-characters.count(dst[start:]))
	if !spec.leftAligned && len(dst) > end { // Two reversals put the spaces first.
		slices.Reverse(dst[start:end])
		slices.Reverse(dst[start:])
	}
	return dst, err
}

func format(c *scalar.Call) kernel {
	argTypes := argumentTypes(c)
	return toBytes(func(dst []byte, args []operand, i int) (_ []byte, err error) {
		if args[0].null(i) {
			return dst, errNull
		}
		for rest, used := args[0].bytes(i), int64(0); err == nil; {
			plain, after, found := bytes.Cut(rest, []byte("%"))
			if dst = append(dst, plain...); !found {
				break
			}
			if len(after) > 0 && after[0] == '%' {
				dst, rest = append(dst, '%'), after[1:]
				continue
			}
			var spec specifier
			if spec, rest, err = readSpecifier(after); err != nil {
				break
			}
			if used++; spec.argument > 0 {
				used = spec.argument
			}
			if used >= int64(len(args)) {
				return dst, errFormat("too few arguments for format()")
			}
			dst, err = spec.append(dst, argTypes[used], args[used].value(i))
		}
		return dst, err
	})
}
