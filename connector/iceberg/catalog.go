package iceberg

import (
	"context"
	"errors"

	ice "github.com/apache/iceberg-go"

	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/sql/sqlerr"
)

// catalog holds the pointer to one table's metadata. It is safe for concurrent use.
type catalog interface {
	// load asks for the present metadata. It returns errNoTable if there is none.
	load(ctx context.Context) (*metadata, error)
	// create makes the table, or returns errConflict if it exists.
	create(ctx context.Context, schema *ice.Schema, spec ice.PartitionSpec) error
	// commit puts a snapshot after the current one of base, and sets properties,
	// atomically. After errConflict it has not happened; after another error it may have.
	commit(ctx context.Context, base *metadata, s *snapshot, properties map[string]string) error
	close()
}

var (
	errNoTable  = errors.New("no such table")
	errConflict = errors.New("another writer came first")
)

// connection is the way to a table's catalog and files.
type connection struct {
	*table
	catalog catalog
	files   *files
}

// connect does not wait for the outside.
func (t *table) connect() (c *connection, err error) {
	c = &connection{table: t, files: &files{env: t.env, s3: t.s3, buckets: map[string]storage.Storage{}}}
	switch t.kind {
	case "rest":
		c.catalog = newRESTCatalog(t)
	case "sql":
		c.catalog, err = newSQLCatalog(t, c.files)
	default:
		c.catalog, err = newHadoopCatalog(t, c.files)
	}
	return c, err
}

func (c *connection) load(ctx context.Context) (m *metadata, err error) {
	err = within(ctx, func(ctx context.Context) error {
		m, err = c.catalog.load(ctx)
		return err
	})
	if errors.Is(err, errNoTable) {
		return nil, sqlerr.New(sqlerr.UndefinedTable, "the %s catalog has %w as %s", c.kind, err, c.table).
			Hint("Check 'catalog-database' and 'catalog-table'. A table is created by the first statement that writes to it.")
	}
	return m, err
}
