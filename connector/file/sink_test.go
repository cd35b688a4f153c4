package file_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/file"
	"github.com/asofdb/asof/connector/format"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/sqltests/simdisk"
)

var job = connector.WriteSpec{Job: "j", Run: "r1"}

func (f *fixture) writer(spec connector.WriteSpec) connector.Writer {
	s, err := filesystem.Sink(f.table, f.env)
	require.NoError(f, err)
	require.NoError(f, s.Prepare(context.Background(), spec))
	w, err := s.Open(spec)
	require.NoError(f, err)
	return w
}

func (f *fixture) write(w connector.Writer, numbers ...int) {
	var rows [][]string
	for _, n := range numbers {
		rows = append(rows, []string{fmt.Sprint(n)})
	}
	b := Batch(f.table.Columns, rows...)
	w.Encode(b)
	_, err := w.Write(context.Background(), b)
	require.NoError(f, err)
}

func (f *fixture) cut(w connector.Writer, epoch uint64) connector.Output {
	data, err := w.Cut()(context.Background())
	require.NoError(f, err)
	return connector.Output{Epoch: epoch, Data: data}
}

func (f *fixture) glob(pattern string) []string {
	paths, err := filepath.Glob(f.path(pattern))
	require.NoError(f, err)
	return paths
}

// visible returns the published files, one after another in the order of their names.
func (f *fixture) visible() (text string) {
	for _, path := range f.glob("[^.]*") {
		content, err := os.ReadFile(path)
		require.NoError(f, err)
		require.NotEmpty(f, content)
		text += string(content)
	}
	return text
}

func TestRowsAppearOnlyWhenPublished(t *testing.T) {
	f := newFixture(t)
	w := f.writer(job)
	f.write(w)
	assert.Nil(t, f.cut(w, 1).Data)
	f.write(w, 1, 2)
	f.write(w, 3)
	out := f.cut(w, 1)
	f.write(w, 4)
	assert.Empty(t, f.visible())

	for range 2 {
		require.NoError(t, w.Publish(t.Context(), out))
		assert.Equal(t, lines(1, 2, 3), f.visible())
	}
	w.Close()
	assert.Equal(t, []string{f.path("part-r1-0000000001.json")}, f.glob("*"))
	assert.Equal(t, []string{"1", "2", "3"}, f.readAll().rows)
}

func TestCrashesAtAnyPointLoseAndRepeatNothing(t *testing.T) {
	f := newFixture(t)
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		f.TestingT = t
		require.NoError(t, os.RemoveAll(f.path("")))
		var saved connector.Recovery // with savedRows, the durable checkpoint
		savedRows := 0
		for range 3 {
			w, rows := f.writer(job), savedRows
			defer w.Close()
			f.write(w, rows)
			rows++
			published, err := w.Recover(ctx, saved)
			require.NoError(t, err)
			require.Len(t, f.glob("[^.]*"), int(published))
			for _, step := range rapid.SliceOfN(rapid.SampledFrom([]string{"write", "checkpoint", "publish", "cut and crash"}), 0, 5).Draw(t, "steps") {
				next := saved.Confirmed + uint64(len(saved.Pending)) + 1
				if step == "write" {
					f.write(w, rows)
					rows++
				} else if step == "publish" && published+1 < next {
					require.NoError(t, w.Publish(ctx, saved.Pending[published-saved.Confirmed]))
					published++
				} else if step == "checkpoint" {
					saved, savedRows = connector.Recovery{Confirmed: published, Pending: saved.Pending[published-saved.Confirmed:]}, rows
					if out := f.cut(w, next); out.Data != nil {
						saved.Pending = append(saved.Pending, out)
					}
				} else if step == "cut and crash" {
					f.cut(w, next)
					break
				}
			}
		}
		w := f.writer(job)
		defer w.Close()
		published, err := w.Recover(ctx, saved)
		require.NoError(t, err)
		for _, out := range saved.Pending[published-saved.Confirmed:] {
			require.NoError(t, w.Publish(ctx, out))
		}
		require.Equal(t, lines(All(savedRows)...), f.visible())
		require.Empty(t, f.glob(".*"))
	})
}

func TestRecoverySparesOtherRunsAndALaterWriter(t *testing.T) {
	f := newFixture(t)
	old, other, later := f.writer(job), f.writer(connector.WriteSpec{Job: "k", Run: "r1.x"}), f.writer(job)
	defer other.Close()
	defer later.Close()
	f.write(other, 1)
	_, err := old.Recover(t.Context(), connector.Recovery{CheckClaim: func(context.Context) error {
		f.write(later, 2) // it takes over just after the claim was seen to hold
		return nil
	}})
	require.NoError(t, err)
	assert.Len(t, f.glob(".*"), 2)

	fenced := errors.New("fenced")
	_, err = old.Recover(t.Context(), connector.Recovery{CheckClaim: func(context.Context) error { return fenced }})
	assert.ErrorIs(t, err, fenced)
	assert.Len(t, f.glob(".*"), 2)
}

func TestALostOrDamagedFileFailsRecovery(t *testing.T) {
	for want, damage := range map[string]func(f *fixture, staged string){
		"is gone, and was not published":  func(f *fixture, staged string) { require.NoError(f, os.Remove(staged)) },
		"has 3 bytes, but 8 were written": func(f *fixture, staged string) { require.NoError(f, os.Truncate(staged, 3)) },
		"is there already":                func(f *fixture, _ string) { f.put("part-r1-0000000001.json", "x") },
	} {
		f := newFixture(t)
		w := f.writer(job)
		f.write(w, 1)
		out := f.cut(w, 1)
		w.Close()
		damage(f, f.glob(".*")[0])

		w = f.writer(job)
		_, err := w.Recover(t.Context(), connector.Recovery{Pending: []connector.Output{out}})
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, w.Publish(t.Context(), out), want)
	}
}

func TestTheStoredOutputKeepsItsForm(t *testing.T) {
	f := newFixture(t)
	w := f.writer(job)
	f.put(".part-r1.W-1.staged", lines(1))
	require.NoError(t, w.Publish(t.Context(), connector.Output{Epoch: 12, Data: []byte("\x01\x13.part-r1.W-1.staged\x10")}))
	assert.FileExists(t, f.path("part-r1-0000000012.json"))
	assert.ErrorContains(t, w.Publish(t.Context(), connector.Output{Data: []byte("\x02")}), "format version 2")
	assert.ErrorContains(t, w.Publish(t.Context(), connector.Output{Data: []byte("\x01\x04../x\x10")}), "damaged")
}

func TestAStatementThatFailsLeavesNothing(t *testing.T) {
	f := newFixture(t)
	w := f.writer(connector.WriteSpec{Run: "r1"})
	f.write(w, 1)
	f.cut(w, 1)
	w.Close()
	assert.Empty(t, f.glob("*"))
}

func TestAnUnfitDestinationIsRefused(t *testing.T) {
	f := newFixture(t)
	f.put("a", "")
	for path, want := range map[string]string{"data/a": "not a directory", "data/a/b": "not a directory", "../out": "outside the file root"} {
		f.table.Options["path"] = path
		s, err := filesystem.Sink(f.table, f.env)
		require.NoError(t, err)
		assert.ErrorContains(t, s.Prepare(t.Context(), job), want)
	}
	readOnly := json.Format
	readOnly.NewEncoder = nil
	_, err := file.Connector(format.Set{readOnly}).Sink(f.table, f.env)
	assert.ErrorContains(t, err, "can be read but not written")
}

func TestWhatACheckpointNamesSurvivesAPowerCut(t *testing.T) {
	f := newFixture(t)
	disk := simdisk.New()
	cutPower := func() connector.Writer {
		disk = disk.Synced()
		f.env.FS = disk
		return f.writer(job)
	}
	w := cutPower()
	f.write(w, 1, 2)
	pending := connector.Recovery{Pending: []connector.Output{f.cut(w, 1)}}
	for want := range uint64(2) {
		w = cutPower()
		published, err := w.Recover(t.Context(), pending)
		require.NoError(t, err)
		require.Equal(t, want, published)
		require.NoError(t, w.Publish(t.Context(), pending.Pending[0]))
	}
	info, err := disk.Stat(f.path("part-r1-0000000001.json"))
	require.NoError(t, err)
	assert.EqualValues(t, len(lines(1, 2)), info.Size())
	assert.NoDirExists(t, f.path(""))
}

func TestSettlingKeepsOtherStagedFilesUntilTheRunIsDropped(t *testing.T) {
	f := newFixture(t)
	w := f.writer(job)
	var outputs []connector.Output
	for epoch := range 3 {
		f.write(w, epoch)
		outputs = append(outputs, f.cut(w, uint64(epoch+1)))
	}
	require.NoError(t, w.Publish(t.Context(), outputs[0]))
	w.Close()
	require.NoError(t, os.Remove(f.path("part-r1-0000000001.json")))

	w = f.writer(job)
	published, err := w.Recover(t.Context(), connector.Recovery{Pending: outputs[:2], Settling: true})
	require.NoError(t, err)
	assert.EqualValues(t, 1, published)
	require.NoError(t, w.Publish(t.Context(), outputs[1]))
	w.Close()
	assert.Len(t, f.glob(".*"), 1)

	f.put(".part-r2.W-1.staged", lines(9))
	s, err := filesystem.Sink(f.table, f.env)
	require.NoError(t, err)
	require.NoError(t, s.(interface {
		Discard(context.Context, connector.WriteSpec) error
	}).Discard(t.Context(), job))
	assert.Equal(t, []string{f.path(".part-r2.W-1.staged"), f.path("part-r1-0000000002.json")}, f.glob("*"))
}
