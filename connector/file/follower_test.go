package file_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/asofdb/asof/connector"
	. "github.com/asofdb/asof/connector/format/formattest"
)

// followed reads a followed directory as a job does.
type followed struct {
	*fixture
	reader connector.Reader
	at     connector.Partition
}

func follow(t testing.TB, options ...string) *followed {
	f := &followed{fixture: newFixture(t)}
	f.begin(options...)
	t.Cleanup(func() { f.reader.Close() })
	return f
}

func (f *followed) begin(options ...string) {
	f.table.Options["source.monitor-interval"] = "1 h"
	for i := 0; i < len(options); i += 2 {
		f.table.Options[options[i]] = options[i+1]
	}
	f.put(".keep", "")
	positions, err := f.start()
	require.NoError(f, err)
	f.at = positions[0]
	f.restart()
}

func (f *followed) restart() {
	if f.reader != nil {
		f.reader.Close()
	}
	s, spec := f.source()
	var err error
	f.reader, err = s.Open(spec, []connector.Partition{f.at})
	require.NoError(f, err)
}

func (f *followed) end() int64 {
	ends, err := f.reader.Ends(context.Background())
	require.NoError(f, err)
	return ends[0].Offset
}

// readTo takes up to limit chunks that lie before end.
func (f *followed) readTo(end int64, limit int) (got result, err error) {
	for ; f.at.Offset < end && limit > 0; limit-- {
		chunk, err := f.reader.Read(context.Background())
		if err != nil {
			return got, err
		}
		require.GreaterOrEqual(f, chunk.After().Offset, f.at.Offset)
		got.add(chunk)
		f.at = chunk.After()
		chunk.Release()
	}
	return got, nil
}

// expect reads to the present end. It wants the rows, and then after "!" a part of each reject.
func (f *followed) expect(want string) {
	got, err := f.readTo(f.end(), 1<<30)
	require.NoError(f, err)
	parts := strings.Split(want, "!")
	require.Equal(f, parts[0], strings.Join(got.rows, " "), got.rejects)
	require.Len(f, got.rejects, len(parts)-1)
	for i, part := range parts[1:] {
		require.Contains(f, fmt.Sprint(got.rejects[i]), part)
	}
}

func (f *fixture) add(name, text string) {
	file, err := os.OpenFile(f.path(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	require.NoError(f, err)
	defer file.Close()
	_, err = file.WriteString(text)
	require.NoError(f, err)
}

func (f *fixture) move(from, to string) { require.NoError(f, os.Rename(f.path(from), f.path(to))) }

func (f *fixture) remove(name string) { require.NoError(f, os.Remove(f.path(name))) }

func (f *fixture) age(name string, by time.Duration) {
	require.NoError(f, os.Chtimes(f.path(name), time.Time{}, time.Now().Add(-by)))
}

func TestNewFilesAndNewLinesAreReadOnce(t *testing.T) {
	f := follow(t)
	f.expect("")
	f.put("b", lines(2))
	f.put("a", lines(1))
	f.put("_tmp/c", lines(9))
	f.expect("1 2")
	f.add("a", lines(3)+`{"n":4`)
	f.put("sub/z.gz", zipped(lines(5)))
	f.expect("3 5")
	f.restart()
	f.age("b", time.Hour)
	f.expect("")
	f.add("a", "0}")
	f.expect("40")
	f.add("a", "\nbad\n")
	f.expect("!data/a, line 4, byte 25")
}

func TestAReaderListsByItself(t *testing.T) {
	f := follow(t, "source.monitor-interval", "1 ms")
	f.expect("")
	f.put("a", lines(1))
	got, err := f.readTo(f.at.Offset+1, 1)
	require.NoError(t, err)
	assert.Equal(t, []string{"1"}, got.rows)
}

func TestAChunkHoldsNothingNewerThanTheEndThatCoversIt(t *testing.T) {
	f := follow(t)
	f.put("a", lines(1))
	end := f.end()
	f.add("a", lines(2))
	got, err := f.readTo(end, 100)
	require.NoError(t, err)
	assert.Equal(t, []string{"1"}, got.rows)
	f.expect("2")
}

func TestALastLineWithNoEndIsNeverTakenOnAGuess(t *testing.T) {
	for wait, want := range map[string][2]string{
		"":        {"!set 'source.last-line-wait'", "5!the rest of a record"},
		"1 min":   {"2", "5!the rest of a record"},
		"forever": {"", "234 5"},
	} {
		options := []string{"format", "csv"}
		if wait != "" {
			options = append(options, "source.last-line-wait", wait)
		}
		f := follow(t, options...)
		f.put("a", "n\n1\n2")
		f.expect("1")
		f.expect("")
		f.age("a", time.Hour)
		f.expect(want[0])
		f.restart()
		f.expect("")
		f.add("a", "34\n5\n")
		f.expect(want[1])
	}
	f := follow(t, "format", "csv", "source.last-line-wait", "0 s")
	f.put("a", "1")
	f.expect("1")
	f.add("a", "\r\n2\r\n")
	f.expect("2")
}

func TestAHeldLineIsLookedAtAgainOnceTheFileHasRested(t *testing.T) {
	f := follow(t, "format", "csv", "source.last-line-wait", "30 ms", "source.monitor-interval", "5 ms")
	f.put("a", "n\n1")
	var got result
	for len(got.rows) == 0 {
		got, _ = f.readTo(1<<62, 1)
	}
	assert.Equal(t, result{rows: []string{"1"}}, got)
}

func TestAGzipFileThatStaysCutShortIsReported(t *testing.T) {
	f := follow(t)
	rest := zipped("2}\n")
	f.put("a", zipped(lines(1)+`{"n":`)+rest[:5])
	f.expect("1")
	f.age("a", time.Hour)
	f.expect("!cut short")
	f.expect("")
	f.add("a", rest[5:])
	f.expect("2")
}

func TestRenamedFilesAreNotReadAgain(t *testing.T) {
	f := follow(t)
	f.put("log", lines(1))
	f.expect("1")
	for n := 2; n <= 4; n++ {
		f.add("log", lines(n*10))
		for i := n - 2; i > 0; i-- {
			f.move(fmt.Sprint("log.", i), fmt.Sprint("log.", i+1))
		}
		f.move("log", "log.1")
		f.put("log", lines(n))
		f.expect(fmt.Sprint(n, n*10))
		f.restart()
	}
	f.put("x.tmp", lines(5))
	end := f.end()
	f.move("x.tmp", "x")
	got, err := f.readTo(end, 100)
	require.NoError(t, err)
	assert.Equal(t, result{rows: []string{"5"}}, got)
	f.expect("")

	f.move("x", ".away")
	f.expect("")
	f.move(".away", "x")
	f.expect("")
}

func TestAReplacedFileFailsTheJobUnlessItIsToBeReadAgain(t *testing.T) {
	padding := strings.Repeat("\n", 20000)
	for _, content := range []string{padding + lines(2) + padding, lines(2), padding + lines(2) + padding + padding} {
		f := follow(t)
		f.put("a", padding+lines(1)+padding)
		f.age("a", time.Hour)
		f.expect("1")
		f.put("a", content)
		_, err := f.readTo(f.end(), 100)
		require.ErrorContains(t, err, `"data/a" was replaced or truncated`)

		before := f.at
		f.table.Options["source.replaced-files"] = "reread"
		f.restart()
		f.expect("2")

		f.table.Options["source.replaced-files"], f.at = "fail", before
		f.move("a", "b")
		f.restart()
		f.expect("2")
	}
	f := follow(t)
	f.put("a", lines(1))
	f.expect("1")
	f.put(".new", lines(1, 2))
	f.move(".new", "a")
	f.expect("2")
}

func TestAFileThatVanishesUnreadIsABadRecord(t *testing.T) {
	f := follow(t)
	f.batchSize = 1
	f.restart()
	f.put("a", lines(1))
	f.expect("1")
	f.remove("a")
	f.expect("")
	f.put("a", lines(2, 3))
	f.put("b", lines(4))
	f.end()
	f.remove("b")
	f.expect(`2 3!"data/b" was removed before it was read to its end`)

	f.add("a", lines(5, 6))
	_, err := f.readTo(f.end(), 1)
	require.NoError(t, err)
	f.remove("a")
	f.restart()
	f.expect("!data/a, line 4, byte 24")
	f.expect("")

	require.NoError(t, os.RemoveAll(f.path("")))
	f.table.Options["path"] = "elsewhere"
	_, err = f.start()
	assert.ErrorContains(t, err, "does not exist")
}

func TestFilesWrittenInAnyPiecesGiveEachRowOnce(t *testing.T) {
	f := &followed{fixture: newFixture(t)}
	rapid.Check(t, func(t *rapid.T) {
		f.TestingT, f.batchSize = t, rapid.SampledFrom([]int{1, 1000}).Draw(t, "batch")
		require.NoError(t, os.RemoveAll(f.path("")))
		saved := rapid.SampledFrom(savedFiles).Draw(t, "file")
		f.describeOrders(saved.format, saved.option)
		f.begin("source.last-line-wait", "1 min")
		defer func() { f.reader.Close() }()
		var all result
		read := func(limit int) {
			got, err := f.readTo(f.end(), limit)
			require.NoError(t, err)
			all.rows, all.rejects = append(all.rows, got.rows...), append(all.rejects, got.rejects...)
		}
		name := "a"
		for text := saved.text; text != ""; {
			n := rapid.IntRange(1, min(len(text), 60)).Draw(t, "piece")
			f.add(name, text[:n])
			text = text[n:]
			switch read(rapid.IntRange(0, 3).Draw(t, "chunks")); rapid.IntRange(0, 5).Draw(t, "event") {
			case 0:
				f.restart()
			case 1:
				f.move(name, name+"x")
				name += "x"
			}
		}
		read(1 << 30)
		f.age(name, time.Hour)
		read(1 << 30)
		require.Equal(t, result{rows: cleanRows}, all)
	})
}

func TestThePositionStaysSmallAndKeepsItsForm(t *testing.T) {
	f := follow(t)
	for i := range 300 {
		f.put(fmt.Sprint(i), lines(i))
	}
	got, err := f.readTo(f.end(), 1<<30)
	require.NoError(t, err)
	require.Len(t, got.rows, 300)
	assert.Less(t, len(f.at.Identity), 300*80)

	f = follow(t)
	f.put("a", lines(1, 2))
	// Entry 1 is "data/a", of 8 bytes with this CRC-32C, read to their end.
	f.at.Identity = "\x01\x01\x06data/a\x00\x10\x00\x00\xd4\xa6\xef\xa9\x0d\x10\x02\x10\x00\x00\x02"
	f.restart()
	f.expect("2")

	s, spec := f.source()
	f.at.Identity = "\x02"
	_, err = s.Open(spec, []connector.Partition{f.at})
	assert.ErrorContains(t, err, "format version 2")
	_, err = s.Open(spec, nil)
	assert.ErrorContains(t, err, "cannot be added or removed")
}

func BenchmarkListing(b *testing.B) {
	const files = 10_000
	f := follow(b)
	for i := range files {
		f.put(fmt.Sprintf("part-%010d.json", i), lines(i))
	}
	start := time.Now()
	_, err := f.readTo(f.end(), 1<<30)
	require.NoError(b, err)
	firstRead := time.Since(start)
	PerRow(b, files, func() {
		f.restart()
		f.end()
	})
	b.ReportMetric(float64(firstRead)/files, "first-read-ns/file")
	b.ReportMetric(float64(len(f.at.Identity))/files, "state-B/file")
}
