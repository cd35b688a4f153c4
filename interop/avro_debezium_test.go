//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/avro"
	"github.com/asofdb/asof/connector/format/debezium"
	"github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/interop/peers"
	"github.com/asofdb/asof/sql/types"
)

// capturedModes gives the options that each of Debezium's captured logs needs.
var capturedModes = map[string]connector.Options{
	"stock": {}, "strings": {}, "connect": {}, "nanos": {}, "rewritten": {},
	"micros":    {"unavailable-value-placeholder": "left out, as it is large"},
	"flattened": {"flattened": "true"},
}

// capturedEvents returns a log that Debezium wrote through JsonConverter, with schemas.
func capturedEvents(t *testing.T, mode string) (records []format.Record) {
	text, err := os.ReadFile(filepath.Join("../connector/format/debezium/testdata/modes", mode+".jsonl"))
	require.NoError(t, err)
	type entry struct{ Key, Value json.RawMessage }
	var schemas entry
	wrap := func(schema, payload []byte) []byte {
		if payload == nil || string(payload) == "null" {
			return nil
		}
		return fmt.Appendf(nil, `{"schema":%s,"payload":%s}`, schema, payload)
	}
	// JsonConverter reads its own "NaN" back as 0.
	for line := range strings.Lines(strings.NewReplacer(`,"NaN"]`, `]`, `"c_numeric":"NaN"`, `"c_numeric":null`,
		`"c_numeric":"Infinity"`, `"c_numeric":null`, `"c_numeric":"-Infinity"`, `"c_numeric":null`).Replace(string(text))) {
		var e entry
		if require.NoError(t, json.Unmarshal([]byte(line), &e)); schemas.Key == nil {
			schemas = e
			continue
		}
		records = append(records, format.Record{Key: wrap(schemas.Key, e.Key), Value: wrap(schemas.Value, e.Value), Time: vector.NoTime})
	}
	return records
}

// testDebeziumEvents has a Kafka Connect converter's mapping turn captured events
// into Avro. Both formats must then give the same changes, in a table of the
// types that the Avro schema shows.
func (s *avroSite) testDebeziumEvents(t *testing.T) {
	asJSON, asAvro := map[string][]format.Record{}, map[string][]format.Record{}
	var requests []peers.AvroRequest
	var places []*[]byte
	for mode := range capturedModes {
		asJSON[mode], asAvro[mode] = capturedEvents(t, mode), capturedEvents(t, mode)
		for i := range asAvro[mode] {
			for _, side := range []*[]byte{&asAvro[mode][i].Key, &asAvro[mode][i].Value} {
				if *side != nil {
					requests, places = append(requests, peers.AvroRequest{Action: peers.AvroFromConnect, Input: *side}), append(places, side)
				}
			}
		}
	}
	for i, answer := range convertAvro(t, requests...) {
		*places[i] = s.frame(t, "events", answer)
	}

	for mode, options := range capturedModes {
		t.Run(mode, func(t *testing.T) {
			decode := func(f format.Format, records []format.Record, columns ...connector.Column) *vector.Batch {
				spec, b := formattest.Spec(columns...), new(vector.Batch)
				spec.Key, spec.Options = []int{0}, connector.Options{"url": s.registry.URL(), "infinity": "clamp"}
				maps.Copy(spec.Options, options)
				d, err := f.NewDecoder(spec)
				require.NoError(t, err)
				d.Decode(records, b)
				return b
			}
			id := formattest.Column("id", formattest.Int4)
			shapes := decode(avro.Debezium, asAvro[mode], id).Shapes
			require.Len(t, shapes, 1)
			require.Greater(t, len(shapes[0].Fields), 30)
			for _, f := range shapes[0].Fields[1:] {
				if f.Type.Kind == types.Unknown {
					f.Type = types.RowOf(types.Column{Name: "x", Type: formattest.Float8}, types.Column{Name: "y", Type: formattest.Float8})
				}
				column := formattest.Column(f.Name, f.Type)
				want, got := decode(debezium.JSON, asJSON[mode], id, column), decode(avro.Debezium, asAvro[mode], id, column)
				assert.NotEmpty(t, got.Changes)
				assert.Equal(t, formattest.Rows(want), formattest.Rows(got), "%s %s: %v %v", f.Name, f.Type, want.Rejects, got.Rejects)
				assert.Equal(t, want.Changes, got.Changes, f.Name)
			}
		})
	}
}
