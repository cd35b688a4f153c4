package avro

import (
	"cmp"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/avro/registry"
	"github.com/asofdb/asof/sql/sqlerr"
)

// maxSchemas is far more than a topic has. A decoder that meets more starts again.
const maxSchemas = 10_000

// writerSchema is a schema that records were written with.
type writerSchema struct {
	root *node
	text []byte
	// err says why its records cannot be read.
	err error
}

// writers asks the registry once for each schema, however many goroutines need
// it. It is safe for concurrent use.
type writers struct {
	registry *registry.Client
	asking   singleflight.Group
	mu       sync.Mutex
	known    map[registry.ID]*writerSchema
}

func newWriters(client *registry.Client) *writers {
	return &writers{registry: client, known: map[registry.ID]*writerSchema{}}
}

func (w *writers) cached(id registry.ID) *writerSchema {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.known[id]
}

// fetch fails if the registry gives no schema. That is not kept: it may give one later.
func (w *writers) fetch(id registry.ID) (*writerSchema, error) {
	answer, err, _ := w.asking.Do(string(id[:]), func() (any, error) {
		if s := w.cached(id); s != nil {
			return s, nil
		}
		texts, err := w.registry.Fetch(id)
		if err != nil {
			return nil, err
		}
		s := &writerSchema{text: []byte(texts[len(texts)-1])}
		if s.root, err = parseWriterSchema(texts); err != nil {
			s.err = sqlerr.New(sqlerr.DataException, "schema %s in the registry is not valid Avro: %v", id, err)
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		if len(w.known) >= maxSchemas {
			clear(w.known)
		}
		w.known[id] = s
		return s, nil
	})
	s, _ := answer.(*writerSchema)
	return s, err
}

// The headers that may carry a schema's id in place of a record's first bytes.
const (
	keyHeader   = "__key_schema_id"
	valueHeader = "__value_schema_id"
)

// lookup is one goroutine's way to writers, and keeps what compile makes of each
// schema. What the registry did not know, or its failure to answer, holds for
// the rest of one batch: those records were all written before it was asked.
type lookup[T any] struct {
	writers *writers
	header  string
	compile func(*writerSchema) *T

	compiled map[registry.ID]*T
	lastID   registry.ID
	last     *T

	unknown map[registry.ID]error
	wasted  time.Duration // on the unknown
	failure error
}

// endBatch forgets what held only for the batch.
func (l *lookup[T]) endBatch() { l.unknown, l.wasted, l.failure = nil, 0, nil }

// open returns the schema of a key or a value, and its bytes without the id.
func (l *lookup[T]) open(data []byte, headers *format.Headers) (schema *T, datum []byte, err error) {
	if headers == nil && len(data) >= 5 && data[0] == 0 && [5]byte(data) == [5]byte(l.lastID[:]) && l.last != nil {
		return l.last, data[5:], nil
	}
	id, datum, err := identify(data, headers, l.header)
	if err != nil {
		return nil, nil, err
	}
	if id != l.lastID || l.last == nil {
		l.lastID = id
		l.last, err = l.find(id)
	}
	return l.last, datum, err
}

func (l *lookup[T]) find(id registry.ID) (*T, error) {
	if compiled := l.compiled[id]; compiled != nil {
		return compiled, nil
	}
	if err := cmp.Or(l.unknown[id], l.failure); err != nil {
		return nil, err
	}
	began := time.Now()
	s, err := l.writers.fetch(id)
	switch {
	case err == nil && s.err != nil:
		return nil, s.err
	case err == nil:
		if l.compiled == nil || len(l.compiled) >= maxSchemas {
			l.compiled = map[registry.ID]*T{}
		}
		l.compiled[id] = l.compile(s)
		return l.compiled[id], nil
	case sqlerr.Transient(err), sqlerr.NeedsPerson(err):
		l.failure = err
		return nil, err
	case l.unknown == nil:
		l.unknown = map[registry.ID]error{}
	}
	// Other bytes that happen to start with 0 name a new schema in every record.
	l.unknown[id] = err
	if l.wasted += time.Since(began); l.wasted > registry.Patience && len(l.unknown) >= 16 {
		l.failure = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState,
			"one batch of records names %d or more schemas that the registry does not know", len(l.unknown)).
			Hint("Check that the topic holds Avro in Confluent's framing.")
	}
	return nil, err
}

// identify finds the id in the header, or else in the first bytes.
func identify(data []byte, headers *format.Headers, name string) (id registry.ID, datum []byte, err error) {
	if header, _ := headers.Get(name); header != nil {
		if id, rest, ok := cutID(header); ok && len(rest) == 0 {
			return id, data, nil
		}
		return id, nil, sqlerr.New(sqlerr.BadFileFormat, "header %s is not the id of a schema", name)
	}
	id, datum, ok := cutID(data)
	if ok {
		return id, datum, nil
	}
	unframed := sqlerr.New(sqlerr.BadFileFormat, "it is not Avro in Confluent's framing: it starts with %q, not with a schema's id, and has no header %s",
		data[:min(len(data), 8)], name)
	if len(data) > 0 && data[0] == '{' {
		unframed = unframed.Hint("It looks like JSON, whose formats are 'json' and 'debezium-json'.")
	}
	return id, nil, unframed
}

func cutID(data []byte) (id registry.ID, rest []byte, ok bool) {
	switch {
	case len(data) >= 5 && data[0] == 0:
		copy(id[:], data[:5])
		return id, data[5:], true
	case len(data) >= len(id) && data[0] == 1:
		return registry.ID(data), data[len(id):], true
	}
	return id, nil, false
}
