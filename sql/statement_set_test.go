package sql

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

const (
	firstInsert  = "INSERT INTO a SELECT /*+ FAST */ CASE WHEN x THEN ';' END FROM t /*+ OPTIONS('k' = '1') */"
	secondInsert = "INSERT INTO b SELECT /*+ SLOW */ * FROM t WHERE CASE x WHEN 1 THEN true END"
	setBody      = firstInsert + "; -- END\n;" + secondInsert + ";\nEND"
)

func TestAStatementSetIsOneStatement(t *testing.T) {
	for _, head := range []string{
		"EXECUTE STATEMENT SET BEGIN ", "EXECUTE STATEMENT SET BEGIN; ", "begin statement set;\n",
		"EXPLAIN STATEMENT SET BEGIN ", "EXPLAIN EXECUTE STATEMENT SET BEGIN ",
	} {
		text := "FLUSH; " + head + setBody + "; INSERT INTO c VALUES (1)"
		statements, err := Parse(text, testLimits)
		require.NoError(t, err, head)
		require.Len(t, statements, 3, head)
		assert.Equal(t, head+setBody, statements[1].Text)
		assert.IsType(t, &ast.Insert{}, statements[2].AST)

		tree := statements[1].AST
		if strings.HasPrefix(head, "EXPLAIN") {
			tree = tree.(*ast.Explain).Statement
		}
		set := tree.(*ast.StatementSet)
		assert.False(t, set.Open)
		assert.Equal(t, []string{firstInsert, secondInsert}, set.Texts)
		require.Len(t, set.Inserts, 2)
		for i, insert := range set.Texts {
			alone := parseOne[*ast.Insert](t, strings.Repeat(" ", strings.Index(text, insert))+insert)
			assert.Equal(t, alone, set.Inserts[i], "the same tree, hints and positions")
		}
	}
}

func TestASetsCanonicalFormCoversEachInsert(t *testing.T) {
	statements, err := Parse("BEGIN STATEMENT SET;;INSERT INTO a SELECT 1; /* c */ INSERT INTO B SELECT 2;END;", testLimits)
	require.NoError(t, err)
	assert.Equal(t, "begin statement set ; insert into a select 1 ; insert into B select 2 ; end", statements[0].Canonical)
}

func TestATextThatEndsInsideASetLeavesItOpen(t *testing.T) {
	for text, inserts := range map[string][]string{
		"BEGIN STATEMENT SET;":                                    nil,
		"EXECUTE STATEMENT SET BEGIN":                             nil,
		"EXECUTE STATEMENT SET\nBEGIN\n" + firstInsert + ";":      {firstInsert},
		"BEGIN STATEMENT SET;" + firstInsert + ";" + secondInsert: {firstInsert, secondInsert},
	} {
		set := parseOne[*ast.StatementSet](t, text)
		assert.True(t, set.Open, text)
		assert.Equal(t, inserts, set.Texts)
		assert.Len(t, set.Inserts, len(inserts))
	}
	assert.Equal(t, &ast.EndStatementSet{Pos: 2}, parseOne[ast.Statement](t, " end;"))
}

func TestASetHoldsOnlyInserts(t *testing.T) {
	for text, hint := range map[string]string{
		"EXECUTE STATEMENT SET BEGIN §END":                               setHint,
		"BEGIN STATEMENT SET; §END":                                      setHint,
		"BEGIN STATEMENT SET; §SELECT 1; END":                            setHint,
		"BEGIN STATEMENT SET; §BEGIN STATEMENT SET; END":                 setHint,
		"EXECUTE STATEMENT SET BEGIN INSERT INTO a SELECT * FROM t §END": setHint,
		"BEGIN STATEMENT SET; INSERT INTO a SELECT 1; END §SET":          "could end before this",
		"BEGIN STATEMENT SET; INSERT INTO a SELECT 1 +§; END":            "Expected",
		"BEGIN STATEMENT SET §INSERT INTO a SELECT 1; END":               `Expected ";".`,
		"EXECUTE STATEMENT SET §INSERT INTO a SELECT 1; END":             "Expected STATEMENT SET BEGIN.",
		"EXPLAIN §END": "EXPLAIN takes",
	} {
		assert.Contains(t, requireError(t, sqlerr.SyntaxError, text).HintText, hint, text)
	}
	requireError(t, sqlerr.FeatureNotSupported, "BEGIN /*+ §FAST */ STATEMENT SET")
}

func TestStatementSizeIsForAWholeSet(t *testing.T) {
	const text = "BEGIN STATEMENT SET; " + setBody
	_, err := Parse(text, Limits{StatementSize: len(text)})
	require.NoError(t, err)
	requireLimit(t, text, Limits{StatementSize: len(text) - 1}, sqlerr.ProgramLimitExceeded, "limits.statement-size")
}
