package connector

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/asofdb/asof/sql/sqlerr"
)

var uriScheme = regexp.MustCompile(`^(?i:file:/|[a-z][a-z0-9+.-]*://)`)

// LocalPath returns the cleaned path that a plain path or a file URI names. It does no I/O.
func LocalPath(location string) (string, error) {
	path := location
	if scheme := uriScheme.FindString(location); strings.EqualFold(scheme, "file:/") {
		if path = location[len("file:"):]; strings.HasPrefix(path, "//") {
			if path = strings.TrimPrefix(path[2:], "localhost"); !strings.HasPrefix(path, "/") {
				return "", sqlerr.New(sqlerr.InvalidParameterValue, "file URI %q names a host", location).
					Hint("Write file:/// before an absolute path, and nothing before a relative one.")
			}
		}
		if unescaped, err := url.PathUnescape(path); err == nil {
			path = unescaped
		}
	} else if scheme != "" {
		return "", sqlerr.New(sqlerr.FeatureNotSupported, "paths that start with %s are not supported", scheme).
			Hint("Give a local path or a file:// URI.")
	}
	if path == "" || strings.ContainsRune(path, 0) {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "invalid path %q", location)
	}
	return filepath.Clean(path), nil
}

// Resolve returns the absolute path, free of symbolic links, that a path from
// LocalPath leads to. It refuses one that leads out of FileRoot or into
// Private. The path need not exist.
func (e Env) Resolve(path string) (string, error) {
	root, err := followLinks(e.FileRoot)
	if err != nil {
		return "", sqlerr.New(sqlerr.IOError, "could not resolve the file root: %w", err)
	}
	full := path
	if !filepath.IsAbs(path) {
		full = filepath.Join(root, path)
	}
	resolved, err := followLinks(full)
	if inside, _ := filepath.Rel(root, resolved); e.FileRoot != "" && !filepath.IsLocal(inside) {
		return "", sqlerr.New(sqlerr.InsufficientPrivilege, "path %q leads outside the file root", path).
			Hint("SQL can only reach files under %s. Start asof with another --file-root to change that.", root)
	}
	if e.IsPrivate(resolved) {
		return "", sqlerr.New(sqlerr.InsufficientPrivilege, "path %q leads to the server's own files", path).
			Hint("SQL cannot reach the data directory, the checkpoints, the configuration file or the TLS key.")
	}
	if err != nil {
		return "", sqlerr.New(sqlerr.UndefinedFile, "could not resolve path %q: %w", path, err)
	}
	return resolved, nil
}

// IsPrivate reports whether a resolved path is, or lies in, one of Private.
func (e Env) IsPrivate(resolved string) bool {
	return slices.ContainsFunc(e.Private, func(private string) bool {
		rest, ok := strings.CutPrefix(resolved, private)
		return ok && (rest == "" || rest[0] == filepath.Separator)
	})
}

// followLinks resolves the part of path that exists. With an error, it returns
// the path as far as it was resolved.
func followLinks(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(path)
	parent := filepath.Dir(path)
	if err == nil || parent == path {
		return resolved, err
	}
	parent, err = followLinks(parent)
	resolved = filepath.Join(parent, filepath.Base(path))
	if err != nil {
		return resolved, err
	}
	switch info, err := os.Lstat(resolved); {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return resolved, nil
	case err != nil:
		return resolved, err
	case info.Mode()&fs.ModeSymlink == 0: // Somebody has just made it.
		return resolved, nil
	}
	return resolved, errors.New("a symbolic link in it leads nowhere")
}
