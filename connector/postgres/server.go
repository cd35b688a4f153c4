package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// server says how to reach a database.
type server struct {
	// addresses are tried in order, for the first that has the role.
	addresses                []string
	role                     string
	user, password, database string

	sslMode, sslRoot, sslCert, sslKey, sslPassword string

	searchPath, application, options string
	// timeout bounds connecting, and each wait for a lock.
	timeout time.Duration
	env     connector.Env
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)

// validHost leaves out Unix sockets, which would lead outside the file root.
func validHost(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || hostName.MatchString(host)
}

func validPort(port string) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return err == nil && n > 0
}

func (s *server) check() error {
	if (s.sslCert == "") != (s.sslKey == "") {
		return sqlerr.New(sqlerr.InvalidParameterValue, "sslcert and sslkey must be given together")
	}
	for _, path := range []*string{&s.sslRoot, &s.sslCert, &s.sslKey} {
		if *path == "" {
			continue
		}
		var err error
		if *path, err = connector.LocalPath(*path); err != nil {
			return err
		}
	}
	return nil
}

// String names the server in errors.
func (s *server) String() string { return "Postgres at " + strings.Join(s.addresses, ",") }

// config gives every setting a value, so that the process's PG* variables, its
// ~/.pgpass and its certificates are not lent to whoever can define a table.
func (s *server) config() (*pgconn.Config, error) {
	var hosts, ports []string
	for _, address := range s.addresses {
		host, port, _ := net.SplitHostPort(address) // It was joined from these.
		hosts, ports = append(hosts, host), append(ports, port)
	}
	settings := map[string]string{
		"host": strings.Join(hosts, ","), "port": strings.Join(ports, ","), "user": s.user, "dbname": s.database,
		"password": "", "passfile": "", "sslpassword": "", "sslmode": s.sslMode, "sslcertmode": "allow", "sslnegotiation": "postgres",
		"target_session_attrs": cmp.Or(s.role, "any"), "connect_timeout": "0",
	}
	for key, path := range map[string]string{"sslrootcert": s.sslRoot, "sslcert": s.sslCert, "sslkey": s.sslKey} {
		if path != "" {
			var err error
			if path, err = s.env.Resolve(path); err != nil {
				return nil, err
			}
		}
		settings[key] = path
	}
	var text strings.Builder
	for key, value := range settings {
		fmt.Fprintf(&text, "%s='%s' ", key, strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value))
	}
	config, err := pgconn.ParseConfigWithOptions(text.String(),
		pgconn.ParseConfigOptions{GetSSLPassword: func(context.Context) string { return s.sslPassword }})
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot set up the connection to %s: %v", s, cmp.Or(errors.Unwrap(err), err)).
			Hint("sslrootcert, sslcert and sslkey name files in PEM form.")
	}
	config.Password, config.ConnectTimeout = s.password, s.timeout
	config.RuntimeParams = map[string]string{"application_name": cmp.Or(s.application, "asof"), "client_encoding": "UTF8"}
	if s.options != "" {
		config.RuntimeParams["options"] = s.options
	}
	return config, nil
}

// conn is a connection whose errors are ready for the user.
type conn struct {
	pg     *pgconn.PgConn
	server *server
}

// connect opens an ordinary connection. Its settings are made in each
// transaction, by begin, so that it may go through a pooler.
func (s *server) connect(ctx context.Context) (*conn, error) {
	config, err := s.config()
	if err != nil {
		return nil, err
	}
	return s.open(ctx, config)
}

func (s *server) open(ctx context.Context, config *pgconn.Config) (*conn, error) {
	pg, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, s.explain(err)
	}
	return &conn{pg: pg, server: s}, nil
}

// senderTimeout is how long the server bears with a replication client that says nothing.
const senderTimeout = time.Minute

// replicate opens a replication connection.
func (s *server) replicate(ctx context.Context) (*conn, error) {
	config, err := s.config()
	if err != nil {
		return nil, err
	}
	config.RuntimeParams["replication"] = "database"
	c, err := s.open(ctx, config)
	if hasCode(err, sqlerr.InsufficientPrivilege) {
		return nil, sqlerr.From(err).Hint("Run ALTER ROLE %s REPLICATION. On Amazon RDS, grant it rds_replication.", identifier(s.user))
	} else if err != nil {
		return nil, err
	}
	if err := c.exec(ctx, s.settings("SET")+fmt.Sprintf("SET wal_sender_timeout = %d", senderTimeout.Milliseconds())); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// settings returns statements that fix the text form of values, and lift the
// limits that would cut a long copy short.
func (s *server) settings(set string) string {
	all := []string{
		"DateStyle = ISO", "IntervalStyle = postgres", "TimeZone = 'UTC'", "extra_float_digits = 3", "bytea_output = hex",
		"statement_timeout = 0", "idle_in_transaction_session_timeout = 0", fmt.Sprintf("lock_timeout = %d", s.timeout.Milliseconds()),
	}
	text := set + " " + strings.Join(all, "; "+set+" ") + "; "
	if s.searchPath != "" {
		text += "SELECT set_config('search_path', " + literal(s.searchPath) + ", true); "
	}
	return text
}

// begin starts a transaction. BEGIN is followed by mode, which may end in further statements.
func (c *conn) begin(ctx context.Context, mode string) error {
	return c.exec(ctx, "BEGIN "+mode+"; "+c.server.settings("SET LOCAL"))
}

func (c *conn) exec(ctx context.Context, sql string) error {
	return c.server.explain(c.pg.Exec(ctx, sql).Close())
}

// query returns a small result as text, in which NULL is empty and true is "t".
func (c *conn) query(ctx context.Context, sql string, args ...any) ([][]string, error) {
	values := make([][]byte, len(args))
	for i, arg := range args {
		values[i] = fmt.Append([]byte{}, arg)
	}
	result := c.pg.ExecParams(ctx, sql, values, nil, nil, nil).Read()
	rows := make([][]string, len(result.Rows))
	for i, row := range result.Rows {
		for _, value := range row {
			rows[i] = append(rows[i], string(value))
		}
	}
	return rows, c.server.explain(result.Err)
}

// row is query for at most one row. It returns nil if there is none.
func (c *conn) row(ctx context.Context, sql string, args ...any) ([]string, error) {
	rows, err := c.query(ctx, sql, args...)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return rows[0], nil
}

// close ends the connection, and with it any transaction. A nil conn has none.
func (c *conn) close() {
	if c == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.pg.Close(ctx) // The socket is closed whatever happens.
}

func disconnect(c **conn) {
	(*c).close()
	*c = nil
}

// promptly bounds a series of calls that somebody waits for.
func (s *server) promptly(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, max(3*s.timeout, defaultTimeout))
}

// maxName is the most bytes in a name in Postgres.
const maxName = 63

func identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func qualified(schema, name string) string { return identifier(schema) + "." + identifier(name) }

// literal quotes text, whatever standard_conforming_strings is.
func literal(text string) string {
	return "E'" + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(text) + "'"
}

// joined quotes each of items, and puts commas between them.
func joined(items []string, quote func(string) string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = quote(item)
	}
	return strings.Join(quoted, ", ")
}

// number reads a whole number that the server wrote.
func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64) // NULL counts as 0.
	return n
}
