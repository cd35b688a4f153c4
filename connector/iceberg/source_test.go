package iceberg

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/types"
)

// rewrite changes the table's metadata in place.
func (f fixture) rewrite(change func(m *metadata, all map[string]any)) {
	m, all := f.metadata(), map[string]any{}
	d := json.NewDecoder(strings.NewReader(string(m.text)))
	d.UseNumber()
	require.NoError(f.t, d.Decode(&all))
	change(m, all)
	text, err := json.Marshal(all)
	require.NoError(f.t, err)
	require.NoError(f.t, os.WriteFile(strings.TrimPrefix(m.file, "file://"), text, 0o600))
}

func TestEachWayToStartGivesItsSnapshots(t *testing.T) {
	f := newFixture(t)
	first, second, _ := f.commit(1, 2, 3), f.commit(4), f.commit(5)
	f.rewrite(func(m *metadata, all map[string]any) {
		for i, s := range m.Snapshots {
			s.Timestamp, m.SnapshotLog[i].Timestamp = int64(i+1)*1000, int64(i+1)*1000
		}
		all["snapshots"], all["snapshot-log"] = m.Snapshots, m.SnapshotLog
	})
	following := f.with("streaming", "true")
	for _, c := range []struct {
		fixture
		want string
	}{
		{f, "1n1 2n2 3 4n4 5n5"},
		{f.with("snapshot-id", second), "1n1 2n2 3 4n4"},
		{f.with("as-of-timestamp", "1999"), "1n1 2n2 3"},
		{f.with("start-snapshot-id", first), "4n4 5n5"},
		{f.with("start-snapshot-id", first, "end-snapshot-id", second), "4n4"},
		{f.with("start-snapshot-id", second, "end-snapshot-id", second), ""},
		{following, "1n1 2n2 3 4n4 5n5"},
		{following.with("start-snapshot-id", second), "5n5"},
		{following.with("starting-strategy", fromID, "start-snapshot-id", second), "4n4 5n5"},
		{following.with("starting-strategy", fromTimestamp, "start-snapshot-timestamp", "1001"), "4n4 5n5"},
		{following.with("starting-strategy", fromEarliest), "1n1 2n2 3 4n4 5n5"},
		{following.with("starting-strategy", fromLatest), "5n5"},
		{following.with("starting-strategy", afterLatest), ""},
	} {
		assert.Equal(t, c.want, strings.Join(c.read(), " "), c.def.Options)
	}
	for message, c := range map[string]fixture{
		"snapshot 7 of default_database.items has expired": following.with("start-snapshot-id", "7"),
		"snapshot 8 of":            f.with("snapshot-id", "8"),
		"no snapshot as old as 5":  f.with("as-of-timestamp", "5"),
		"no snapshot at or after":  following.with("start-snapshot-timestamp", "3001"),
		"not an ancestor of":       f.with("start-snapshot-id", second, "end-snapshot-id", first),
		"no such table as shop.it": f.with("catalog-database", "shop"),
	} {
		_, err := c.try()
		assert.ErrorContains(t, err, message)
	}
}

func TestAnEmptyTableIsFollowed(t *testing.T) {
	f := newFixture(t, "streaming", "true")
	f.metadata()
	assert.Empty(t, f.with("streaming", "").read())
	at, err := f.start()
	require.NoError(t, err)
	f.commit(1)
	f.commit(2)
	rows, _, err := f.readFrom(at, true)
	require.NoError(t, err)
	assert.Equal(t, []string{"1n1", "2n2"}, rows)
}

func TestDeletesAreAppliedOrRefusedOrSkippedOnRequest(t *testing.T) {
	f := newFixture(t)
	first := f.commit(1, 2, 3, 4, 5)
	f.keyed().commit(-1, 2, 6, -6)
	f.keyed().commit(-3, -4, -5)
	f.commit(7)
	assert.Equal(t, []string{"2n2", "7n7"}, f.read())
	f = f.with("streaming", "true", "start-snapshot-id", first)
	assert.Equal(t, []string{"2n2", "-1", "-6", "-3", "-4", "-5", "7n7"}, f.keyed().read())
	_, err := f.try()
	require.ErrorContains(t, err, "operation 'overwrite'")
	f = f.with("streaming-skip-overwrite-snapshots", "true")
	_, err = f.try()
	require.ErrorContains(t, err, "operation 'delete'")
	assert.Equal(t, []string{"7n7"}, f.with("streaming-skip-delete-snapshots", "true").read())

	// With another key than the writer's, the rows that were deleted have to be found.
	f = f.with("streaming-skip-overwrite-snapshots", "")
	f.def.Key = []int{0, 1}
	rows := f.read()
	assert.Equal(t, []string{"2n2", "-1", "-4", "-5", "7n7"}, append(rows[:3:3], rows[4:]...))
	assert.Contains(t, rows[3], `{"id":"3","name":null}: null value in column "name"`)
}

func TestALostPositionIsAnErrorThatNamesIt(t *testing.T) {
	for message, change := range map[string]func(*metadata, map[string]any){
		"%s of default_database.items is not an ancestor": func(m *metadata, all map[string]any) { all["current-snapshot-id"] = m.Snapshots[0].ID },
		"%s of default_database.items has expired":        func(m *metadata, all map[string]any) { all["snapshots"] = m.Snapshots[3:] },
		"%.0swas dropped and created again":               func(_ *metadata, all map[string]any) { all["table-uuid"] = "another" },
		"%.0sversion 3 of Iceberg's format":               func(_ *metadata, all map[string]any) { all["format-version"] = 3 },
	} {
		f := newFixture(t, "streaming", "true", "starting-strategy", afterLatest)
		f.commit(1)
		second := f.commit(2)
		at, err := f.start()
		require.NoError(t, err)
		f.commit(3)
		f.commit(4)
		f.rewrite(change)
		_, _, err = f.readFrom(at, false)
		assert.ErrorContains(t, err, fmt.Sprintf(message, second))
	}
}

func TestRowsThatDoNotFitTheirColumnAreRejected(t *testing.T) {
	f := newFixture(t)
	f.commit(1, 10)
	f.def.Columns = []connector.Column{f.def.Columns[0], {Name: "NAME", Type: types.Type{Kind: types.Text, Precision: 2}}}
	assert.Equal(t, []string{"1n1", `{"id":"10","NAME":"n10"}: column "NAME": value too long for type character varying(2)`}, f.read())
	f.def.Columns[1] = connector.Column{Name: "name", Type: types.Of(types.Date)}
	_, err := f.try()
	require.ErrorContains(t, err, `column "name" is declared as date, and is string`)
	f.def.Columns[1].Name = "nome"
	_, err = f.try()
	assert.ErrorContains(t, err, `has no column "nome"`)
}

func TestADamagedFileIsNamed(t *testing.T) {
	f := newFixture(t)
	f.commit(1, 2, 3)
	for _, pattern := range []string{"data/*", "metadata/*.avro", "metadata/v2.*"} {
		paths, err := filepath.Glob(filepath.Join(f.env.FileRoot, "lake/*/items", pattern))
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			whole, err := os.ReadFile(path)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(path, whole[:len(whole)-20], 0o600))
			_, err = f.try()
			require.ErrorContains(t, err, filepath.Base(path))
			require.NoError(t, os.WriteFile(path, whole, 0o600))
		}
	}
}

func TestNoLocationLeavesTheFileRoot(t *testing.T) {
	f, outside := newFixture(t), t.TempDir()
	f.commit(1)
	for _, c := range []fixture{f.with("warehouse", outside), f.with("catalog-type", "sql", "catalog-name", "c", "uri", "sqlite:///"+outside+"/db")} {
		_, err := c.try()
		require.ErrorContains(t, err, "outside the file root")
	}
	f.rewrite(func(m *metadata, all map[string]any) {
		m.Snapshots[0].ManifestList = "file:" + outside + "/list.avro"
		all["snapshots"], all["location"] = m.Snapshots, outside
	})
	_, err := f.try()
	require.ErrorContains(t, err, "outside the file root")
	w := f.writer(connector.WriteSpec{})
	assert.ErrorContains(t, w.Publish(t.Context(), f.epoch(w, 1, 2)), "outside the file root")
}

func TestAPositionHasAFixedEncoding(t *testing.T) {
	p := position{table: "u", ids: map[string]int{"b": 2, "a": 1}, stop: none, snapshot: 5, whole: true, file: "f", row: 3}
	const golden = "\x01\x01u\x02\x01a\x02\x01b\x04\x01\x0a\x01\x01f\x00\x06"
	assert.Equal(t, golden, p.encode(p.head()))
	decoded, err := decodePosition(connector.Partition{Identity: golden})
	require.NoError(t, err)
	assert.Equal(t, p, decoded)
	for _, bad := range []string{"\x02" + golden[1:], golden[:9], golden + "x"} {
		_, err := decodePosition(connector.Partition{Identity: bad})
		assert.Error(t, err)
	}
}

func TestWrongOptionsAreRefusedByName(t *testing.T) {
	for message, options := range map[string][]string{
		"catalog-type 'hive' is not supported":  {"catalog-type", "hive"},
		"'catalog-type' is required":            {"catalog-type", ""},
		"needs option 'warehouse'":              {"warehouse", ""},
		"gs:// are not supported":               {"warehouse", "gs://bucket"},
		"has no option 'uri'":                   {"uri", "x"},
		"must be an HTTP or HTTPS URL":          {"catalog-type", "rest", "uri", "thrift://x"},
		"must be SQLite's or Postgres's":        {"catalog-type", "sql", "catalog-name", "c", "uri", "mysql://x"},
		`no parameter "sslkey"`:                 {"catalog-type", "sql", "catalog-name", "c", "uri", "postgres://127.0.0.1/d?sslkey=k"},
		"not a valid name":                      {"catalog-table", ".."},
		"must be given together":                {"s3.access-key-id", "k"},
		"cannot take 'end-snapshot-id'":         {"streaming", "true", "end-snapshot-id", "1"},
		"cannot take 'snapshot-id'":             {"streaming", "true", "snapshot-id", "1"},
		"cannot take 'as-of-timestamp'":         {"streaming", "true", "as-of-timestamp", "1"},
		"are for a streaming read":              {"starting-strategy", fromLatest},
		"only one of 'snapshot-id'":             {"snapshot-id", "1", "start-snapshot-id", "1"},
		"needs 'start-snapshot-id'":             {"end-snapshot-id", "1"},
		"'start-snapshot-id' goes with":         {"streaming", "true", "starting-strategy", fromID},
		"'start-snapshot-timestamp' goes with":  {"streaming", "true", "starting-strategy", fromLatest, "start-snapshot-timestamp", "1"},
		"'x' for option 'snapshot-id'":          {"snapshot-id", "x"},
		"for option 'monitor-interval'":         {"monitor-interval", "0 s"},
		"'day(name)' for option":                {"sink.partitioning", "day(name)"},
		"'bucket(0, id)' for option":            {"sink.partitioning", "bucket(0, id)"},
		"'soon' for option 'sink.commit-interv": {"sink.commit-interval", "soon"},
	} {
		f := newFixture(t, options...)
		_, err := Connector.Check(f.def, f.env)
		assert.ErrorContains(t, err, message)
	}
}
