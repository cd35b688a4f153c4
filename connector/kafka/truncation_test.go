package kafka

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

func TestALogTruncatedByAnElectionFailsTheReader(t *testing.T) {
	f := newFixture(t)
	f.createTopic("t", 1)
	f.produceIDs(0, 1, 2)
	source := f.source(Connector(formats), f.table())
	s := f.start(source, readIDs)
	require.Equal(t, []string{"1", "2"}, s.drain())
	before := []connector.Partition{s.positions["t/0"]}

	f.kafka.ShufflePartitionLeaders()
	f.produceIDs(0, 3)
	require.Equal(t, []string{"3"}, s.drain(), "a clean election changes nothing")
	asked := f.observe(kmsg.OffsetForLeaderEpoch)
	require.Equal(t, []string{"3"}, f.open(source, readIDs, before).drain())
	require.NotZero(t, asked.Hits())

	// kfake cannot lose records, so its answer is replaced by that of a replica which had only two.
	f.kafka.ControlKey(int16(kmsg.OffsetForLeaderEpoch), func(req kmsg.Request) (kmsg.Response, error, bool) {
		f.kafka.KeepControl()
		resp := req.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		resp.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{Topic: "t", Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: 2}}}}
		return resp, nil, true
	})
	f.kafka.ShufflePartitionLeaders()
	_, err := s.Read(f.ctx)
	requireCode(t, err, sqlerr.ObjectNotInPrerequisiteState, "t/0 was truncated to offset 2", "read up to offset 3")

	// Once the log has grown past the position, no offset is out of range.
	f.produceIDs(0, 4, 5)
	_, err = f.open(source, readIDs, []connector.Partition{s.positions["t/0"]}).Read(f.ctx)
	requireCode(t, err, sqlerr.ObjectNotInPrerequisiteState, "t/0 was truncated to offset 2")
}
