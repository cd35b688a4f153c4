package operator

import (
	"slices"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state/versions"
)

// encodeKeys returns the key of each row, marked as NULL if a part of it is.
func encodeKeys(b *Batch, parts programs, nullable bool) *vector.Vector {
	n := len(b.Cols)
	columns := parts.appendTo(b)
	keys := b.NewVector(types.Of(types.Bytea))
	for i := range b.Len {
		var ok bool
		if keys.Data, ok = appendJoinKey(keys.Data, columns, i, nullable); !ok {
			keys.Nulls.Set(i)
		}
		keys.EndBytes()
	}
	b.Cols = b.Cols[:n]
	return keys
}

// appendJoinKey is vector.AppendKey. But if nullable is set, a key with a NULL in it is written too, and is unlike any other.
func appendJoinKey(dst []byte, columns []*vector.Vector, i int, nullable bool) (_ []byte, whole bool) {
	if !nullable {
		return vector.AppendKey(dst, columns, i)
	}
	for _, v := range columns {
		dst = vector.AppendSortKey(dst, v, i, false, false)
	}
	return dst, !slices.ContainsFunc(columns, func(v *vector.Vector) bool { return v.IsNull(i) })
}

func keyList(v *vector.Vector) versions.Keys { return versions.Keys{Offsets: v.Offsets, Data: v.Data} }
