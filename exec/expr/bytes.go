package expr

import (
	"bytes"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"math"
	"strconv"
	"strings"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var byteBuilders = map[string]builder{
	"md5":         digest(func(dst, s []byte) []byte { sum := md5.Sum(s); return append(dst, sum[:]...) }),
	"sha1":        digest(func(dst, s []byte) []byte { sum := sha1.Sum(s); return append(dst, sum[:]...) }),
	"sha224":      digest(func(dst, s []byte) []byte { sum := sha256.Sum224(s); return append(dst, sum[:]...) }),
	"sha256":      digest(func(dst, s []byte) []byte { sum := sha256.Sum256(s); return append(dst, sum[:]...) }),
	"sha384":      digest(func(dst, s []byte) []byte { sum := sha512.Sum384(s); return append(dst, sum[:]...) }),
	"sha512":      digest(func(dst, s []byte) []byte { sum := sha512.Sum512(s); return append(dst, sum[:]...) }),
	"encode":      typed(encode),
	"decode":      typed(decode),
	"convert":     typed(convert),
	"get_byte":    strict(toSlot(getByte)),
	"to_hex":      typed(toHex),
	"random_uuid": typed(randomUUID),
}

// digest gives the bytes of a hash, or as text their hexadecimal digits.
func digest(appendSum func(dst, s []byte) []byte) builder {
	return typed(func(c *scalar.Call) kernel {
		return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
			start := len(dst)
			if dst = appendSum(dst, args[0].bytes(i)); c.T.Kind == types.Text {
				dst = rewriteTail(dst, start, hex.AppendEncode)
			}
			return dst, nil
		})
	})
}

type encoding struct {
	encode func(dst, s []byte) []byte
	decode func(dst, s []byte) ([]byte, error)
}

func findEncoding(name string) (encoding, error) {
	switch strings.ToLower(name) {
	case "hex":
		return encoding{hex.AppendEncode, decodeHex}, nil
	case "base64":
		return encoding{encodeBase64, decodeBase64}, nil
	case "escape":
		return encoding{encodeEscaped, decodeEscaped}, nil
	}
	return encoding{}, sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized encoding: %q", name).Hint("The encodings are base64, escape and hex.")
}

func encode(*scalar.Call) kernel {
	encodings := memoOf(findEncoding)
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		e, err := encodings.get(args[1].bytes(i))
		if err != nil {
			return dst, err
		}
		return e.encode(dst, args[0].bytes(i)), nil
	})
}

func decode(*scalar.Call) kernel {
	encodings := memoOf(findEncoding)
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		e, err := encodings.get(args[1].bytes(i))
		if err != nil {
			return dst, err
		}
		return e.decode(dst, args[0].bytes(i))
	})
}

const blanks = " \t\n\r"

var (
	errHex     = sqlerr.New(sqlerr.InvalidParameterValue, "invalid hexadecimal data").Hint("Each byte is two digits from 0 to f.")
	errBase64  = sqlerr.New(sqlerr.InvalidParameterValue, "invalid base64 sequence").Hint("The symbols are letters, digits, + and /, padded with = to a multiple of four.")
	errEscaped = sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type bytea").Hint("A backslash is followed by another, or by three octal digits.")
)

func decodeHex(dst, s []byte) (_ []byte, err error) {
	for s = bytes.TrimLeft(s, blanks); len(s) > 0; s = bytes.TrimLeft(s[2:], blanks) {
		if dst, err = hex.AppendDecode(dst, s[:min(2, len(s))]); err != nil {
			return dst, errHex
		}
	}
	return dst, nil
}

// encodeBase64 ends each full line of 76 symbols.
func encodeBase64(dst, s []byte) []byte {
	const perLine = 57
	for ; len(s) >= perLine; s = s[perLine:] {
		dst = append(base64.StdEncoding.AppendEncode(dst, s[:perLine]), '\n')
	}
	return base64.StdEncoding.AppendEncode(dst, s)
}

func decodeBase64(dst, s []byte) ([]byte, error) {
	if bytes.ContainsAny(s, " \t") {
		s = bytes.ReplaceAll(bytes.ReplaceAll(s, space, nil), []byte("\t"), nil)
	}
	dst, err := base64.StdEncoding.AppendDecode(dst, s)
	if err != nil {
		return dst, errBase64
	}
	return dst, nil
}

func encodeEscaped(dst, s []byte) []byte {
	for _, b := range s {
		switch {
		case b == 0 || b >= 0x80:
			dst = append(dst, '\\', '0'+b>>6, '0'+b>>3&7, '0'+b&7)
		case b == '\\':
			dst = append(dst, b, b)
		default:
			dst = append(dst, b)
		}
	}
	return dst
}

func decodeEscaped(dst, s []byte) ([]byte, error) {
	if bytes.HasPrefix(s, []byte(`\x`)) { // The input of bytea would take it for hexadecimal.
		return dst, errEscaped
	}
	return types.AppendParsed(dst, types.Of(types.Bytea), s)
}

// convert goes between text and its bytes, which are the same.
func convert(c *scalar.Call) kernel {
	names := memoOf(func(name string) (struct{}, error) { return struct{}{}, scalar.CheckCharset(name) })
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		_, err := names.get(args[1].bytes(i))
		if err == nil && c.T.Kind == types.Text {
			err = types.CheckText(args[0].bytes(i))
		}
		return append(dst, args[0].bytes(i)...), err
	})
}

func getByte(args []operand, i int) (int64, error) {
	s, n := args[0].bytes(i), args[1].int(i)
	if n < 0 || n >= int64(len(s)) {
		return 0, sqlerr.New(sqlerr.ArraySubscriptError, "index %d out of valid range, 0..%d", n, len(s)-1)
	}
	return int64(s[n]), nil
}

func toHex(c *scalar.Call) kernel {
	mask := uint64(math.MaxUint64) >> (64 - 8*c.Args[0].Type().Size())
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		return strconv.AppendUint(dst, uint64(args[0].int(i))&mask, 16), nil
	})
}

func randomUUID(c *scalar.Call) kernel {
	return toBytes(func(dst []byte, _ []operand, _ int) ([]byte, error) {
		start := len(dst)
		dst = appendRepeated(dst, 0, 16)
		id := dst[start:]
		_, _ = rand.Read(id) // It never fails.
		id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
		if c.T.Kind == types.Text {
			dst = rewriteTail(dst, start, func(dst, id []byte) []byte {
				return types.AppendText(dst, types.Of(types.UUID), types.Value{Bytes: id})
			})
		}
		return dst, nil
	})
}
