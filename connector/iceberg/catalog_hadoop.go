package iceberg

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"

	ice "github.com/apache/iceberg-go"
)

// hadoopCatalog is a directory of numbered metadata files. A commit creates the
// next, which only one writer can. The hint file is only where to start looking.
type hadoopCatalog struct {
	files    *files
	location string
	last     atomic.Pointer[metadata]
}

const versionHint = "version-hint.text"

var versionName = regexp.MustCompile(`^v(\d+)(?:\.gz)?\.metadata\.json$`)

func newHadoopCatalog(t *table, f *files) (catalog, error) {
	root, err := f.absolute(warehouse.Get(t.Options))
	return &hadoopCatalog{files: f, location: under(root, append(strings.Split(t.database, "."), t.name)...)}, err
}

func (h *hadoopCatalog) file(name string) string { return under(h.location, "metadata", name) }

// versionOf returns the number in a metadata file's name, or 0.
func versionOf(name string) (version int) {
	if m := versionName.FindStringSubmatch(name); m != nil {
		version, _ = strconv.Atoi(m[1])
	}
	return version
}

func (h *hadoopCatalog) load(ctx context.Context) (*metadata, error) {
	hint, err := h.files.read(ctx, h.file(versionHint))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if version, err := strconv.Atoi(strings.TrimSpace(string(hint))); err == nil {
		if m, err := h.loadFrom(ctx, version); !errors.Is(err, errNoTable) {
			return m, err
		}
	}
	names, err := h.files.list(ctx, h.file(""))
	if err != nil {
		return nil, err
	}
	version := 0
	for _, name := range names {
		version = max(version, versionOf(name))
	}
	return h.loadFrom(ctx, version)
}

// loadFrom returns the last of the versions that follow each other from the given one.
func (h *hadoopCatalog) loadFrom(ctx context.Context, version int) (*metadata, error) {
	var file string
	var text []byte
	for found := true; found; version++ {
		found = false
		for _, form := range []string{"v%d.metadata.json", "v%d.gz.metadata.json"} {
			name := h.file(fmt.Sprintf(form, version))
			data, err := h.files.read(ctx, name)
			if found = err == nil; found {
				file, text = name, data
				break
			} else if !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
	}
	if file == "" {
		return nil, errNoTable
	}
	if last := h.last.Load(); last != nil && last.file == file && bytes.Equal(last.text, text) {
		return last, nil
	}
	m, err := parseMetadata(file, text)
	if err == nil {
		h.last.Store(m)
	}
	return m, err
}

func (h *hadoopCatalog) create(ctx context.Context, schema *ice.Schema, spec ice.PartitionSpec) error {
	text, err := firstMetadata(h.location, schema, spec)
	if err != nil {
		return err
	}
	return h.put(ctx, 1, ".metadata.json", text)
}

func (h *hadoopCatalog) commit(ctx context.Context, base *metadata, s *snapshot, properties map[string]string) error {
	text, err := base.next(s, properties)
	if err != nil {
		return err
	}
	// Writers exclude each other only if they all choose the same name.
	suffix := ".metadata.json"
	if strings.EqualFold(base.Properties["write.metadata.compression-codec"], "gzip") {
		suffix, text = ".gz"+suffix, gzipped(text)
	}
	return h.put(ctx, versionOf(path.Base(base.file))+1, suffix, text)
}

func gzipped(text []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(text) // A buffer takes everything.
	_ = w.Close()
	return out.Bytes()
}

func (h *hadoopCatalog) put(ctx context.Context, version int, suffix string, text []byte) error {
	number := strconv.Itoa(version)
	if err := h.files.create(ctx, h.file("v"+number+suffix), text); errors.Is(err, fs.ErrExist) {
		return errConflict
	} else if err != nil {
		return err
	}
	// Hadoop keeps a checksum beside a local file. Readers get by without either.
	h.files.discard(ctx, h.file("."+versionHint+".crc"), h.file(versionHint))
	_ = h.files.create(ctx, h.file(versionHint), []byte(number))
	return nil
}

func (h *hadoopCatalog) close() {}
