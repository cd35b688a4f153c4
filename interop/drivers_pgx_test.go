//go:build interop

package interop

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func connectPgx(t *testing.T, addr string, statements ...string) *pgx.Conn {
	conn, err := pgx.Connect(t.Context(), "postgres://postgres@"+addr+"/postgres")
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	for _, text := range statements {
		_, err := conn.Exec(t.Context(), text)
		require.NoError(t, err, text)
	}
	return conn
}

func requireState(t *testing.T, state string, err error) {
	t.Helper()
	var e *pgconn.PgError
	require.ErrorAs(t, err, &e)
	require.Equal(t, state, e.Code, e.Message)
}

func checkPgx(t *testing.T, addr string, _ bool) {
	ctx, conn := t.Context(), connectPgx(t, addr, "CREATE TABLE pgx_items (id bigint PRIMARY KEY, name text)")
	moment := time.Date(1969, 7, 20, 20, 17, 40, 5000, time.UTC)
	values := map[string]any{
		"boolean": true, "smallint": int16(-7), "integer": int32(70000), "bigint": int64(math.MinInt64), "real": float32(1.5), "double precision": -0.1,
		"numeric(12,2)": -1234.5, "numeric": "12345678901234567890.000100", "text": "it's é😀", "varchar(5)": "", "bytea": []byte{0, 255},
		"date": moment.Truncate(24 * time.Hour), "time": pgtype.Time{Microseconds: 5, Valid: true}, "timestamp": moment, "timestamptz": moment.Local(),
		"interval": pgtype.Interval{Months: 1, Days: -3, Microseconds: 4, Valid: true}, "jsonb": map[string]any{"a": []any{1.0, nil}},
		"uuid": [16]byte{1, 15: 2}, "integer[]": []int32{1, 2}, "text[][]": [][]string{{"a b", ""}, {"NULL", `"`}},
	}
	n := 0
	for name, want := range values {
		n++
		table := fmt.Sprint("pgx_type_", n)
		_, err := conn.Exec(ctx, "CREATE TABLE "+table+" (v "+name+")")
		require.NoError(t, err, name)
		_, err = conn.Exec(ctx, "INSERT INTO "+table+" VALUES ($1), ($2)", want, nil)
		require.NoError(t, err, name)
		_, err = conn.CopyFrom(ctx, pgx.Identifier{table}, []string{"v"}, pgx.CopyFromRows([][]any{{want}}))
		require.NoError(t, err, name)
		got, count := reflect.New(reflect.TypeOf(want)), 0
		require.NoError(t, conn.QueryRow(ctx, "SELECT v, count(*) FROM "+table+" WHERE v = $1 GROUP BY v", want).Scan(got.Interface(), &count), name)
		require.Equal(t, []any{want, 2}, []any{got.Elem().Interface(), count}, name)
	}

	insert := func(last any) error {
		var b pgx.Batch
		for id := 1; id < 500; id++ {
			b.Queue("INSERT INTO pgx_items VALUES ($1, $2)", id, "name")
		}
		b.Queue("INSERT INTO pgx_items VALUES ($1)", last)
		return conn.SendBatch(ctx, &b).Close()
	}
	requireCount := func(want int) {
		require.NoError(t, conn.QueryRow(ctx, "SELECT count(*) FROM pgx_items").Scan(&n))
		require.Equal(t, want, n)
	}
	requireState(t, "23502", insert(nil))
	requireCount(0)
	require.NoError(t, insert(500))
	requireState(t, "22012", pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, "DELETE FROM pgx_items WHERE id > $1", 1)
		require.NoError(t, err)
		requireCount(1)
		return tx.QueryRow(ctx, "SELECT 1 / $1::int", 0).Scan(&n)
	}))
	requireCount(500)

	rows, err := conn.Query(ctx, "SELECT a.id FROM pgx_items a, pgx_items b, pgx_items c, pgx_items d WHERE a.id > $1", 0)
	require.NoError(t, err)
	require.True(t, rows.Next(), "rows come before the result is whole")
	require.NoError(t, conn.PgConn().CancelRequest(ctx))
	rows.Close()
	requireState(t, "57014", rows.Err())
	requireCount(500)
}

// compareInference has Postgres judge the types of parameters and of results.
func compareInference(t *testing.T, postgresAddr, asofAddr string) {
	const table = "CREATE TABLE inferred (i int, b bigint, n numeric(9,2), f real, s text, d date, z timestamptz, j jsonb, u uuid, a int[])"
	postgres, asof := connectPgx(t, postgresAddr, table), connectPgx(t, asofAddr, table)
	describe := func(conn *pgx.Conn, text string) (types []uint32) {
		d, err := conn.PgConn().Prepare(t.Context(), "", text, nil)
		if !assert.NoError(t, err, text) {
			return nil
		}
		types = append(d.ParamOIDs, 0)
		for _, f := range d.Fields {
			types = append(types, f.DataTypeOID)
		}
		return types
	}
	statements := []string{
		"INSERT INTO inferred VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)", "INSERT INTO inferred (n, d) SELECT $1, $2",
		"UPDATE inferred SET n = n * $1, a = $2 WHERE u = $3", "DELETE FROM inferred WHERE $1", "VALUES ($1, 1), ($2, $3)",
		"SELECT i FROM inferred LIMIT $1 OFFSET $2", "SELECT $1 UNION SELECT b FROM inferred", "SELECT s FROM inferred GROUP BY s HAVING sum(i) > $1",
		"SELECT * FROM generate_series(1, $1)", "SELECT sum(i) OVER (ORDER BY i ROWS $1 PRECEDING) FROM inferred",
	}
	for e := range strings.SplitSeq("$1; $1::int2; i + $1; $1 * n; f / $1; -$1::int8; s || $1; $1 || $2; $1 = $2; d - $1; z + $1; z - $1; d < $1; "+
		"b IN ($1, $2); $1 IN (1, 2); i BETWEEN $1 AND $2; b = ANY ($1); $1 = ANY (a); s LIKE $1; s ~ $1; j -> $1; j @> $1; a || $1; a[$1]; ARRAY[$1, 1]; "+
		"coalesce($1, n); nullif(b, $1); greatest($1, d); CASE WHEN $1 THEN $2 ELSE f END; CASE i WHEN $1 THEN 1 END; i IS DISTINCT FROM $1; NOT $1; "+
		"round(n, $1); abs($1); length($1); substr(s, $1, $2); date_trunc($1, z); to_timestamp($1); z AT TIME ZONE $1; (i, s) = ($1, $2); "+
		"$1 IN (SELECT b FROM inferred); lag(n, $1) OVER (); string_agg(s, $1)", "; ") {
		statements = append(statements, "SELECT "+e+" FROM inferred")
	}
	for _, text := range statements {
		assert.Equal(t, describe(postgres, text), describe(asof, text), text)
	}
}

// compareFormats wants the very bytes that Postgres gives, in each format of COPY.
func compareFormats(t *testing.T, postgresAddr, asofAddr string) {
	const query = `SELECT true, 1::int2, -2, 3::int8, 1.5::real, 'NaN'::float8, 0.00, -0.00001234, 10000::numeric, 123456789.50::numeric(30,4), 'NaN'::numeric,
		E'a\tb\\\n,"é', '', NULL::text, '\N', 'x'::varchar(3), '\x00ff'::bytea, date '0001-01-01', time '24:00', timestamp '1969-07-20 20:17:40.5',
		timestamptz '2026-01-01 00:00+02', interval '1 mon -3 days 4 s', '{"a": [1, null]}'::jsonb, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid,
		'{}'::int[], ARRAY[1.5, NULL], ARRAY[ARRAY['a', 'b c'], ARRAY[NULL, '']], ROW(1, 'x'::text, NULL::date)`
	postgres, asof := connectPgx(t, postgresAddr), connectPgx(t, asofAddr)
	for _, options := range []string{"", "(FORMAT csv)", "(FORMAT csv, QUOTE '''', ESCAPE '\\', DELIMITER ';', NULL 'x')", "(FORMAT binary)"} {
		var want, got bytes.Buffer
		_, err := postgres.PgConn().CopyTo(t.Context(), &want, "COPY ("+query+") TO STDOUT "+options)
		require.NoError(t, err)
		_, err = asof.PgConn().CopyTo(t.Context(), &got, "COPY ("+query+") TO STDOUT "+options)
		require.NoError(t, err)
		assert.Equal(t, want.Bytes(), got.Bytes(), options)
	}
}
