package checkpoint

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/asofdb/asof/config"
)

const cachePrefix = "downloads-"

// downloadCache keeps the segments that a recovery has fetched from remote
// storage, so that a job which restarts again soon need not fetch them twice.
//
// It outlives its series, so it has no state but its folder. Each recovery moves
// what it uses to a new folder, which is removed after the idle timeout.
type downloadCache struct {
	fs      vfs.FS
	dir     string
	earlier []string
	timeout time.Duration
}

func openDownloadCache(c Config) downloadCache {
	fs := c.State.FS
	cache := downloadCache{fs: fs, dir: fs.PathJoin(c.WorkDir, cachePrefix+rand.Text()), timeout: config.CacheIdleTimeout.Get(c.Settings)}
	names, _ := fs.List(c.WorkDir) // then nothing is cached
	for _, name := range names {
		if strings.HasPrefix(name, cachePrefix) {
			cache.earlier = append(cache.earlier, fs.PathJoin(c.WorkDir, name))
		}
	}
	return cache
}

// get returns the payload of an object, or nil if there is no sound copy.
func (c downloadCache) get(r ref) []byte {
	for _, dir := range c.earlier {
		path := c.fs.PathJoin(dir, copyName(r))
		file, size, ok := openCopy(c.fs, path)
		if !ok {
			continue
		}
		payload := make([]byte, size)
		_, err := io.ReadFull(file, payload)
		if errors.Join(err, file.Close()) == nil && matches(r, size, bytes.NewReader(payload)) {
			if c.timeout > 0 && c.fs.MkdirAll(c.dir, 0o700) == nil {
				_ = c.fs.Rename(path, c.fs.PathJoin(c.dir, copyName(r))) // else it expires sooner
			}
			return payload
		}
	}
	return nil
}

// put keeps a payload if it can.
func (c downloadCache) put(r ref, payload []byte) {
	if c.timeout > 0 && c.fs.MkdirAll(c.dir, 0o700) == nil {
		_ = writeLocal(c.fs, c.fs.PathJoin(c.dir, copyName(r)), func(w io.Writer) error { // get checks what is there
			return copyPayload(w, bytes.NewReader(payload), int64(len(payload)))
		})
	}
}

// release starts the idle timeout, once a recovery has ended.
func (c downloadCache) release() {
	if _, err := c.fs.Stat(c.dir); err == nil {
		time.AfterFunc(c.timeout, func() { _ = c.fs.RemoveAll(c.dir) }) // the work directory is cleared at each start
	}
}

// clear removes what earlier recoveries have left.
func (c downloadCache) clear() {
	for _, dir := range c.earlier {
		_ = c.fs.RemoveAll(dir) // as in release
	}
}
