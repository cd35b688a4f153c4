package sqltests

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	module     = "github.com/asofdb/asof/"
	tidbParser = "github.com/pingcap/tidb/"
)

// leaves import only each other. A name that ends in "/..." covers the packages under it too.
var (
	plainLeaves = []string{"sql/types", "sql/sqlerr", "sql/calendar", "sql/pattern", "sql/picture", "config"}
	leaves      = slices.Concat(plainLeaves, []string{"exec/vector", "checkpoint/codec"})
)

// layers says what the code of each package may import; its tests are free.
// The first row that covers a package holds.
var layers = []struct{ packages, mayImport []string }{
	{plainLeaves, plainLeaves},
	{leaves, leaves},
	{[]string{"auth"}, plainLeaves},
	{[]string{"sql/..."}, []string{"sql/...", "config", tidbParser + "..."}},
	{[]string{"planner/..."}, []string{"planner/...", "sql/...", "config"}},
	{[]string{"state/..."}, orLeaves("state/...")},
	{[]string{"checkpoint/..."}, orLeaves("checkpoint/...", "state/...")},
	{[]string{"connector/iceberg"}, orLeaves("connector", "checkpoint/storage")},
	{[]string{"connector/..."}, orLeaves("connector/...")},
	{[]string{"exec/..."}, orLeaves("exec/...", "planner/...", "connector", "connector/format", "state/...", "checkpoint/...")},
	{[]string{"engine/result"}, leaves},
	{[]string{"engine/..."}, orLeaves("engine/...", "auth", "sql/...", "planner/...", "exec/...", "connector/...", "state/...", "checkpoint/...")},
	{[]string{"wire"}, orLeaves("engine/result", "auth")},
	{[]string{"console"}, orLeaves("auth", "engine", "exec", "exec/operator", "planner")},
	{[]string{"cmd/..."}, orLeaves("cmd/...", "console", "auth", "wire", "engine", "engine/result", "connector/kafka/broker", "checkpoint", "checkpoint/storage", "exec")},
}

// harnesses may import anything, and no layer imports them.
var harnesses = []string{"sqltests/...", "interop/...", "bench/..."}

func orLeaves(patterns ...string) []string { return slices.Concat(patterns, leaves) }

func covers(patterns []string, pkg string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		tree, ok := strings.CutSuffix(pattern, "/...")
		return pkg == tree || ok && strings.HasPrefix(pkg, tree+"/")
	})
}

// mayImport returns the patterns of pkg's layer, or nil if it is in none.
func mayImport(pkg string) []string {
	for _, layer := range layers {
		if covers(layer.packages, pkg) {
			return layer.mayImport
		}
	}
	return nil
}

func TestPackagesImportOnlyWhatTheirLayerMay(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-e", "-f", `{{.Dir}}|{{.ImportPath}}|{{join .Imports " "}}`, module+"...").Output()
	require.NoError(t, err)
	require.Contains(t, string(out), module+"wire|")
	for line := range strings.Lines(string(out)) {
		fields := strings.Split(line, "|")
		// Reading the directory makes go test drop its cached result when a file there changes.
		_, err := os.ReadDir(fields[0])
		require.NoError(t, err)
		pkg := strings.TrimPrefix(fields[1], module)
		allowed := mayImport(pkg)
		if covers(harnesses, pkg) || !assert.NotNil(t, allowed, "%s is in no layer", pkg) {
			continue
		}
		for _, path := range strings.Fields(fields[2]) {
			if imported, ours := strings.CutPrefix(path, module); ours || strings.HasPrefix(path, tidbParser) {
				assert.True(t, covers(allowed, imported), "%s may not import %s", pkg, imported)
			}
		}
	}
}

func TestLayersForbidWhatTheArchitectureDoes(t *testing.T) {
	for _, edge := range [][2]string{
		{"planner", "exec/vector"}, {"planner/scalar", "connector"}, {"sql/types", "checkpoint/codec"}, {"sql", "planner"},
		{"exec/operator", "connector/kafka"}, {"exec/vector", "exec"}, {"state", "sql/ast"}, {"connector/file", "exec"},
		{"wire", "engine"}, {"engine", "wire"}, {"planner", tidbParser + "pkg/parser"}, {"cmd/asof", "sqltests/slt"},
	} {
		assert.False(t, covers(mayImport(edge[0]), edge[1]), "%s may import %s", edge[0], edge[1])
	}
}
