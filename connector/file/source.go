package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// source reads the files that are there when it starts. Each is a partition,
// named by its path, whose offsets are bytes.
type source struct{ *table }

func (s *source) Stream() types.Stream { return s.binding.Stream() }

func (s *source) Start(ctx context.Context, _ connector.ReadSpec) ([]connector.Partition, error) {
	partitions, err := s.list(ctx, nil, s.path, nil)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(partitions, byName)
	return partitions, nil
}

func byName(a, b connector.Partition) int { return strings.Compare(a.Name, b.Name) }

// list appends the files at or under path, which lies inside the directories above.
func (s *source) list(ctx context.Context, to []connector.Partition, path string, above []string) ([]connector.Partition, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	resolved, info, err := s.stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		p, err := s.partition(path)
		return append(to, p), err
	}
	if slices.Contains(above, resolved) {
		return nil, sqlerr.New(sqlerr.IOError, "%q is a symbolic link to a directory that holds it", path)
	}
	entries, err := os.ReadDir(resolved)
	if err != nil {
		return nil, failed("list directory", path, err)
	}
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '.' && name[0] != '_' {
			if to, err = s.list(ctx, to, filepath.Join(path, name), append(above, resolved)); err != nil {
				return nil, err
			}
		}
	}
	return to, nil
}

func (s *source) stat(path string) (resolved string, _ fs.FileInfo, err error) {
	if resolved, err = s.env.Resolve(path); err != nil {
		return "", nil, err
	}
	info, err := os.Stat(resolved)
	if errors.Is(err, fs.ErrNotExist) {
		missing := sqlerr.New(sqlerr.UndefinedFile, "path %q does not exist", path)
		if strings.ContainsAny(path, "*?") {
			missing = missing.Hint("A path is not a pattern. Name a directory to read all of its files.")
		} else if resolved != path {
			missing = missing.Hint("It was looked for at %s.", resolved)
		}
		return "", nil, missing
	} else if err != nil {
		return "", nil, failed("read", path, err)
	}
	return resolved, info, nil
}

// input is an open file.
type input struct {
	*os.File
	path string // as shown to the user
	info fs.FileInfo
}

// open refuses what is not a regular file before opening it, which for a pipe would block.
func (s *source) open(path string) (*input, error) {
	resolved, info, err := s.stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is not a regular file", path).
			Hint("A source must be able to read its input again from any position.")
	}
	f, err := os.Open(resolved)
	if err != nil {
		return nil, failed("open", path, err)
	}
	return &input{File: f, path: path, info: info}, nil
}

// fill reads all of buf from an offset.
func (in *input) fill(buf []byte, offset int64) error {
	switch _, err := in.ReadAt(buf, offset); {
	case errors.Is(err, io.EOF):
		return changed(in.path, "truncated")
	case err != nil:
		return failed("read", in.path, err)
	}
	return nil
}

func changed(path, how string) error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "file %q was %s after reading began", path, how).
		Hint("Put the file back, or drop the job and create it again.")
}

func (s *source) partition(path string) (connector.Partition, error) {
	in, err := s.open(path)
	if err != nil {
		return connector.Partition{}, err
	}
	defer in.Close()
	identity, err := in.identify(in.info.Size())
	return connector.Partition{Name: path, Stop: in.info.Size(), Identity: identity}, err
}

// sampleSize is how much of each end of a file goes into its identity.
const sampleSize = 8 << 10

// identify digests the start and the end of the first size bytes. So a file that
// is copied, touched or added to is the same file, and one that is rewritten is
// not. It refuses a file that is plainly not lines of UTF-8 text.
func (in *input) identify(size int64) (string, error) {
	n := min(size, sampleSize)
	sample := make([]byte, 2*n)
	if err := in.fill(sample[:n], 0); err != nil {
		return "", err
	}
	if err := in.fill(sample[n:], size-n); err != nil {
		return "", err
	}
	return fmt.Sprintf("1:%016x", xxh3.Hash(sample)), checkContent(in.path, sample[:n])
}

var foreign = []struct{ magic, what, fix string }{
	{"\x1f\x8b", "compressed with gzip", "Decompress it first."},
	{"\x28\xb5\x2f\xfd", "compressed with zstd", "Decompress it first."},
	{"PK\x03\x04", "a zip archive", "Extract it first."},
	{"\xff\xfe\x00\x00", "encoded in UTF-32", "Convert it to UTF-8."},
	{"\x00\x00\xfe\xff", "encoded in UTF-32", "Convert it to UTF-8."},
	{"\xff\xfe", "encoded in UTF-16", "Convert it to UTF-8."},
	{"\xfe\xff", "encoded in UTF-16", "Convert it to UTF-8."},
}

// spreadJSON matches the start of an indented array or object. Some of its lines
// could pass for records.
var spreadJSON = regexp.MustCompile(`^\x{feff}?\s*(\[\s*\{?\s*\n\s*[{"]|\{\r?\n\s+")`)

func checkContent(path string, head []byte) error {
	if len(head) >= 4 && (head[0] == 0) != (head[1] == 0) && (head[0] == 0) == (head[2] == 0) && (head[1] == 0) == (head[3] == 0) {
		head = []byte("\xff\xfe") // every other byte is zero: UTF-16 with no byte order mark
	}
	for _, f := range foreign {
		if bytes.HasPrefix(head, []byte(f.magic)) {
			return sqlerr.New(sqlerr.BadFileFormat, "file %q is %s, and only UTF-8 text can be read", path, f.what).Hint("%s", f.fix)
		}
	}
	if spreadJSON.Match(head) {
		return sqlerr.New(sqlerr.BadFileFormat, "file %q has JSON spread over several lines, and each record must be on one", path).
			Hint("Rewrite it with jq -c, or with jq -c '.[]' if it is an array.")
	}
	return nil
}
