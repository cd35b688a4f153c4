package process

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/checkpoint/storage/storagetest"
)

func TestLocalCheckpointsOutliveTheirServers(t *testing.T) {
	t.Parallel()
	OutliveServers(t, t.TempDir())
}

func TestServeRefusesABucketThatIsNotThere(t *testing.T) {
	t.Parallel()
	args := []string{"serve", "--listen", "127.0.0.1:0", "--set", "execution.checkpointing.dir=s3://absent/asof"}
	for _, setting := range storagetest.StartS3(t).Settings() {
		args = append(args, "--set", setting)
	}
	require.Contains(t, Run(t, 1, t.TempDir(), args...).Stderr(), `has no bucket "absent"`)
}

func TestRunThatWasReplacedExitsWithOne(t *testing.T) {
	t.Parallel()
	dir := directory(t, "s.sql", "CREATE TABLE t (n INT); CREATE MATERIALIZED VIEW v AS SELECT n FROM t; SELECT 'ready'")
	old := Start(t, dir, "run", "s.sql", "--set", "execution.checkpointing.dir=shared")
	old.AwaitStdout("ready")
	c := Serve(t, dir, "--set", "execution.checkpointing.dir=shared").Connect()
	require.Equal(t, 1, old.Wait())
	require.Regexp(t, `(?m)^ERROR: this process has stopped itself: another process has taken over .*shared.*\nHINT: `, old.Stderr())
	require.Equal(t, []string{"1"}, c.Query("INSERT INTO t VALUES (1); SELECT n FROM v"))
}

// checkpointed returns a directory in which a server has left a table and a
// view, both with materialized state and a changelog.
func checkpointed(t *testing.T) (dir string) {
	dir = t.TempDir()
	p := Serve(t, dir, "--set", "execution.checkpointing.data-inline-threshold=64b", "--set", "state.changelog.periodic-materialize.max-size=8KB")
	c := p.Connect()
	c.Query(fmt.Sprintf(`CREATE TABLE t (n INT, s TEXT); CREATE MATERIALIZED VIEW v AS SELECT n, s FROM t;
		INSERT INTO t VALUES (1, '%s'); FLUSH`, strings.Repeat("x", 10_000)))
	n := 1
	until(t, "both to be materialized", func() bool {
		n++
		return len(c.Query(fmt.Sprintf("INSERT INTO t VALUES (%d, '%s'); FLUSH;", n, strings.Repeat("y", 100))+
			"SELECT id FROM asof.checkpoints WHERE materialized_bytes = 0")) == 0
	})
	p.Terminate()
	return dir
}

func TestInspectShowsWhatACheckpointHolds(t *testing.T) {
	t.Parallel()
	dir := directory(t, "s.sql", doubling(""), "in/a.json", "{\"n\":1}\n{\"n\":2}\n")
	Run(t, 0, dir, "run", "--data-dir", "data", "s.sql")
	printed := Run(t, 0, dir, "checkpoint", "inspect", "data/checkpoints").Stdout()
	for _, want := range []string{`(?m)^tables: checkpoint \d+$`, `(?m)^jobs/\d+: checkpoint \d+$`, `name dst`, `read 2, emitted 2`, `a\.json at offset 16`} {
		require.Regexp(t, want, printed)
	}
	manifest := regexp.MustCompile(`path +(\S+)`).FindStringSubmatch(printed)[1]
	require.Regexp(t, `^sound: 1 checkpoint, in 1 file of \d+ bytes\n$`, Run(t, 0, dir, "checkpoint", "verify", manifest).Stdout())
	require.Contains(t, Run(t, 1, dir, "checkpoint", "verify", "absent").Stderr(), "absent")
}

func TestVerifyAndServeNameADamagedFile(t *testing.T) {
	t.Parallel()
	sound := checkpointed(t)
	// The last checkpoint of a series is what a server restores.
	last := map[string]string{}
	for block := range strings.SplitSeq(Run(t, 0, sound, "checkpoint", "inspect", "--files", "asof-data/checkpoints").Stdout(), "\n\n") {
		series, _, _ := strings.Cut(block, ":")
		last[series] = block
	}
	// One file of each kind in each series stands for the rest, which the tests of the package checkpoint go through.
	files, kinds := map[string]string{}, []string(nil)
	for series, block := range last {
		for _, match := range regexp.MustCompile(`(?m)^  file +(.*)$`).FindAllStringSubmatch(block, -1) {
			files[series+filepath.Ext(match[1])], kinds = match[1], append(kinds, filepath.Ext(match[1]))
		}
	}
	require.Subset(t, kinds, []string{".manifest", ".base", ".file", ".log"})

	for kind, file := range files {
		for name, damage := range map[string]func(path string, data []byte) error{
			"flipped": func(path string, data []byte) error {
				data[len(data)/2] ^= 1
				return os.WriteFile(path, data, 0o600)
			},
			"truncated": func(path string, data []byte) error { return os.WriteFile(path, data[:len(data)-1], 0o600) },
			"deleted":   func(path string, _ []byte) error { return os.Remove(path) },
		} {
			t.Run(kind+"/"+name, func(t *testing.T) {
				// The local backup stays behind, or a restore would take the file from there.
				dir, checkpoints := t.TempDir(), filepath.Join("asof-data", "checkpoints")
				require.NoError(t, os.CopyFS(filepath.Join(dir, checkpoints), os.DirFS(filepath.Join(sound, checkpoints))))
				data, err := os.ReadFile(filepath.Join(dir, file))
				require.NoError(t, err)
				require.NoError(t, damage(filepath.Join(dir, file), data))

				require.Contains(t, Run(t, 1, dir, "checkpoint", "verify", checkpoints).Stderr(), file)
				if strings.HasPrefix(kind, "tables") {
					require.Contains(t, Run(t, 1, dir, "serve", "--listen", "127.0.0.1:0").Stderr(), file)
					return
				}
				p := Serve(t, dir)
				p.AwaitStderr("the job has failed.*" + regexp.QuoteMeta(file))
				c := p.Connect()
				_, err = c.Try("FLUSH")
				require.ErrorContains(t, err, file)
				require.True(t, slices.Contains(c.Query("SELECT n FROM t"), "1"), "the rest of the server works")
			})
		}
	}
}
