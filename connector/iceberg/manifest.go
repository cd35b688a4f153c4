package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	ice "github.com/apache/iceberg-go"

	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// dataFile is what a reader keeps of a manifest's entry, for a file of rows or of deletes.
type dataFile struct {
	path                 string
	format               ice.FileFormat
	content              ice.ManifestEntryContent
	size, rows, sequence int64
	spec                 *ice.PartitionSpec
	partition            []any
	// scope is the same for the files of one partition, and empty if the spec has none.
	scope    string
	equality []int
	// pruned is set if the query wants none of its rows.
	pruned bool
}

// constant returns the value of a field that the file does not store.
func (f *dataFile) constant(id int) types.Value {
	for i, value := range f.partition {
		if by := f.spec.Field(i); by.SourceID() == id && by.Transform.Equals(ice.IdentityTransform{}) {
			return valueOf(value)
		}
	}
	return types.Null
}

// listing holds files of a snapshot, oldest first, in an order that depends on nothing else.
type listing struct {
	data, deletes []*dataFile
	// removes is set if the snapshot itself took files out.
	removes bool
}

func (c *connection) manifests(ctx context.Context, s *snapshot) (all []ice.ManifestFile, err error) {
	if s.ManifestList == "" {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "snapshot %d of %s has no manifest list", s.ID, c.table)
	}
	data, err := c.files.read(ctx, s.ManifestList)
	if err != nil {
		return nil, err
	}
	err = decoding(s.ManifestList, func() error {
		all, err = ice.ReadManifestList(bytes.NewReader(data))
		return err
	})
	return all, err
}

// list returns the live files of a snapshot, or only those that it added.
func (c *connection) list(ctx context.Context, m *metadata, s *snapshot, onlyAdded bool, bounds []bound) (l listing, err error) {
	manifests, err := c.manifests(ctx, s)
	if err != nil {
		return l, err
	}
	// Writers put new manifests first, which is all the order that version 1 has.
	for _, manifest := range slices.Backward(manifests) {
		if onlyAdded && manifest.SnapshotID() != s.ID {
			continue
		}
		data, err := c.files.read(ctx, manifest.FilePath())
		if err != nil {
			return l, err
		}
		spec := m.spec(int(manifest.PartitionSpecID()))
		if spec == nil {
			return l, sqlerr.New(sqlerr.BadFileFormat, "%s has a partition spec that the table lacks", manifest.FilePath())
		}
		if err := decoding(manifest.FilePath(), func() error {
			entries, err := ice.ReadManifest(manifest, bytes.NewReader(data), false)
			for _, e := range entries {
				if own := e.SnapshotID() == s.ID; e.Status() == ice.EntryStatusDELETED {
					l.removes = l.removes || own
				} else if !onlyAdded || own && e.Status() == ice.EntryStatusADDED {
					l.add(e, spec, bounds)
				}
			}
			return err
		}); err != nil {
			return l, err
		}
	}
	slices.SortStableFunc(l.data, func(a, b *dataFile) int { return cmp.Compare(a.sequence, b.sequence) })
	return l, nil
}

func (l *listing) add(e ice.ManifestEntry, spec *ice.PartitionSpec, bounds []bound) {
	d := e.DataFile()
	f := &dataFile{
		path: d.FilePath(), format: d.FileFormat(), content: d.ContentType(), size: d.FileSizeBytes(), rows: d.Count(),
		sequence: e.SequenceNum(), spec: spec, equality: d.EqualityFieldIDs(),
	}
	if !spec.IsUnpartitioned() {
		values := d.Partition()
		f.scope = fmt.Sprint(spec.ID())
		for _, by := range spec.Fields() {
			f.partition = append(f.partition, values[by.FieldID])
			f.scope += fmt.Sprint(valueOf(values[by.FieldID]))
		}
	}
	if f.content != ice.EntryContentData {
		l.deletes = append(l.deletes, f)
		return
	}
	f.pruned = slices.ContainsFunc(bounds, func(b bound) bool { return b.excludes(spec, d) })
	l.data = append(l.data, f)
}

// without returns the files of all that are not among others.
func without(all, others []*dataFile) []*dataFile {
	paths := make(map[string]bool, len(others))
	for _, f := range others {
		paths[f.path] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(f *dataFile) bool { return paths[f.path] })
}
