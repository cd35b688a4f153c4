package checkpoint

import (
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"path"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sqltests/simdisk"
)

// onOneDisk returns a config whose local backup is on the disk of its storage, and so is cloned with it.
func onOneDisk(disk vfs.FS) Config {
	c := testConfig(disk)
	c.State.FS, c.BackupDir = disk, "/backup"
	return with(c, config.CheckpointsRetained, 1)
}

// everyKind returns a disk, as a crash leaves it, with a checkpoint and a savepoint that use every kind of file.
func everyKind(t *testing.T) *simdisk.Disk {
	disk := simdisk.New()
	s, _ := open(t, with(onOneDisk(disk), config.MaterializeSize, 6000))
	set(s, "large", string(filler(6000)))
	materialize(t, s)
	for i := range pageSize + 2 {
		if i == pageSize {
			require.NoError(t, s.Close())
			s, _ = open(t, with(with(s.config, config.ChangelogCompression, true), config.ChangelogBasePath, "/logs"))
		}
		set(s, fmt.Sprint(i), string(filler(110)))
		commit(t, s, stepContents(i))
	}
	require.NoError(t, s.Pin().Savepoint(t.Context(), "/savepoint"))
	s.cleaner.work.Wait()
	require.NotEmpty(t, tree(t, disk, "/backup"))
	return disk.Copy()
}

// harms returns the ways to damage a file. Nil deletes it.
func harms(t *testing.T, good []byte, random *rand.Rand) [][]byte {
	cases := [][]byte{nil, {}, good[:len(good)-1], good[:headerSize], append(slices.Clone(good), 0)}
	for _, at := range []int{0, 4, 5, 6, 13, len(good) - 1, headerSize + random.IntN(len(good)-int(envelopeSize))} {
		cases = append(cases, slices.Clone(good))
		cases[len(cases)-1][at] ^= 1 << random.IntN(8)
	}
	other := testFolder() // a sound object of the right kind, but another one
	_, err := other.put(t.Context(), "x", kind(good[4]), []byte("\x00"))
	require.NoError(t, err)
	return append(cases, readRaw(t, other, "x"))
}

func TestDamageToAnyNeededFileIsNamedByVerifyAndByRestore(t *testing.T) {
	disk, random := everyKind(t), rand.New(rand.NewPCG(1, 2))
	for location, kindCount := range map[string]int{"/checkpoints/jobs/1": 7, "/savepoint": 6} {
		found, err := Inspect(t.Context(), location, storage.Options{FS: disk})
		require.NoError(t, err)
		require.Len(t, found, 1)
		if found[0].Savepoint {
			require.ElementsMatch(t, tree(t, disk, location), found[0].Files)
		}
		kinds := map[kind]int{}
		for _, file := range found[0].Files {
			cases := harms(t, readRaw(t, folder{storage: storage.Local(disk, "/")}, file), random)
			if kinds[kindOf(path.Base(file))]++; kinds[kindOf(path.Base(file))] > 3 {
				cases = [][]byte{cases[0], cases[2], cases[11]} // deleted, cut short, flipped
			}
			for i, bad := range cases {
				c := onOneDisk(disk.Copy())
				writeRaw(t, folder{storage: storage.Local(c.State.FS, "/")}, file, bad)
				verified, err := Verify(t.Context(), location, c.StorageOptions)
				require.ErrorContains(t, err, file, "case %d", i)
				require.Len(t, verified.Faults, 1)
				require.Zero(t, verified.Checkpoints)

				other := c
				other.Name = "jobs/2"
				_, _, err = Import(t.Context(), other, location)
				require.ErrorContains(t, err, file, "case %d", i)
				require.Empty(t, tree(t, c.State.FS, "/checkpoints/jobs/2/data"))
				for try := 0; try < 2 && !found[0].Savepoint; try++ { // the failed attempt must not hide the damage
					_, _, err := Open(t.Context(), c)
					require.ErrorContains(t, err, file, "case %d", i)
				}
			}
		}
		require.Len(t, kinds, kindCount)
	}
}

// A bucket is not read for what is on the local disk, so only its size shows there.
func TestARestoreFromLocalCopiesNoticesARemoteFileThatIsGoneOrCutShort(t *testing.T) {
	for _, extension := range []string{".file", ".log"} {
		c, _ := remote(with(with(testConfig(vfs.NewMem()), config.MaterializeSize, 50_000), config.InlineThreshold, "20kb"))
		c.BackupDir = "/backup"
		s, _ := open(t, c)
		w := writer{}
		w.write(s, 60)
		materialize(t, s)
		w.write(s, 30)
		commit(t, s, Contents{})
		names := s.retained[len(s.retained)-1].names()
		name := names[slices.IndexFunc(names, func(name string) bool { return path.Ext(name) == extension })]
		w.requireRestored(t, s)

		good := readRaw(t, s.folder, name)
		for _, bad := range [][]byte{nil, good[:len(good)-1]} {
			writeRaw(t, s.folder, name, bad)
			_, _, err := Open(t.Context(), c)
			require.ErrorContains(t, err, name)
		}
		flipped := slices.Clone(good)
		flipped[headerSize] ^= 1
		writeRaw(t, s.folder, name, flipped)
		_, err := Verify(t.Context(), "/checkpoints/jobs/1", c.StorageOptions)
		require.ErrorContains(t, err, name)
		s, _ = open(t, c)
		require.Equal(t, map[string]string(w), committed(t, s))
		require.NoError(t, s.Close())

		c.State.FS = vfs.NewMem()
		_, _, err = Open(t.Context(), c)
		require.ErrorContains(t, err, name)
	}
}

func TestTheViewOfRecoveryChangesNothing(t *testing.T) {
	f := testFolder()
	r, err := f.put(t.Context(), "data/1-1.log", kindSegment, []byte("kept"))
	require.NoError(t, err)
	_, err = f.readOnly().put(t.Context(), "data/1-2.log", kindSegment)
	require.ErrorIs(t, err, fs.ErrPermission)
	require.ErrorIs(t, f.readOnly().delete(t.Context(), r.name), fs.ErrPermission)
	require.Equal(t, []string{r.name}, filesIn(t, f))
}

func TestAnOlderCheckpointIsRestoredOnlyWhenAskedFor(t *testing.T) {
	disk := simdisk.New()
	s, _ := open(t, testConfig(disk))
	runSteps(t, s, 1, 3)
	retained := s.Retained()
	crashed := disk.Synced()
	c := testConfig(crashed)
	require.NoError(t, crashed.Remove(retained[1].Location))
	_, _, err := Open(t.Context(), c)
	require.ErrorContains(t, err, retained[1].Location+" is missing")
	require.Contains(t, sqlerr.From(err).HintText, config.RecoveryPath.Name())

	_, contents := importInto(t, c, "jobs/2", retained[0].Location)
	require.Equal(t, stepContents(2), *contents)
	require.NoError(t, c.folder().delete(t.Context(), numberedName(retained[1].Number, kindSeal)))
	_, contents = open(t, c)
	require.Equal(t, stepContents(2), *contents)
}

func TestVerifyWalksAWholeDirectoryAndItsOlderCheckpoints(t *testing.T) {
	disk := vfs.NewMem()
	c := testConfig(disk)
	var older string
	for _, c.Name = range []string{TablesName, "jobs/1", "jobs/2"} {
		s, _ := open(t, c)
		runSteps(t, s, 1, 4)
		older = s.Retained()[0].Location
		require.NoError(t, s.Close())
	}
	before := tree(t, disk, "/")
	verified, err := Verify(t.Context(), "/checkpoints", c.StorageOptions)
	require.NoError(t, err)
	require.Equal(t, 6, verified.Checkpoints)
	require.Equal(t, len(before)-3, verified.Files, "all but the seals")
	require.Equal(t, before, tree(t, disk, "/"))

	found, err := Inspect(t.Context(), "/checkpoints/", c.StorageOptions)
	require.NoError(t, err)
	require.Equal(t, "jobs/2", found[3].Series)
	require.Equal(t, stepContents(4).Parts, found[3].Parts)
	require.Equal(t, []uint64{5, 6}, found[3].Epochs)

	require.NoError(t, disk.RemoveAll("/checkpoints/tables"))
	_, err = Verify(t.Context(), "/checkpoints", c.StorageOptions)
	require.ErrorContains(t, err, "the catalog in /checkpoints/tables is missing")
	require.NoError(t, disk.Remove(older))
	verified, err = Verify(t.Context(), "/checkpoints/jobs", c.StorageOptions)
	require.ErrorContains(t, err, older)
	require.Equal(t, 3, verified.Checkpoints)
	_, err = Verify(t.Context(), "/nowhere", c.StorageOptions)
	require.ErrorContains(t, err, "there is no savepoint or checkpoint at /nowhere")
}

func TestVerifyIsNotFooledByAWriterThatCleans(t *testing.T) {
	c := with(jobConfig(vfs.NewMem()), config.CheckpointsRetained, 1)
	s, _ := open(t, c)
	runSteps(t, s, 1, 1)
	step := 1
	c.StorageOptions.FS = &hookedFS{FS: c.StorageOptions.FS, onOpen: func(name string) {
		if kindOf(name) == kindBlob && step < 5 {
			step++
			runSteps(t, s, step, step)
			s.cleaner.work.Wait()
		}
	}}
	verified, err := Verify(t.Context(), "/checkpoints/jobs/1", c.StorageOptions)
	require.NoError(t, err)
	require.Equal(t, 1, verified.Checkpoints)
	require.Equal(t, 5, step)
}

func TestASavepointOfFlinkIsRefusedAsSuch(t *testing.T) {
	c := testConfig(vfs.NewMem())
	require.NoError(t, c.Storage.Create(t.Context(), "flink/_metadata", func(w io.Writer) error {
		_, err := w.Write(append([]byte("\x49\x60\x67\x2d\x00\x00\x00\x04"), filler(100)...))
		return err
	}))
	_, _, err := Import(t.Context(), c, "/checkpoints/flink")
	require.ErrorContains(t, err, "/checkpoints/flink/_metadata was written by Flink")
}
