package print_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/connector/print"
	"github.com/asofdb/asof/exec/vector"
)

func TestEachChangeIsPrintedAtOnce(t *testing.T) {
	for prefix, options := range map[string]connector.Options{"": nil, "out> ": {"print-identifier": "out"}} {
		var out strings.Builder
		table := connector.Table{Columns: []connector.Column{Column("a", Int4), Column("b", Text), Column("c", Bool)}, Options: options}
		notices, err := print.Connector.Check(table, connector.Env{})
		require.NoError(t, err)
		assert.Empty(t, notices)
		s, err := print.Connector.Sink(table, connector.Env{Stdout: &out})
		require.NoError(t, err)
		assert.True(t, s.AcceptsChanges())
		w, err := s.Open(connector.WriteSpec{})
		require.NoError(t, err)

		row := []string{"1", "NULL", "t"}
		b := Batch(table.Columns, []string{"1", "a", "f"}, row, row, row, row)
		for kind := range vector.Truncate + 1 {
			b.Changes = append(b.Changes, vector.Change{Kind: kind})
		}
		w.Encode(b)
		_, err = w.Write(t.Context(), b)
		require.NoError(t, err)
		want := []string{"+I[1, a, false]", "-U[1, null, true]", "+U[1, null, true]", "-D[1, null, true]", "-T[]"}
		assert.Equal(t, prefix+strings.Join(want, "\n"+prefix)+"\n", out.String())
	}
}
