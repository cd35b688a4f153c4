package process

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A script in examples/ ends with what it prints, as a comment. One that does not is only planned.
func TestExamplesPrintWhatTheySay(t *testing.T) {
	t.Parallel()
	examples, ran := os.DirFS("../../examples"), 0
	require.NoError(t, fs.WalkDir(examples, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".sql" {
			return err
		}
		text, err := fs.ReadFile(examples, name)
		script, comment, runs := strings.Cut(string(text), "-- Prints:\n")
		if runs {
			ran++
		}
		t.Run(name, func(t *testing.T) {
			dir, file := t.TempDir(), "examples/"+name
			require.NoError(t, os.CopyFS(dir+"/examples", examples))
			if !runs {
				Run(t, 0, dir, "run", "--check", file)
				return
			}
			if broker := "127.0.0.1:9092"; strings.Contains(script, broker) {
				write(t, dir, file, strings.ReplaceAll(script, broker, Broker(t).Addr))
			}
			p := Run(t, 0, dir, "run", file)
			want := regexp.MustCompile(`(?m)^-- ?`).ReplaceAllString(comment, "")
			require.Equal(t, strings.TrimRight(want, "\n"), strings.TrimRight(p.Stdout(), "\n"))
			require.Empty(t, p.Stderr())
		})
		return err
	}))
	require.Positive(t, ran)
}
