package tables

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// listing is a source, and its one reader, of rows that are no stretch of a
// table's log. Its offsets count chunks.
type listing struct {
	table *Def
	// list calls emit with the id of each row, and the row, which is borrowed.
	list func(emit func(id int64, row []byte) error) error

	next func() (*chunk, error, bool)
	stop func()
}

func (l *listing) Stream() types.Stream { return types.AppendOnly }

func (l *listing) Start(_ context.Context, spec connector.ReadSpec) ([]connector.Partition, error) {
	if spec.Dimension {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "table %q cannot be joined FOR SYSTEM_TIME in a transaction that has changed it", l.table.Name).
			Hint("Its new rows become versions at the commit, so COMMIT first.")
	}
	return []connector.Partition{{Name: l.table.Name, Stop: connector.Unbounded}}, nil
}

func (l *listing) Open(spec connector.ReadSpec, from []connector.Partition) (connector.Reader, error) {
	at, size := from[0], cmp.Or(spec.BatchSize, defaultBatchSize)
	begin := func() *chunk {
		at.Offset++
		return &chunk{table: l.table, columns: spec.Columns, plain: true, after: at}
	}
	l.next, l.stop = iter.Pull2(func(yield func(*chunk, error) bool) {
		c := begin()
		err := l.list(func(id int64, row []byte) error {
			if c.add(id, entry{row: row}); c.Len() < size && len(c.data) < chunkBytes {
				return nil
			}
			if !yield(c, nil) {
				return errAbandoned
			}
			c = begin()
			return nil
		})
		if c.after.Stop = c.after.Offset; !errors.Is(err, errAbandoned) {
			yield(c, err)
		}
	})
	return l, nil
}

var errAbandoned = errors.New("the reader is closed")

func (l *listing) Read(ctx context.Context) (connector.Chunk, error) {
	c, err, more := l.next()
	if !more {
		<-ctx.Done()
		err = ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (l *listing) Ends(context.Context) ([]connector.End, error) { return nil, nil }

func (l *listing) Commit([]connector.Partition) {}

func (l *listing) Close() { l.stop() }
