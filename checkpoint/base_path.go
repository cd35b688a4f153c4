package checkpoint

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/config"
)

// placeChangelog returns the folder in which a writer keeps new segments, and
// the places that its manifests must list for it. A series has a folder with a
// random name under the base path, which several servers may therefore share.
// Its claim lists the folder before anything is written there, so whatever a
// crash leaves is found, even after the setting has changed.
func placeChangelog(c Config, places []string) (segmentFolder string, _ []string) {
	base := config.ChangelogBasePath.Get(c.Settings)
	if base == "" {
		return dataFolder, places
	}
	if dir, local := storage.IsLocal(base); local && (c.StorageOptions.FS == nil || c.StorageOptions.FS == vfs.Default) {
		if absolute, err := filepath.Abs(dir); err == nil {
			base = absolute
		}
	}
	i := slices.IndexFunc(places, func(place string) bool {
		_, last := storage.Split(place)
		return storage.Join(base, last) == place
	})
	if i < 0 {
		own := strings.ReplaceAll(c.Name, "/", "-") + "-" + strings.ToLower(rand.Text()[:12])
		i, places = len(places), append(slices.Clip(places), storage.Join(base, own))
	}
	return fmt.Sprint(placePrefix, i), places
}
