package iceberg

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"time"

	ice "github.com/apache/iceberg-go"
	"github.com/google/uuid"
)

// commit adds files to the table in one snapshot after base's current one. If
// another writer came first it returns errConflict, and leaves only those files.
func (c *connection) commit(ctx context.Context, base *metadata, added []ice.DataFile, summary, properties map[string]string) error {
	s := &snapshot{
		ID: rand.Int64(), Sequence: base.LastSequence + 1, Timestamp: max(time.Now().UnixMilli(), base.LastUpdated), SchemaID: &base.SchemaID,
		Summary: summarize(base.current(), added),
	}
	maps.Copy(s.Summary, summary)
	manifests, err := c.writeManifests(ctx, base, s.ID, added)
	if err != nil {
		return err
	}
	s.ManifestList = under(base.folder("metadata"), fmt.Sprintf("snap-%d-%s.avro", s.ID, uuid.NewString()))
	own := []string{s.ManifestList}
	for _, manifest := range manifests {
		own = append(own, manifest.FilePath())
	}
	if parent := base.current(); parent != nil {
		inherited, err := c.manifests(ctx, parent)
		if err != nil {
			return err
		}
		s.Parent, manifests = &parent.ID, append(manifests, inherited...)
	}
	var list bytes.Buffer
	if err := ice.WriteManifestList(2, &list, s.ID, s.Parent, &s.Sequence, 0, manifests); err != nil {
		return err
	}
	if err := c.files.create(ctx, s.ManifestList, list.Bytes()); err != nil {
		return err
	}
	err = within(ctx, func(ctx context.Context) error { return c.catalog.commit(ctx, base, s, properties) })
	if !errors.Is(err, errConflict) {
		return err
	}
	// A proxy that repeats a request makes a commit conflict with itself.
	if now, err := c.load(ctx); err != nil || now.byID[s.ID] != nil {
		return err
	}
	c.files.discard(ctx, own...)
	return errConflict
}

// writeManifests writes one for each partition spec and kind of content.
func (c *connection) writeManifests(ctx context.Context, m *metadata, id int64, added []ice.DataFile) (manifests []ice.ManifestFile, err error) {
	type kind struct {
		spec    int
		content ice.ManifestContent
	}
	groups := map[kind][]ice.DataFile{}
	for _, f := range added {
		k := kind{int(f.SpecID()), ice.ManifestContentData}
		if f.ContentType() != ice.EntryContentData {
			k.content = ice.ManifestContentDeletes
		}
		groups[k] = append(groups[k], f)
	}
	for k, files := range groups {
		var out bytes.Buffer
		w, err := ice.NewManifestWriter(2, &out, *m.spec(k.spec), m.schema(m.SchemaID), id, ice.WithManifestWriterContent(k.content))
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			if err := w.Add(ice.NewManifestEntry(ice.EntryStatusADDED, &id, nil, nil, f)); err != nil {
				return nil, err
			}
		}
		if err := w.Close(); err != nil {
			return nil, err
		}
		manifest, err := w.ToManifestFile(under(m.folder("metadata"), uuid.NewString()+"-m0.avro"), int64(out.Len()))
		if err == nil {
			err = c.files.create(ctx, manifest.FilePath(), out.Bytes())
		}
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, manifest)
	}
	return manifests, nil
}

// summarize returns a snapshot's operation and counts.
func summarize(parent *snapshot, added []ice.DataFile) map[string]string {
	counts := map[string]int64{"data-files": 0, "records": 0, "delete-files": 0, "equality-deletes": 0, "position-deletes": 0, "files-size": 0}
	for _, f := range added {
		files, rows := "data-files", "records"
		if f.ContentType() != ice.EntryContentData {
			files, rows = "delete-files", "equality-deletes"
		}
		counts[files]++
		counts[rows] += f.Count()
		counts["files-size"] += f.FileSizeBytes()
	}
	summary := map[string]string{"operation": "overwrite"}
	if counts["delete-files"] == 0 {
		summary["operation"] = "append"
	} else if counts["data-files"] == 0 {
		summary["operation"] = "delete"
	}
	for name, n := range counts {
		if n > 0 {
			summary["added-"+name] = strconv.FormatInt(n, 10)
		}
		if parent == nil {
			summary["total-"+name] = strconv.FormatInt(n, 10)
		} else if before, err := strconv.ParseInt(parent.Summary["total-"+name], 10, 64); err == nil {
			summary["total-"+name] = strconv.FormatInt(before+n, 10)
		}
	}
	return summary
}
