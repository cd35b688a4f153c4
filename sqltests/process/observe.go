package process

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// until polls on the test's goroutine.
func until(t *testing.T, what string, reached func() bool) {
	t.Helper()
	tick := time.NewTicker(2 * time.Millisecond)
	defer tick.Stop()
	for deadline := time.Now().Add(patience); !reached(); <-tick.C {
		require.True(t, time.Now().Before(deadline), "still waiting for %s after %s", what, patience)
	}
}

// sameLines is ElementsMatch for long lists.
func sameLines(t *testing.T, what string, want, got []string) {
	t.Helper()
	surplus := map[string]int{}
	for _, line := range want {
		surplus[line]--
	}
	for _, line := range got {
		surplus[line]++
	}
	var wrong []string
	for line, n := range surplus {
		if n != 0 {
			wrong = append(wrong, fmt.Sprintf("%s %+d", line, n))
		}
	}
	slices.Sort(wrong)
	require.Empty(t, wrong[:min(len(wrong), 20)], "%s: want %d, got %d, of which %d differ", what, len(want), len(got), len(wrong))
}

func names(t *testing.T, dir string) []string {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	var all []string
	for _, entry := range entries {
		all = append(all, entry.Name())
	}
	return all
}

// published returns the lines of the files in dir that are not staged.
func published(t *testing.T, dir string) []string {
	var lines []string
	for _, name := range names(t, dir) {
		if !strings.HasPrefix(name, ".") {
			content, err := os.ReadFile(filepath.Join(dir, name))
			require.NoError(t, err)
			lines = append(lines, strings.Fields(string(content))...)
		}
	}
	return lines
}
