package wire

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/sqlerr"
)

func TestParametersAreTypedByTheirUse(t *testing.T) {
	c := serveEngine(t).client(createAccounts)
	for text, want := range map[string]string{
		"SELECT $1": "text",
		"SELECT $1::int2, $2 + 1, $3 || 'a', $4 * 1.5":               "int2 int4 text numeric",
		"SELECT * FROM accounts WHERE id = $1 AND balance > $2":      "int8 numeric",
		"SELECT * FROM accounts WHERE id = ANY ($1) OR name LIKE $2": "_int8 text",
		"SELECT * FROM accounts WHERE id IN ($2, $1) LIMIT $3":       "int8 int8 int8",
		"SELECT * FROM accounts WHERE $1 IS NULL OR id = $1":         "int8",
		"SELECT * FROM accounts WHERE $1":                            "bool",
		"INSERT INTO accounts VALUES ($1, $2, $3)":                   "int8 text numeric",
		"INSERT INTO accounts SELECT $1, $2, $3":                     "int8 text numeric",
		"UPDATE accounts SET balance = balance + $2 WHERE id = $1":   "int8 numeric",
		"SELECT now() - $1::interval < $2, coalesce($3, 1.0::real)":  "interval timestamptz float4",
		"EXPLAIN SELECT substr($1, $2::int)":                         "text int4",
	} {
		d, err := c.Prepare(t.Context(), "", text)
		require.NoError(t, err, text)
		var names []string
		for _, oid := range d.ParamOIDs {
			known, _ := c.TypeMap().TypeForOID(oid)
			names = append(names, known.Name)
		}
		require.Equal(t, want, strings.Join(names, " "), text)
	}
}

func TestBadParametersAreRefused(t *testing.T) {
	c := serveEngine(t).client(createAccounts, "CREATE TABLE sink (id bigint) WITH (connector = 'blackhole')",
		"CREATE TABLE log (id bigint) APPEND ONLY")
	for text, code := range map[string]sqlerr.Code{
		"SELECT $2::int":     sqlerr.IndeterminateDatatype,
		"SELECT $1; TABLE t": sqlerr.SyntaxError,
		"SELECT $1 + $1":     sqlerr.AmbiguousFunction,
		"CREATE MATERIALIZED VIEW v AS SELECT * FROM accounts WHERE id = $1": sqlerr.FeatureNotSupported,
		"INSERT INTO sink SELECT id FROM log WHERE id = $1":                  sqlerr.FeatureNotSupported,
		"SELECT $1::date": sqlerr.InvalidDatetimeFormat,
	} {
		requireCode(t, code, c.PgConn().ExecParams(t.Context(), text, [][]byte{[]byte("1")}, nil, nil, nil).Read().Err)
	}
	requireCode(t, sqlerr.UndefinedParameter, execute(t, c.PgConn(), "SELECT $1"))
	short := c.PgConn().ExecParams(t.Context(), "SELECT $1::int", [][]byte{{1}}, nil, []int16{1}, nil).Read().Err
	require.Contains(t, requireCode(t, sqlerr.InvalidBinaryRepresentation, short).Message, "$1")
}

func TestDeclaredTypesAreKeptAndCastByAssignment(t *testing.T) {
	c := serveEngine(t).client(createAccounts)
	oids := []uint32{pgtype.Int2OID, pgtype.VarcharOID, 0}
	d, err := c.PgConn().Prepare(t.Context(), "s", "INSERT INTO accounts VALUES ($1, $2, $3)", oids)
	require.NoError(t, err)
	require.Equal(t, []uint32{pgtype.Int2OID, pgtype.VarcharOID, pgtype.NumericOID}, d.ParamOIDs)
	require.NoError(t, c.PgConn().ExecPrepared(t.Context(), "s", [][]byte{{0, 7}, {}, []byte("1.005")}, []int16{1, 0, 0}, nil).Read().Err)
	require.Equal(t, "7,,1.01", c.rows("TABLE accounts"))
}

// Each value is read as text and returned as binary, which pgx must understand, and which must read back.
func TestEveryTypeGoesBothWaysInBothFormats(t *testing.T) {
	c := serveEngine(t).client()
	for typeName, values := range map[string][]string{
		"boolean": {"t", "f"}, "smallint": {"-32768"}, "integer": {"2147483647"}, "bigint": {"-9223372036854775808"},
		"real": {"1.5", "-Infinity"}, "double precision": {"-0.25"}, "text": {"", "é😀"}, "varchar(3)": {"abc"}, "bytea": {`\x`, `\x00ff`},
		"numeric":       {"0", "0.00", "-0.00001234", "10000", "12345678901234567890.1230", "NaN", "-Infinity"},
		"numeric(12,2)": {"-1234.50"}, "numeric(30,4)": {"99999999999999999999999999.9999"},
		"date": {"0001-01-01", "9999-12-31"}, "time": {"23:59:59.999999"}, "timestamp": {"1969-07-20 20:17:40.5"},
		"timestamptz": {"2026-01-01 00:00:00+00"}, "interval": {"1 year 2 mons -3 days +04:05:06.789"},
		"jsonb": {`{"a": [1, null]}`}, "uuid": {"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		"int[]": {"{}", "{1,NULL,3}"}, "text[][]": {`{{a,"b c"},{NULL,""}}`}, "numeric(5,1)[]": {"{1.5}"},
		"ROW<a int, b text>": {`(1,"x y")`, "(,)"}, "ROW<a date>[]": {"{(2020-02-29)}"}, "MAP<text, int>": {`{"a": 1}`},
	} {
		query := "SELECT $1::" + typeName
		for _, value := range values {
			echo := func(v []byte, in, out int16) ([]byte, uint32) {
				r := c.PgConn().ExecParams(t.Context(), query, [][]byte{v}, nil, []int16{in}, []int16{out}).Read()
				require.NoError(t, r.Err, "%s %s", typeName, value)
				return r.Rows[0][0], r.FieldDescriptions[0].DataTypeOID
			}
			binary, oid := echo([]byte(value), 0, 1)
			text, _ := echo(binary, 1, 0)
			direct, _ := echo([]byte(value), 0, 0)
			require.Equal(t, string(direct), string(text), typeName)
			require.Equal(t, strings.ReplaceAll(value, " ", ""), strings.ReplaceAll(string(text), " ", ""), typeName)
			null, _ := echo(nil, 1, 1)
			require.Nil(t, null)
			if strings.HasPrefix(typeName, "ROW") {
				continue // pgx cannot tell the types of a record's fields from its text.
			}
			known, _ := c.TypeMap().TypeForOID(oid)
			fromBinary, err := known.Codec.DecodeValue(c.TypeMap(), oid, 1, binary)
			require.NoError(t, err, typeName)
			fromText, err := known.Codec.DecodeValue(c.TypeMap(), oid, 0, text)
			require.NoError(t, err, typeName)
			encode := func(v any) []byte {
				if n, ok := v.(pgtype.Numeric); ok && n.Int != nil && n.Int.Sign() == 0 {
					return nil // pgx drops the scale of a binary zero.
				}
				encoded, err := c.TypeMap().Encode(oid, 1, v, nil)
				require.NoError(t, err, typeName)
				return encoded
			}
			if oid != pgtype.NumericOID {
				require.Equal(t, encode(fromText), encode(fromBinary), "%s %s", typeName, value)
			} else if sent := encode(fromBinary); sent != nil {
				back, _ := echo(sent, 1, 0)
				require.Equal(t, value, string(back))
			}
		}
	}
	ragged := c.PgConn().ExecParams(t.Context(), "SELECT ARRAY[ARRAY[1], ARRAY[2, 3]]", nil, nil, nil, []int16{1}).Read().Err
	requireCode(t, sqlerr.FeatureNotSupported, ragged)
}

func TestPortalGivesItsRowsInPartsUntilItsTransactionEnds(t *testing.T) {
	f := serveEngine(t, "execution.batch-size=2")
	f.client(createAccounts, fillAccounts)
	c := f.login()
	c.send(&pgproto3.Parse{Query: allAccounts}, &pgproto3.Bind{DestinationPortal: "p"}, &pgproto3.Describe{ObjectType: 'P', Name: "p"},
		&pgproto3.Execute{Portal: "p", MaxRows: 1}, &pgproto3.Execute{Portal: "p", MaxRows: 5}, &pgproto3.Execute{Portal: "p"}, &pgproto3.Sync{})
	require.Equal(t, []string{"ParseComplete", "BindComplete", "RowDescription", "DataRow", "PortalSuspended", "DataRow", "DataRow", "SELECT 2", "SELECT 0", "ReadyForQuery"}, c.replies())
	c.send(&pgproto3.Execute{Portal: "p"}, &pgproto3.Sync{})
	require.Equal(t, []string{"ERROR 34000", "ReadyForQuery"}, c.replies())

	c.send(&pgproto3.Query{String: "BEGIN; " + createEndless + "; COMMIT; BEGIN"})
	c.replies()
	c.send(&pgproto3.Parse{Query: "TABLE endless"}, &pgproto3.Bind{DestinationPortal: "p"}, &pgproto3.Sync{})
	c.replies()
	for range 2 {
		c.send(&pgproto3.Execute{Portal: "p", MaxRows: 3}, &pgproto3.Sync{})
		require.Equal(t, []string{"DataRow", "DataRow", "DataRow", "PortalSuspended", "ReadyForQuery"}, c.replies(), "the result is not gathered")
	}
}

func TestErrorSkipsToSync(t *testing.T) {
	c := serveEngine(t, "limits.statement-size=1 KB").login()
	for want, bad := range map[string]pgproto3.FrontendMessage{
		"ERROR 42601": &pgproto3.Parse{Query: "SELEC"},
		"ERROR 54000": &pgproto3.Bind{Parameters: [][]byte{make([]byte, 1<<20)}},
		"ERROR 26000": &pgproto3.Bind{PreparedStatement: "none"},
		"ERROR 34000": &pgproto3.Describe{ObjectType: 'P', Name: "none"},
		"ERROR 08P01": &pgproto3.Close{ObjectType: '?'},
	} {
		c.send(bad)
		require.Equal(t, want, c.reply())
		c.send(&pgproto3.Bind{}, &pgproto3.Query{String: "SELECT 1"}, &pgproto3.Execute{}, &pgproto3.Sync{})
		require.Equal(t, []string{"ReadyForQuery"}, c.replies())
		c.send(&pgproto3.Parse{}, &pgproto3.Bind{}, &pgproto3.Describe{ObjectType: 'S'}, &pgproto3.Execute{}, &pgproto3.Flush{})
		for _, want := range []string{"ParseComplete", "BindComplete", "ParameterDescription", "NoData", "EmptyQueryResponse"} {
			require.Equal(t, want, c.reply())
		}
	}
}

func TestBatchIsAtomicAndSeesItsOwnWrites(t *testing.T) {
	c := serveEngine(t).client(createAccounts)
	send := func(divisor int) (names []string, err error) {
		var b pgx.Batch
		b.Queue("INSERT INTO accounts VALUES ($1, $2)", 1, "ann")
		b.Queue("UPDATE accounts SET name = name || $1", "e")
		b.Queue("SELECT name FROM accounts").Query(func(rows pgx.Rows) (err error) {
			names, err = pgx.CollectRows(rows, pgx.RowTo[string])
			return err
		})
		b.Queue("SELECT 1 / $1::int", divisor)
		err = c.SendBatch(t.Context(), &b).Close()
		return names, err
	}
	names, err := send(0)
	requireCode(t, sqlerr.DivisionByZero, err)
	require.Equal(t, []string{"anne"}, names)
	require.Empty(t, c.rows(allAccounts))
	_, err = send(1)
	require.NoError(t, err)
	require.Equal(t, "1,anne", c.rows(allAccounts))
}

func TestPreparedStatementFollowsTheCatalogButKeepsItsColumns(t *testing.T) {
	c := serveEngine(t).client("CREATE TABLE t (a int)")
	_, err := c.PgConn().Prepare(t.Context(), "s", "TABLE t", nil)
	require.NoError(t, err)
	run := func() *pgconn.Result { return c.PgConn().ExecPrepared(t.Context(), "s", nil, nil, nil).Read() }
	c.run("DROP TABLE t; CREATE TABLE t (a int); INSERT INTO t VALUES (1)")
	require.Len(t, run().Rows, 1)
	c.run("DROP TABLE t; CREATE TABLE t (a text)")
	requireCode(t, sqlerr.FeatureNotSupported, run().Err)
	_, err = c.PgConn().Prepare(t.Context(), "s", "SELECT 1", nil)
	requireCode(t, sqlerr.DuplicatePreparedStatement, err)
	c.run("DEALLOCATE s")
	requireCode(t, sqlerr.InvalidSQLStatementName, run().Err)
}

func TestStatementsOfEveryKindAreDescribedAsTheyRun(t *testing.T) {
	c := serveEngine(t).client(createAccounts, "CREATE TABLE sink (id bigint) WITH (connector = 'blackhole')", "CREATE TABLE log (id bigint) APPEND ONLY")
	for _, text := range []string{
		"CREATE JOB j AS INSERT INTO sink TABLE log", "SHOW ALL", "SHOW statement_timeout", "SHOW TABLES", "SHOW JOBS", "SHOW CREATE JOB j",
		"EXPLAIN CREATE MATERIALIZED VIEW v AS TABLE log", "FLUSH", "CREATE SAVEPOINT FOR JOB j", "PAUSE JOB j", "RESUME JOB j",
		"STOP JOB j WITH SAVEPOINT", "DROP JOB j", "SET application_name = 'x'", "DISCARD ALL",
	} {
		r := c.PgConn().ExecParams(t.Context(), text, nil, nil, nil, nil).Read()
		require.NoError(t, r.Err, text)
		for _, row := range r.Rows {
			require.Len(t, r.FieldDescriptions, len(row), text)
		}
	}
}

func TestStatementTimeoutEndsOnlyTheStatement(t *testing.T) {
	c := serveEngine(t).client(createEndless, "SET statement_timeout = 50")
	for _, err := range []error{c.try(neverEnds), c.try(neverEnds+" AND $1", true)} {
		require.Contains(t, requireCode(t, sqlerr.QueryCanceled, err).Message, "statement timeout")
	}
	for c.try("RESET statement_timeout") != nil { // On a loaded machine, this may time out too.
		continue
	}
	require.Equal(t, "1", c.rows("SELECT 1"))
}

func TestLookupByKeyGivesWhatAScanDoes(t *testing.T) {
	c := serveEngine(t).client(createAccounts, fillAccounts,
		"CREATE TABLE pairs (a varchar(2), b numeric(4,1), twice AS b * 2, PRIMARY KEY (a, b))", "INSERT INTO pairs VALUES ('x', 1), ('x', 1.5), ('y', 1)",
		"CREATE MATERIALIZED VIEW v AS SELECT id, name FROM accounts")
	for table, conditions := range map[string][]string{
		"accounts": {"id = 2", "2.0 = id", "id = 2.5", "id = NULL", "id = 1 + 1 AND name = 'no'", "id IN (3, 1, 3, 9)", "id = 1 OR id = 3", "id = ANY ('{2,NULL}')", "id = 99999999999999999999"},
		"pairs":    {"a = 'x' AND b = 1.50", "b = 1 AND a IN ('x', 'y', 'long')", "a = 'x' AND b = 1.54"},
		"v":        {"id = 2", "id IN (1, 3, 7, 1)", "id = NULL"},
	} {
		for _, condition := range conditions {
			query := "SELECT * FROM " + table + " WHERE " + condition
			require.Contains(t, c.rows("EXPLAIN "+query), "look up by key", query)
			require.ElementsMatch(t, strings.Fields(c.rows("SELECT * FROM "+table+" WHERE ("+condition+") IS TRUE")), strings.Fields(c.rows(query)), query)
		}
	}
	for _, query := range []string{"accounts WHERE id = 1 OR name = 'bo'", "accounts WHERE id <> 1", "accounts WHERE id = balance", "pairs WHERE a = 'x'"} {
		require.NotContains(t, c.rows("EXPLAIN SELECT * FROM "+query), "look up by key", query)
	}
	require.Contains(t, c.rows("EXPLAIN SELECT * FROM accounts WHERE id = $1", 1), "look up by key")
	requireCode(t, sqlerr.DivisionByZero, c.try("SELECT 1 / (id - 1) FROM accounts WHERE id = $1", 1))
	require.Equal(t, "UPDATE 1", c.run("UPDATE accounts SET name = $2 WHERE id = $1", 2, "bob"))
	require.Equal(t, "DELETE 2", c.run("DELETE FROM accounts WHERE id = ANY ($1)", []int{1, 3, 5}))
	require.Equal(t, "2,bob", c.rows("SELECT * FROM v WHERE id = $1", 2))
}
