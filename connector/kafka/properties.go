package kafka

import (
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/keystore"
	"github.com/asofdb/asof/sql/sqlerr"
)

const propertyPrefix = "properties."

func property(name, byDefault string, values ...string) connector.Option {
	return connector.Option{Key: propertyPrefix + name, Default: byDefault, Values: values}
}

var (
	optServers     = property("bootstrap.servers", "")
	optClientID    = property("client.id", "asof")
	optGroup       = property("group.id", "")
	optReset       = property("auto.offset.reset", "earliest", "earliest", "latest", "none")
	optIsolation   = property("isolation.level", "read_committed", "read_committed", "read_uncommitted")
	optCompression = property("compression.type", "none", "none", "gzip", "snappy", "lz4", "zstd")
	optAcks        = property("acks", "all", "all", "-1", "1", "0")
	optMaxRequest  = property("max.request.size", "1048576")
	optTxnTimeout  = property("transaction.timeout.ms", "60000")
)

// properties are the Kafka client settings of a table.
type properties struct {
	security
	servers                   []string
	clientID, group, reset    string
	readCommitted             bool
	compression, acks         string
	fetchMin, fetchMax        int64
	partitionFetchMax         int64
	fetchWaitMillis           int64
	maxRequest, batchSize     int64
	bufferMemory, room        int64
	lingerMillis              int64
	txnTimeoutMillis          int64
	patience, producePatience time.Duration
}

// How long a question to the cluster, and a write that makes no progress, are
// tried before they count as an outage.
const (
	defaultPatience        = 4 * time.Second
	defaultProducePatience = 8 * time.Second
)

const maxBytesProperty = 512 << 20

var numericProperties = []struct {
	connector.Option
	least, most int64
	field       func(*properties) *int64
}{
	{property("fetch.min.bytes", "1"), 1, maxBytesProperty, func(p *properties) *int64 { return &p.fetchMin }},
	{property("fetch.max.bytes", "8388608"), 1, maxBytesProperty, func(p *properties) *int64 { return &p.fetchMax }},
	{property("max.partition.fetch.bytes", "1048576"), 1, maxBytesProperty, func(p *properties) *int64 { return &p.partitionFetchMax }},
	{property("fetch.max.wait.ms", "500"), 10, 60_000, func(p *properties) *int64 { return &p.fetchWaitMillis }},
	{optMaxRequest, 1024, maxBytesProperty, func(p *properties) *int64 { return &p.maxRequest }},
	{property("batch.size", "16384"), 0, maxBytesProperty, func(p *properties) *int64 { return &p.batchSize }},
	{property("buffer.memory", "33554432"), 1, math.MaxInt64, func(p *properties) *int64 { return &p.bufferMemory }},
	{property("linger.ms", "5"), 0, 5000, func(p *properties) *int64 { return &p.lingerMillis }},
	{optTxnTimeout, 1, math.MaxInt32, func(p *properties) *int64 { return &p.txnTimeoutMillis }},
}

// inertProperties lists the Java client's other properties, under the reason
// that they have no effect.
var inertProperties = []struct{ reason, names string }{
	{"a reader joins no consumer group but that of execution.group, which has its own settings", `session.timeout.ms heartbeat.interval.ms max.poll.interval.ms
		partition.assignment.strategy group.instance.id group.protocol group.remote.assignor`},
	{"offsets are committed after each checkpoint", `enable.auto.commit auto.commit.interval.ms commit.offsets.on.checkpoint`},
	{"an outage is waited out, however long", `retries retry.backoff.ms retry.backoff.max.ms request.timeout.ms
		delivery.timeout.ms max.block.ms default.api.timeout.ms reconnect.backoff.ms reconnect.backoff.max.ms
		socket.connection.setup.timeout.ms socket.connection.setup.timeout.max.ms`},
	{"a source never creates a topic, and a sink always does", `allow.auto.create.topics`},
	{"the delivery guarantee settles it", `enable.idempotence max.in.flight.requests.per.connection transactional.id`},
	{"the table's formats read and write its records", `key.serializer value.serializer key.deserializer value.deserializer`},
	{"'sink.partitioner' chooses the partition", `partitioner.class partitioner.ignore.keys
		partitioner.adaptive.partitioning.enable partitioner.availability.timeout.ms`},
	{"records are read from the partition's leader", `client.rack`},
	{"it tunes only the Java client", `max.poll.records check.crcs metadata.max.age.ms metadata.max.idle.ms
		metadata.recovery.strategy partition.discovery.interval.ms flink.partition-discovery.interval-millis
		connections.max.idle.ms receive.buffer.bytes send.buffer.bytes client.dns.lookup client.id.prefix
		exclude.internal.topics interceptor.classes metric.reporters metrics.num.samples metrics.recording.level
		metrics.sample.window.ms enable.metrics.push register.consumer.metrics register.producer.metrics
		compression.gzip.level compression.lz4.level compression.zstd.level`},
}

func propertyOptions() []connector.Option {
	options := []connector.Option{optServers, optClientID, optProtocol, optMechanism, optJAAS, optGroup, optReset, optIsolation, optCompression, optAcks}
	options = append(options, keystore.Options(sslPrefix)...)
	for _, p := range numericProperties {
		options = append(options, p.Option)
	}
	for _, inert := range inertProperties {
		for name := range strings.FieldsSeq(inert.names) {
			options = append(options, connector.Option{Key: propertyPrefix + name, NoEffect: inert.reason})
		}
	}
	return options
}

func parseProperties(opts connector.Options) (properties, error) {
	p := properties{
		clientID:        optClientID.Get(opts),
		group:           optGroup.Get(opts),
		reset:           optReset.Get(opts),
		readCommitted:   optIsolation.Get(opts) == optIsolation.Default,
		compression:     optCompression.Get(opts),
		acks:            optAcks.Get(opts),
		patience:        defaultPatience,
		producePatience: defaultProducePatience,
	}
	if len(p.clientID) > 255 {
		return p, optClientID.Invalid(p.clientID).Hint("A client id has at most 255 bytes.")
	}
	var err error
	for _, n := range numericProperties {
		if *n.field(&p), err = integer(opts, n.Option, n.least, n.most); err != nil {
			return p, err
		}
	}
	p.servers, err = parseServers(opts)
	return p, err
}

func parseServers(opts connector.Options) ([]string, error) {
	servers := list(optServers.Get(opts), ",;")
	if len(servers) == 0 {
		return nil, missingOption(optServers).Hint("Name a broker, as in 'localhost:9092'.")
	}
	if strings.Contains(optServers.Get(opts), "@") {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "option '%s' cannot hold a user or password", optServers.Key).
			Hint("Give them in '%s'.", optJAAS.Key)
	}
	for i, server := range servers {
		if scheme, rest, ok := strings.Cut(server, "://"); ok {
			// It is a listener's name, which the Java client ignores as well.
			if _, given := opts[optProtocol.Key]; !given && slices.Contains(optProtocol.Values[1:], strings.ToUpper(scheme)) {
				return nil, missingOption(optProtocol).Hint("%s:// before a broker's address does not turn on TLS or SASL.", scheme)
			}
			server = rest
		}
		host, port, splitErr := net.SplitHostPort(server)
		if n, err := strconv.ParseUint(port, 10, 16); splitErr != nil || err != nil || n == 0 || host == "" {
			return nil, optServers.Invalid(server).Hint("Write each broker as host:port, with commas between them.")
		}
		servers[i] = server
	}
	return servers, nil
}
