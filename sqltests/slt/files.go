package slt

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// local returns where a record's path is, under the file root.
func (r *runner) local(rec *record) (string, error) {
	path := strings.TrimPrefix(rec.target, "${DIR}/")
	if !filepath.IsLocal(path) {
		return "", fmt.Errorf("%s is not under the file root", rec.target)
	}
	return filepath.Join(r.Dir, path), nil
}

// writeFile makes the file appear whole, since a job may be watching its directory.
func (r *runner) writeFile(rec *record) error {
	path, err := r.local(rec)
	if err != nil {
		return err
	}
	text, err := r.substitute(rec.body)
	if err != nil {
		return err
	}
	var content []byte
	for line := range strings.SplitSeq(text, "\n") {
		if line != emptyText {
			content = append(content, line...)
		}
		content = append(content, '\n')
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	staged := filepath.Join(filepath.Dir(path), "."+filepath.Base(path))
	if err := os.WriteFile(staged, content, 0o644); err != nil {
		return err
	}
	return os.Rename(staged, path)
}

// compareFiles reads the published files of a directory, in order of name.
func (r *runner) compareFiles(rec *record) error {
	dir, err := r.local(rec)
	if err != nil {
		return err
	}
	var rows [][]string
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := path != dir && strings.ContainsAny(entry.Name()[:1], "._")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if hidden || entry.IsDir() {
			return nil
		}
		content, err := os.ReadFile(path)
		for line := range strings.Lines(string(content)) {
			rows = append(rows, []string{strings.TrimSuffix(line, "\n")})
		}
		return err
	})
	if err != nil {
		return err
	}
	return compareExactly(rec.expected, r.actual(rec, rows))
}
