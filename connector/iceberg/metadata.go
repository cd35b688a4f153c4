package iceberg

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"

	ice "github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/asofdb/asof/sql/sqlerr"
)

// none stands for no snapshot, as it does in Iceberg's own files.
const none int64 = -1

// metadata is one version of a table's metadata file. It is never changed.
type metadata struct {
	FormatVersion   int                 `json:"format-version"`
	UUID            string              `json:"table-uuid"`
	Location        string              `json:"location"`
	LastSequence    int64               `json:"last-sequence-number"`
	LastUpdated     int64               `json:"last-updated-ms"`
	Schemas         []*ice.Schema       `json:"schemas"`
	OnlySchema      *ice.Schema         `json:"schema"`
	SchemaID        int                 `json:"current-schema-id"`
	Specs           []ice.PartitionSpec `json:"partition-specs"`
	SpecID          int                 `json:"default-spec-id"`
	Properties      map[string]string   `json:"properties"`
	CurrentSnapshot *int64              `json:"current-snapshot-id"`
	Snapshots       []*snapshot         `json:"snapshots"`
	SnapshotLog     []logEntry          `json:"snapshot-log"`

	// file is where it was read from, and text all that it says.
	file string
	text []byte
	byID map[int64]*snapshot
}

type snapshot struct {
	ID           int64             `json:"snapshot-id"`
	Parent       *int64            `json:"parent-snapshot-id,omitempty"`
	Sequence     int64             `json:"sequence-number"`
	Timestamp    int64             `json:"timestamp-ms"`
	ManifestList string            `json:"manifest-list"`
	Summary      map[string]string `json:"summary"`
	SchemaID     *int              `json:"schema-id,omitempty"`
}

type logEntry struct {
	Snapshot  int64 `json:"snapshot-id"`
	Timestamp int64 `json:"timestamp-ms"`
}

func orNone(id *int64) int64 {
	if id == nil {
		return none
	}
	return *id
}

func (s *snapshot) parent() int64 { return orNone(s.Parent) }

func parseMetadata(file string, text []byte) (*metadata, error) {
	m := &metadata{file: file, text: text, byID: map[int64]*snapshot{}}
	return m, decoding(file, func() error {
		if bytes.HasPrefix(text, []byte{0x1f, 0x8b}) {
			r, err := gzip.NewReader(bytes.NewReader(text))
			if err != nil {
				return err
			}
			if m.text, err = io.ReadAll(io.LimitReader(r, maxMetadataSize)); err != nil {
				return err
			}
		}
		err := json.Unmarshal(m.text, m)
		if m.FormatVersion > 2 {
			return sqlerr.New(sqlerr.FeatureNotSupported, "%s is in version %d of Iceberg's format, and only 1 and 2 are supported", file, m.FormatVersion)
		} else if err != nil {
			return err
		}
		if len(m.Schemas) == 0 && m.OnlySchema != nil {
			m.Schemas, m.SchemaID = []*ice.Schema{m.OnlySchema}, m.OnlySchema.ID
		}
		if m.FormatVersion < 1 || m.schema(m.SchemaID) == nil || m.spec(m.SpecID) == nil || slices.Contains(m.Schemas, nil) {
			return sqlerr.New(sqlerr.BadFileFormat, "%s lacks a format version, a current schema or a partition spec", file)
		}
		for _, s := range m.Snapshots {
			m.byID[s.ID] = s
		}
		if id := orNone(m.CurrentSnapshot); id != none && m.byID[id] == nil {
			return sqlerr.New(sqlerr.BadFileFormat, "%s lacks its current snapshot %d", file, id)
		}
		return nil
	})
}

const maxMetadataSize = 1 << 30

// current returns the head of the main branch, or nil.
func (m *metadata) current() *snapshot { return m.byID[orNone(m.CurrentSnapshot)] }

func (m *metadata) schema(id int) *ice.Schema {
	if i := slices.IndexFunc(m.Schemas, func(s *ice.Schema) bool { return s.ID == id }); i >= 0 {
		return m.Schemas[i]
	}
	return nil
}

func (m *metadata) spec(id int) *ice.PartitionSpec {
	for i := range m.Specs {
		if m.Specs[i].ID() == id {
			return &m.Specs[i]
		}
	}
	return nil
}

// typeOf returns the latest type of a field, even one that was dropped, or nil.
func (m *metadata) typeOf(id int) ice.Type {
	if t, ok := m.schema(m.SchemaID).FindTypeByID(id); ok {
		return t
	}
	for _, schema := range slices.Backward(m.Schemas) {
		if t, ok := schema.FindTypeByID(id); ok {
			return t
		}
	}
	return nil
}

// lineage returns the ancestors of head that follow the snapshot after, oldest
// first and head included. If it does not reach after, it returns all that are left.
func (m *metadata) lineage(head *snapshot, after int64) (line []*snapshot, reached bool) {
	id := none
	if head != nil {
		id = head.ID
	}
	for ; id != after && m.byID[id] != nil && len(line) < len(m.byID); id = m.byID[id].parent() {
		line = append(line, m.byID[id])
	}
	slices.Reverse(line)
	return line, id == after
}

// firstMetadata returns the metadata file of a new, empty table.
func firstMetadata(location string, schema *ice.Schema, spec ice.PartitionSpec) ([]byte, error) {
	return json.Marshal(map[string]any{
		"format-version": 2, "table-uuid": uuid.NewString(), "location": location,
		"last-sequence-number": 0, "last-updated-ms": time.Now().UnixMilli(), "last-column-id": schema.HighestFieldID(),
		"schemas": []any{schema}, "current-schema-id": schema.ID,
		"partition-specs": []any{spec}, "default-spec-id": spec.ID(), "last-partition-id": spec.LastAssignedFieldID(),
		"sort-orders": []any{map[string]any{"order-id": 0, "fields": []any{}}}, "default-sort-order-id": 0,
		"properties": map[string]string{},
	})
}

// next returns the metadata file that adds a snapshot and properties to m, and
// keeps whatever else m says.
func (m *metadata) next(s *snapshot, properties map[string]string) ([]byte, error) {
	var all map[string]any
	d := json.NewDecoder(bytes.NewReader(m.text))
	d.UseNumber()
	if err := d.Decode(&all); err != nil {
		return nil, err
	}
	extend := func(key string, entry any) []any {
		list, _ := all[key].([]any)
		return append(list, entry)
	}
	inside := func(parent map[string]any, key string) map[string]any {
		child, ok := parent[key].(map[string]any)
		if !ok {
			child = map[string]any{}
			parent[key] = child
		}
		return child
	}
	all["snapshots"], all["snapshot-log"] = extend("snapshots", s), extend("snapshot-log", logEntry{s.ID, s.Timestamp})
	all["current-snapshot-id"], all["last-sequence-number"], all["last-updated-ms"] = s.ID, s.Sequence, s.Timestamp
	maps.Copy(inside(inside(all, "refs"), "main"), map[string]any{"snapshot-id": s.ID, "type": "branch"})
	for key, value := range properties {
		inside(all, "properties")[key] = value
	}
	kept, _ := strconv.Atoi(m.Properties["write.metadata.previous-versions-max"]) // What is not a number counts as unset.
	log := extend("metadata-log", map[string]any{"metadata-file": m.file, "timestamp-ms": m.LastUpdated})
	all["metadata-log"] = log[max(0, len(log)-cmp.Or(max(kept, 0), 100)):]
	return json.Marshal(all)
}

// folder returns where new files of a kind go: "data" or "metadata".
func (m *metadata) folder(kind string) string {
	return cmp.Or(m.Properties["write."+kind+".path"], under(m.Location, kind))
}
