package scalar

import (
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

var rewrite = flag.Bool("rewrite", false, "write docs/functions.md")

func TestReferencePageIsCurrent(t *testing.T) {
	const page = "../../docs/functions.md"
	if *rewrite {
		require.NoError(t, os.WriteFile(page, []byte(Reference()), 0o644))
	}
	written, err := os.ReadFile(page)
	require.NoError(t, err)
	require.Equal(t, Reference(), string(written), "run this test with -rewrite")
}
