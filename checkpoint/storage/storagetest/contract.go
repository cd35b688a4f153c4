package storagetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/asofdb/asof/checkpoint/storage"
)

const (
	// large is more than two parts of an upload to S3.
	large = 16<<20 + 12345
	// manyNames is more than a page of a listing of S3.
	manyNames = 1010
)

// Contract tests what storage.Storage promises, under an empty location.
func Contract(t *testing.T, location string, options storage.Options) {
	for name, test := range map[string]func(*testing.T, func() storage.Storage){
		"AnObjectReadsBackAsWritten":    readsBack,
		"ANameIsTakenOnce":              takenOnce,
		"OfManyCreatorsExactlyOneWins":  oneWins,
		"AFailedCreateLeavesNothing":    failedCreate,
		"AListHoldsWhatIsDirectlyUnder": listsChildren,
		"ALongListIsWhole":              listsAll,
		"DeleteRemovesOnlyWhatItNames":  deletesOne,
		"AnEndedContextStopsEveryCall":  endedContext,
	} {
		t.Run(name, func(t *testing.T) {
			test(t, func() storage.Storage {
				s, err := storage.Open(storage.Join(location, name), options)
				require.NoError(t, err)
				return s
			})
		})
	}
}

// Content returns what Create takes to store data.
func Content[T string | []byte](data T) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write([]byte(data))
		return err
	}
}

// Noise returns the same bytes for the same seed.
func Noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // It cannot fail.
	return data
}

// RequireObject checks an object's size and content.
func RequireObject[T string | []byte](t testing.TB, s storage.Storage, name string, want T) {
	t.Helper()
	r, size, err := s.Open(t.Context(), name)
	require.NoError(t, err, name)
	got, err := io.ReadAll(r)
	require.NoError(t, errors.Join(err, r.Close()), name)
	require.EqualValues(t, len(want), size, name)
	require.True(t, bytes.Equal([]byte(want), got), "%s holds other bytes: %.40q", name, got)
}

// RequireList checks the names in a folder.
func RequireList(t testing.TB, s storage.Storage, folder string, want ...string) {
	t.Helper()
	got, err := s.List(t.Context(), folder)
	require.NoError(t, err)
	require.Equal(t, want, append([]string(nil), got...), "the names in %q", folder)
}

func readsBack(t *testing.T, open func() storage.Storage) {
	s := open()
	for name, size := range map[string]int{"empty": 0, "a/b/small": 1, "odd name+%20?#é": 70_000, "one part": 8 << 20, "large": large} {
		data := Noise(1, size)
		require.NoError(t, s.Create(t.Context(), name, func(w io.Writer) error {
			scratch := make([]byte, 100_003) // A writer may not keep what it is given.
			for chunk := range slices.Chunk(data, len(scratch)) {
				if _, err := w.Write(scratch[:copy(scratch, chunk)]); err != nil {
					return err
				}
			}
			return nil
		}))
		RequireObject(t, open(), name, data)
	}
	RequireList(t, s, "", "a", "empty", "large", "odd name+%20?#é", "one part")
}

func takenOnce(t *testing.T, open func() storage.Storage) {
	s := open()
	require.NoError(t, s.Create(t.Context(), "a", Content("first")))
	for _, data := range [][]byte{[]byte("first"), nil, Noise(1, large)} {
		require.ErrorIs(t, s.Create(t.Context(), "a", Content(data)), fs.ErrExist)
	}
	RequireObject(t, s, "a", "first")
	RequireList(t, s, "", "a")
	require.NoError(t, s.Delete(t.Context(), "a"))
	require.NoError(t, s.Create(t.Context(), "a", Content("second")))
	RequireObject(t, s, "a", "second")
}

func oneWins(t *testing.T, open func() storage.Storage) {
	rivals := []storage.Storage{open(), open(), open(), open()}
	sizes := append(slices.Repeat([]int{100}, 20), 8<<20+1)
	// The races run side by side, since a server may keep each loser waiting for a second.
	errs := make([][]error, len(sizes))
	var all sync.WaitGroup
	for race, size := range sizes {
		errs[race] = make([]error, len(rivals))
		for i, s := range rivals {
			all.Go(func() {
				errs[race][i] = s.Create(t.Context(), fmt.Sprintf("%d/a", race), Content(Noise(byte(i), size)))
			})
		}
	}
	all.Wait()
	for race, size := range sizes {
		winner := slices.Index(errs[race], nil)
		require.GreaterOrEqual(t, winner, 0, errs[race])
		for _, err := range slices.Delete(errs[race], winner, winner+1) {
			require.ErrorIs(t, err, fs.ErrExist, "with %d bytes", size)
		}
		RequireObject(t, rivals[0], fmt.Sprintf("%d/a", race), Noise(byte(winner), size))
		RequireList(t, rivals[0], fmt.Sprint(race), "a")
	}
}

func failedCreate(t *testing.T, open func() storage.Storage) {
	s, broken := open(), errors.New("broken")
	for _, size := range []int{1, large} {
		require.ErrorIs(t, s.Create(t.Context(), "a/b", func(w io.Writer) error {
			return errors.Join(Content(Noise(1, size))(w), broken)
		}), broken)
		_, _, err := s.Open(t.Context(), "a/b")
		require.ErrorIs(t, err, fs.ErrNotExist)
		RequireList(t, s, "a")
	}
}

func listsChildren(t *testing.T, open func() storage.Storage) {
	s := open()
	RequireList(t, s, "")
	for _, name := range []string{"jobs/1/z", "jobs/1/deep/er/x", "jobs/1/deep.x", "jobs/1/A", "jobs/10/b", "jobs-old/c"} {
		require.NoError(t, s.Create(t.Context(), name, Content(name)))
	}
	RequireList(t, s, "", "jobs", "jobs-old")
	RequireList(t, s, "jobs", "1", "10")
	RequireList(t, s, "jobs/1", "A", "deep", "deep.x", "z")
	RequireList(t, s, "job")
}

func listsAll(t *testing.T, open func() storage.Storage) {
	s, names := open(), make([]string, manyNames)
	var all errgroup.Group
	all.SetLimit(8)
	for i := range names {
		names[i] = fmt.Sprintf("%04d", i)
		name := "a/" + names[i]
		if i%100 == 99 { // The last name of the first page is among these folders.
			name += "/b"
		}
		all.Go(func() error { return s.Create(t.Context(), name, Content("x")) })
	}
	require.NoError(t, all.Wait())
	RequireList(t, s, "a", names...)
}

func deletesOne(t *testing.T, open func() storage.Storage) {
	s := open()
	for _, name := range []string{"a/b/c", "a/b/c2", "a/d"} {
		require.NoError(t, s.Create(t.Context(), name, Content(name)))
	}
	for _, name := range []string{"a/b/c", "a/b/c", "a/absent", "absent/absent"} {
		require.NoError(t, s.Delete(t.Context(), name))
		_, _, err := s.Open(t.Context(), name)
		require.ErrorIs(t, err, fs.ErrNotExist)
	}
	_ = s.Delete(t.Context(), "a/b") // It may refuse a folder that is not empty, but must not empty it.
	RequireObject(t, s, "a/b/c2", "a/b/c2")
	for _, name := range []string{"a/b/c2", "a/b"} {
		require.NoError(t, s.Delete(t.Context(), name))
	}
	RequireList(t, s, "a", "d")
}

func endedContext(t *testing.T, open func() storage.Storage) {
	s := open()
	require.NoError(t, s.Create(t.Context(), "a", Content("a")))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, _, openErr := s.Open(ctx, "a")
	_, listErr := s.List(ctx, "")
	for _, err := range []error{openErr, listErr, s.Create(ctx, "b", Content("b")), s.Delete(ctx, "a")} {
		require.ErrorIs(t, err, context.Canceled)
	}
	RequireList(t, s, "", "a")
}
