package file

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/asofdb/asof/sql/sqlerr"
)

// listed is a file that a listing found.
type listed struct {
	name string
	version
}

// lister walks what a table's path names. What vanishes meanwhile is left out.
type lister struct {
	*table
	stopped func() error
	files   []listed
}

const (
	wildcards = "*?["
	anyDepth  = "**"
)

// list returns the table's files in the order of their names. The path must exist
// up to its first pattern.
func (t *table) list(ctx context.Context) ([]listed, error) {
	base, patterns := t.splitPath()
	resolved, info, err := t.stat(base)
	if err != nil {
		return nil, err
	}
	l := &lister{table: t, stopped: ctx.Err}
	if err := l.visit(base, resolved, info, patterns, nil); err != nil {
		return nil, err
	}
	slices.SortFunc(l.files, func(a, b listed) int { return strings.Compare(a.name, b.name) })
	return slices.CompactFunc(l.files, func(a, b listed) bool { return a.name == b.name }), nil
}

// splitPath cuts the path before its first part that is a pattern. A part that
// is the very name of something is none.
func (t *table) splitPath() (base string, patterns []string) {
	parts := strings.Split(t.path, "/")
	for i, part := range parts {
		if !strings.ContainsAny(part, wildcards) {
			continue
		}
		if _, _, err := t.stat(strings.Join(parts[:i+1], "/")); isMissing(err) {
			return filepath.Clean(strings.Join(parts[:i], "/") + strings.Repeat("/", min(i, 1))), parts[i:]
		}
	}
	return t.path, nil
}

// visit adds the files at or under path that match what is left of the patterns.
// It lies inside the directories above.
func (l *lister) visit(path, resolved string, info fs.FileInfo, patterns, above []string) error {
	if !info.IsDir() {
		if slices.ContainsFunc(patterns, func(p string) bool { return p != anyDepth }) || l.filter != nil && !l.filter.MatchString(resolved) {
			return nil
		}
		if !info.Mode().IsRegular() {
			return notRegular(path)
		}
		l.files = append(l.files, listed{name: path, version: versionOf(info)})
		return nil
	}
	if err := l.stopped(); err != nil {
		return err
	}
	if slices.Contains(above, resolved) {
		return sqlerr.New(sqlerr.IOError, "%q is a symbolic link to a directory that holds it", path)
	}
	entries, err := os.ReadDir(resolved)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return failed("list directory", path, err)
	}
	above = append(above, resolved)
	for _, entry := range entries {
		if err := l.visitEntry(path, entry, patterns, above); err != nil {
			return err
		}
	}
	return nil
}

func (l *lister) visitEntry(dir string, entry fs.DirEntry, patterns, above []string) error {
	name := entry.Name()
	hidden := name[0] == '.' || name[0] == '_'
	rest := patterns
	if len(patterns) > 0 && patterns[0] == anyDepth {
		// It stands for no directory here, or for this entry and perhaps more.
		if err := l.visitEntry(dir, entry, patterns[1:], above); err != nil || len(patterns) == 1 || entry.Type().IsRegular() {
			return err
		}
	} else if len(patterns) > 0 {
		if matches, _ := filepath.Match(patterns[0], name); !matches && patterns[0] != name {
			return nil
		}
		hidden, rest = hidden && patterns[0][0] != name[0], patterns[1:]
	}
	if hidden {
		return nil
	}
	path, resolved := filepath.Join(dir, name), filepath.Join(above[len(above)-1], name)
	if l.env.IsPrivate(resolved) {
		return nil
	}
	info, err := entry.Info()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return failed("read", path, err)
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		if resolved, info, err = l.stat(path); err != nil {
			return err
		}
	}
	return l.visit(path, resolved, info, rest, above)
}
