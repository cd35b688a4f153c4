//go:build interop

package interop

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector/keystore/keystoretest"
	"github.com/asofdb/asof/interop/peers"
	"github.com/asofdb/asof/sqltests/process"
)

const describedSchema = `
CREATE TABLE orders (
  region VARCHAR(8), id BIGINT, amount NUMERIC(12,2) NOT NULL, at TIMESTAMPTZ(3), tags TEXT[], b BOOL, i2 SMALLINT, i4 INT, f4 REAL,
  f8 FLOAT8, n NUMERIC, raw BYTEA, d DATE, t TIME(0), ts TIMESTAMP, span INTERVAL, j JSONB, u UUID, prices NUMERIC(5,1)[], js JSONB[],
  PRIMARY KEY (id, region));
CREATE TABLE notes (body TEXT);
CREATE TABLE "Odd name" ("select" INT PRIMARY KEY);
CREATE VIEW big AS SELECT id, region FROM orders WHERE amount > 100;
CREATE MATERIALIZED VIEW ids AS SELECT id FROM orders;
`

// psqlAt is psql with its usual tables, for any connection string.
func psqlAt(t *testing.T, connection, script string) (string, error) {
	path, err := peers.PostgresTool("psql")
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), path, "--no-psqlrc", "--no-password", "--quiet", "--set=ON_ERROR_STOP=1", connection)
	cmd.Env = append(os.Environ(), "PGCLIENTENCODING=UTF8", "LC_ALL=C")
	cmd.Stdin = strings.NewReader(script)
	printed, err := cmd.CombinedOutput()
	return string(printed), err
}

func mustPsqlAt(t *testing.T, connection, script string) string {
	t.Helper()
	printed, err := psqlAt(t, connection, script)
	require.NoError(t, err, "%s\n%s", script, printed)
	return printed
}

func TestCatalogReadsAsPostgresDoes(t *testing.T) {
	db := startDatabase(t)
	mustPsqlAt(t, "postgres://postgres@"+db.Addr(), "CREATE USER asof SUPERUSER; CREATE DATABASE asof OWNER asof;")
	addresses := []string{db.Addr(), startServer(t).Addr}
	theirs, ours := "postgres://asof@"+addresses[0]+"/asof", "postgres://asof@"+addresses[1]+"/asof"
	mustPsqlAt(t, theirs, describedSchema)
	mustPsqlAt(t, ours, describedSchema)

	t.Run("Psql", func(t *testing.T) {
		for _, command := range []string{
			`\d`, `\dt`, `\dm`, `\dv`, `\di`, `\dt public.o*`, `\d orders`, `\d+ orders`, `\d public.notes`, `\d "Odd name"`, `\d big`, `\d ids`,
			`\d orders_pkey`, `\l asof`, `\ds`,
			"SELECT table_catalog, table_name, table_type FROM information_schema.tables WHERE table_schema = 'public' ORDER BY 2",
			`SELECT table_name, column_name, ordinal_position, column_default, is_nullable, data_type, character_maximum_length, numeric_precision,
				numeric_precision_radix, numeric_scale, datetime_precision, udt_name FROM information_schema.columns WHERE table_schema = 'public' ORDER BY 1, 3`,
			`SELECT constraint_name, k.table_name, column_name, ordinal_position FROM information_schema.table_constraints c
				JOIN information_schema.key_column_usage k USING (constraint_name) WHERE c.table_schema = 'public' AND constraint_type = 'PRIMARY KEY' ORDER BY 1, 4`,
			`SELECT attname, atttypid, attlen, atttypmod, typname, typlen, typtype, typcategory, typelem, typarray, typinput = 'pg_catalog.array_in'::regproc AS is_array
				FROM pg_attribute JOIN pg_type t ON t.oid = atttypid WHERE attrelid = 'orders'::regclass AND attnum > 0 ORDER BY attnum`,
			`SELECT indrelid::regclass::text, pg_get_indexdef(indexrelid), indkey[0], to_regclass('orders') = indrelid FROM pg_index
				WHERE indrelid IN ('orders'::regclass, '"Odd name"'::regclass) ORDER BY 1`,
			"SELECT pg_size_pretty(s * (10240 * 1024 ^ p + d * 1024 ^ p / 2)::bigint) FROM generate_series(0, 4) p, generate_series(-2, 0) d, generate_series(-1, 1) s ORDER BY p, d, s",
			"SELECT current_user, current_catalog, current_schema(), current_schemas(true), current_setting('search_path'), 1 OPERATOR(+) 2 OPERATOR(*) 3",
		} {
			require.Equal(t, mustPsqlAt(t, theirs, command), mustPsqlAt(t, ours, command), command)
		}
		require.Regexp(t, `(?s)asof +\| asof\n public +\| asof\n\(2 rows\)`, mustPsqlAt(t, ours, `\dn`))
		require.Regexp(t, `asof +\| Superuser`, mustPsqlAt(t, ours, `\du`))
		require.Contains(t, mustPsqlAt(t, ours, `\d+ big`), "View definition:\n SELECT id, region FROM orders WHERE amount > 100;")
		require.Regexp(t, `waiting_for +\| text`, mustPsqlAt(t, ours, `\d asof.jobs`))
		require.Regexp(t, `sink +\| table +\| asof +\| permanent +\| blackhole +\| +\| the end`,
			mustPsqlAt(t, ours, "CREATE TABLE sink (n INT) COMMENT 'the end' WITH ('connector' = 'blackhole');\n\\dt+ sink\nDROP TABLE sink;"))
	})
	t.Run("JDBC", func(t *testing.T) {
		var printed [2]string
		for i, address := range addresses {
			var err error
			printed[i], err = peers.ReadMetadata(t.Context(), "jdbc:postgresql://"+address+"/asof?user=asof")
			require.NoError(t, err)
		}
		require.Contains(t, printed[0], "COLUMN_NAME=region KEY_SEQ=2 PK_NAME=orders_pkey")
		require.Equal(t, printed[0], printed[1])
	})
}

func TestPsqlAndJDBCLogInOverTLS(t *testing.T) {
	dir := t.TempDir()
	authority := keystoretest.New(t, "authority", nil)
	id := keystoretest.New(t, "127.0.0.1", authority)
	for name, content := range map[string]string{"ca.pem": authority.CertificatePEM(), "cert.pem": id.CertificatePEM(), "key.pem": id.KeyPEM(t)} {
		require.NoError(t, os.WriteFile(dir+"/"+name, []byte(content), 0o600))
	}
	t.Setenv("ASOF_PASSWORD", "first")
	addr := process.Serve(t, dir, "--set", "tls.certificate=cert.pem", "--set", "tls.key=key.pem").Addr
	verified := "sslmode=verify-full&sslrootcert=" + dir + "/ca.pem"
	as := func(user string) string {
		return "postgres://" + user + "@" + addr + "/asof?channel_binding=require&" + verified
	}

	// SASLprep makes IX of the Roman numeral, in libpq and in asof.
	mustPsqlAt(t, as("asof:first"), describedSchema+"CREATE USER ada PASSWORD '\u2168é';")
	require.Contains(t, mustPsqlAt(t, as("ada:IX%C3%A9"), `\dt`), "orders")
	require.Contains(t, mustPsqlAt(t, as("ada:%E2%85%A8%C3%A9"), "SELECT current_user"), " ada\n")
	for want, try := range map[string][2]string{
		`password authentication failed for user "ada"`: {as("ada:first"), "SELECT 1"},
		`user "ada" can only read`:                      {as("ada:IX%C3%A9"), "DELETE FROM orders"},
		"only connections with TLS":                     {"postgres://asof:first@" + addr + "/asof?sslmode=disable", "SELECT 1"},
	} {
		printed, err := psqlAt(t, try[0], try[1])
		require.Error(t, err)
		require.Contains(t, printed, want)
	}
	printed, err := peers.ReadMetadata(t.Context(), "jdbc:postgresql://"+addr+"/asof?user=ada&password=IX%C3%A9&channelBinding=require&"+verified)
	require.NoError(t, err)
	require.Contains(t, printed, "asof public ada")
}
