package engine

import (
	"cmp"
	"context"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/types"
)

func BenchmarkLookup(b *testing.B) {
	const rows, query = 200_000, "SELECT n FROM t WHERE id = "
	s := newServer(b, b.TempDir())
	defer s.crash()
	s.run("CREATE TABLE t (id int PRIMARY KEY, n int, filler text); INSERT INTO t SELECT n, n, repeat(' ', 84) FROM generate_series(0, %d) AS n", rows)
	ctx := context.Background()
	prepare := func() error { return s.session.Prepare(ctx, "", query+"$1", nil) }
	run := func() error {
		if err := s.session.Bind("", "", []types.Value{{Int: rand.Int64N(rows)}}, nil); err != nil {
			return err
		}
		_, err := s.session.Run(ctx, "", 0, true, noRows{&results{}})
		return err
	}
	require.NoError(b, prepare())
	for name, lookUp := range map[string]func() error{
		"simple":   func() error { return s.session.Execute(ctx, query+strconv.Itoa(rand.N(rows)), noRows{&results{}}) },
		"extended": func() error { return cmp.Or(prepare(), run()) },
		"prepared": run,
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := lookUp(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
