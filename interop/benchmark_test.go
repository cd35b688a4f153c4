//go:build interop

package interop

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/bench/enrich"
	"github.com/asofdb/asof/sqltests/process"
)

// testBenchmarkScript holds both engines to the generator's answer, and so to
// each other. The runs fail on any other output.
func (s *site) testBenchmarkScript(t *testing.T) {
	data, err := enrich.Open(enrich.Spec{Seed: 1, Orders: 100_000})
	require.NoError(t, err)
	require.NoError(t, data.LoadCustomers(t.Context(), s.kafka))
	require.NoError(t, data.LoadOrders(t.Context(), s.kafka))

	run := func(t *testing.T, engine enrich.Engine) {
		_, err := data.RunFiles(t.Context(), engine, t.TempDir())
		require.NoError(t, err, "file to file")
		// The output topic is named after this directory, so its name must be new.
		dir, err := os.MkdirTemp(t.TempDir(), "run-")
		require.NoError(t, err)
		_, err = data.RunKafka(t.Context(), engine, dir, s.kafka)
		require.NoError(t, err, "Kafka to Kafka")
	}
	t.Run("Flink", func(t *testing.T) { run(t, enrich.Flink{}.Run) })
	t.Run("asof", func(t *testing.T) { run(t, enrich.Asof(process.Binary(t))) })
}
