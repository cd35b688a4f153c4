package types

import (
	"encoding/hex"

	"github.com/asofdb/asof/sql/sqlerr"
)

// AppendUUID reads a UUID from text and appends its 16 bytes to dst. The text
// may be in braces, and may have a hyphen after any four digits.
func AppendUUID(dst, text []byte) ([]byte, error) {
	b := text
	if n := len(b); n > 1 && b[0] == '{' && b[n-1] == '}' {
		b = b[1 : n-1]
	}
	var id [16]byte
	i := 0
	for ; i < len(id) && len(b) >= 4; i += 2 {
		if _, err := hex.Decode(id[i:], b[:4]); err != nil {
			break
		}
		if b = b[4:]; i < len(id)-2 && len(b) > 0 && b[0] == '-' {
			b = b[1:]
		}
	}
	if i < len(id) || len(b) > 0 {
		return dst, errSyntax(sqlerr.InvalidTextRepresentation, "uuid", text)
	}
	return append(dst, id[:]...), nil
}

func appendUUIDText(dst, id []byte) []byte {
	dst = hex.AppendEncode(dst, id[:4])
	for i := 4; i < 10; i += 2 {
		dst = hex.AppendEncode(append(dst, '-'), id[i:i+2])
	}
	return hex.AppendEncode(append(dst, '-'), id[10:])
}
