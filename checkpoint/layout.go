package checkpoint

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/asofdb/asof/checkpoint/storage"
)

// A series has two folders. Manifests have their own so that looking for a
// higher one costs the same however much state there is.
//
//	manifests/<number>.manifest
//	manifests/<number>.seal
//	data/<claim>-<count>.<kind>     claim is the number of its writer's first manifest
const (
	manifestFolder = "manifests"
	dataFolder     = "data"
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

// highest returns the highest numbers of a manifest and of a seal, or 0.
func (f folder) highest(ctx context.Context) (manifest, seal uint64, err error) {
	names, err := f.list(ctx, manifestFolder)
	for _, name := range names {
		switch number, rest, _ := splitName(name); rest {
		case kindManifest.String():
			manifest = max(manifest, number)
		case kindSeal.String():
			seal = max(seal, number)
		}
	}
	return manifest, seal, err
}

// List returns the names of the series under folder, as Config.Name and Remove
// take them: "jobs/7" under "jobs". It includes those that are partly removed.
func List(ctx context.Context, s storage.Storage, under string) ([]string, error) {
	names, err := folder{s, under}.list(ctx, "")
	names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, ".") })
	for i, name := range names {
		names[i] = path.Join(under, name)
	}
	return names, err
}

// Remove deletes a series, which must be closed. If it is interrupted, call it
// again. The highest manifest goes last, so what is left never passes for an
// older checkpoint.
func Remove(ctx context.Context, s storage.Storage, name string) error {
	f := folder{s, name}
	for _, sub := range []string{dataFolder, manifestFolder} {
		names, err := f.list(ctx, sub)
		if err != nil {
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
