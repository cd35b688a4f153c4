package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Import starts a new series from the savepoint or checkpoint at a location: a
// savepoint's folder, a manifest, or a series' folder for its last checkpoint.
// It copies the state, so once the first Commit has completed nothing depends on
// the location. Until then the series has no checkpoint.
func Import(ctx context.Context, config Config, location string) (*Series, *Contents, error) {
	options := config.StorageOptions
	options.Allow = config.MayImport
	from, name, err := find(ctx, location, options)
	if err != nil {
		return nil, nil, err
	}
	from, c, err := from.readOnly().loadNamed(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	if !c.exists {
		return nil, nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s is from before the first checkpoint", from.locate(name))
	}
	contents, err := from.contents(ctx, c)
	if err != nil {
		return nil, nil, err
	}
	s, last, err := claimSeries(ctx, config)
	if err != nil {
		return nil, nil, err
	}
	if last.exists {
		return nil, nil, sqlerr.New(sqlerr.ObjectInUse, "%s has checkpoints already", s.folder.locate(""))
	}
	var written []string
	own := &checkpoint{manifest: manifest{body: body{tail: c.tail, end: c.end}}, self: last.self}
	own.materialized, own.segments, err = copyState(ctx, c, from, s.folder, func(k kind) string {
		written = append(written, s.newName(k))
		return written[len(written)-1]
	})
	own.base, own.recent = own.materialized.object, own.segments
	if err == nil {
		err = s.start(ctx, last, own)
	}
	if err != nil {
		_ = s.folder.deleteAll(ctx, written) // Remove, or the next Open, gets what stays
		return nil, nil, err
	}
	s.draft.written = written
	return s, contents, nil
}

func openFolder(location string, o storage.Options) (folder, error) {
	s, err := storage.Open(location, o)
	return folder{storage: s, options: o}, err
}

// locateManifest splits the location of a manifest into its folder and its name
// there. Any other location is a folder, and has no name.
func locateManifest(location string, o storage.Options) (f folder, name string, err error) {
	parent, last := storage.Split(location)
	switch above, sub := storage.Split(parent); {
	case last == savepointManifest:
		location, name = parent, last
	case sub == manifestFolder && kindOf(last) == kindManifest:
		location, name = above, path.Join(sub, last)
	}
	f, err = openFolder(location, o)
	return f, name, err
}

// find returns the one manifest that a location stands for.
func find(ctx context.Context, location string, o storage.Options) (f folder, name string, err error) {
	if f, name, err = locateManifest(location, o); err != nil || name != "" {
		return f, name, err
	}
	if name, err = f.lastManifest(ctx); err == nil && name == "" {
		err = f.holdsNothing()
	}
	return f, name, err
}

// lastManifest returns the name of the manifest that should be the folder's
// last, or "" if the folder is neither a savepoint nor a series.
func (f folder) lastManifest(ctx context.Context) (string, error) {
	names, err := f.list(ctx, "")
	switch {
	case err != nil:
		return "", err
	case slices.Contains(names, savepointManifest):
		return savepointManifest, nil
	case slices.Contains(names, manifestFolder):
		l, err := f.listManifests(ctx)
		if err != nil || l.highest() > 0 {
			return numberedName(l.highest(), kindManifest), err
		}
	}
	if !slices.Contains(names, dataFolder) {
		return "", nil
	}
	data, err := f.list(ctx, dataFolder)
	for _, name := range data {
		switch number, _, ok := splitName(name); {
		case ok && number == 0:
			return savepointManifest, nil
		case ok:
			return "", f.noManifest()
		}
	}
	return "", err
}

func (f folder) holdsNothing() error {
	return sqlerr.New(sqlerr.UndefinedFile, "there is no savepoint or checkpoint at %s: it has no %s and no %s",
		f.locate(""), f.locate(savepointManifest), manifestFolder).
		Hint("Give the path that CREATE SAVEPOINT returned, or one from asof.checkpoints.")
}

// loadNamed loads a manifest that nothing pins, and returns it with a folder that can reach its changelog.
func (f folder) loadNamed(ctx context.Context, name string) (folder, *checkpoint, error) {
	m, self, err := f.readManifest(ctx, name)
	if err != nil {
		return f, nil, err
	}
	if f, err = f.withPlaces(m.places); err != nil {
		return f, nil, err
	}
	c, err := f.load(ctx, m, self)
	return f, c, err
}

// Dispose deletes what Import read from a location: a savepoint, a whole series,
// or of one checkpoint the files that no other in its series needs.
func Dispose(ctx context.Context, location string, o storage.Options) error {
	f, name, err := locateManifest(location, o)
	if err != nil {
		return err
	}
	if name == "" {
		if name, err = f.lastManifest(ctx); err != nil || name == "" {
			return err
		} else if name != savepointManifest {
			return f.remove(ctx)
		}
	}
	f, c, err := f.loadNamed(ctx, name)
	if err != nil {
		return err
	}
	if name == savepointManifest {
		if err := f.deleteAll(ctx, c.names()); err != nil {
			return err
		}
		_ = f.deleteAll(ctx, []string{dataFolder, ""}) // they stay if the user has put something there
		return nil
	}
	l, err := f.listManifests(ctx)
	if err != nil {
		return err
	}
	var others []*checkpoint
	for _, number := range l.manifests {
		if number == c.number {
			continue
		}
		if _, other, err := f.loadNamed(ctx, numberedName(number, kindManifest)); err == nil {
			others = append(others, other)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if len(others) == 0 {
		return f.remove(ctx)
	}
	return f.deleteAll(ctx, append([]string{name}, unneeded(c.names(), others)...))
}
