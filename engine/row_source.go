package engine

import (
	"context"
	"fmt"
	"math"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
)

// scanner calls emit with each row of a relation, in stored form and borrowed.
type scanner func(ctx context.Context, emit func(row []byte) error) error

// rowSource lets one query read a materialized view or a system view, as one
// partition whose offsets count the rows. It is its own reader.
type rowSource struct {
	name    string
	columns []types.Type
	scan    scanner
	spec    connector.ReadSpec

	chunks chan *rowChunk
	cancel context.CancelFunc
	// err is set before chunks is closed.
	err error
}

func newRowSource(t *planner.Table, scan scanner) *rowSource {
	s := &rowSource{name: t.Name, scan: scan}
	for _, c := range t.Columns {
		s.columns = append(s.columns, c.Type)
	}
	return s
}

func (s *rowSource) Stream() types.Stream { return types.AppendOnly }

func (s *rowSource) Start(context.Context, connector.ReadSpec) ([]connector.Partition, error) {
	return []connector.Partition{{Name: s.name, Stop: connector.Unbounded}}, nil
}

func (s *rowSource) Open(spec connector.ReadSpec, _ []connector.Partition) (connector.Reader, error) {
	ctx, cancel := context.WithCancel(context.Background())
	s.spec, s.cancel, s.chunks = spec, cancel, make(chan *rowChunk)
	go func() {
		defer close(s.chunks)
		s.err = s.produce(ctx)
	}()
	return s, nil
}

func (s *rowSource) produce(ctx context.Context) error {
	const chunkSize = 1 << 20
	chunk := &rowChunk{source: s}
	send := func() error {
		select {
		case s.chunks <- chunk:
			chunk = &rowChunk{source: s, first: chunk.After().Offset}
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	err := s.scan(ctx, func(row []byte) error {
		if chunk.add(row); chunk.Len() < s.spec.BatchSize && chunk.size < chunkSize {
			return nil
		}
		return send()
	})
	if err != nil {
		return err
	}
	chunk.last = true
	return send()
}

func (s *rowSource) Read(ctx context.Context) (connector.Chunk, error) {
	select {
	case chunk, more := <-s.chunks:
		if more {
			return chunk, nil
		}
		if s.err != nil {
			return nil, s.err
		}
		<-ctx.Done()
	case <-ctx.Done():
	}
	return nil, ctx.Err()
}

// Ends is out of reach, since the rows are not counted until the last.
func (s *rowSource) Ends(context.Context) ([]connector.End, error) {
	return []connector.End{{Start: connector.Partition{Name: s.name, Stop: connector.Unbounded}, Offset: math.MaxInt64}}, nil
}

func (s *rowSource) Commit([]connector.Partition) {}

func (s *rowSource) Close() {
	s.cancel()
	for range s.chunks {
	}
}

type rowChunk struct {
	source *rowSource
	first  int64
	rows   [][]byte
	last   bool
	// size is that of the rows, and room is where the next are copied.
	size int
	room []byte
}

func (c *rowChunk) add(row []byte) {
	if len(row) > cap(c.room) {
		c.room = make([]byte, 0, max(len(row), min(c.size, 16<<10)))
	}
	copied := append(c.room, row...)
	c.rows, c.room, c.size = append(c.rows, copied[:len(row):len(row)]), copied[len(row):], c.size+len(row)
}

func (c *rowChunk) After() connector.Partition {
	p := connector.Partition{Name: c.source.name, Offset: c.first + int64(len(c.rows)), Stop: connector.Unbounded}
	if c.last {
		p.Stop = p.Offset
	}
	return p
}

func (c *rowChunk) Len() int { return len(c.rows) }

func (c *rowChunk) Decode(b *vector.Batch) {
	out := make([]*vector.Vector, len(c.source.columns))
	for _, i := range c.source.spec.Columns {
		out[i] = b.AddColumn(c.source.columns[i])
	}
	if err := vector.DecodeRows(c.rows, c.source.columns, out); err != nil {
		b.Rejects = []vector.Reject{{Record: -1, Err: err}}
		return
	}
	b.Len = len(c.rows)
}

func (c *rowChunk) Describe(record int32) (string, []byte) {
	return fmt.Sprint("row ", c.first+int64(record)+1), nil
}

func (c *rowChunk) Release() {}
