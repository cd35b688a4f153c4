package kafka

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

func TestTransactionsAreReadOnceCommitted(t *testing.T) {
	f := newFixture(t)
	f.createTopic("t", 1)
	f.produceIDs(0, 1)
	f.begin("aborted", idRecords("t", 0, 2, 3)...)(kgo.TryAbort)
	end := f.begin("open", idRecords("t", 0, 4)...)

	facts := f.scan(f.table(), readIDs)
	require.Equal(t, map[string]int64{"t/0": 4}, facts.ends())
	require.Equal(t, []string{"1"}, facts.drain())
	latest := f.scan(f.table("scan.startup.mode", modeLatest), readIDs)

	spec := readIDs
	spec.Dimension = true
	require.Equal(t, map[string]int64{"t/0": 5}, f.scan(f.table(), spec).ends())
	spec.Bounded = true
	bounded := f.scan(f.table(), spec)
	require.EqualValues(t, 5, bounded.positions["t/0"].Stop)

	dirty := f.scan(f.table("properties.isolation.level", "read_uncommitted"), readIDs)
	require.Equal(t, []string{"1", "2", "3", "4"}, dirty.drain())

	end(kgo.TryCommit)
	require.Equal(t, []string{"4"}, facts.drain())
	require.EqualValues(t, 6, facts.positions["t/0"].Offset, "past the commit marker")
	require.Equal(t, []string{"4"}, latest.drain())
	require.Equal(t, []string{"1", "4"}, bounded.drain())
	require.True(t, bounded.positions["t/0"].Ended())
}

func TestCompactedGapsArePassed(t *testing.T) {
	f := newFixture(t)
	f.createTopic("t", 1, "cleanup.policy", "compact")
	for i, r := range idRecords("t", 0, 1, 2, 3, 4, 5) {
		r.Key = []byte{"abbbc"[i]}
		f.produce(r)
	}
	f.kafka.Compact()
	require.Equal(t, []string{"1", "4", "5"}, f.scan(f.table(), readIDs).drain())
}

// hollow answers fetches as a broker does whose log has no batch left between
// the position and end.
func (f *fixture) hollow(end int64) {
	f.kafka.ControlKey(kmsg.Fetch.Int16(), func(kreq kmsg.Request) (kmsg.Response, error, bool) {
		req := kreq.(*kmsg.FetchRequest)
		if req.Topics[0].Partitions[0].FetchOffset >= end {
			return nil, nil, false
		}
		f.kafka.KeepControl()
		resp := req.ResponseKind().(*kmsg.FetchResponse)
		resp.Topics = []kmsg.FetchResponseTopic{{TopicID: req.Topics[0].TopicID,
			Partitions: []kmsg.FetchResponseTopicPartition{{HighWatermark: end, LastStableOffset: end}}}}
		return resp, nil, true
	})
}

func TestAnEndThatWasCompactedAwayIsReached(t *testing.T) {
	f := newFixture(t)
	f.createTopic("t", 1)
	f.produceIDs(0, 1, 2, 3)
	f.hollow(3)
	s := f.scan(f.table(), readIDs)
	require.Empty(t, s.drain())
	f.produceIDs(0, 4)
	require.Equal(t, []string{"4"}, s.drain())
}

func TestEmptyAnswersFromTieredStorageSkipNothing(t *testing.T) {
	f := newFixture(t)
	f.createTopic("t", 1)
	f.produceIDs(0, 1, 2, 3)
	src := f.source(Connector(formats), f.table())
	from, err := src.Start(f.ctx, readIDs)
	require.NoError(t, err)
	f.hollow(3)
	asked := make(chan struct{}, 1)
	f.kafka.ControlKey(kmsg.ListOffsets.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		f.kafka.KeepControl()
		signal(asked)
		resp := req.ResponseKind().(*kmsg.ListOffsetsResponse)
		resp.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: "t", Partitions: []kmsg.ListOffsetsResponseTopicPartition{{Offset: 3}}}}
		return resp, nil, true
	})
	s := f.open(src, readIDs, from)
	for range 3 {
		<-asked
	}
	c, err := s.Reader.(*reader).fetcher.dequeue()
	require.NoError(t, err)
	require.Nil(t, c)
}

func TestAnEmptiedPartitionStartsAtItsEnd(t *testing.T) {
	f := newFixture(t)
	f.createTopic("t", 1)
	f.produceIDs(0, 1, 2)
	require.NoError(t, f.kafka.DeleteRecords("t", 0, 2))
	s := f.scan(f.table(), readIDs)
	require.Equal(t, s.ends()["t/0"], s.positions["t/0"].Offset)
	f.produceIDs(0, 3)
	require.Equal(t, []string{"3"}, s.drain())
}

func TestNewPartitionsAndTopicsAreReadFromTheirBeginning(t *testing.T) {
	f := newFixture(t)
	f.createTopic("t", 1)
	def := f.table("topic", "", "topic-pattern", "t|u.*|_.*", "scan.startup.mode", modeLatest)
	s := f.scan(def, readIDs)
	query := f.scan(def, connector.ReadSpec{Bounded: true, BatchSize: 1})

	_, err := f.admin.UpdatePartitions(f.ctx, 2, "t")
	require.NoError(t, err)
	for i, topic := range []string{"u1", "not-u", progressPrefix + "j"} {
		f.createTopic(topic, 1)
		f.produce(idRecords(topic, 0, int64(10+i))...)
	}
	f.produceIDs(1, 1, 2)
	require.ElementsMatch(t, []string{"1", "2", "10"}, s.drain())
	require.Equal(t, map[string]int64{"t/0": 0, "t/1": 2, "u1/0": 1}, s.ends())
	require.Equal(t, map[string]int64{"t/0": 0}, query.ends())
}

func TestReadingResumesInsideABatch(t *testing.T) {
	f := newFixture(t)
	f.createTopic("t", 1)
	f.produceIDs(0, 1, 2, 3, 4, 5)
	src, spec := f.source(Connector(formats), f.table()), connector.ReadSpec{Columns: []int{0}, BatchSize: 2}
	s := f.start(src, spec)
	_, first := s.step()
	rest := f.open(src, spec, slices.Collect(maps.Values(s.positions))).drain()
	require.Equal(t, []string{"1", "2", "3", "4", "5"}, append(first, rest...))
}

func TestLostRecordsFailTheReader(t *testing.T) {
	for _, c := range []struct {
		want   string
		code   sqlerr.Code
		damage func(*fixture)
	}{
		{"offsets 0 to 1 of t/0 are gone", sqlerr.ObjectNotInPrerequisiteState, func(f *fixture) {
			require.NoError(f, f.kafka.DeleteRecords("t", 0, 2))
		}},
		{`topic "t" has been deleted`, sqlerr.UndefinedObject, func(f *fixture) {
			require.NoError(f, f.kafka.DeleteTopic("t"))
		}},
		{`topic "t" was deleted and created again`, sqlerr.ObjectNotInPrerequisiteState, func(f *fixture) {
			require.NoError(f, f.kafka.DeleteTopic("t"))
			f.createTopic("t", 1)
			require.NoError(f, f.newClient().ProduceSync(f.ctx, idRecords("t", 0, 7, 8, 9, 10)...).FirstErr())
		}},
	} {
		t.Run(c.want, func(t *testing.T) {
			f := newFixture(t)
			f.createTopic("t", 1)
			f.produceIDs(0, 1, 2, 3)
			src := f.source(Connector(formats), f.table())
			from, err := src.Start(f.ctx, readIDs)
			require.NoError(t, err)
			c.damage(f)
			_, err = f.open(src, readIDs, from).Read(f.ctx)
			requireCode(t, err, c.code, c.want)
		})
	}
}

func TestATopicRecreatedUnderAReaderFailsIt(t *testing.T) {
	f := newFixture(t)
	f.createTopic("t", 1)
	f.produceIDs(0, 1)
	s := f.scan(f.table(), readIDs)
	s.drain()
	require.NoError(t, f.kafka.DeleteTopic("t"))
	f.createTopic("t", 1)
	require.NoError(t, f.newClient().ProduceSync(f.ctx, idRecords("t", 0, 7, 8)...).FirstErr())

	_, err := s.Ends(f.ctx)
	requireCode(t, err, sqlerr.ObjectNotInPrerequisiteState, "created again")
	_, err = s.Read(f.ctx)
	requireCode(t, err, sqlerr.ObjectNotInPrerequisiteState, "created again")
}

func TestReadingWaitsOutAnOutageThatEndsReports(t *testing.T) {
	f := newFixture(t)
	f.createTopic("t", 1)
	f.produceIDs(0, 1)
	src := f.source(Connector(formats), f.table())
	src.patience = shortPatience
	s := f.start(src, readIDs)
	s.drain()

	end := f.outage()
	_, err := s.Ends(f.ctx)
	requireCode(t, err, sqlerr.ConnectionFailure, f.addr)
	end()
	f.produceIDs(0, 2)
	_, rows := s.step()
	require.Equal(t, []string{"2"}, rows)
}

func TestARefusedFetchFailsTheReader(t *testing.T) {
	f := newFixture(t)
	f.createTopic("t", 1)
	f.kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	_, err := f.scan(f.table(), readIDs).Read(f.ctx)
	requireCode(t, err, sqlerr.InsufficientPrivilege, "t/0")
}

func TestEndsAndRecordsDoNotWaitForALongPoll(t *testing.T) {
	f := newFixture(t)
	f.createTopic("t", 1)
	fetches := f.observe(kmsg.Fetch)
	s := f.scan(f.table("properties.fetch.max.wait.ms", "60000"), readIDs)
	require.NoError(t, fetches.Wait(f.ctx, 1))
	require.Equal(t, map[string]int64{"t/0": 0}, s.ends())
	f.produceIDs(0, 1)
	require.Equal(t, []string{"1"}, s.drain())
}

func TestReadingFollowsTheLeaders(t *testing.T) {
	t.Parallel()
	cluster := kfake.MustCluster(kfake.NumBrokers(3), kfake.SeedTopics(6, "t"))
	t.Cleanup(cluster.Close)
	f := attach(t, cluster.ListenAddrs()[0], cluster)
	s := f.scan(f.table(), connector.ReadSpec{Columns: []int{0}, BatchSize: 1})
	for round := range int64(5) {
		for partition := range int32(6) {
			f.produceIDs(partition, round)
		}
		cluster.ShufflePartitionLeaders()
		for range 6 {
			name, rows := s.step()
			require.Equal(t, []string{string(rune('0' + round))}, rows, name)
		}
	}
}

func TestABacklogIsReadInTurnsWithBoundedReadAhead(t *testing.T) {
	f := newFixture(t)
	const partitions, records = 3, 60
	f.createTopic("t", partitions)
	writer := f.newClient(kgo.ProducerBatchCompression(kgo.NoCompression()))
	value := slices.Concat([]byte(`{"id":1}`), bytes.Repeat([]byte{' '}, 100_000))
	for i := range int32(partitions * records) {
		require.NoError(t, writer.ProduceSync(f.ctx, &kgo.Record{Topic: "t", Partition: i % partitions, Value: value}).FirstErr())
	}
	// An answer has room for only one partition's share.
	fetches := f.observe(kmsg.Fetch)
	s := f.scan(f.table("properties.fetch.max.bytes", "250000"), connector.ReadSpec{Columns: []int{0}, BatchSize: 1})
	require.NoError(t, fetches.Wait(f.ctx, readAhead/250_000))

	fetcher, read := s.Reader.(*reader).fetcher, map[string]int{}
	for range partitions * records {
		name, rows := s.step()
		read[name] += len(rows)
		require.LessOrEqual(t, max(read["t/0"], read["t/1"], read["t/2"])-min(read["t/0"], read["t/1"], read["t/2"]), 2)
		fetcher.mu.Lock()
		queued := fetcher.nodes[0].queued
		fetcher.mu.Unlock()
		require.Less(t, queued, readAhead+250_000)
	}
}

func TestCommitsReachTheGroup(t *testing.T) {
	f := newFixture(t)
	f.createTopic("t", 1)
	committed := func() int64 {
		fetched, err := f.admin.FetchOffsets(f.ctx, "g")
		if errors.Is(err, kerr.GroupIDNotFound) {
			return -1
		}
		require.NoError(t, err)
		return fetched["t"][0].At
	}
	def := f.table("properties.group.id", "g")

	query := f.scan(def, connector.ReadSpec{Bounded: true, BatchSize: 1})
	query.Commit([]connector.Partition{{Name: "t/0", Offset: 9}})
	query.Close()
	require.EqualValues(t, -1, committed())

	s, commits := f.scan(def, readIDs), f.observe(kmsg.OffsetCommit)
	s.Commit([]connector.Partition{{Name: "t/0", Offset: 1}})
	require.NoError(t, commits.Wait(f.ctx, 1))
	require.EqualValues(t, 1, committed())

	refusal := f.kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.UnknownMemberID})
	s.Commit([]connector.Partition{{Name: "t/0", Offset: 2}})
	require.NoError(t, refusal.Wait(f.ctx, 1))
	s.Close()
	require.EqualValues(t, 2, committed())
}
