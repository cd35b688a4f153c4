package kafka

import (
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// twoPartitions holds ids 1, 3, 5 and 2, 4, 6. Group g has consumed 1 and 3.
func twoPartitions(f *fixture) {
	f.createTopic("t", 2)
	f.produceIDs(0, 1, 3, 5)
	f.produceIDs(1, 2, 4, 6)
	var committed kadm.Offsets
	committed.AddOffset("t", 0, 2, -1)
	require.NoError(f, f.admin.CommitAllOffsets(f.ctx, "g", committed))
}

func TestScansStartAndStopWhereTheyAreTold(t *testing.T) {
	const start, stop, group = "scan.startup.mode", "scan.bounded.mode", "properties.group.id"
	dimension, query := readIDs, readIDs
	dimension.Dimension, query.Bounded = true, true
	// Id 7 is written after the scan has started.
	for name, c := range map[string]struct {
		options []string
		spec    connector.ReadSpec
		want    string
	}{
		"nothing given":          {nil, readIDs, "1 2 3 4 5 6 7"},
		"only a group":           {[]string{group, "g"}, readIDs, "2 4 5 6 7"},
		"only a new group":       {[]string{group, "new"}, readIDs, "1 2 3 4 5 6 7"},
		"dimension with a group": {[]string{group, "g", "properties.auto.offset.reset", "latest"}, dimension, "1 2 3 4 5 6 7"},
		"query with a group":     {[]string{group, "g"}, query, "1 2 3 4 5 6"},
		"query from the group":   {[]string{group, "g", start, modeGroup}, query, "2 4 5 6"},
		"earliest":               {[]string{group, "g", start, modeEarliest}, readIDs, "1 2 3 4 5 6 7"},
		"latest":                 {[]string{start, modeLatest}, readIDs, "7"},
		"group, else latest":     {[]string{group, "g", start, modeGroup, "properties.auto.offset.reset", "latest"}, readIDs, "5 7"},
		"from a time":            {[]string{start, modeTimestamp, "scan.startup.timestamp-millis", "3000"}, readIDs, "3 4 5 6 7"},
		"from after the last":    {[]string{start, modeTimestamp, "scan.startup.timestamp-millis", "5500"}, readIDs, "6 7"},
		"from offsets":           {[]string{start, modeSpecific, "scan.startup.specific-offsets", "partition:1,offset:2"}, readIDs, "1 3 5 6 7"},
		"to the latest":          {[]string{stop, modeLatest}, readIDs, "1 2 3 4 5 6"},
		"to the group":           {[]string{group, "g", start, modeEarliest, stop, modeGroup}, readIDs, "1 3"},
		"to a time":              {[]string{stop, modeTimestamp, "scan.bounded.timestamp-millis", "4000"}, readIDs, "1 2 3"},
		"to a later time":        {[]string{stop, modeTimestamp, "scan.bounded.timestamp-millis", "99000"}, readIDs, "1 2 3 4 5 6"},
		"to offsets":             {[]string{stop, modeSpecific, "scan.bounded.specific-offsets", "partition:0,offset:4;partition:1,offset:1"}, readIDs, "1 2 3 5 7"},
		"query to later offsets": {[]string{stop, modeSpecific, "scan.bounded.specific-offsets", "partition:0,offset:9"}, query, "1 2 3 4 5 6"},
		"stop before start":      {[]string{start, modeLatest, stop, modeTimestamp, "scan.bounded.timestamp-millis", "0"}, readIDs, ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			twoPartitions(f)
			def := f.table(c.options...)
			s := f.scan(def, c.spec)
			f.produceIDs(0, 7)
			require.ElementsMatch(t, strings.Fields(c.want), s.drain())
			for _, p := range s.positions {
				require.Equal(t, c.spec.Bounded || def.Options[stop] != "", p.Ended())
			}
		})
	}
}

func TestStartNamesWhatIsMissing(t *testing.T) {
	const start, offsets = "scan.startup.mode", "scan.startup.specific-offsets"
	for _, c := range []struct {
		options []string
		code    sqlerr.Code
		want    []string
	}{
		{[]string{"topic", "t;ordres"}, sqlerr.UndefinedObject, []string{`topic "ordres" does not exist`, `"orders"`}},
		{[]string{"topic", "", "topic-pattern", "ord"}, sqlerr.UndefinedObject, []string{"matches the pattern 'ord'"}},
		{[]string{start, modeSpecific, offsets, "partition:2,offset:0"}, sqlerr.UndefinedObject, []string{"has 2 partitions"}},
		{[]string{start, modeSpecific, offsets, "partition:0,offset:4"}, sqlerr.ObjectNotInPrerequisiteState, []string{"offset 4 of t/0 does not exist"}},
		{[]string{start, modeSpecific, offsets, "partition:1,offset:0"}, sqlerr.ObjectNotInPrerequisiteState, []string{"offsets 0 to 1 of t/1 are gone"}},
		{[]string{"properties.group.id", "g", "properties.auto.offset.reset", "none"}, sqlerr.ObjectNotInPrerequisiteState, []string{"no committed offset for t/1"}},
	} {
		t.Run(c.want[0], func(t *testing.T) {
			f := newFixture(t)
			twoPartitions(f)
			f.createTopic("orders", 1)
			require.NoError(t, f.kafka.DeleteRecords("t", 1, 2))
			_, err := f.source(Connector(formats), f.table(c.options...)).Start(f.ctx, readIDs)
			requireCode(t, err, c.code, c.want...)
			require.Nil(t, f.kafka.TopicInfo("ordres"))
		})
	}
}

func TestUnreachableBrokerIsNamed(t *testing.T) {
	for _, silent := range []bool{false, true} {
		t.Run(map[bool]string{false: "refusing", true: "silent"}[silent], func(t *testing.T) {
			f := newFixture(t)
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			require.NoError(t, err)
			defer listener.Close()
			if !silent {
				listener.Close()
			}
			addr := listener.Addr().String()
			def := f.table("properties.bootstrap.servers", addr)

			s := f.source(Connector(formats), def)
			s.patience = shortPatience
			_, err = s.Start(f.ctx, readIDs)
			requireCode(t, err, sqlerr.ConnectionFailure, addr)

			k := f.sink(Connector(formats), def)
			k.patience = shortPatience
			requireCode(t, k.Prepare(f.ctx, job), sqlerr.ConnectionFailure, addr)
		})
	}
}
