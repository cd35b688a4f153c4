package config

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/sqlerr"
)

func load(t *testing.T, content string) (*Settings, []string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "asof.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	s := Defaults()
	notices, err := s.LoadFile(path)
	return s, notices, err
}

func TestAFileMixesNestedAndFlatKeys(t *testing.T) {
	s, notices, err := load(t, `
execution:
  checkpointing:
    interval: &pause 5 s
  outbox.max-size: 1 GB
limits.columns: 10
restart-strategy.exponential-delay.max-backoff: *pause
taskmanager:
  hosts: [a, b]
---
state.checkpoints.num-retained: 3
`)
	require.NoError(t, err)
	assert.Equal(t, 5*time.Second, CheckpointInterval.Get(s))
	assert.Equal(t, 5*time.Second, RestartMaxBackoff.Get(s))
	assert.Equal(t, int64(1<<30), OutboxSize.Get(s))
	assert.Equal(t, 10, MaxColumns.Get(s))
	assert.Equal(t, 3, CheckpointsRetained.Get(s))
	assert.Len(t, notices, 2)
}

func TestAnEmptyFileSetsNothing(t *testing.T) {
	for _, content := range []string{"", "# nothing\n", "---\n"} {
		s, _, err := load(t, content)
		require.NoError(t, err)
		assert.Equal(t, Defaults().All(), s.All())
	}
}

func TestABadFileNamesItsLineAndSetsNothing(t *testing.T) {
	for content, want := range map[string]string{
		"limits.columns: 9\nlimits.colums: 1":         `asof.yaml:2: unrecognized configuration parameter "limits.colums"`,
		"limits.columns: 9\nlimits:\n  columns: 8":    `asof.yaml:3: setting "limits.columns" was already given on line 1`,
		"pipeline.name:":                              `asof.yaml:1: setting "pipeline.name" needs one value`,
		"pipeline.name: [a]":                          `asof.yaml:1: setting "pipeline.name" needs one value`,
		"pipeline: &a {name: *a}":                     `asof.yaml:1: setting "pipeline.name" needs one value`,
		"limits.columns=9":                            `asof.yaml:1: expected lines`,
		"limits.columns: 9\nparallelism.default: two": `asof.yaml:2: invalid value`,
		"a: [": `asof.yaml: yaml:`,
	} {
		s, _, err := load(t, content)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, Defaults().All(), s.All())
	}
	_, err := Defaults().LoadFile(filepath.Join(t.TempDir(), "missing.yaml"))
	assert.Equal(t, sqlerr.UndefinedFile, sqlerr.From(err).Code)
}
