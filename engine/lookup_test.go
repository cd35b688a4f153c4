package engine

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// transcript is all that a client is told.
type transcript struct {
	results
	events []string
}

func (t *transcript) Columns(columns []types.Column) error {
	t.events = append(t.events, fmt.Sprint(columns))
	return nil
}

func (t *transcript) Complete(tag string) error {
	t.events = append(t.events, tag)
	return nil
}

func (t *transcript) end(err error) string {
	if err != nil {
		e := sqlerr.From(err)
		t.events = append(t.events, fmt.Sprintf("%s %s at %d: %s", e.Code, e.Message, e.Pos, e.HintText))
	}
	return fmt.Sprint(t.events, t.rows, t.notices)
}

// tooLongToKeep follows a text that is to be parsed and planned as if for the first time.
var tooLongToKeep = " --" + strings.Repeat("-", 5000)

func (s *server) simple(text string) string {
	var t transcript
	return t.end(s.session.Execute(context.Background(), text, &t))
}

// extended prepares and runs a text. An argument that is not of its type is left out, as the protocol would refuse it.
func (s *server) extended(text string, oid uint32, argument string) string {
	var t transcript
	if err := s.session.Prepare(context.Background(), "", text, []uint32{oid}); err != nil {
		return t.end(err)
	}
	return s.bound("", argument)
}

func (s *server) bound(name, argument string) string {
	described, err := s.session.Statement(name)
	require.NoError(s.t, err)
	t := transcript{events: []string{fmt.Sprint(described.Parameters, described.OIDs, described.Columns)}}
	value := types.Null
	if argument != "NULL" {
		value, err = types.Parse(described.Parameters[0], []byte(argument))
	}
	if err == nil {
		err = s.session.Bind("", name, []types.Value{value}, nil)
	}
	if err == nil {
		_, err = s.session.Run(context.Background(), "", 0, true, &t)
	}
	return t.end(err)
}

// keeps reports whether a text would be neither parsed nor planned.
func (s *server) keeps(text string) bool {
	statements, err := s.session.read(text)
	return err == nil && statements[0].AST == unparsed
}

func newLookupServer(t *testing.T, statements string) *server {
	s := newServer(t, t.TempDir())
	t.Cleanup(s.crash)
	s.run("%s", statements)
	return s
}

var keyValues = map[string][]string{
	"smallint": {"1", "-5", "32767"}, "int": {"0", "1", "-5", "-2147483648"}, "bigint": {"1", "3000000000", "9007199254740993"},
	"numeric(6,2)": {"1", "1.5", "-5"}, "numeric": {"1.0", "1.50", "NaN", "1e30"}, "real": {"1", "0.1", "NaN"}, "float8": {"0", "0.1", "1.5"},
	"text": {"1", "", "it's", "abcd"}, "varchar(3)": {"1", "abc"}, "boolean": {"true"}, "bytea": {`\x31`}, "date": {"2026-01-01"},
	"timestamp(0)": {"2026-01-01", "2026-01-01 10:00:00"}, "timestamptz": {"2026-01-01 10:00:00.4"}, "interval": {"1 day"},
	"uuid": {"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
}

var (
	someNumbers = strings.Fields("1 0 -5 01 32768 2147483648 -2147483648 3000000000 9007199254740993 9007199254740992 1.0 1.5 1.505 -0.0 .1 1e30 1e400 99999999999999999999")
	someStrings = []string{
		"1", "-5", " 1 ", "1.50", "0.1", "NaN", "1e400", "3000000000", "", "it's", "abc", "abcd", "t", `\x31`, "2026-01-01", "2026-01-01 10:00:00",
		"2026-01-01 10:00:00.4", "24 hours", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11",
	}
)

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

func TestAKeptLookupAnswersLikeAPlannedOneForEveryTypeOfKey(t *testing.T) {
	s := newLookupServer(t, "")
	for key, values := range keyValues {
		s.run("DROP TABLE IF EXISTS t; CREATE TABLE t (k %[1]s PRIMARY KEY, id int, same %[1]s)", key)
		for i, value := range values {
			s.run("INSERT INTO t VALUES (%[1]s, %[2]d, %[1]s)", quote(value), i)
		}
		texts := append([]string{}, someNumbers...)
		for _, value := range someStrings {
			texts = append(texts, quote(value), quote(value)+"::"+key)
		}
		filtered := "SELECT id FROM t WHERE k = " + quote(values[0]) + " AND same >= "
		for _, query := range []string{"SELECT * FROM t WHERE k = ", filtered} {
			for _, value := range texts {
				want := s.simple(query + value + tooLongToKeep)
				for range 2 {
					require.Equal(t, want, s.simple(query+value), "%s: %s%s", key, query, value)
				}
			}
			require.True(t, s.keeps(query+quote("any")), "%s: %s", key, query)
		}
		for _, kind := range []types.Kind{types.Unknown, types.Int2, types.Int8, types.Numeric, types.Float8, types.Text, types.Date} {
			oid := types.Of(kind).OID()
			if kind == types.Unknown {
				oid = 0
			}
			for _, value := range append([]string{"NULL"}, someStrings...) {
				for _, query := range []string{"SELECT * FROM t WHERE $1 = k", "SELECT id FROM t WHERE k = $1::" + key} {
					require.Equal(t, s.extended(query+tooLongToKeep, oid, value), s.extended(query, oid, value), "%s: %s of %s %q", key, query, kind, value)
				}
			}
		}
		require.True(t, s.keeps("SELECT * FROM t WHERE $1 = k"), key)
	}
}

const accounts = `CREATE TABLE accounts (id int PRIMARY KEY, owner text, balance numeric(8,2));
	INSERT INTO accounts VALUES (1, 'ann', 10), (2, 'bo', 0), (-3, 'ann', 2.5);
	CREATE TABLE pairs (a int, b text, n int, PRIMARY KEY (a, b)); INSERT INTO pairs VALUES (1, 'x', 1), (2, 'x', 2), (1, 'y', 3);
	CREATE MATERIALIZED VIEW owners AS SELECT owner, count(*) AS n FROM accounts GROUP BY owner;
	CREATE VIEW doubled AS SELECT id, 2 * balance AS twice FROM accounts;
	CREATE VIEW mine AS SELECT id, current_user AS who FROM accounts`

func TestOnlyWhatAColumnIsComparedWithMayVaryInAKeptLookup(t *testing.T) {
	s := newLookupServer(t, accounts)
	for query, kept := range map[string]bool{
		"  /* c */ select * from accounts where id = @ ; ":                    true,
		"SELECT 1 / balance FROM accounts WHERE id = @":                       true,
		"SELECT id + @, round(balance, @) FROM accounts WHERE id = 1":         true,
		"SELECT id FROM accounts WHERE id = 1 LIMIT @":                        true,
		"SELECT id FROM accounts WHERE id = 4 -@":                             true,
		"SELECT id FROM accounts WHERE id = - @":                              true,
		"SELECT id FROM accounts WHERE id = -(@)":                             true,
		"SELECT id FROM accounts WHERE id = 2 / @":                            true,
		"SELECT id FROM accounts WHERE id = '@'::smallint AND balance > @":    true,
		"SELECT n FROM pairs WHERE b = E'\\x78' AND a = @":                    true,
		"SELECT * FROM owners WHERE owner = 'ann' AND n > @":                  true,
		"SELECT twice FROM doubled WHERE id = @":                              true,
		"SELECT * FROM mine WHERE id = @":                                     false,
		"SELECT id FROM accounts WHERE id = @ OR id = 1 ORDER BY 1":           false,
		"SELECT id FROM accounts WHERE id = @; SELECT 1":                      false,
		"SELECT /*+ BROADCAST(accounts) */ id FROM accounts WHERE id = @":     false,
		"SELECT nothing FROM accounts WHERE id = @":                           false,
		"SELECT id FROM accounts WHERE id = @ AND owner = 'unterminated":      false,
		"SELECT id FROM accounts WHERE id = @ AND balance = $1":               false,
		"SELECT count(*) FROM accounts WHERE id = @":                          false,
		"SELECT id FROM accounts WHERE id = @ AND 'accounts'::regclass <> ''": false,
	} {
		for _, value := range []string{"1", "2", "3", "-3", "0", "1"} {
			text := strings.ReplaceAll(query, "@", value)
			want := s.simple(text + tooLongToKeep)
			require.Equal(t, want, s.simple(text), text)
			require.Equal(t, want, s.simple(text), text)
		}
		assert.Equal(t, kept, s.keeps(strings.ReplaceAll(query, "@", "1")), query)
	}

	// A text that has been prepared has no arguments when it comes as a simple query.
	const byID = " SELECT owner FROM accounts WHERE id = $1"
	require.Contains(t, s.extended(byID, 0, "1"), "[ann]")
	require.True(t, s.keeps(byID))
	require.Equal(t, s.simple(byID+tooLongToKeep), s.simple(byID))
	require.Contains(t, s.simple(byID), "there is no parameter $1")
	const scaled = "SELECT round(balance, $1) FROM accounts WHERE id = -3"
	require.Contains(t, s.extended(scaled, 0, "0"), "[3]")
	require.Contains(t, s.extended(scaled, 0, "3"), "[2.500]")
}

func TestAKeptLookupFollowsTheCatalogTheUserAndTheTransaction(t *testing.T) {
	s := newLookupServer(t, accounts+"; CREATE USER root SUPERUSER PASSWORD 'r'; CREATE USER ada PASSWORD 'a'")
	const owner, count = "SELECT owner FROM accounts WHERE id = 2", "SELECT n FROM owners WHERE owner = 'cy'"
	ada := s.as("ada", "a")
	require.Empty(t, s.run(count))
	require.Equal(t, []string{"bo"}, s.run(owner))
	require.True(t, ada.keeps(owner) && ada.keeps(count))
	require.Equal(t, []string{"1 asof"}, s.run("SELECT * FROM mine WHERE id = 1"))
	require.Equal(t, []string{"1 ada"}, ada.run("SELECT * FROM mine WHERE id = 1"))

	s.run("BEGIN; UPDATE accounts SET owner = 'cy' WHERE id = 2")
	require.Equal(t, []string{"cy"}, s.run(owner))
	require.Equal(t, []string{"bo"}, ada.run(owner))
	s.refuses(sqlerr.ActiveSQLTransaction, count)
	s.refuses(sqlerr.InFailedSQLTransaction, owner)
	s.run("ROLLBACK; UPDATE accounts SET owner = 'cy' WHERE id = 2")
	require.Equal(t, []string{"1"}, s.run(count), "a connection reads its own writes")
	s.run("PAUSE JOB owners")
	require.Contains(t, s.simple(count), "not kept up to date")

	s.run("DROP USER ada")
	ada.refuses(sqlerr.InvalidAuthorization, owner)

	// This statement was never parsed, and outlives its lookup.
	const byID = "\n SELECT owner FROM accounts WHERE id = $1"
	for _, name := range []string{"first", "unparsed"} {
		require.NoError(t, s.session.Prepare(t.Context(), name, byID, nil))
	}
	require.Same(t, unparsed, s.session.statements["unparsed"].parsed.AST)
	for _, step := range [][2]string{
		{"DROP TABLE accounts CASCADE", `relation "accounts" does not exist at 21`},
		{"CREATE TABLE accounts (owner text, id bigint PRIMARY KEY); INSERT INTO accounts VALUES ('di', 2)", "[di]"},
		{"DROP TABLE accounts; CREATE TABLE accounts (id int PRIMARY KEY, owner int)", "cached plan must not change result type"},
	} {
		s.run("%s", step[0])
		got := s.bound("unparsed", "2")
		require.Contains(t, got, step[1])
		require.Equal(t, s.bound("first", "2"), got)
		require.Equal(t, s.simple(owner+tooLongToKeep), s.simple(owner))
	}
}

func TestKeptLookupsAreBounded(t *testing.T) {
	s := newLookupServer(t, accounts)
	for i := range 3 * mostVariants {
		require.Equal(t, []string{fmt.Sprint(i)}, s.run("SELECT %d FROM accounts WHERE id = 1", i))
	}
	stmt, _ := sql.Skim("SELECT 0 FROM accounts WHERE id = 1")
	require.Len(t, s.engine.lookups.byTemplate[s.session.lookupKey(stmt.Template)], mostVariants)
	for i := range 100 {
		s.run("SELECT id AS c%d /* %s */ FROM accounts WHERE id = 1", i, strings.Repeat(" ", 3500))
		require.LessOrEqual(t, s.engine.lookups.weight, mostLookupWeight)
	}
	require.Less(t, len(s.engine.lookups.byTemplate), 100)
}
