package process

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) { Main(m) }

// directory returns a new one that holds the given names and contents, in pairs.
func directory(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		write(t, dir, files[i], files[i+1])
	}
	return dir
}

func write(t *testing.T, dir, name, content string) {
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
}

// doubling is a job from the directory "in" to the directory "out".
func doubling(sourceOptions string) string {
	return `CREATE TABLE src (n INT) WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'json'` + sourceOptions + `);
CREATE TABLE dst (n INT) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json');
INSERT INTO dst SELECT n * 2 FROM src;
`
}

func TestRunPrintsOnlyQueryResultsAndLeavesNothing(t *testing.T) {
	t.Parallel()
	dir := directory(t, "s.sql", "CREATE TABLE t (id INT, name TEXT); INSERT INTO t VALUES (1, 'one'), (200, NULL); SELECT * FROM t ORDER BY id")
	p := Run(t, 0, dir, "run", "s.sql")
	require.Equal(t, " id  | name\n-----+------\n   1 | one\n 200 |\n(2 rows)\n\n", p.Stdout())
	require.Empty(t, p.Stderr())
	require.Equal(t, []string{"s.sql"}, names(t, dir))
	require.Empty(t, names(t, p.TempDir))
}

func TestRunShowsWhereAScriptIsWrong(t *testing.T) {
	t.Parallel()
	dir := directory(t, "s.sql", "CREATE TABLE t (amount INT);\nSELECT 'é', amont FROM t;\n")
	for _, args := range [][]string{{"run", "s.sql"}, {"run", "--check", "s.sql"}} {
		require.Regexp(t, `^s.sql:2:13: ERROR: .*"amont".* \(SQLSTATE 42703\)\n    SELECT 'é', amont FROM t;\n {16}\^\nHINT: .*amount`,
			Run(t, 1, dir, args...).Stderr())
	}
}

func TestMistakesOnTheCommandLineExitWithTwo(t *testing.T) {
	t.Parallel()
	dir := directory(t, "s.sql", "SELECT 1", "bad.yaml", "limits:\n  colums: 3\n")
	for args, want := range map[string]string{
		"srve":                                   `unknown command "srve"`,
		"run":                                    "asof run --help",
		"run s.sql --fast":                       "unknown flag: --fast",
		"run missing.sql":                        "missing.sql",
		"run s.sql --set limits.columns":         "KEY=VALUE",
		"run s.sql --set limits.colums=3":        `Perhaps you meant "limits.columns"`,
		"run s.sql --set limits.columns=many":    "limits.columns",
		"run s.sql --config bad.yaml":            "limits.colums",
		"run s.sql --file-root=":                 "cannot be empty",
		"run s.sql --file-root s.sql":            "not a directory",
		"run s.sql --cpu-profile missing/p":      "--cpu-profile",
		"serve --listen 127.0.0.1:0 --set a.b=1": `"a.b"`,
		"broker --listen 127.0.0.1":              "Give a host and a port",
		"checkpoint":                             "inspect PATH",
		"checkpoint check .":                     `unknown command "check"`,
		"checkpoint verify":                      "asof checkpoint verify --help",
		"checkpoint verify hdfs:///x":            "not supported",
	} {
		require.Contains(t, Run(t, 2, dir, strings.Fields(args)...).Stderr(), want, args)
	}
}

func TestSetOverridesTheConfigFile(t *testing.T) {
	t.Parallel()
	dir := directory(t, "s.sql", "SELECT name, value FROM asof.settings", "c.yaml", "limits:\n  columns: 70\n  connections: 80\n")
	p := Run(t, 0, dir, "run", "s.sql", "--set", "limits.columns=90", "--config", "c.yaml", "--set", "taskmanager.numberOfTaskSlots=2")
	require.Regexp(t, `limits.columns +\| 90\n`, p.Stdout())
	require.Regexp(t, `limits.connections +\| 80\n`, p.Stdout())
	require.Regexp(t, `(?i)NOTICE: .*taskmanager.numberOfTaskSlots`, p.Stderr())
}

func TestRunWithDeadLettersExitsWithThree(t *testing.T) {
	t.Parallel()
	dir := directory(t, "s.sql", doubling(""), "in/a.json", "{\"n\":1}\n{broken\n{\"n\":2}\n")
	p := Run(t, 3, dir, "run", "s.sql")
	require.Contains(t, p.Stderr(), "1 dead letter:")
	require.Contains(t, p.Stderr(), "\n    {broken\n")
	require.Equal(t, []string{`{"n":2}`, `{"n":4}`}, published(t, filepath.Join(dir, "out")))
}

func TestRunWithAFailedJobExitsWithOne(t *testing.T) {
	t.Parallel()
	dir := directory(t, "s.sql", doubling(", 'on-error' = 'fail'"), "in/a.json", "{broken\n")
	require.Regexp(t, `ERROR: .*a\.json`, Run(t, 1, dir, "run", "s.sql").Stderr())
}

func TestRunSkipsWhatItAppliedAndRefusesAChange(t *testing.T) {
	t.Parallel()
	const start = "CREATE TABLE t (n INT);\nINSERT INTO t VALUES (1);\n"
	dir := directory(t,
		"first.sql", start,
		"longer.sql", start+"INSERT INTO t VALUES (2);\nSELECT n FROM t ORDER BY n;\n",
		"changed.sql", strings.Replace(start, "(1)", "(9)", 1))
	Run(t, 0, dir, "run", "--data-dir", "data", "first.sql")
	require.Equal(t, " n\n---\n 1\n 2\n(2 rows)\n\n", Run(t, 0, dir, "run", "--data-dir", "data", "longer.sql").Stdout())
	require.Contains(t, Run(t, 1, dir, "run", "--data-dir", "data", "changed.sql").Stderr(), "changed.sql:2:")
}

func TestRunStopsAtASignalAndResumesItsJob(t *testing.T) {
	t.Parallel()
	dir := directory(t, "s.sql", doubling(", 'source.monitor-interval' = '50 ms'"))
	out := filepath.Join(dir, "out")
	require.NoError(t, os.Mkdir(out, 0o755))
	var want []string
	for i, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		write(t, dir, fmt.Sprintf("in/%d.json", i), fmt.Sprintf("{\"n\":%d}\n", i))
		want = append(want, fmt.Sprintf(`{"n":%d}`, 2*i))
		// A new query at the end shows that the script has been run through.
		script, err := os.OpenFile(filepath.Join(dir, "s.sql"), os.O_APPEND|os.O_WRONLY, 0)
		require.NoError(t, err)
		_, err = fmt.Fprintf(script, "FLUSH;\nSELECT 'round %d';\n", i)
		require.NoError(t, err)
		require.NoError(t, script.Close())

		p := Start(t, dir, "run", "--data-dir", "data", "s.sql")
		p.AwaitStdout(fmt.Sprintf(`round %d\n\(1 row\)`, i))
		p.Signal(signal)
		require.Zero(t, p.Wait())
		require.ElementsMatch(t, want, published(t, out))
	}
}

func TestSecondSignalExitsAtOnce(t *testing.T) {
	t.Parallel()
	// The script is a pipe that stays open, so the first signal finds the process stuck reading it.
	dir := t.TempDir()
	path := filepath.Join(dir, "s.sql")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	p := Start(t, dir, "run", "s.sql")
	pipe, err := os.OpenFile(path, os.O_WRONLY, 0)
	require.NoError(t, err)
	defer pipe.Close()
	p.Signal(syscall.SIGINT)
	p.AwaitStderr("A second signal exits at once")
	p.Signal(syscall.SIGINT)
	require.Equal(t, 130, p.Wait())
}

func TestCheckRunsNothing(t *testing.T) {
	t.Parallel()
	dir := directory(t, "s.sql", doubling(""), "in/a.json", "{\"n\":1}\n")
	Run(t, 0, dir, "run", "--check", "--data-dir", "data", "s.sql")
	require.Equal(t, []string{"in", "s.sql"}, names(t, dir))
}

func TestFileRootBoundsRunOnlyWhenGiven(t *testing.T) {
	t.Parallel()
	dir := directory(t, "s.sql", readFrom(directory(t, "a.json", "{\"n\":42}\n")))
	require.Contains(t, Run(t, 0, dir, "run", "s.sql").Stdout(), " 42\n")
	require.Contains(t, Run(t, 1, dir, "run", "--file-root", ".", "s.sql").Stderr(), "SQLSTATE 42501")
}

func readFrom(path string) string {
	return "CREATE TABLE f (n INT) WITH ('connector' = 'filesystem', 'path' = '" + path + "', 'format' = 'json'); SELECT n FROM f"
}

func TestCPUProfileIsWrittenWhole(t *testing.T) {
	t.Parallel()
	dir := directory(t, "s.sql", "SELECT 1")
	Run(t, 0, dir, "run", "--cpu-profile", "run.pprof", "s.sql")
	Serve(t, dir, "--cpu-profile", "serve.pprof").Terminate()
	for _, name := range []string{"run.pprof", "serve.pprof"} {
		file, err := os.Open(filepath.Join(dir, name))
		require.NoError(t, err)
		defer file.Close()
		unzipped, err := gzip.NewReader(file)
		require.NoError(t, err)
		profile, err := io.ReadAll(unzipped)
		require.NoError(t, err)
		require.Contains(t, string(profile), "nanoseconds")
	}
}

func TestVersionNamesTheBuild(t *testing.T) {
	t.Parallel()
	for _, spelling := range []string{"version", "--version"} {
		require.Regexp(t, `^asof \S+ go1\.\S+ `+runtime.GOOS+"/"+runtime.GOARCH+"\n$", Run(t, 0, t.TempDir(), spelling).Stdout())
	}
}

func TestACommandSaysWhichArgumentItLacks(t *testing.T) {
	t.Parallel()
	require.Contains(t, Run(t, 2, t.TempDir(), "run").Stderr(), "asof run takes one argument, the path of a script, and was given 0")
}
