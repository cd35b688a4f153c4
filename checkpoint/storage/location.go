package storage

import (
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/asofdb/asof/sql/sqlerr"
)

// Options holds what a location does not say.
type Options struct {
	FS vfs.FS // for local storage; nil is the real disk
	S3 S3Options
	// Allow, if not nil, can refuse each local path before it is used.
	Allow func(path string) error
}

// Open returns the storage at a location: a path, a file:// URI, or
// s3://bucket/prefix, for which s3a:// and s3p:// are other spellings. It does
// no I/O, and its errors do not quote a location, which might hold a secret.
func Open(location string, o Options) (Storage, error) {
	if dir, ok := IsLocal(location); ok && o.Allow != nil {
		return guarded{Local(o.FS, dir), o.Allow}, nil
	} else if ok {
		return Local(o.FS, dir), nil
	}
	u, ok := parseURI(location)
	switch {
	case !ok:
		return nil, badLocation("the storage location is empty")
	case u.scheme == "file":
		return nil, badLocation("a file URI must have the form file:///path, with no host or query, and %%25 for a percent sign")
	case u.scheme == "s3", u.scheme == "s3a", u.scheme == "s3p":
		return openS3(u, o.S3)
	}
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "storage scheme %q is not supported", u.scheme).Hint(locationForms)
}

const locationForms = "Give a directory, file:///path or s3://bucket/prefix."

func badLocation(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...).Hint(locationForms)
}

// IsLocal returns the path that a location names, if Open gives local storage for it.
func IsLocal(location string) (path string, ok bool) {
	u, ok := parseURI(location)
	if !ok {
		return location, location != ""
	}
	path, err := url.PathUnescape(u.path)
	if u.scheme != "file" || u.host != "" && u.host != "localhost" || u.query != "" || path == "" || err != nil {
		return "", false
	}
	return path, true
}

// Join returns the location of elements under location. It keeps a query.
func Join(location string, elements ...string) string {
	u, ok := parseURI(location)
	if !ok {
		return filepath.Join(location, filepath.Join(elements...))
	}
	return u.join(elements...).String()
}

// Split undoes a Join of one element. At the root of a bucket or a disk, last is empty.
func Split(location string) (parent, last string) {
	u, ok := parseURI(location)
	if !ok {
		location = filepath.Clean(location)
		_, last = filepath.Split(location)
		return filepath.Dir(location), last
	}
	u.path, last = path.Split(path.Clean("/" + u.path))
	if plain, err := url.PathUnescape(last); err == nil {
		last = plain
	}
	return u.join().String(), last
}

// A uri is a location that has a scheme. Its path is still escaped, and its
// query starts with the question mark. Unlike url.Parse, taking one apart cannot
// fail, so that Join and Split leave it to Open to say what is wrong.
type uri struct{ scheme, host, path, query string }

var (
	uriPattern = regexp.MustCompile(`(?s)^(?:([A-Za-z][A-Za-z0-9+.-]*)://([^/?]*)|(?i:file):(/))([^?]*)(.*)$`)
	uriEscaper = strings.NewReplacer("%", "%25", "?", "%3F")
)

func parseURI(location string) (uri, bool) {
	m := uriPattern.FindStringSubmatch(location)
	switch {
	case m == nil:
		return uri{}, false
	case m[1] == "": // file:/path, as Flink prints it
		return uri{"file", "", m[3] + m[4], m[5]}, true
	}
	return uri{strings.ToLower(m[1]), m[2], m[4], m[5]}, true
}

func (u uri) join(elements ...string) uri {
	u.path = path.Join("/", u.path, uriEscaper.Replace(path.Join(elements...)))
	if u.path == "/" && u.host != "" && u.scheme != "file" {
		u.path = ""
	}
	return u
}

func (u uri) String() string { return u.scheme + "://" + u.host + u.path + u.query }
