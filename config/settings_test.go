package config

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/sqlerr"
)

func mustSet(t *testing.T, s *Settings, key, value string, scope Scope) (notice string) {
	t.Helper()
	notice, err := s.Set(key, value, scope)
	require.NoError(t, err)
	return notice
}

func TestNoKeyIsADottedPrefixOfAnother(t *testing.T) {
	var names []string
	for _, row := range table {
		names = append(append(names, row.name), row.aliases()...)
	}
	for i, a := range names {
		for j, b := range names {
			assert.False(t, i != j && strings.HasPrefix(b+".", a+"."), "%s is a prefix of %s", a, b)
		}
	}
}

// lonelyEnabled lists the names that end in .enabled and have no sibling.
func lonelyEnabled(names []string) (lonely []string) {
	for _, name := range names {
		stem, ok := strings.CutSuffix(name, ".enabled")
		if !ok || strings.HasSuffix(stem, "compression") {
			continue
		}
		siblings := 0
		for _, other := range names {
			if other != name && strings.HasPrefix(other, stem+".") {
				siblings++
			}
		}
		if siblings == 0 {
			lonely = append(lonely, name)
		}
	}
	return lonely
}

func TestAKeyEndsInEnabledOnlyWithSiblings(t *testing.T) {
	names := []string{"a.enabled", "b.enabled", "b.dirs", "c.compression.enabled"}
	for _, row := range table {
		names = append(names, row.name)
	}
	assert.Equal(t, []string{"a.enabled"}, lonelyEnabled(names))
}

func TestEveryDefaultIsShownInAFormThatReadsBack(t *testing.T) {
	for _, row := range table {
		v, err := row.parse(row.format(row.defaultValue))
		require.NoError(t, err, row.name)
		assert.Equal(t, row.defaultValue, v, row.name)
	}
}

func TestSetAcceptsAndShows(t *testing.T) {
	for _, c := range []struct{ key, value, shown, notice string }{
		{"execution.checkpointing.interval", "90000ms", "90 s", ""},
		{"EXECUTION.checkpointing.mode", "at-least-once", "AT_LEAST_ONCE", ""},
		{"execution.outbox.max-size", "2048kb", "2 MB", ""},
		{"execution.checkpointing.dir", "file:///var/my%20data", "/var/my data", ""},
		{"execution.checkpointing.dir", "file:/var/x", "/var/x", ""},
		{"execution.checkpointing.dir", "rel/a:b", "rel/a:b", ""},
		{"state.checkpoints.dir", "/x", "/x", `older name for "execution.checkpointing.dir"`},
		{"state.backend.changelog.periodic-materialize.interval", "1h", "1 h", "older name"},
		{"execution.state-recovery.path", "s3://bucket/a%20b/c@d", "s3://bucket/a%20b/c@d", ""},
		{"execution.checkpointing.dir", "s3://b?endpoint=http://h:1&use_path_style=true", "s3://b?endpoint=http://h:1&use_path_style=true", ""},
		{"execution.checkpointing.savepoint-dir", "S3://bucket", "s3://bucket", ""},
		{"execution.checkpointing.local-backup.dirs", "/a, file:///b", "/a,/b", ""},
		{"execution.savepoint-restore-mode", "claim", "CLAIM", "older name"},
		{"state.backend.incremental", "OFF", "false", "older name"},
		{"state.changelog.dstl.dfs.download.local-cache.idle-timeout-ms", "60000", "1 min", `Flink's name for "state.changelog.dstl.dfs.cache-idle-timeout"`},
		{"s3.endpoint", "s3.example.com:9000", "https://s3.example.com:9000", ""},
		{"s3.endpoint", "http://127.0.0.1:8333/", "http://127.0.0.1:8333", ""},
		{"datestyle", "ISO", "ISO, MDY", ""},
		{"client_encoding", "'utf-8'", "UTF8", ""},
		{"timezone", "Etc/UTC", "UTC", ""},
		{"extra_float_digits", "3", "3", ""},
		{"application_name", "psql", "psql", ""},
	} {
		s := Defaults()
		notice := mustSet(t, s, c.key, c.value, AtStartup)
		assert.Equal(t, c.notice == "", notice == "", c.key)
		assert.Contains(t, notice, c.notice)
		shown, err := s.Show(c.key)
		require.NoError(t, err)
		assert.Equal(t, c.shown, shown)
	}
}

func TestFlinkRuntimeKeysSayThatTheyDoNothing(t *testing.T) {
	for key, value := range map[string]string{
		"taskmanager.numberOfTaskSlots": "4", "state.backend": "rocksdb", "state.backend.type": "hashmap",
		"execution.runtime-mode": "STREAMING", "table.dml-sync": "true", "table.local-time-zone": "UTC",
	} {
		s := Defaults()
		assert.Contains(t, mustSet(t, s, key, value, InSession), "has no effect")
		assert.Equal(t, Defaults().All(), s.All())
		assert.NoError(t, s.Reset(key, Defaults()))
	}
}

func TestSetRefusesAndChangesNothing(t *testing.T) {
	for _, c := range []struct {
		key, value string
		scope      Scope
		code       sqlerr.Code
		hint       string
	}{
		{"execution.checkpoint.interval", "1 s", InSession, sqlerr.UndefinedObject, `"execution.checkpointing.interval"`},
		{"restful", "1", InSession, sqlerr.UndefinedObject, "SHOW ALL"},
		{"limits.columns", "10", InSession, sqlerr.CantChangeRuntimeParam, "--set limits.columns="},
		{"server_version", "15.0", AtStartup, sqlerr.CantChangeRuntimeParam, ""},
		{"parallelism.default", "0", InSession, sqlerr.InvalidParameterValue, "1 to 1024"},
		{"parallelism.default", "many", InSession, sqlerr.InvalidParameterValue, "1 to 1024"},
		{"execution.checkpointing.interval", "0", InSession, sqlerr.InvalidParameterValue, "1 ms to 1 d"},
		{"execution.checkpointing.mode", "once", InSession, sqlerr.InvalidParameterValue, "EXACTLY_ONCE"},
		{"execution.checkpointing.dir", "hdfs://key:secret@host/x", AtStartup, sqlerr.FeatureNotSupported, "file://"},
		{"execution.checkpointing.dir", "s3://key:secret@bucket/x", AtStartup, sqlerr.InvalidParameterValue, "s3.secret-key"},
		{"execution.checkpointing.dir", "s3://key:secret/more@bucket/x", AtStartup, sqlerr.InvalidParameterValue, "s3.secret-key"},
		{"execution.checkpointing.dir", "s3://bucket/x?key=secret", AtStartup, sqlerr.InvalidParameterValue, "s3://bucket/"},
		{"execution.checkpointing.dir", "s3://bucket?endpoint=http://key:secret%40h", AtStartup, sqlerr.InvalidParameterValue, "s3.secret-key"},
		{"execution.checkpointing.dir", "file://key:secret@localhost/x", AtStartup, sqlerr.InvalidParameterValue, "three slashes"},
		{"execution.checkpointing.dir", "/x", InSession, sqlerr.CantChangeRuntimeParam, "--set"},
		{"execution.checkpointing.savepoint-dir", "s3:///x", InSession, sqlerr.InvalidParameterValue, "s3://bucket/"},
		{"execution.checkpointing.savepoint-dir", "s3:/bucket/x", InSession, sqlerr.InvalidParameterValue, "s3://bucket/"},
		{"execution.state-recovery.path", "s3a://bucket/x", InSession, sqlerr.FeatureNotSupported, "s3://"},
		{"execution.state-recovery.claim-mode", "legacy", InSession, sqlerr.FeatureNotSupported, "NO_CLAIM"},
		{"execution.checkpointing.incremental", "maybe", InSession, sqlerr.InvalidParameterValue, "true or false"},
		{"execution.checkpointing.local-backup.dirs", "/a,s3://bucket", AtStartup, sqlerr.FeatureNotSupported, "local path"},
		{"execution.checkpointing.local-backup.dirs", "/a,,/b", AtStartup, sqlerr.InvalidParameterValue, "commas"},
		{"execution.checkpointing.local-backup.dirs", "/a", InSession, sqlerr.CantChangeRuntimeParam, "--set"},
		{"state.changelog.dstl.dfs.base-path", "/a", InSession, sqlerr.CantChangeRuntimeParam, "--set"},
		{"state.changelog.storage", "memory", InSession, sqlerr.InvalidParameterValue, "filesystem"},
		{"s3.endpoint", "http://key:secret@host", AtStartup, sqlerr.InvalidParameterValue, "s3.secret-key"},
		{"s3.endpoint", "ftp://host", AtStartup, sqlerr.InvalidParameterValue, "http://"},
		{"execution.checkpointing.dir", "file://var/x", AtStartup, sqlerr.InvalidParameterValue, "three slashes"},
		{"execution.runtime-mode", "batch", InSession, sqlerr.FeatureNotSupported, "streaming"},
		{"table.local-time-zone", "Europe/Berlin", InSession, sqlerr.FeatureNotSupported, "UTC"},
		{"client_encoding", "LATIN1", InSession, sqlerr.FeatureNotSupported, "UTF8"},
		{"standard_conforming_strings", "off", InSession, sqlerr.FeatureNotSupported, "on"},
	} {
		s := Defaults()
		_, err := s.Set(c.key, c.value, c.scope)
		require.Error(t, err, c.key)
		e := sqlerr.From(err)
		assert.Equal(t, c.code, e.Code, c.key)
		assert.Contains(t, e.Message, c.key)
		assert.NotContains(t, e.Message, "secret")
		assert.Contains(t, e.HintText, c.hint)
		assert.Equal(t, Defaults().All(), s.All())
	}
}

func TestASessionsOverridesCanBeAppliedAgain(t *testing.T) {
	server := Defaults()
	mustSet(t, server, "execution.batch-size", "100", AtStartup)
	session := server.Clone()
	mustSet(t, session, "execution.checkpointing.interval", "250ms", InSession)
	mustSet(t, session, "execution.batch-size", "7", InSession)
	mustSet(t, session, "application_name", "psql", InSession)
	assert.Equal(t, time.Second, CheckpointInterval.Get(server))

	require.NoError(t, session.Reset("execution.batch-size", server))
	assert.Equal(t, 100, BatchSize.Get(session))
	assert.Error(t, session.Reset("limits.columns", server))
	assert.Error(t, session.Reset("nonsense", server))

	changed := session.Changed(server)
	assert.Equal(t, map[string]string{"execution.checkpointing.interval": "250 ms"}, changed)
	restored := Defaults()
	for key, value := range changed {
		mustSet(t, restored, key, value, InSession)
	}
	assert.Equal(t, 250*time.Millisecond, CheckpointInterval.Get(restored))
}

func TestDurationsAndSizesTakeFlinksSpellings(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"5 s": 5 * time.Second, "100ms": 100 * time.Millisecond, "1 d": 24 * time.Hour, " 2 Minutes ": 2 * time.Minute,
		"3m": 3 * time.Minute, "40": 40 * time.Millisecond, "7µs": 7 * time.Microsecond, "0": 0,
	} {
		got, err := ParseDuration(text)
		require.NoError(t, err)
		assert.Equal(t, want, got, text)
	}
	for text, want := range map[string]int64{"20 KB": 20480, "1g": 1 << 30, "3 mebibytes": 3 << 20, "17": 17} {
		got, err := ParseSize(text)
		require.NoError(t, err)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "s", "-1", "1.5", "1 parsec", "99999999999999999999", "106752 d", "8388608 t"} {
		_, err := ParseDuration(text)
		assert.Error(t, err, text)
		_, err = ParseSize(text)
		assert.Error(t, err, text)
	}
}
