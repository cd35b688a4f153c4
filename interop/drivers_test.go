//go:build interop

package interop

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/interop/peers"
)

// TestDrivers runs each client against Postgres too, which proves what it expects.
func TestDrivers(t *testing.T) {
	postgres, err := peers.StartPostgres(t.Context(), "fsync=off", "timezone=UTC")
	require.NoError(t, err)
	t.Cleanup(postgres.Stop)
	asof := startServer(t)
	both := func(name string, check func(t *testing.T, addr string, isAsof bool)) {
		t.Run(name+"/Postgres", func(t *testing.T) { check(t, postgres.Addr(), false) })
		t.Run(name+"/asof", func(t *testing.T) { check(t, asof.Addr, true) })
	}
	program := func(check peers.DriverCheck, parts string) func(*testing.T, string, bool) {
		return func(t *testing.T, addr string, isAsof bool) {
			ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
			defer cancel()
			printed, err := check(ctx, addr, isAsof)
			require.NoError(t, err)
			want := strings.Fields(parts)
			if isAsof {
				want = append(want, "subscription")
			}
			require.Equal(t, want, strings.Fields(printed))
		}
	}
	both("psql", checkPsql)
	both("pgx", checkPgx)
	both("psycopg", program(peers.CheckPsycopg, "ddl types batches copy failures cancellation"))
	both("JDBC", program(peers.CheckJDBC, "ddl types batches copy failures cancellation"))
	both("node-postgres", program(peers.CheckNodePostgres, "ddl types batches failures cancellation"))
	t.Run("Inference", func(t *testing.T) { compareInference(t, postgres.Addr(), asof.Addr) })
	t.Run("Formats", func(t *testing.T) { compareFormats(t, postgres.Addr(), asof.Addr) })
}
