//go:build interop

package interop

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/interop/peers"
)

// psql runs a script through real psql, up to its first error, and returns all
// that it printed: rows without headings, notices and errors.
func psql(t *testing.T, addr, script string) (string, error) {
	path, err := peers.PostgresTool("psql")
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, "--no-psqlrc", "--no-password", "--quiet", "--tuples-only", "--no-align",
		"--set=ON_ERROR_STOP=1", "--set=VERBOSITY=verbose", "postgres://postgres@"+addr+"/postgres")
	cmd.Env = append(os.Environ(), "PGCLIENTENCODING=UTF8", "LC_ALL=C")
	cmd.Stdin = strings.NewReader(script)
	printed, err := cmd.CombinedOutput()
	return string(printed), err
}

func (s *site) testErrorRendering(t *testing.T) {
	// A position counts characters, and those before this one take several bytes.
	const script = "CREATE TABLE misspelled (id INT, country TEXT);\n" +
		"SELECT 'ééé' AS a,\n" +
		"  'ü' AS b, countri FROM misspelled;\n"
	const pointer = "\n" +
		"LINE 2:   'ü' AS b, countri FROM misspelled;\n" +
		"                    ^\n"
	check := func(t *testing.T, addr string) {
		printed, err := psql(t, addr, script)
		require.Error(t, err, printed)
		require.Regexp(t, `^ERROR:  42703: .*countri`, printed)
		require.Contains(t, printed, pointer)
		require.Regexp(t, `(?m)^HINT:  .*country`, printed)
	}
	t.Run("Postgres", func(t *testing.T) { check(t, s.postgres.Addr()) })
	t.Run("asof", func(t *testing.T) { check(t, startServer(t).Addr) })
}
