package kafka

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var job = connector.WriteSpec{Job: "my job", Run: "run-1"}

const jobProgress = progressPrefix + "my_job"

func (f *fixture) sink(c connector.Connector, def connector.Table) *sink {
	s, err := c.Sink(def, env)
	require.NoError(f, err)
	return s.(*sink)
}

// output is a writer, driven as a job drives it.
type output struct {
	*fixture
	connector.Writer
}

func (f *fixture) writer(s *sink, spec connector.WriteSpec) output {
	require.NoError(f, s.Prepare(f.ctx, spec))
	w, err := s.Open(spec)
	require.NoError(f, err)
	f.Cleanup(w.Close)
	return output{f, w}
}

// rows returns a batch with the given ids, all with one name.
func rows(name string, ids ...int64) *vector.Batch {
	b := &vector.Batch{Len: len(ids)}
	b.AddColumn(idColumn.Type).Ints = ids
	names := b.AddColumn(nameColumn.Type)
	for range ids {
		names.AppendBytes([]byte(name))
	}
	return b
}

func span(from, to int64) (ids []int64) {
	for id := from; id < to; id++ {
		ids = append(ids, id)
	}
	return ids
}

func (o output) write(b *vector.Batch) (held int) {
	o.Encode(b)
	b.DropFailed()
	held, err := o.Write(o.ctx, b)
	require.NoError(o, err)
	clear(b.Cols[0].Data)
	return held
}

// epoch writes batches and cuts them.
func (o output) epoch(n uint64, batches ...*vector.Batch) connector.Output {
	held := 0
	for _, b := range batches {
		held += o.write(b)
	}
	data, err := o.Cut()(o.ctx)
	require.NoError(o, err)
	require.Len(o, data, held)
	return connector.Output{Epoch: n, Data: data}
}

func recovery(confirmed uint64, pending ...connector.Output) connector.Recovery {
	return connector.Recovery{Confirmed: confirmed, Pending: pending, CheckClaim: func(context.Context) error { return nil }}
}

// catchUp recovers, publishes what is missing, and returns what was published before.
func (o output) catchUp(confirmed uint64, pending ...connector.Output) uint64 {
	published, err := o.Recover(o.ctx, recovery(confirmed, pending...))
	require.NoError(o, err)
	for _, out := range pending[published-confirmed:] {
		require.NoError(o, o.Publish(o.ctx, out))
	}
	return published
}

func idOf(t testing.TB, r *kgo.Record) (id int64) {
	_, err := fmt.Sscanf(string(r.Value[:min(len(r.Value), 30)]), `{"id":%d`, &id)
	require.NoError(t, err)
	return id
}

// published returns the ids in topic t, sorted.
func (f *fixture) published() (ids []int64) {
	for _, r := range f.consume("t") {
		ids = append(ids, idOf(f, r))
	}
	slices.Sort(ids)
	return ids
}

func keysAndValues(records []*kgo.Record) (shown []string) {
	for _, r := range records {
		if r.Value == nil {
			shown = append(shown, string(r.Key)+" null")
		} else {
			shown = append(shown, string(r.Key)+" "+string(r.Value))
		}
	}
	return shown
}

// The hashes are those that the Java client's Utils.murmur2 gives.
func TestKeysGoWhereTheJavaClientSendsThem(t *testing.T) {
	p := partitioner{}.ForTopic("t")
	for key, hash := range map[string]int32{"21": -973932308, "foobar": -790332482, "abc": 479470107, "a-little-bit-long-string": -985981536} {
		for _, n := range []int{4, 7, 1000} {
			require.Equal(t, int(hash&0x7fffffff)%n, p.Partition(&kgo.Record{Key: []byte(key)}, n), key)
		}
	}
}

func TestKeylessRowsSpreadAndKeepTheirOrder(t *testing.T) {
	for partitioner, used := range map[string]int{"default": 4, partitionRoundRobin: 4, partitionFixed: 1} {
		t.Run(partitioner, func(t *testing.T) {
			f := newFixture(t)
			def := f.table("sink.partitioner", partitioner, "properties.buffer.memory", "1", "properties.compression.type", "zstd")
			w := f.writer(f.sink(Connector(formats), def), job)
			w.catchUp(0, w.epoch(1, rows("x", span(0, 2000)...), rows("x", span(2000, 5000)...)))
			byPartition := map[int32][]int64{}
			for _, r := range f.consume("t") {
				require.Nil(t, r.Key)
				byPartition[r.Partition] = append(byPartition[r.Partition], idOf(t, r))
			}
			require.Len(t, byPartition, used)
			for _, ids := range byPartition {
				require.IsIncreasing(t, ids)
			}
			require.Equal(t, span(0, 5000), f.published())
		})
	}
}

func TestKeysAndTimestampsAreWritten(t *testing.T) {
	f := newFixture(t)
	f.createTopic("t", 1)
	def := f.table("key.format", "json", "key.fields", "k_name;k_id", "key.fields-prefix", "k_", "value.fields-include", "EXCEPT_KEY")
	def.Columns = []connector.Column{
		metadata("offset", types.Int8), {Name: "k_id", Type: idColumn.Type}, {Name: "k_name", Type: nameColumn.Type},
		{Name: "at", Type: types.Of(types.Timestamptz), Metadata: "timestamp"}, idColumn,
	}
	b := rows("a", 1, 2, 3)
	at := b.AddColumn(types.Of(types.Timestamptz))
	at.Ints = []int64{-1, 1_500_999}
	at.AppendNull()
	b.AddColumn(idColumn.Type).Ints = []int64{10, 20, 30}
	w := f.writer(f.sink(Connector(formats), def), job)
	w.catchUp(0, w.epoch(1, b))

	require.Len(t, b.Rejects, 1)
	requireCode(t, b.Rejects[0].Err, sqlerr.DatetimeFieldOverflow, "before 1970")
	records := f.consume("t")
	require.Equal(t, []string{`{"name":"a","id":2} {"id":20}`, `{"name":"a","id":3} {"id":30}`}, keysAndValues(records))
	require.EqualValues(t, 1500, records[0].Timestamp.UnixMilli())
	require.Greater(t, records[1].Timestamp.Year(), 2020)
}

func TestUpsertWritesTombstonesOnlyForKeysThatGo(t *testing.T) {
	f := newFixture(t)
	f.createTopic("t", 1)
	b := rows("a", 1, 1, 1, 1, 2, 2, 0)
	for _, kind := range []vector.ChangeKind{vector.Insert, vector.UpdateBefore, vector.UpdateAfter, vector.UpdateBefore,
		vector.UpdateAfter, vector.Delete, vector.Truncate} {
		b.Changes = append(b.Changes, vector.Change{Kind: kind})
	}
	s := f.sink(UpsertConnector(formats), f.upsertTable())
	require.True(t, s.AcceptsChanges())
	w := f.writer(s, job)
	w.catchUp(0, w.epoch(1, b))

	require.Equal(t, []string{
		`{"id":1} {"id":1,"name":"a"}`, `{"id":1} {"id":1,"name":"a"}`, `{"id":1} null`, `{"id":2} {"id":2,"name":"a"}`, `{"id":2} null`,
	}, keysAndValues(f.consume("t")))
	require.Len(t, b.Rejects, 1)
	requireCode(t, b.Rejects[0].Err, sqlerr.FeatureNotSupported, "truncate")
}

func TestARowTooLargeToSendFailsAlone(t *testing.T) {
	f := newFixture(t)
	w := f.writer(f.sink(Connector(formats), f.table("properties.max.request.size", "2000")), job)
	fits := 2000 - batchOverhead - len(`{"id":2,"name":""}`)
	b := rows(strings.Repeat("x", fits+1), 1)
	b.AppendRows(rows(strings.Repeat("x", fits), 2), []int32{0})
	w.catchUp(0, w.epoch(1, b))

	require.Len(t, b.Rejects, 1)
	requireCode(t, b.Rejects[0].Err, sqlerr.ProgramLimitExceeded, "properties.max.request.size")
	require.Equal(t, []int64{2}, f.published())
	require.Nil(t, w.epoch(2, rows(strings.Repeat("x", 3000), 3), rows("")).Data)
}

func TestAStatementWritesWithoutAMarker(t *testing.T) {
	f := newFixture(t)
	w := f.writer(f.sink(Connector(formats), f.table()), connector.WriteSpec{})
	w.catchUp(0, w.epoch(1, rows("a", 1, 2)))
	require.Equal(t, []int64{1, 2}, f.published())
	require.True(t, f.consume("t")[0].Attrs.IsTransactional())
	topics, err := f.admin.ListTopics(f.ctx)
	require.NoError(t, err)
	require.Equal(t, []string{"t"}, topics.Names())
}

func TestWeakerGuaranteesWriteAtOnce(t *testing.T) {
	for name, options := range map[string][]string{
		"by default": nil,
		"leader ack": {"sink.delivery-guarantee", atLeastOnce, "properties.acks", "1"},
		"none":       {"sink.delivery-guarantee", noGuarantee},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			spec := job
			spec.AtLeastOnce = options == nil
			w := f.writer(f.sink(Connector(formats), f.table(options...)), spec)
			produced := f.observe(kmsg.Produce)
			require.Zero(t, w.write(rows("a", 1)))
			require.NoError(t, produced.Wait(f.ctx, 1))
			require.Nil(t, w.epoch(1, rows("a", 2)).Data)
			if name == "none" {
				w.Close()
			}
			require.Equal(t, []int64{1, 2}, f.published())
			require.Nil(t, f.kafka.TopicInfo(jobProgress))
		})
	}
}

func TestAtLeastOnceNeverCheckpointsPastALostRow(t *testing.T) {
	for code, fault := range map[sqlerr.Code]func(*fixture) func(){
		sqlerr.ConnectionFailure: (*fixture).outage,
		sqlerr.InsufficientPrivilege: func(f *fixture) func() {
			return f.kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.TopicAuthorizationFailed, Count: -1}).Remove
		},
	} {
		t.Run(string(code), func(t *testing.T) {
			f := newFixture(t)
			s := f.sink(Connector(formats), f.table("sink.delivery-guarantee", atLeastOnce))
			s.producePatience = shortPatience
			w := f.writer(s, job)
			w.epoch(1, rows("a", 1))
			end := fault(f)
			w.write(rows("a", 2))
			_, err := w.Cut()(f.ctx)
			requireCode(t, err, code, f.addr)
			end()
			_, err = w.Cut()(f.ctx)
			requireCode(t, err, code)
		})
	}
}

func TestAnOutboxSurvivesAChangeOfGuarantee(t *testing.T) {
	f := newFixture(t)
	out := f.writer(f.sink(Connector(formats), f.table()), job).epoch(1, rows("a", 1))
	f.writer(f.sink(Connector(formats), f.table("sink.delivery-guarantee", atLeastOnce)), job).catchUp(0, out)
	require.Equal(t, []int64{1}, f.published())
}
