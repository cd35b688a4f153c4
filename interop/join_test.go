//go:build interop

package interop

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

const transactionTimeout = 5 * time.Second

// joinScript takes the broker, the three topics, more options for the
// customers, and the transaction timeout.
//
// asof cannot see a change that is still inside Debezium, so any finite
// join.max-wait would make the right answer depend on this machine's speed.
const joinScript = `
CREATE TABLE orders (
  order_id BIGINT, customer_id BIGINT, amount DECIMAL(12,2), order_time TIMESTAMP_LTZ(3),
  WATERMARK FOR order_time AS order_time - INTERVAL '5' SECOND
) WITH ('connector' = 'kafka', 'properties.bootstrap.servers' = '%[1]s', 'topic' = '%[2]s',
        'format' = 'json', 'scan.startup.mode' = 'earliest-offset');

CREATE TABLE customers (
  id BIGINT, name STRING, tier STRING, credit DECIMAL(12,2), member_since TIMESTAMP(6),
  changed_at TIMESTAMP_LTZ(3) METADATA FROM 'value.source.timestamp' VIRTUAL,
  WATERMARK FOR changed_at AS changed_at, PRIMARY KEY (id) NOT ENFORCED
) WITH ('connector' = 'kafka', 'properties.bootstrap.servers' = '%[1]s', 'topic' = '%[3]s',
        'format' = 'debezium-json', 'scan.startup.mode' = 'earliest-offset',
        'join.max-wait' = 'forever'%[5]s);

CREATE TABLE enriched (
  order_id BIGINT, customer_id BIGINT, amount DECIMAL(12,2), order_time TIMESTAMP_LTZ(3),
  name STRING, tier STRING, credit DECIMAL(12,2), member_since TIMESTAMP(6)
) WITH ('connector' = 'kafka', 'properties.bootstrap.servers' = '%[1]s', 'topic' = '%[4]s',
        'key.format' = 'json', 'key.fields' = 'customer_id', 'value.format' = 'json',
        'properties.transaction.timeout.ms' = '%[6]d');

CREATE JOB enrich AS INSERT INTO enriched
SELECT o.order_id, o.customer_id, o.amount, o.order_time, c.name, c.tier, c.credit, c.member_since
FROM orders AS o
LEFT JOIN customers FOR SYSTEM_TIME AS OF o.order_time AS c ON o.customer_id = c.id;
`

// A join is a server that enriches a shop's orders.
type join struct {
	*shop
	asof *server
}

// startJoin creates the tables and the job with psql.
func (s *shop) startJoin(t *testing.T, asof *server) *join {
	var options string
	if !s.schemas {
		options = ", 'debezium-json.decimal-encoding' = 'base64'"
	}
	j := &join{shop: s, asof: asof}
	j.asof.run(t, fmt.Sprintf(joinScript, s.kafka.Addr, s.ordersTopic(), s.customersTopic(), s.outputTopic(),
		options, transactionTimeout.Milliseconds()))
	return j
}

// awaitOutput returns how many rows have been committed, once there are enough.
func (j *join) awaitOutput(t *testing.T, atLeast int) (rows int) {
	t.Helper()
	await(t, func(ctx context.Context) error {
		records, err := j.read(ctx, j.outputTopic(), atLeast)
		rows = len(records)
		return err
	}, func() string {
		jobs, _ := psql(t, j.asof.Addr, `\x`+"\nSELECT * FROM asof.jobs; SELECT * FROM asof.dead_letters LIMIT 3;")
		return jobs
	})
	return rows
}

// awaitProgress returns once more rows have been committed than there are now.
func (j *join) awaitProgress(t *testing.T) {
	t.Helper()
	j.awaitOutput(t, j.awaitOutput(t, 0)+1)
}

// finish closes the shop, which must have stopped trading, and checks and
// returns all the output.
func (j *join) finish(t *testing.T) []*kgo.Record {
	j.close(t)
	j.awaitOutput(t, len(j.orders))
	// A row too many would be out by the end of this.
	j.asof.run(t, "FLUSH;")
	output, err := j.read(t.Context(), j.outputTopic(), 0)
	require.NoError(t, err)
	j.check(t, output)
	require.Empty(t, j.asof.run(t, "SELECT * FROM asof.dead_letters;"))
	return output
}

// joinWhileTrading starts the job when orders and changes already flow, and
// lets them go on after its first output.
func (s *shop) joinWhileTrading(t *testing.T) []*kgo.Record {
	asof := startServer(t)
	stop := s.trade(t)
	j := s.startJoin(t, asof)
	j.awaitOutput(t, 1)
	stop()
	s.trade(t)()
	return j.finish(t)
}

func (s *site) testJoinWithSchemas(t *testing.T) {
	output := s.openShop(t, "schemas", true).joinWhileTrading(t)

	t.Run("KeysLandWhereTheJavaClientPutsThem", func(t *testing.T) {
		got := partitionsByKey(t, output)
		require.Greater(t, len(got), keySpace/2)
		require.Contains(t, got, `{"customer_id":2}`)
		const topic = "java.keys"
		require.NoError(t, s.kafka.CreateTopic(t.Context(), topic, outputPartitions))
		require.NoError(t, s.kafka.ProduceKeys(t.Context(), topic, slices.Collect(maps.Keys(got))))
		java, err := s.read(t.Context(), topic, len(got))
		require.NoError(t, err)
		require.Equal(t, partitionsByKey(t, java), got)
	})
}

func partitionsByKey(t *testing.T, records []*kgo.Record) map[string]int32 {
	partitions := map[string]int32{}
	for _, record := range records {
		if earlier, ok := partitions[string(record.Key)]; ok {
			require.Equal(t, earlier, record.Partition, "key %s is in two partitions", record.Key)
		}
		partitions[string(record.Key)] = record.Partition
	}
	return partitions
}

func (s *site) testJoinWithoutSchemas(t *testing.T) {
	s.openShop(t, "bare", false).joinWhileTrading(t)
}

func (s *site) testNewPartitions(t *testing.T) {
	const grown = orderPartitions + 3
	j := s.openShop(t, "grown", true).startJoin(t, startServer(t))
	j.trade(t)()
	j.awaitOutput(t, 1)
	require.NoError(t, s.kafka.GrowTopic(t.Context(), j.ordersTopic(), grown))
	j.trade(t)()

	orders, err := s.read(t.Context(), j.ordersTopic(), len(j.orders))
	require.NoError(t, err)
	require.True(t, slices.ContainsFunc(orders, func(r *kgo.Record) bool { return r.Partition == grown-1 }))
	j.finish(t)
}
