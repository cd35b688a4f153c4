package file_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/file"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/csv"
	"github.com/asofdb/asof/connector/format/debezium"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/connector/format/raw"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var filesystem = file.Connector(format.Set{json.Format, debezium.JSON, csv.Format, raw.Format})

// fixture is a table over the directory "data" of a file root.
type fixture struct {
	require.TestingT
	env       connector.Env
	table     connector.Table
	batchSize int
}

func newFixture(t testing.TB) *fixture {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	return &fixture{
		TestingT: t, env: connector.Env{FileRoot: root, MaxRecordSize: 16 << 20}, batchSize: 1000,
		table: connector.Table{Columns: []connector.Column{Column("n", Int8)}, Options: connector.Options{"path": "data", "format": "json"}},
	}
}

func (f *fixture) path(name string) string { return filepath.Join(f.env.FileRoot, "data", name) }

func (f *fixture) put(name, content string) {
	require.NoError(f, os.MkdirAll(filepath.Dir(f.path(name)), 0o777))
	require.NoError(f, os.WriteFile(f.path(name), []byte(content), 0o666))
}

func (f *fixture) source() (connector.Source, connector.ReadSpec) {
	s, err := filesystem.Source(f.table, f.env)
	require.NoError(f, err)
	return s, connector.ReadSpec{Columns: All(len(f.table.Columns)), BatchSize: f.batchSize}
}

func (f *fixture) start() ([]connector.Partition, error) {
	s, spec := f.source()
	return s.Start(context.Background(), spec)
}

// result is what some chunks held. A reject is its position, reason and payload.
type result struct {
	rows    []string
	rejects [][3]string
}

func (r *result) add(chunk connector.Chunk) {
	b := new(vector.Batch)
	chunk.Decode(b)
	r.rows = append(r.rows, Rows(b)...)
	for _, reject := range b.Rejects {
		position, payload := chunk.Describe(reject.Record)
		r.rejects = append(r.rejects, [3]string{position, sqlerr.OneLine(reject.Err), string(payload)})
	}
}

// read takes up to limit chunks from a new reader, and moves positions past them.
func (f *fixture) read(positions []connector.Partition, limit int, into *result) (ended bool, err error) {
	s, spec := f.source()
	r, err := s.Open(spec, positions)
	require.NoError(f, err)
	defer r.Close()
	left := map[string]*connector.Partition{}
	for i := range positions {
		if !positions[i].Ended() {
			left[positions[i].Name] = &positions[i]
		}
	}
	for ; len(left) > 0 && limit > 0; limit-- {
		chunk, err := r.Read(context.Background())
		if err != nil {
			return false, err
		}
		require.LessOrEqual(f, chunk.Len(), f.batchSize)
		into.add(chunk)
		after := chunk.After()
		if *left[after.Name] = after; after.Ended() {
			delete(left, after.Name)
		}
		chunk.Release()
	}
	return len(left) == 0, nil
}

func (f *fixture) readAll() (all result) {
	positions, err := f.start()
	require.NoError(f, err)
	_, err = f.read(positions, 1<<30, &all)
	require.NoError(f, err)
	return all
}

func lines(numbers ...int) string {
	var text strings.Builder
	for _, n := range numbers {
		fmt.Fprintf(&text, "{\"n\":%d}\n", n)
	}
	return text.String()
}

func TestUntidyLinesAreReadAndBadOnesLocated(t *testing.T) {
	f := newFixture(t)
	f.put("a", "\ufeff\r\n{\"n\":1}\r\n \t\n\n{\"n\":x}\r\n {\"n\":2}")
	got := f.readAll()
	assert.Equal(t, []string{"1", "2"}, got.rows)
	assert.Equal(t, [][3]string{{"data/a, line 5, byte 18", `invalid JSON at byte 6: expected a value, found "x}"`, `{"n":x}`}}, got.rejects)
}

func TestFactFilesTakeTurnsAndKeyedOnesGoInOrder(t *testing.T) {
	f := newFixture(t)
	f.batchSize = 1
	for name, content := range map[string]string{
		"b": lines(5, 6), "a/x": lines(3, 4), "a.json": lines(1, 2), "empty": "", ".hidden": "x", "_SUCCESS": "x", "_tmp/c": "x",
	} {
		f.put(name, content)
	}
	assert.Equal(t, result{rows: []string{"1", "3", "5", "2", "4", "6"}}, f.readAll())
	f.table.Key = []int{0}
	assert.Equal(t, result{rows: []string{"+I 1", "+I 2", "+I 3", "+I 4", "+I 5", "+I 6"}}, f.readAll())
}

func TestManyFilesNeedFewDescriptors(t *testing.T) {
	f := newFixture(t)
	f.batchSize = 1
	for i := range 200 {
		f.put(fmt.Sprint(i), lines(i, i))
	}
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 64, Max: limit.Max}))
	defer func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()
	rows := f.readAll().rows
	require.Len(t, rows, 400)
	assert.Equal(t, rows[:200], rows[200:])
}

func TestBatchSizesLongLinesAndRestartsChangeNothing(t *testing.T) {
	f := newFixture(t)
	rapid.Check(t, func(t *rapid.T) {
		f.TestingT, f.batchSize = t, rapid.SampledFrom([]int{1, 3, 1000}).Draw(t, "batch")
		limit := rapid.SampledFrom([]int{20, 5000, 300 << 10}).Draw(t, "limit")
		f.env.MaxRecordSize = limit
		var want result
		text := []byte(rapid.SampledFrom([]string{"", "\ufeff"}).Draw(t, "mark"))
		n := rapid.IntRange(0, 12).Draw(t, "lines")
		for i := range n {
			length := rapid.SampledFrom([]int{10, 10, 17, limit - 1, limit, limit + 1, 2*limit + 7}).Draw(t, "length")
			if text = fmt.Appendf(text, "{\"n\":%*d}", length-6, i); length > limit {
				want.rejects = append(want.rejects, [3]string{})
			} else {
				want.rows = append(want.rows, fmt.Sprint(i))
			}
			if i < n-1 || rapid.Bool().Draw(t, "final newline") {
				text = append(text, rapid.SampledFrom([]string{"\n", "\r\n", "\n\n"}).Draw(t, "newline")...)
			}
		}
		f.put("a", rapid.SampledFrom([]func(string) string{strings.Clone, strings.Clone, zipped}).Draw(t, "packing")(string(text)))

		positions, err := f.start()
		require.NoError(t, err)
		var got result
		for ended := false; !ended; {
			ended, err = f.read(positions, rapid.IntRange(1, 6).Draw(t, "chunks"), &got)
			require.NoError(t, err)
		}
		require.Equal(t, want.rows, got.rows)
		require.Len(t, got.rejects, len(want.rejects))
		for _, reject := range got.rejects {
			require.Contains(t, reject[1], "limits.record-size")
			require.Contains(t, reject[2], `{"n":`)
			require.LessOrEqual(t, len(reject[2]), 4096)
		}
	})
}

func TestResumingChecksThatTheFileIsTheSame(t *testing.T) {
	padding := strings.Repeat("\n", 20000)
	for content, want := range map[string]string{
		lines(1) + padding + lines(2, 3): "",
		lines(1) + padding:               `file "data/a" was truncated`,
		lines(7) + padding + lines(2):    `file "data/a" was replaced`,
		lines(1) + padding + lines(7):    `file "data/a" was replaced`,
	} {
		f := newFixture(t)
		f.batchSize = 1
		f.put("a", lines(1)+padding+lines(2))
		positions, err := f.start()
		require.NoError(t, err)
		var got result
		_, err = f.read(positions, 1, &got)
		require.NoError(t, err)

		f.put("a", content)
		if _, err = f.read(positions, 100, &got); want != "" {
			assert.ErrorContains(t, err, want)
		} else if assert.NoError(t, err) {
			assert.Equal(t, []string{"1", "2"}, got.rows, "lines added after the start are not read")
		}
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	for want, prepare := range map[string]func(f *fixture){
		`path "data" does not exist`:       func(f *fixture) { require.NoError(f, os.RemoveAll(f.path(""))) },
		`"data/x" is compressed with zstd`: func(f *fixture) { f.put("x", "\x28\xb5\x2f\xfd") },
		`"data/x" is a zip archive`:        func(f *fixture) { f.put("x", "PK\x03\x04") },
		`"data/x" is cut short`:            func(f *fixture) { f.put("x", "\x1f\x8b\x08\x00") },
		`inside the field "data"`:          func(f *fixture) { f.put("x", `{"next": "n", "data": [{"n": 1}]}`) },
		`"data/x" is not a regular file`:   func(f *fixture) { require.NoError(f, syscall.Mkfifo(f.path("x"), 0o666)) },
		`"data/x" leads outside`:           func(f *fixture) { require.NoError(f, os.Symlink(t.TempDir(), f.path("x"))) },
		`a directory that holds it`:        func(f *fixture) { require.NoError(f, os.Symlink(".", f.path("x"))) },
	} {
		f := newFixture(t)
		f.put("a", lines(1))
		prepare(f)
		_, err := f.start()
		assert.ErrorContains(t, err, want)
	}
}

func TestPatternsChooseFiles(t *testing.T) {
	f := newFixture(t)
	for i, name := range []string{"a.json", "b.txt", "d/c.json", "d/e/f.json", "d/_g.json", "x [1]/h.json", ".t/i.json"} {
		f.put(name, lines(i))
	}
	for path, want := range map[string]string{
		"data/*.json": "0", "data/?.[jt]*": "0 1", "data/*/*.json": "2 5", "data/**/*.json": "0 2 3 5", "data/d/**": "2 3", "d*/d": "2 3",
		"data/d/_*": "4", "data/x [1]": "5", "data/x [1]/*": "5", "data/**/**/f.json": "3", f.path("*.txt"): "1",
	} {
		f.table.Options["path"] = path
		assert.Equal(t, want, strings.Join(f.readAll().rows, " "), path)
	}
	f.table.Options["path"], f.table.Options["source.path.regex-pattern"] = "data", `.*/[bc]\.\w+`
	assert.Equal(t, []string{"1", "2"}, f.readAll().rows)
	for path, want := range map[string]string{"data/*.csv": "no file matches", "none/*": `"none" does not exist`, "../*": "outside the file root"} {
		f.table.Options["path"] = path
		_, err := f.start()
		assert.ErrorContains(t, err, want)
	}
}

func TestAnEmptyDirectoryHasEnded(t *testing.T) {
	f := newFixture(t)
	f.put(".keep", "")
	positions, err := f.start()
	require.NoError(t, err)
	assert.Empty(t, positions)

	s, spec := f.source()
	r, err := s.Open(spec, positions)
	require.NoError(t, err)
	defer r.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	_, err = r.Read(ctx)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestAFileGivesItsMetadataAndItsEnd(t *testing.T) {
	f := newFixture(t)
	f.put("a.json", lines(1))
	require.NoError(t, os.Chtimes(f.path("a.json"), time.Time{}, time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)))
	f.table.Options["path"] = "file://" + f.path("a.json")
	f.table.Columns = append(f.table.Columns, Metadata("file.path", Text), Metadata("file.name", Text), Metadata("file.size", Int4),
		Metadata("file.modification-time", Scaled(types.Timestamptz, 3)))
	assert.Equal(t, []string{"1|" + f.path("a.json") + "|a.json|8|2026-01-02 03:04:05+00"}, f.readAll().rows)

	positions, err := f.start()
	require.NoError(t, err)
	s, spec := f.source()
	r, err := s.Open(spec, positions)
	require.NoError(t, err)
	defer r.Close()
	ends, err := r.Ends(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []connector.End{{Start: positions[0], Offset: 8}}, ends)
}

func TestOptionsAreChecked(t *testing.T) {
	check := func(options connector.Options) ([]string, error) {
		f := newFixture(t)
		maps.Copy(f.table.Options, options)
		maps.DeleteFunc(f.table.Options, func(_, value string) bool { return value == "" })
		return filesystem.Check(f.table, f.env)
	}
	for want, options := range map[string]connector.Options{
		"needs the option 'path'":                            {"path": ""},
		"needs the option 'format'":                          {"format": "", "json.timestamp-unit": "s"},
		"unknown option 'formt'":                             {"format": "", "formt": "json"},
		"unknown format 'orc'":                               {"format": "orc"},
		"invalid value '0 s'":                                {"source.monitor-interval": "0 s"},
		"needs 'source.monitor-interval'":                    {"source.last-line-wait": "1 s"},
		"invalid value 'klingon'":                            {"source.charset": "klingon"},
		"invalid value '('":                                  {"source.path.regex-pattern": "("},
		"cannot be told apart in a file":                     {"format": "raw"},
		"unknown option 'debezium-json.schema-include'":      {"debezium-json.schema-include": "true"},
		"invalid value 'h' for option 'json.timestamp-unit'": {"json.timestamp-unit": "h"},
	} {
		_, err := check(options)
		assert.ErrorContains(t, err, want)
	}
	notices, err := check(connector.Options{"format": "debezium-json", "debezium-json.schema-include": "true"})
	require.NoError(t, err)
	assert.Equal(t, []string{"option 'debezium-json.schema-include' has no effect: a schema is detected in each message"}, notices)
}

func BenchmarkRead(b *testing.B) {
	const rows = 20_000
	f := newFixture(b)
	f.batchSize = 1024
	f.put("a", strings.Repeat(`{"n":1,"rest":"`+strings.Repeat("x", 128)+"\"}\n", rows))
	positions, err := f.start()
	require.NoError(b, err)
	s, spec := f.source()
	PerRow(b, rows, func() {
		r, err := s.Open(spec, positions)
		require.NoError(b, err)
		defer r.Close()
		for ended := false; !ended; {
			chunk, err := r.Read(b.Context())
			require.NoError(b, err)
			ended = chunk.After().Ended()
			chunk.Release()
		}
	})
}
