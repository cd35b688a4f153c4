package sql

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

func TestStatementsOfAJobsLife(t *testing.T) {
	name := func(pos sqlerr.Pos, s string) ast.Ident { return ast.Ident{Pos: pos, Name: s, Spelling: s} }
	for text, want := range map[string]ast.Statement{
		"PAUSE JOB j":                   &ast.PauseJob{Pos: 1, Name: name(11, "j")},
		"STOP JOB J":                    &ast.StopJob{Pos: 1, Name: ast.Ident{Pos: 10, Name: "j", Spelling: "J"}},
		"stop job 'A-b' with savepoint": &ast.StopJob{Pos: 1, Name: name(10, "A-b"), WithSavepoint: true},
		"CREATE SAVEPOINT FOR JOB j":    &ast.CreateSavepoint{Pos: 1, Job: name(26, "j")},
	} {
		assert.Equal(t, want, parseOne[ast.Statement](t, text), text)
	}
}

func TestAJobCanBeReplaced(t *testing.T) {
	job := parseOne[*ast.CreateJob](t, "CREATE OR REPLACE JOB j AS INSERT INTO t SELECT * FROM u")
	assert.True(t, job.OrReplace)
	assert.Equal(t, "j SELECT * FROM u", job.Name.Name+" "+showQuery(job.Insert.Query))
	assert.False(t, parseOne[*ast.CreateJob](t, "CREATE JOB j AS INSERT INTO t SELECT 1").OrReplace)
}

func TestBadStatementsOfJobsSayWhatToWrite(t *testing.T) {
	for text, hint := range map[string]string{
		"CREATE OR REPLACE JOB §IF NOT EXISTS j AS INSERT INTO t SELECT 1": "Write OR REPLACE to change",
		"PAUSE §j":                "Expected PAUSE JOB.",
		"PAUSE JOB§":              "Expected a job name.",
		"§PAUS JOB j":             "Perhaps you meant PAUSE.",
		"STOP JOB §''":            "Expected a job name.",
		"STOP JOB j WITH§":        "Expected WITH SAVEPOINT.",
		"STOP JOB j §SAVEPOINT":   "could end before this",
		"CREATE SAVEPOINT §s":     "Expected SAVEPOINT FOR JOB.",
		"CREATE SAVEPOINT FOR §j": "Expected SAVEPOINT FOR JOB.",
		"EXPLAIN §STOP JOB j":     "EXPLAIN takes",
	} {
		assert.Contains(t, requireError(t, sqlerr.SyntaxError, text).HintText, hint, text)
	}
	for _, text := range []string{"STOP JOB j §WITH DRAIN", "STOP JOB 'j' WITH SAVEPOINT §WITH DRAIN"} {
		assert.Contains(t, requireError(t, sqlerr.FeatureNotSupported, text).HintText, "Leave it out.")
	}
}
