package kafka

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/connector/format"
)

// chunkHeaders holds the headers of a chunk's records. Fetching only notes where
// they are, and a record without any costs nothing.
type chunkHeaders struct {
	fetched []fetchedHeaders
	// The rest is the memory behind format.Record.Headers.
	lists []format.Headers
	all   []format.Header
	keys  []byte
}

type fetchedHeaders struct {
	record int
	list   []kgo.RecordHeader
}

// attach gives records their headers, once.
func (h *chunkHeaders) attach(records []format.Record) {
	for _, f := range h.fetched[len(h.lists):] {
		first := len(h.all)
		for _, header := range f.list {
			start := len(h.keys)
			h.keys = append(h.keys, header.Key...)
			h.all = append(h.all, format.Header{Key: h.keys[start:], Value: header.Value})
		}
		// An append that moves a slice leaves the old one as it was, for those who point into it.
		h.lists = append(h.lists, h.all[first:])
		records[f.record].Headers = &h.lists[len(h.lists)-1]
	}
}

func (h *chunkHeaders) reset() {
	clear(h.fetched)
	clear(h.lists)
	clear(h.all)
	*h = chunkHeaders{h.fetched[:0], h.lists[:0], h.all[:0], h.keys[:0]}
}
