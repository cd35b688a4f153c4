package kafka

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// offline makes definitions for tests that connect to nothing.
var offline = &fixture{addr: "127.0.0.1:1"}

func TestCheckRefusesBadOptions(t *testing.T) {
	const invalid = sqlerr.InvalidParameterValue
	for _, c := range []struct {
		options []string
		code    sqlerr.Code
		want    string
	}{
		{[]string{"topic", "", "topc", "t"}, invalid, `"topic"`},
		{[]string{"format", "", "fromat", "json"}, invalid, "unknown option 'fromat'"},
		{[]string{"properties.group.idd", "g"}, invalid, "properties.group.id\""},
		{[]string{"format", "jsn"}, invalid, `"json"`},
		{[]string{"format", ""}, invalid, "'format' is required"},
		{[]string{"value.format", "json"}, invalid, "cannot both be given"},
		{[]string{"json.nonsense", "1"}, invalid, "unknown option 'json.nonsense'"},
		{[]string{"topic", ""}, invalid, "'topic' is required"},
		{[]string{"topic", "a,b"}, invalid, "Put ';' between topics"},
		{[]string{"topic-pattern", "a"}, invalid, "cannot both be given"},
		{[]string{"topic", "", "topic-pattern", "a)(b"}, invalid, "not a regular expression"},
		{[]string{"properties.bootstrap.servers", ""}, invalid, "'properties.bootstrap.servers' is required"},
		{[]string{"properties.bootstrap.servers", "localhost"}, invalid, "host:port"},
		{[]string{"properties.linger.ms", "soon"}, invalid, "whole number"},
		{[]string{"properties.max.request.size", "10"}, invalid, "from 1024"},
		{[]string{"scan.startup.mode", "earliest"}, invalid, "earliest-offset"},
		{[]string{"scan.startup.mode", "timestamp"}, invalid, "scan.startup.timestamp-millis"},
		{[]string{"scan.startup.mode", "group-offsets"}, invalid, "properties.group.id"},
		{[]string{"scan.bounded.mode", "specific-offsets"}, invalid, "scan.bounded.specific-offsets"},
		{[]string{"scan.startup.mode", "specific-offsets", "scan.startup.specific-offsets", "0:42"}, invalid, "partition:0,offset:42"},
		{[]string{"scan.startup.mode", "specific-offsets", "scan.startup.specific-offsets", "partition:0,offset:1;partition:0,offset:2"}, invalid, "once"},
		{[]string{"topic", "a;b", "scan.startup.mode", "specific-offsets", "scan.startup.specific-offsets", "partition:0,offset:1"}, invalid, "one topic"},
		{[]string{"key.fields", "id"}, invalid, "'key.format' is required"},
		{[]string{"key.format", "json"}, invalid, "'key.fields' is required"},
		{[]string{"key.format", "json", "key.fields", "nme"}, sqlerr.UndefinedColumn, `"name"`},
		{[]string{"key.format", "json", "key.fields", "id;ID"}, sqlerr.DuplicateColumn, "twice"},
		{[]string{"key.format", "debezium-json", "key.fields", "id"}, invalid, "plain rows"},
		{[]string{"key.format", "json", "key.fields", "id", "key.fields-prefix", "k_"}, invalid, "EXCEPT_KEY"},
		{[]string{"key.format", "json", "key.fields", "id", "key.fields-prefix", "k_", "value.fields-include", "EXCEPT_KEY"},
			sqlerr.InvalidTableDefinition, `"id"`},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := Connector(formats).Check(offline.table(c.options...), env)
			requireCode(t, err, c.code, c.want)
		})
	}
}

func TestOptionsWithoutEffectGetANotice(t *testing.T) {
	for key, value := range map[string]string{
		"scan.topic-partition-discovery.interval": "10 s",
		"properties.enable.auto.commit":           "true",
		"scan.startup.timestamp-millis":           "5",
		"properties.acks":                         "1",
	} {
		notices, err := Connector(formats).Check(offline.table(key, value), env)
		require.NoError(t, err)
		require.Len(t, notices, 1)
		require.Contains(t, notices[0], "'"+key+"' has no effect")
	}
}

func TestUpsertNeedsAKeyAndPlainFormats(t *testing.T) {
	check := func(def connector.Table) error {
		_, err := UpsertConnector(formats).Check(def, env)
		return err
	}
	require.NoError(t, check(offline.upsertTable()))
	requireCode(t, check(offline.table("key.format", "json")), sqlerr.InvalidTableDefinition, "primary key")
	requireCode(t, check(offline.upsertTable("key.format", "")), sqlerr.InvalidParameterValue, "'key.format' is required")
	requireCode(t, check(offline.upsertTable("key.fields", "id")), sqlerr.InvalidParameterValue, "unknown option 'key.fields'")
	requireCode(t, check(offline.upsertTable("value.format", "debezium-json")), sqlerr.InvalidParameterValue, "'connector' = 'kafka'")
}

func TestStreamFollowsKeyAndFormat(t *testing.T) {
	for _, c := range []struct {
		options      []string
		key          []int
		stream       types.Stream
		snapshotting bool
	}{
		{nil, nil, types.AppendOnly, false},
		{nil, []int{0}, types.Upserting, false},
		{[]string{"format", "debezium-json"}, nil, types.Retracting, true},
		{[]string{"format", "debezium-json"}, []int{0}, types.Upserting, true},
		{[]string{"format", "debezium-json", "scan.bounded.mode", "latest-offset"}, []int{0}, types.Upserting, false},
	} {
		def := offline.table(c.options...)
		def.Key = c.key
		s, err := Connector(formats).Source(def, env)
		require.NoError(t, err)
		require.Equal(t, c.stream, s.Stream())
		require.Equal(t, c.snapshotting, s.(connector.Snapshotting).MayBeSnapshotting())
	}
}

func TestSinkRefusesWhatItCannotWrite(t *testing.T) {
	_, err := Connector(formats).Sink(offline.table("topic", "a;b"), env)
	requireCode(t, err, sqlerr.InvalidTableDefinition, "exactly one topic")

	def := offline.table()
	def.Columns = append(def.Columns, connector.Column{Name: "o", Type: types.Of(types.Int8), Metadata: "offset"})
	_, err = Connector(formats).Sink(def, env)
	requireCode(t, err, sqlerr.InvalidTableDefinition, "VIRTUAL")
}
