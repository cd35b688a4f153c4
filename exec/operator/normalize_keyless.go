package operator

import (
	"bytes"
	"encoding/binary"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/state"
)

// Without a key, changes hold whole rows already. A Normalize then counts each
// row in the store, so that a truncate can take them all back.

// count applies rows up to the next truncate. As under a key, the removal of a
// row that never came is left out.
func (n *Normalize) count(c *changes) error {
	in, counts := c.in, map[string]int64{}
	for paired := false; n.next < in.Len && in.Kind(n.next) != vector.Truncate; n.next++ {
		kind, row := in.Kind(n.next), in.Cols[1].Bytes(n.next)
		key := string(n.prefix) + string(row)
		held, known := counts[key]
		if !known {
			stored, _, err := n.store.Get([]byte(key))
			if err != nil {
				return err
			}
			held, _ = binary.Varint(stored)
		}
		switch {
		case !kind.Removes():
			if counts[key] = held + 1; !paired {
				kind = vector.Insert
			}
		case held > 0:
			counts[key] = held - 1
		default:
			continue
		}
		paired = kind == vector.UpdateBefore
		c.add(kind, row, n.next)
	}
	for key, held := range counts {
		n.setCount([]byte(key), held)
	}
	return nil
}

func (n *Normalize) setCount(key []byte, held int64) {
	if held == 0 {
		n.store.Delete(key)
	} else {
		n.store.Set(key, binary.AppendVarint(nil, held))
	}
}

// truncateCounted deletes a batch of rows, and moves on once none is left.
func (n *Normalize) truncateCounted(c *changes) error {
	if n.cursor == nil {
		n.cursor = n.prefix
	}
	keys, counts, err := scanSome(n.store, &n.cursor, state.PrefixEnd(n.prefix), n.batchSize)
	for i, key := range keys {
		held, _ := binary.Varint(counts[i])
		for ; held > 0 && len(c.rows) < n.batchSize; held-- {
			c.add(vector.Delete, key[len(n.prefix):], n.next)
		}
		if n.setCount(key, held); held > 0 {
			n.cursor = bytes.Clone(key)
			break
		}
	}
	if n.cursor == nil {
		n.next++
	}
	return err
}
