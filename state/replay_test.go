package state

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func requireLoads(t *testing.T, model map[string]string, s *Store, start, end []byte) {
	t.Helper()
	want, got := maps.Clone(model), map[string]string{}
	maps.DeleteFunc(want, func(key, _ string) bool { return key < string(start) || end != nil && key >= string(end) })
	require.NoError(t, s.Load(start, end, func(writes []Write) error {
		for _, w := range writes {
			if got[string(w.Key)] = string(w.Value); w.Deletes {
				delete(got, string(w.Key))
			}
		}
		return nil
	}))
	require.True(t, maps.Equal(want, got), "%d keys for %d", len(got), len(want))
}

func TestLoadGivesTheStateBeforeAndAfterPebbleHasTheReplayedRecords(t *testing.T) {
	source, s := scratch(t, Options{}), scratch(t, Options{})
	source.Record(func(_ int64, records []byte, _ bool) { require.NoError(t, s.Replay(records)) }, 1<<30)
	random, model := rand.New(rand.NewPCG(7, 8)), map[string]string{}
	for round, n := range []int{3000, 10, 15_000, 200, 15_000, 5} {
		for range n {
			key := fmt.Sprintf("%c%d", 'a'+random.IntN(3), random.IntN(2000))
			if model[key] = fmt.Sprintf("%0200d", random.Int()); random.IntN(5) == 0 {
				delete(model, key)
				source.Delete([]byte(key))
			} else {
				source.Set([]byte(key), []byte(model[key]))
			}
		}
		if round == 3 {
			source.DeleteRange([]byte("c"), []byte("c5"))
			maps.DeleteFunc(model, func(key, _ string) bool { return key >= "c" && key < "c5" })
		}
		source.Cut().Release()
		requireLoads(t, model, s, []byte("b"), []byte("c"))
		requireLoads(t, model, s, []byte("b"), nil)
		if round == 1 {
			s.EndReplay()
		}
	}
	model["b"] = "written since"
	s.Set([]byte("b"), []byte(model["b"]))
	requireLoads(t, model, s, []byte("b"), []byte("c"))
	requireHolds(t, model, s)

	refused := errors.New("refused")
	require.ErrorIs(t, s.Load(nil, nil, func([]Write) error { return refused }), refused)
}
