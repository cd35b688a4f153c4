package sql

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

const ordersTable = `CREATE TEMPORARY TABLE IF NOT EXISTS public.orders (
  orderId BIGINT NOT NULL COMMENT 'the key',
  ts TIMESTAMP_LTZ(3) METADATA FROM 'timestamp' VIRTUAL,
  leaderEpoch INT NULL METADATA,
  twice AS orderId * 2 COMMENT 'computed',
  WATERMARK FOR ts AS ts - INTERVAL '5' SECONDS,
  CONSTRAINT pk PRIMARY KEY (orderId, ts) NOT ENFORCED
) COMMENT 'facts' APPEND ONLY WITH ('Connector' = 'kafka', Join.max-wait = forever, fields.0.min=-1, b = '')`

func TestCreateTable(t *testing.T) {
	s := parseOne[*ast.CreateTable](t, ordersTable)
	assert.Equal(t, "public.orders", s.Name.String())
	assert.True(t, s.Temporary && s.IfNotExists && s.AppendOnly)
	assert.Equal(t, "facts", s.Comment)

	at := func(text string) sqlerr.Pos { return sqlerr.Pos(strings.Index(ordersTable, text) + 1) }
	require.Len(t, s.Columns, 4)
	assert.Equal(t, ast.ColumnDef{
		Pos: at("orderId"), Name: ast.Ident{Pos: at("orderId"), Name: "orderid", Spelling: "orderId"},
		Type: types.Of(types.Int8), NotNull: true, Comment: "the key",
	}, s.Columns[0])
	assert.Equal(t, &ast.Metadata{Pos: at("METADATA FROM"), Key: "timestamp", Virtual: true}, s.Columns[1].Metadata)
	assert.Equal(t, &ast.Metadata{Pos: at("METADATA,"), Key: "leaderEpoch"}, s.Columns[2].Metadata)
	assert.Equal(t, "(orderid * 2)", show(s.Columns[3].Computed))
	assert.Equal(t, "computed", s.Columns[3].Comment)

	assert.Equal(t, "ts", s.Watermark.Column.Name)
	assert.Equal(t, "(ts - ('5 second'::interval))", show(s.Watermark.Expr))
	assert.Equal(t, "pk", s.PrimaryKey.Name.Name)
	assert.Equal(t, "orderid.ts", dotted(s.PrimaryKey.Columns...))
	assert.True(t, s.PrimaryKey.NotEnforced)

	assert.Equal(t, "Connector=kafka join.max-wait=forever fields.0.min=-1 b=", showOptions(s.Options))
	assert.Equal(t, "'kafka'", ordersTable[s.Options[0].ValuePos-1:s.Options[0].ValueEnd-1])
}

func showOptions(options []ast.Option) string {
	var parts []string
	for _, o := range options {
		parts = append(parts, o.Key+"="+o.Value)
	}
	return strings.Join(parts, " ")
}

func TestInlinePrimaryKey(t *testing.T) {
	s := parseOne[*ast.CreateTable](t, "CREATE TABLE t (a INT, b INT PRIMARY KEY NOT NULL)")
	assert.Equal(t, "b", dotted(s.PrimaryKey.Columns...))
	assert.False(t, s.PrimaryKey.NotEnforced)
	assert.True(t, s.Columns[1].NotNull)
}

func TestContradictoryTables(t *testing.T) {
	requireError(t, sqlerr.InvalidTableDefinition, "CREATE TABLE t (a INT PRIMARY KEY, §PRIMARY KEY (a))")
	requireError(t, sqlerr.InvalidTableDefinition, "CREATE TABLE t (WATERMARK FOR a AS a, §WATERMARK FOR a AS a)")
	requireError(t, sqlerr.InvalidParameterValue, "CREATE TABLE t (a INT) WITH (k = 1, §'k' = 2)")
	requireError(t, sqlerr.SyntaxError, "CREATE TABLE t (a INT NULL §NOT NULL)")
}

func TestSmallStatements(t *testing.T) {
	name := func(pos sqlerr.Pos, s string) ast.Ident { return ast.Ident{Pos: pos, Name: s, Spelling: s} }
	table := func(pos sqlerr.Pos, s string) ast.TableName { return ast.TableName{Pos: pos, Name: name(pos, s)} }
	for text, want := range map[string]ast.Statement{
		"SHOW JOBS":                        &ast.ShowJobs{Pos: 1},
		"SHOW TABLES":                      &ast.ShowTables{Pos: 1},
		"SHOW CREATE MATERIALIZED VIEW v":  &ast.ShowCreate{Pos: 1, Kind: ast.MaterializedView, Name: table(31, "v")},
		"SHOW VIEWS":                       &ast.ShowTables{Pos: 1, Views: true},
		"SHOW CREATE VIEW v":               &ast.ShowCreate{Pos: 1, Kind: ast.View, Name: table(18, "v")},
		"DROP VIEW v":                      &ast.Drop{Pos: 1, Kind: ast.View, Name: table(11, "v")},
		"SHOW ALL":                         &ast.Show{Pos: 1, KeyPos: 6},
		"SHOW TIME ZONE":                   &ast.Show{Pos: 1, KeyPos: 6, Key: "timezone"},
		"SHOW table.exec.state.ttl":        &ast.Show{Pos: 1, KeyPos: 6, Key: "table.exec.state.ttl"},
		"SET 'pipeline.name' = 'My job'":   &ast.Set{Pos: 1, KeyPos: 5, Key: "pipeline.name", ValuePos: 23, Value: "My job"},
		"SET join.max-wait=-1":             &ast.Set{Pos: 1, KeyPos: 5, Key: "join.max-wait", ValuePos: 19, Value: "-1"},
		"SET SESSION DateStyle TO ISO,MDY": &ast.Set{Pos: 1, KeyPos: 13, Key: "datestyle", ValuePos: 26, Value: "iso, mdy"},
		"SET session.x = on":               &ast.Set{Pos: 1, KeyPos: 5, Key: "session.x", ValuePos: 17, Value: "on"},
		"SET TIME ZONE 'UTC'":              &ast.Set{Pos: 1, KeyPos: 5, Key: "timezone", ValuePos: 15, Value: "UTC"},
		"SET a TO DEFAULT":                 &ast.Reset{Pos: 1, KeyPos: 5, Key: "a"},
		"RESET 'a.b'":                      &ast.Reset{Pos: 1, KeyPos: 7, Key: "a.b"},
		"RESET ALL":                        &ast.Reset{Pos: 1, KeyPos: 7},
		"RESUME JOB 'a-b'":                 &ast.ResumeJob{Pos: 1, Name: name(12, "a-b")},
		"FLUSH":                            &ast.Flush{Pos: 1},
		"FLUSH JOB j":                      &ast.Flush{Pos: 1, Job: name(11, "j")},
		"DROP TABLE IF EXISTS t CASCADE":   &ast.Drop{Pos: 1, Kind: ast.Table, Name: table(22, "t"), IfExists: true, Cascade: true},
		"DROP JOB j RESTRICT":              &ast.Drop{Pos: 1, Kind: ast.Job, Name: table(10, "j")},
	} {
		assert.Equal(t, want, parseOne[ast.Statement](t, text), text)
	}
}

func TestViewsAndJobs(t *testing.T) {
	view := parseOne[*ast.CreateMaterializedView](t, "CREATE MATERIALIZED VIEW IF NOT EXISTS v (a, b) AS (SELECT 1, 2) WITH DATA")
	assert.True(t, view.IfNotExists)
	assert.Equal(t, "v a.b SELECT 1, 2", view.Name.String()+" "+dotted(view.Columns...)+" "+showQuery(view.Query))

	for _, query := range []string{"SELECT a", "SELECT a FROM t", "SELECT a FROM f(1)", "SELECT a FROM t GROUP BY a"} {
		view = parseOne[*ast.CreateMaterializedView](t, "CREATE MATERIALIZED VIEW v AS "+query+" EMIT ON WINDOW CLOSE")
		assert.True(t, view.EmitOnClose)
		assert.Equal(t, query, showQuery(view.Query))
	}

	plain := parseOne[*ast.CreateView](t, "CREATE TEMPORARY VIEW IF NOT EXISTS v (a) AS VALUES (1)")
	assert.True(t, plain.Temporary && plain.IfNotExists)
	assert.Equal(t, "v a VALUES (1)", plain.Name.String()+" "+dotted(plain.Columns...)+" "+showQuery(plain.Query))

	job := parseOne[*ast.Explain](t, "EXPLAIN CREATE JOB j AS INSERT INTO t SELECT * FROM u").Statement.(*ast.CreateJob)
	assert.False(t, job.IfNotExists)
	assert.Equal(t, "j t SELECT * FROM u", job.Name.Name+" "+showTable(job.Insert.Table)+" "+showQuery(job.Insert.Query))

	assert.IsType(t, &ast.Select{}, parseOne[*ast.Explain](t, "EXPLAIN (SELECT 1)").Statement)
}

const hintedInsert = `INSERT INTO t /*+ OPTIONS('a' = '1') */
SELECT /*+ lookup('table' = 'd)'), BROADCAST(d) */ * FROM f /*+ OPTIONS('path' = '/in/*.json', b = 2) */ o
JOIN d /*+ FAST, options('c' = '3') */ FOR SYSTEM_TIME AS OF o.ts ON true`

func TestHints(t *testing.T) {
	s := parseOne[*ast.Insert](t, hintedInsert)
	join := s.Query.From.(*ast.Join)
	assert.Equal(t, "a=1", showOptions(s.Table.Options))
	assert.Equal(t, "path=/in/*.json b=2", showOptions(join.Left.(*ast.TableRef).Options))
	assert.Equal(t, "c=3", showOptions(join.Right.(*ast.TableRef).Options))
	at := func(text string) sqlerr.Pos { return sqlerr.Pos(strings.Index(hintedInsert, text) + 1) }
	assert.Equal(t, []ast.Hint{{Pos: at("lookup"), Name: "LOOKUP"}, {Pos: at("BROAD"), Name: "BROADCAST"}, {Pos: at("FAST"), Name: "FAST"}}, s.Query.Hints)

	assert.Equal(t, []ast.Hint{{Pos: 15, Name: "1"}}, parseOne[*ast.Delete](t, "DELETE FROM t /*+ 1 */").Hints)
	requireError(t, sqlerr.SyntaxError, "SELECT * FROM t AS u §/*+ OPTIONS('a' = '1') */")
	requireError(t, sqlerr.SyntaxError, "SELECT * FROM t /*+ OPTIONS('a' = '1') */ §/*+ OPTIONS('b' = '1') */")
	requireError(t, sqlerr.SyntaxError, "SELECT * FROM t /*+ OPTIONS('a'§) */")
	requireError(t, sqlerr.SyntaxError, "SELECT * FROM t /*+ OPTIONS(a = 1), §OPTIONS(b = 1) */")
	requireError(t, sqlerr.FeatureNotSupported, "DROP /*+ §FAST */ TABLE t")
}
