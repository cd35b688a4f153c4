package operator

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state"
)

func TestTruncateTakesBackEachRowWithoutAKey(t *testing.T) {
	store, err := state.OpenScratch(t.TempDir(), state.Options{})
	require.NoError(t, err)
	defer store.Close()
	props := planner.Properties{Columns: []planner.Column{{Name: "c", Type: types.Of(types.Text)}}}
	n, err := NewNormalize(&planner.Normalize{Properties: props, ID: "n", Input: &planner.Scan{Properties: props}}, store, 2, nil)
	require.NoError(t, err)

	// A change is a sign, in the order of the kinds, and its row.
	const signs = "+<>-!"
	var batches Batches
	apply := func(changes string) string {
		in := batches.Get()
		column := in.AddColumn(types.Of(types.Text))
		for _, change := range strings.Fields(changes) {
			column.Append(types.Value{Bytes: []byte(change[1:])})
			in.Len, in.Changes = in.Len+1, append(in.Changes, vector.Change{Kind: vector.ChangeKind(strings.IndexByte(signs, change[0]))})
		}
		n.Prepare(0, in)
		require.NoError(t, n.Push(0, in))
		var outputs [][]string
		for {
			out, err := n.Pull(Inputs{})
			require.NoError(t, err)
			if out == nil {
				return fmt.Sprint(outputs)
			}
			var rows []string
			for i := range out.Len {
				rows = append(rows, fmt.Sprintf("%c%s", signs[out.Kind(i)], out.Cols[0].Bytes(i)))
			}
			if out.Release(); rows != nil {
				outputs = append(outputs, rows)
			}
		}
	}
	require.Equal(t, "[[+a +a +a +b +c]]", apply("+a +a +a +b +c"))
	require.Equal(t, "[[-b <c >d +e]]", apply("-b -b <c >d <x >e"), "what never came is not taken back")
	require.Equal(t, "[[-a -a] [-a -d] [-e] [+a]]", apply("! +a"), "in batches of two")
	require.Equal(t, "[[-a]]", apply("! -a !"))
}
