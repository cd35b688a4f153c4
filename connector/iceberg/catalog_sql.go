package iceberg

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"

	ice "github.com/apache/iceberg-go"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"modernc.org/sqlite"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// sqlCatalog is a row in the tables that Iceberg's JDBC catalog and pyiceberg's
// SQL catalog share. A commit swaps the row's metadata location.
type sqlCatalog struct {
	t     *table
	files *files
	db    *sql.DB
	// file is SQLite's, which reading must not create.
	file string
	last atomic.Pointer[metadata]
}

const ofThisTable = ` WHERE catalog_name = $1 AND table_namespace = $2 AND table_name = $3`

var postgresScheme = regexp.MustCompile(`^(?:jdbc:)?postgres(?:ql)?(?:\+\w+)?://`)

// parseDatabaseURI returns a SQLite file or a Postgres URL. Its errors do not quote uri, which may hold a password.
func parseDatabaseURI(uri string) (file, postgres string, err error) {
	if file, ok := strings.CutPrefix(uri, "sqlite:///"); ok {
		file, err = connector.LocalPath(file)
		return file, "", err
	}
	postgres = postgresScheme.ReplaceAllString(uri, "postgres://")
	u, err := url.Parse(postgres)
	if err != nil || u.Scheme != "postgres" || u.Hostname() == "" {
		return "", "", invalid("the 'uri' of a sql catalog must be SQLite's or Postgres's").
			Hint("Write sqlite:///relative/path, sqlite:////absolute/path or postgresql://user:password@host/database.")
	}
	// Others name files of the server, outside the file root.
	for key := range u.Query() {
		if key != "user" && key != "password" && key != "sslmode" {
			return "", "", invalid("the 'uri' of a sql catalog has no parameter %q", key).Hint("It takes user, password and sslmode.")
		}
	}
	return "", postgres, nil
}

func newSQLCatalog(t *table, f *files) (catalog, error) {
	c := &sqlCatalog{t: t, files: f}
	file, postgres, err := parseDatabaseURI(catalogURI.Get(t.Options))
	if err != nil {
		return nil, err
	}
	if postgres != "" {
		config, err := pgx.ParseConfig(postgres)
		if err != nil {
			return nil, invalid("the 'uri' of the sql catalog is not a valid Postgres URL")
		}
		c.db = stdlib.OpenDB(*config)
		return c, nil
	}
	if c.file, err = t.env.Resolve(file); err != nil {
		return nil, err
	}
	c.db, err = sql.Open("sqlite", (&url.URL{Scheme: "file", Path: c.file, RawQuery: "_pragma=busy_timeout(10000)"}).String())
	return c, err
}

func (c *sqlCatalog) row(more ...any) []any {
	return append([]any{catalogName.Get(c.t.Options), c.t.database, c.t.name}, more...)
}

// databaseError tells an outage from a refusal.
func databaseError(err error) error {
	if err == nil {
		return nil
	}
	code := sqlerr.ConnectionFailure
	if pg, ok := errors.AsType[*pgconn.PgError](err); ok {
		if pg.Code == string(sqlerr.UndefinedTable) {
			return errNoTable
		} else if !strings.Contains("08 40 53 57", pg.Code[:min(2, len(pg.Code))]) {
			code = sqlerr.Code(pg.Code)
		}
	} else if lite, ok := errors.AsType[*sqlite.Error](err); ok {
		const busy = 5
		if strings.Contains(lite.Error(), "no such table") {
			return errNoTable
		} else if lite.Code()&0xff != busy {
			code = sqlerr.IOError
		}
	}
	return sqlerr.New(code, "could not use the sql catalog: %w", err)
}

func (c *sqlCatalog) load(ctx context.Context) (*metadata, error) {
	if _, err := os.Stat(c.file); c.file != "" && errors.Is(err, fs.ErrNotExist) {
		return nil, errNoTable
	}
	var file string
	err := c.db.QueryRowContext(ctx, `SELECT metadata_location FROM iceberg_tables`+ofThisTable, c.row()...).Scan(&file)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, errNoTable
	} else if err != nil {
		return nil, databaseError(err)
	}
	if last := c.last.Load(); last != nil && last.file == file {
		return last, nil
	}
	text, err := c.files.read(ctx, file)
	if err != nil {
		return nil, err
	}
	m, err := parseMetadata(file, text)
	if err == nil {
		c.last.Store(m)
	}
	return m, err
}

func (c *sqlCatalog) create(ctx context.Context, schema *ice.Schema, spec ice.PartitionSpec) error {
	if warehouse.Get(c.t.Options) == "" {
		return invalid("the table %s does not exist, and creating it needs option 'warehouse'", c.t)
	}
	root, err := c.files.absolute(warehouse.Get(c.t.Options))
	if err != nil {
		return err
	}
	location := under(root, c.t.database, c.t.name)
	text, err := firstMetadata(location, schema, spec)
	if err != nil {
		return err
	}
	file := numberedMetadata(under(location, "metadata"), 0)
	if err := c.files.create(ctx, file, text); err != nil {
		return err
	}
	for _, statement := range []string{
		`CREATE TABLE IF NOT EXISTS iceberg_tables (
			catalog_name varchar(255) NOT NULL, table_namespace varchar(255) NOT NULL, table_name varchar(255) NOT NULL,
			metadata_location varchar(1000), previous_metadata_location varchar(1000), iceberg_type varchar(5),
			PRIMARY KEY (catalog_name, table_namespace, table_name))`,
		`CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
			catalog_name varchar(255) NOT NULL, namespace varchar(255) NOT NULL, property_key varchar(255) NOT NULL,
			property_value varchar(1000), PRIMARY KEY (catalog_name, namespace, property_key))`,
	} {
		// This can fail with the tables there: for want of a privilege, or in a race.
		_, failure := c.db.ExecContext(ctx, statement)
		err = errors.Join(err, failure)
	}
	swapErr := c.swap(ctx, file, `INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location)
		VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`)
	if errors.Is(swapErr, errNoTable) && err != nil {
		return databaseError(err)
	}
	return swapErr
}

func (c *sqlCatalog) commit(ctx context.Context, base *metadata, s *snapshot, properties map[string]string) error {
	text, err := base.next(s, properties)
	if err != nil {
		return err
	}
	digits, _, _ := strings.Cut(path.Base(base.file), "-")
	version, _ := strconv.Atoi(digits) // The number is only for people.
	file := numberedMetadata(base.folder("metadata"), version+1)
	if err := c.files.create(ctx, file, text); err != nil {
		return err
	}
	return c.swap(ctx, file, `UPDATE iceberg_tables SET metadata_location = $4, previous_metadata_location = $5`+
		ofThisTable+` AND metadata_location = $5`, base.file)
}

func numberedMetadata(folder string, version int) string {
	return under(folder, fmt.Sprintf("%05d-%s.metadata.json", version, uuid.NewString()))
}

// swap runs a statement that points the row at file, unless another writer came first.
func (c *sqlCatalog) swap(ctx context.Context, file, statement string, more ...any) error {
	result, err := c.db.ExecContext(ctx, statement, append(c.row(file), more...)...)
	if err != nil {
		return databaseError(err)
	}
	if n, err := result.RowsAffected(); err != nil || n > 0 {
		return databaseError(err)
	}
	c.files.discard(ctx, file)
	return errConflict
}

func (c *sqlCatalog) close() { _ = c.db.Close() }
