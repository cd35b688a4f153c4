// Package process lets tests drive the real asof binary.
package process

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

const mainPackage = "github.com/asofdb/asof/cmd/asof"

var buildDir string

// Main is the TestMain of a package that uses this one. It removes the binary at the end.
func Main(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "asof-binary-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	status := m.Run()
	_ = os.RemoveAll(buildDir)
	os.Exit(status)
}

// Binary returns the path of the binary, which the first call builds.
func Binary(t testing.TB) string {
	t.Helper()
	require.NotEmpty(t, buildDir, "TestMain must call process.Main")
	path, err := build()
	require.NoError(t, err)
	return path
}

var build = sync.OnceValues(func() (string, error) {
	path := filepath.Join(buildDir, "asof")
	cmd := exec.Command("go", "build", "-o", path, mainPackage)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building asof: %w\n%s", err, out)
	}
	return path, readSourceDirectories()
})

// readSourceDirectories makes go test drop its cached result when the binary's
// source changes: it keeps track of what a test opens, not of what it builds.
func readSourceDirectories() error {
	dirs, err := exec.Command("go", "list", "-deps", "-f", "{{if and .Module .Module.Main}}{{.Dir}}{{end}}", mainPackage).Output()
	if err != nil {
		return fmt.Errorf("listing asof's packages: %w", err)
	}
	for dir := range strings.Lines(string(dirs)) {
		if _, err := os.ReadDir(strings.TrimSuffix(dir, "\n")); err != nil {
			return err
		}
	}
	return nil
}
