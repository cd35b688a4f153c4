package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"syscall"

	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/sql/sqlerr"
)

// placePrefix starts the names of objects that are kept outside the series'
// folder: changelog-<i>/<file> is in the manifest's place number i.
const placePrefix = "changelog-"

// folder reads and writes the objects of one series or savepoint.
type folder struct {
	storage storage.Storage
	name    string
	options storage.Options
	places  []storage.Storage
	// buffer is how many bytes go to storage in one write. Zero is any number.
	buffer int
	frozen bool
}

// withPlaces returns a folder that reaches the given locations of the changelog.
func (f folder) withPlaces(locations []string) (folder, error) {
	f.places = nil
	for _, location := range locations {
		s, err := storage.Open(location, f.options)
		if err != nil {
			return f, err
		}
		f.places = append(f.places, s)
	}
	return f, nil
}

// readOnly returns a folder that refuses to change anything.
func (f folder) readOnly() folder {
	f.frozen = true
	return f
}

// placeOf returns the number of the place that a name is in, and the rest of it.
func placeOf(name string) (place int, rest string, ok bool) {
	sub, rest, _ := strings.Cut(name, "/")
	digits, ok := strings.CutPrefix(sub, placePrefix)
	number, err := strconv.ParseUint(digits, 10, 16)
	return int(number), rest, ok && err == nil
}

// dataFolders lists all that hold objects other than manifests.
func (f folder) dataFolders() []string {
	subs := []string{dataFolder}
	for i := range f.places {
		subs = append(subs, fmt.Sprint(placePrefix, i))
	}
	return subs
}

// resolve returns the storage that holds an object, and its name there.
func (f folder) resolve(name string) (storage.Storage, string) {
	if i, rest, ok := placeOf(name); ok && i < len(f.places) {
		return f.places[i], rest
	}
	return f.storage, f.path(name)
}

func (f folder) path(name string) string { return path.Join(f.name, name) }

func (f folder) locate(name string) string {
	s, name := f.resolve(name)
	return s.Locate(name)
}

// remote reports whether reading an object is a download.
func (f folder) remote(name string) bool {
	_, local := storage.IsLocal(f.locate(name))
	return !local
}

// describe returns what errors call an object.
func (f folder) describe(name string) string { return "checkpoint file " + f.locate(name) }

func (f folder) list(ctx context.Context, sub string) ([]string, error) {
	s, at := f.resolve(sub)
	names, err := s.List(ctx, at)
	if errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	return names, f.failed("list", sub, err)
}

func (f folder) delete(ctx context.Context, name string) error {
	if f.frozen {
		return f.failed("remove", name, fs.ErrPermission)
	}
	s, at := f.resolve(name)
	return f.failed("remove", name, s.Delete(ctx, at))
}

// deleteAll deletes objects in order, and stops at the first that it cannot.
func (f folder) deleteAll(ctx context.Context, names []string) error {
	for _, name := range names {
		if err := f.delete(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

const damageHint = "Put back a sound copy of the file. asof checkpoint verify lists all that are not."

func (f folder) damaged(name, reason string) error {
	return sqlerr.New(sqlerr.DataCorrupted, "%s is damaged: %s", f.describe(name), reason).Hint(damageHint)
}

func (f folder) missing(name string) error {
	return sqlerr.New(sqlerr.UndefinedFile, "%s is missing: %w", f.describe(name), fs.ErrNotExist)
}

// isDamage tells a file that is unsound or gone from storage that is out of reach.
func isDamage(err error) bool {
	code := sqlerr.From(err).Code
	return errors.Is(err, fs.ErrNotExist) || code == sqlerr.DataCorrupted || code == sqlerr.FeatureNotSupported
}

// failed names the object in an error from storage, and keeps its code and hint. It returns nil for nil.
func (f folder) failed(verb, name string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	e := sqlerr.New(IOCode(err), "could not %s %s: %w", verb, f.locate(name), err)
	if known, ok := errors.AsType[*sqlerr.Error](err); ok {
		e.Code, e.HintText = known.Code, known.HintText
	}
	return e
}

// IOCode returns the code for an error of a disk.
func IOCode(err error) sqlerr.Code {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return sqlerr.DiskFull
	}
	return sqlerr.IOError
}
