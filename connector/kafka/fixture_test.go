package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/debezium"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/connector/kafka/broker"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	formats = format.Set{json.Format, debezium.JSON}
	env     = connector.Env{MaxRecordSize: 16 << 20, MaxNesting: 200}

	idColumn   = connector.Column{Name: "id", Type: types.Of(types.Int8)}
	nameColumn = connector.Column{Name: "name", Type: types.Of(types.Text)}
)

// shortPatience is for tests that wait for an outage to be noticed.
const shortPatience = 1500 * time.Millisecond

// fixture is a broker, and a client of it that shares no code with the connector.
type fixture struct {
	testing.TB
	ctx    context.Context
	addr   string
	kafka  *kfake.Cluster
	client *kgo.Client
	admin  *kadm.Client
}

func newFixture(t testing.TB) *fixture {
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	b, err := broker.Start(broker.Config{})
	require.NoError(t, err)
	t.Cleanup(b.Close)
	return attach(t, b.Addr(), b.Cluster())
}

func attach(t testing.TB, addr string, cluster *kfake.Cluster) *fixture {
	ctx, cancel := context.WithTimeout(context.Background(), 90*time.Second)
	t.Cleanup(cancel)
	f := &fixture{TB: t, ctx: ctx, addr: addr, kafka: cluster}
	f.client = f.newClient()
	f.admin = kadm.NewClient(f.client)
	return f
}

func (f *fixture) newClient(opts ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(f.addr), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0), kgo.MetadataMinAge(10*time.Millisecond), kgo.DisableClientMetrics())...)
	require.NoError(f, err)
	f.Cleanup(client.Close)
	return client
}

// pairs turns keys and values into options. An empty value removes its key.
func pairs(base connector.Options, kv ...string) connector.Options {
	opts := maps.Clone(base)
	for i := 0; i < len(kv); i += 2 {
		if opts[kv[i]] = kv[i+1]; kv[i+1] == "" {
			delete(opts, kv[i])
		}
	}
	return opts
}

// table has the columns id and name, in topic t.
func (f *fixture) table(kv ...string) connector.Table {
	base := connector.Options{"topic": "t", "format": "json", "properties.bootstrap.servers": f.addr, "properties.fetch.max.wait.ms": "50"}
	return connector.Table{Name: "t", Columns: []connector.Column{idColumn, nameColumn}, Options: pairs(base, kv...)}
}

func (f *fixture) upsertTable(kv ...string) connector.Table {
	def := f.table(append([]string{"format", "", "key.format", "json", "value.format", "json"}, kv...)...)
	def.Key = []int{0}
	return def
}

func (f *fixture) createTopic(topic string, partitions int32, kv ...string) {
	configs := map[string]*string{}
	for i := 0; i < len(kv); i += 2 {
		configs[kv[i]] = &kv[i+1]
	}
	_, err := f.admin.CreateTopic(f.ctx, partitions, 1, configs, topic)
	require.NoError(f, err)
}

// idRecords returns a record for each id, stamped id seconds after 1970.
func idRecords(topic string, partition int32, ids ...int64) []*kgo.Record {
	var records []*kgo.Record
	for _, id := range ids {
		records = append(records, &kgo.Record{Topic: topic, Partition: partition, Value: fmt.Appendf(nil, `{"id":%d}`, id), Timestamp: time.Unix(id, 0)})
	}
	return records
}

func (f *fixture) produce(records ...*kgo.Record) {
	require.NoError(f, f.client.ProduceSync(f.ctx, records...).FirstErr())
}

func (f *fixture) produceIDs(partition int32, ids ...int64) {
	f.produce(idRecords("t", partition, ids...)...)
}

// begin writes records in a transaction, and returns the function that ends it.
func (f *fixture) begin(id string, records ...*kgo.Record) func(kgo.TransactionEndTry) {
	client := f.newClient(kgo.TransactionalID(id))
	require.NoError(f, client.BeginTransaction())
	require.NoError(f, client.ProduceSync(f.ctx, records...).FirstErr())
	return func(how kgo.TransactionEndTry) { require.NoError(f, client.EndTransaction(f.ctx, how)) }
}

// consume returns what a read_committed consumer finds in a topic, once the
// transactions that are open in it have ended.
func (f *fixture) consume(topic string) []*kgo.Record {
	client := f.newClient(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
		kgo.FetchMaxWait(50*time.Millisecond))
	defer client.Close()
	ends, err := kadm.NewClient(client).ListEndOffsets(f.ctx, topic)
	require.NoError(f, err)
	require.NoError(f, ends.Error())
	left := ends[topic]
	maps.DeleteFunc(left, func(_ int32, end kadm.ListedOffset) bool { return end.Offset == 0 })
	var records []*kgo.Record
	for len(left) > 0 {
		fetches := client.PollFetches(f.ctx)
		require.NoError(f, fetches.Err())
		for _, r := range fetches.Records() {
			if !r.Attrs.IsControl() {
				records = append(records, r)
			}
			if r.Offset+1 >= left[r.Partition].Offset {
				delete(left, r.Partition)
			}
		}
	}
	return records
}

// outage drops the connection of every request until the result is called.
func (f *fixture) outage() (end func()) {
	var over atomic.Bool
	f.kafka.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		if over.Load() {
			f.kafka.DropControl()
			return nil, nil, false
		}
		f.kafka.KeepControl()
		return nil, errors.New("outage"), true
	})
	return func() { over.Store(true) }
}

// observe counts the requests of a kind.
func (f *fixture) observe(key kmsg.Key) *kfake.FaultHandle {
	return f.kafka.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Observe: true, Count: -1})
}

func requireCode(t testing.TB, err error, code sqlerr.Code, parts ...string) {
	t.Helper()
	require.Error(t, err)
	e := sqlerr.From(err)
	require.Equal(t, code, e.Code, e.Message)
	for _, part := range parts {
		require.Contains(t, e.Message+"\n"+e.HintText, part)
	}
}

// show gives a row as its values with spaces between, after a mark for a change.
func show(b *vector.Batch, row int) string {
	var fields []string
	if len(b.Changes) > 0 {
		fields = append(fields, [...]string{"+I", "-U", "+U", "-D", "-T"}[b.Kind(row)])
	}
	for _, v := range b.Cols {
		switch {
		case v.IsNull(row):
			fields = append(fields, "NULL")
		case v.Type.Layout() == types.BytesLayout:
			fields = append(fields, string(v.Bytes(row)))
		default:
			fields = append(fields, fmt.Sprint(v.Ints[row]))
		}
	}
	return strings.Join(fields, " ")
}

// scan is a reader, and what it has given so far.
type scan struct {
	*fixture
	connector.Reader
	positions map[string]connector.Partition
	rejects   []string
	times     []int64
}

func (f *fixture) source(c connector.Connector, def connector.Table) *source {
	s, err := c.Source(def, env)
	require.NoError(f, err)
	return s.(*source)
}

var readIDs = connector.ReadSpec{Columns: []int{0}, BatchSize: 100}

func (f *fixture) scan(def connector.Table, spec connector.ReadSpec) *scan {
	return f.start(f.source(Connector(formats), def), spec)
}

func (f *fixture) start(s *source, spec connector.ReadSpec) *scan {
	from, err := s.Start(f.ctx, spec)
	require.NoError(f, err)
	return f.open(s, spec, from)
}

func (f *fixture) open(s *source, spec connector.ReadSpec, from []connector.Partition) *scan {
	r, err := s.Open(spec, from)
	require.NoError(f, err)
	f.Cleanup(r.Close)
	sc := &scan{fixture: f, Reader: r, positions: map[string]connector.Partition{}}
	for _, p := range from {
		sc.positions[p.Name] = p
	}
	return sc
}

func (s *scan) ends() map[string]int64 {
	ends, err := s.Ends(s.ctx)
	require.NoError(s, err)
	byName := map[string]int64{}
	for _, end := range ends {
		byName[end.Start.Name] = end.Offset
		if _, ok := s.positions[end.Start.Name]; !ok {
			s.positions[end.Start.Name] = end.Start
		}
	}
	return byName
}

// step reads one chunk, and returns its partition and its rows.
func (s *scan) step() (partition string, rows []string) {
	c, err := s.Read(s.ctx)
	require.NoError(s, err)
	defer c.Release()
	after := c.After()
	require.Greater(s, after.Offset, s.positions[after.Name].Offset)
	s.positions[after.Name] = after
	var b vector.Batch
	c.Decode(&b)
	require.Len(s, b.Records, b.Len)
	for row := range b.Len {
		rows = append(rows, show(&b, row))
	}
	for _, change := range b.Changes {
		s.times = append(s.times, change.Time)
	}
	for _, r := range b.Rejects {
		position, payload := c.Describe(r.Record)
		s.rejects = append(s.rejects, fmt.Sprintf("%s: %s: %v", position, payload, r.Err))
	}
	return after.Name, rows
}

// drain reads up to the present ends.
func (s *scan) drain() (rows []string) {
	for name, end := range s.ends() {
		for s.positions[name].Offset < end {
			_, more := s.step()
			rows = append(rows, more...)
		}
	}
	return rows
}
