package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/sqlerr"
)

func TestEachOfFlinksNamesSetsItsKey(t *testing.T) {
	const checkpointing, recovery = "execution.checkpointing.", "execution.state-recovery."
	for _, c := range []struct{ alias, key, before, after string }{
		{"state.checkpoints.dir", checkpointing + "dir", "", "s3://b/c"},
		{"state.savepoints.dir", checkpointing + "savepoint-dir", "", "/s"},
		{"state.backend.incremental", checkpointing + "incremental", "true", "false"},
		{"state.checkpoints.num-retained", checkpointing + "num-retained", "2", "7"},
		{"state.storage.fs.memory-threshold", checkpointing + "data-inline-threshold", "20 KB", "7 KB"},
		{"state.storage.fs.write-buffer-size", checkpointing + "write-buffer-size", "64 KB", "7 KB"},
		{"state.checkpoint.cleaner.parallel-mode", checkpointing + "cleaner.parallel-mode", "true", "false"},
		{"execution.savepoint.path", recovery + "path", "", "/s"},
		{"execution.savepoint-restore-mode", recovery + "claim-mode", "NO_CLAIM", "CLAIM"},
		{"execution.savepoint.ignore-unclaimed-state", recovery + "ignore-unclaimed-state", "false", "true"},
		{"state.backend.local-recovery", recovery + "from-local", "true", "false"},
		{"state.backend.changelog.enabled", "state.changelog.enabled", "true", "false"},
		{dfs + "batch.persist-delay", dfs + "persist-delay", "10 ms", "7 s"},
		{dfs + "batch.persist-size-threshold", dfs + "persist-size-threshold", "10 MB", "7 KB"},
		{dfs + "upload.buffer-size", dfs + "upload-buffer-size", "1 MB", "7 KB"},
		{dfs + "upload.num-threads", dfs + "num-upload-threads", "5", "7"},
		{dfs + "upload.max-in-flight", dfs + "in-flight-data-limit", "100 MB", "7 KB"},
		{dfs + "upload.retry-policy", dfs + "retry-policy", "fixed", "none"},
		{dfs + "upload.timeout", dfs + "upload-timeout", "1 s", "7 s"},
		{dfs + "upload.max-attempts", dfs + "retry-max-attempts", "3", "7"},
		{dfs + "upload.next-attempt-delay", dfs + "retry-delay-after-failure", "500 ms", "7 s"},
		{dfs + "discard.num-threads", dfs + "num-discard-threads", "1", "7"},
		{dfs + "download.local-cache.idle-timeout-ms", dfs + "cache-idle-timeout", "10 min", "7 s"},
		{"s3.path.style.access", "s3.path-style-access", "false", "true"},
	} {
		s := Defaults()
		before, err := s.Show(c.key)
		require.NoError(t, err)
		assert.Contains(t, mustSet(t, s, c.alias, c.after, AtStartup), fmt.Sprintf("name for %q", c.key))
		after, err := s.Show(c.key)
		require.NoError(t, err)
		assert.Equal(t, [2]string{c.before, c.after}, [2]string{before, after}, c.key)
	}
}

func TestOnlyABooleanEndsInEnabled(t *testing.T) {
	for _, row := range table {
		assert.False(t, strings.HasSuffix(row.name, ".enabled") && row.typeName != "boolean", row.name)
	}
}

func TestSecretsAreNeverWrittenOut(t *testing.T) {
	const value = "hunter2"
	for name, key := range map[string]Key[string]{
		"s3.access-key": S3AccessKey, "s3.access.key": S3AccessKey, "s3.secret-key": S3SecretKey, "s3.secret.key": S3SecretKey,
	} {
		s := Defaults()
		notice := mustSet(t, s, name, value, AtStartup)
		assert.Equal(t, value, key.Get(s))
		shown, err := s.Show(name)
		require.NoError(t, err)
		assert.Equal(t, "********", shown)
		assert.NotContains(t, fmt.Sprint(notice, s.All(), s.Changed(Defaults())), value)

		_, inSession := s.Set(name, value, InSession)
		_, tooLong := s.Set(name, strings.Repeat(value, 1000), AtStartup)
		_, misspelt := s.Set(name+"s", value, AtStartup)
		_, _, anchor := load(t, name+": *"+value)
		_, _, twice := load(t, name+": "+value+"\n"+name+": "+value)
		_, _, noSpace := load(t, name+":"+value)
		for _, err := range []error{inSession, tooLong, misspelt, anchor, twice, noSpace} {
			require.Error(t, err)
			assert.NotContains(t, err.Error()+sqlerr.From(err).HintText, value)
		}
	}
}

func TestAJobDoesNotKeepHowItWasFirstRestored(t *testing.T) {
	s := Defaults()
	for key, value := range map[string]string{
		RecoveryPath.Name(): "/s", ClaimMode.Name(): Claim, IgnoreUnclaimedState.Name(): "true",
		RecoverFromLocal.Name(): "false", SavepointDir.Name(): "s3://b/s",
	} {
		mustSet(t, s, key, value, InSession)
	}
	assert.Equal(t, "/s", RecoveryPath.Get(s))
	assert.Equal(t, map[string]string{RecoverFromLocal.Name(): "false", SavepointDir.Name(): "s3://b/s"}, s.Changed(Defaults()))
}

func TestAFileGivesAListAsASequenceOrWithCommas(t *testing.T) {
	for _, value := range []string{"[/a, /b]", "/a,/b", "\n  - /a\n  - file:///b"} {
		s, _, err := load(t, "execution.checkpointing.local-backup.dirs: "+value)
		require.NoError(t, err)
		assert.Equal(t, []string{"/a", "/b"}, LocalBackupDirs.Get(s))
		assert.Empty(t, s.Changed(Defaults()))
	}
}
