package debezium

import (
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/exec/vector"
)

// Debezium writes a change of key as a delete, a tombstone and a create, each in
// the partition of its own key. A header on each has the other key, as JSON
// whatever the encoding of the records.
const (
	newKeyHeader = "__debezium.newkey"
	oldKeyHeader = "__debezium.oldkey"
)

// headerKey reads such a header.
type headerKey struct {
	messageKey
	image *jsonImage
}

func newHeaderKey(spec *format.Spec) *headerKey {
	k := &headerKey{
		messageKey: newMessageKey(spec, &schemaCache{columns: spec.Columns}),
		image:      newJSONImage(newImage(keyImage, spec, spec.Key), newJSONValues(spec.Options)),
	}
	k.image.bind()
	return k
}

// markRekey marks the batch's last row if its record has the given header.
func (b *Builder) markRekey(r *format.Record, name string) {
	header, ok := r.Headers.Get(name)
	if !ok || b.key == nil {
		return
	}
	if b.headerKey == nil {
		b.headerKey = newHeaderKey(b.spec)
	}
	last, rekey, m := b.batch.Len-1, new(vector.Rekey), b.headerKey.image
	b.last().Rekey = rekey
	m.emptied()
	if found, _ := b.headerKey.read(header, m); !found {
		return
	}
	columns := make([]*vector.Vector, len(m.Key))
	for i, k := range m.Key {
		columns[i] = m.Out[k]
	}
	rekey.Old, _ = vector.AppendKey(nil, columns, 0)
	rekey.New, _ = vector.AppendKey(nil, b.keyInBatch, last)
	if name == newKeyHeader {
		rekey.Old, rekey.New = rekey.New, rekey.Old
	}
}
