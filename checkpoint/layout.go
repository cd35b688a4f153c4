package checkpoint

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/sql/sqlerr"
)

// The series of a server's checkpoint directory.
const (
	// TablesName is the series of the catalog and the stored tables.
	TablesName = "tables"
	// JobsFolder has a series for each job.
	JobsFolder = "jobs"
)

// A series has two folders. Manifests have their own so that looking for a
// higher one costs the same however much state there is.
//
//	manifests/<number>.manifest
//	manifests/<number>.seal
//	data/<claim>-<count>.<kind>     claim is the number of its writer's first manifest
//
// A savepoint has _metadata, which is its manifest, and data with the claim 0.
const (
	manifestFolder    = "manifests"
	dataFolder        = "data"
	savepointManifest = "_metadata"
)

func numberedName(number uint64, k kind) string {
	return fmt.Sprintf("%s/%020d.%s", manifestFolder, number, k)
}

func dataName(claim, count uint64, k kind) string {
	return fmt.Sprintf("%s/%d-%d.%s", dataFolder, claim, count, k)
}

// splitName returns the number that a file's name starts with, and the rest.
func splitName(name string) (number uint64, rest string, ok bool) {
	i := strings.IndexAny(name, ".-")
	if i < 0 {
		return 0, "", false
	}
	number, err := strconv.ParseUint(name[:i], 10, 64)
	return number, name[i+1:], err == nil
}

// listing has the numbers in a series' folder of manifests.
type listing struct{ manifests, seals []uint64 }

func (f folder) listManifests(ctx context.Context) (l listing, err error) {
	names, err := f.list(ctx, manifestFolder)
	for _, name := range names {
		switch number, rest, _ := splitName(name); rest {
		case kindManifest.String():
			l.manifests = append(l.manifests, number)
		case kindSeal.String():
			l.seals = append(l.seals, number)
		}
	}
	return l, err
}

// highest returns the number of the last manifest that was written, though it may since be gone, or 0.
func (l listing) highest() uint64 {
	return slices.Max(slices.Concat(l.manifests, l.seals, []uint64{0}))
}

func (f folder) noManifest() error {
	return sqlerr.New(sqlerr.UndefinedFile, "%s holds no manifest, though %s holds checkpoint data", f.locate(manifestFolder), f.locate(dataFolder))
}

// List returns the names of the series under a folder, as Config.Name takes
// them: "jobs/7" under "jobs". It includes those that are partly removed.
func List(ctx context.Context, s storage.Storage, under string) ([]string, error) {
	names, err := folder{storage: s, name: under}.list(ctx, "")
	names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, ".") })
	for i, name := range names {
		names[i] = path.Join(under, name)
	}
	return names, err
}

// Remove deletes a series, which must be closed, and its local backup. If it is interrupted, call it again.
func Remove(ctx context.Context, config Config) error {
	config = config.withDefaults()
	newBackup(config).keepOnly(nil)
	openDownloadCache(config).clear()
	return config.folder().remove(ctx)
}

// remove deletes the highest manifest last, so what is left never passes for an older checkpoint.
func (f folder) remove(ctx context.Context) error {
	l, err := f.listManifests(ctx)
	if err != nil {
		return err
	}
	for _, number := range slices.Backward(l.manifests) {
		m, _, err := f.readManifest(ctx, numberedName(number, kindManifest))
		if err == nil {
			f, err = f.withPlaces(m.places)
		}
		if err == nil {
			break
		} else if !isDamage(err) {
			return err
		}
	}
	for _, sub := range append(f.dataFolders(), manifestFolder) {
		names, err := f.list(ctx, sub)
		if _, _, placed := placeOf(sub); err != nil && placed && !sqlerr.Transient(err) && ctx.Err() == nil {
			continue // a base path of long ago may be gone for good
		} else if err != nil {
			return err
		}
		for _, name := range append(names, "") {
			if err := f.delete(ctx, path.Join(sub, name)); err != nil {
				return err
			}
		}
	}
	return f.delete(ctx, "")
}
