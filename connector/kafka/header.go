package kafka

import (
	"bytes"
	"iter"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var headersType = types.MapOf(types.Of(types.Text), types.Of(types.Bytea))

// chunkHeaders holds the headers of a chunk's records. Fetching only notes where
// they are, and a record without any costs nothing.
type chunkHeaders struct {
	fetched []fetchedHeaders
	// scratch is the last result of asMap.
	scratch []byte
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

// asMap returns a value of headersType, which is valid until the next call. Of
// headers with one key the last wins, as in Flink, and as in Java a key's bytes
// that are not UTF-8 are replaced.
func (h *chunkHeaders) asMap(headers *format.Headers) []byte {
	if headers == nil {
		return nil
	}
	m := h.scratch[:0]
	for _, header := range *headers {
		if !utf8.Valid(header.Key) {
			header.Key = bytes.ToValidUTF8(header.Key, []byte(string(utf8.RuneError)))
		}
		m = types.AppendBytesItem(m, header.Key)
		m = types.AppendItem(m, headersType.Elem(), types.Value{Bytes: header.Value, Null: header.Value == nil})
	}
	h.scratch = types.FinishMap(m, 0, headersType)
	return h.scratch
}

// eachHeader yields the entries of a value of headersType. A NULL key is nil.
func eachHeader(headers types.Items) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for headers.More() && yield(headers.Next(headersType.Key()).Bytes, headers.Next(headersType.Elem()).Bytes) {
		}
	}
}

// checkHeadersColumn refuses any map but headersType, since nothing converts its items.
func checkHeadersColumn(c connector.Column) error {
	if c.Metadata != metadataKeys[metaHeaders].Key || c.Type == headersType {
		return nil
	}
	return sqlerr.New(sqlerr.DatatypeMismatch, "column %q is of type %s but metadata '%s' is of type %s", c.Name, c.Type, c.Metadata, headersType).
		Hint("Declare the column as MAP<STRING, BYTES>, and cast the values that you take from it.")
}

func (h *chunkHeaders) reset() {
	clear(h.fetched)
	clear(h.lists)
	clear(h.all)
	*h = chunkHeaders{h.fetched[:0], h.scratch, h.lists[:0], h.all[:0], h.keys[:0]}
}
