package process

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

// guardedRegistry wants a login, and answers every request with fault while that is not 0.
func guardedRegistry(t *testing.T, password string, fault *atomic.Int32) (registry *srfake.Registry, address string) {
	registry = srfake.New()
	t.Cleanup(registry.Close)
	target, err := url.Parse(registry.URL())
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, given, _ := r.BasicAuth(); {
		case fault.Load() != 0:
			w.WriteHeader(int(fault.Load()))
		case given != password:
			w.WriteHeader(http.StatusUnauthorized)
		default:
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	return registry, front.URL
}

func TestNoRowIsLostToAFaultOfTheSchemaRegistry(t *testing.T) {
	var fault atomic.Int32
	registry, address := guardedRegistry(t, "Registry-secret", &fault)
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "facts", "events", "written"))
	t.Cleanup(cluster.Close)
	producer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...))
	require.NoError(t, err)
	t.Cleanup(producer.Close)

	// Each round has new schemas, which the jobs must fetch.
	produce := func(n int64) {
		row := fmt.Sprintf(`{"type":"record","name":"Row","fields":[{"name":"n","type":"int"},{"name":"new%d","type":"null","default":null}]}`, n)
		event := `{"type":"record","name":"Envelope","fields":[{"name":"after","type":` + row + `},{"name":"op","type":"string"}]}`
		for _, r := range []struct{ topic, schema, rest string }{{"facts", row, ""}, {"events", event, "\x02c"}} {
			id, _, err := registry.RegisterSchema(r.topic+"-value", sr.Schema{Schema: r.schema})
			require.NoError(t, err)
			value := append(binary.AppendVarint(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), n), r.rest...)
			require.NoError(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: r.topic, Value: value}).FirstErr())
		}
	}
	t.Setenv("ASOF_SECRET_REGISTRY", "me:Registry-secret")
	c := Serve(t, t.TempDir(), "--set", "restart-strategy.exponential-delay.max-backoff=1s").Connect()
	table := func(name, columns, format string) {
		c.Query(fmt.Sprintf(`CREATE TABLE %s (%s) WITH ('connector' = 'kafka', 'topic' = '%[1]s', 'properties.bootstrap.servers' = '%[3]s',
			'format' = '%[4]s', '%[4]s.url' = '%[5]s', '%[4]s.basic-auth.user-info' = env('ASOF_SECRET_REGISTRY'))`,
			name, columns, cluster.ListenAddrs()[0], format, address))
	}
	table("facts", "n INT", "avro-confluent")
	table("events", "n INT PRIMARY KEY", "debezium-avro-confluent")
	table("written", "n INT", "avro-confluent")
	c.Query(`CREATE TABLE input (n INT) APPEND ONLY; CREATE JOB write AS INSERT INTO written SELECT n FROM input;
		CREATE MATERIALIZED VIEW read_facts AS SELECT n FROM facts; CREATE MATERIALIZED VIEW read_events AS SELECT n FROM events`)
	await := func(state, why string, jobs ...string) {
		for _, job := range jobs {
			until(t, job+" to be "+state, func() bool {
				return len(c.Query(fmt.Sprintf("SELECT name FROM asof.jobs WHERE name = '%s' AND state = '%s' AND last_error LIKE '%%%s%%'", job, state, why))) == 1
			})
		}
	}
	awaitRows := func(want []string, tables ...string) {
		for _, table := range tables {
			until(t, "the rows of "+table, func() bool { return len(c.Query("SELECT n FROM "+table)) >= len(want) })
			require.Equal(t, want, c.Query("SELECT n FROM "+table+" ORDER BY n"), table)
		}
		require.Empty(t, c.Query("SELECT * FROM asof.dead_letters"))
	}

	fault.Store(http.StatusServiceUnavailable)
	produce(1)
	c.Query("INSERT INTO input VALUES (1)")
	await("restarting", "Service Unavailable", "read_facts", "read_events", "write")
	fault.Store(0)
	awaitRows([]string{"1"}, "read_facts", "read_events", "written")

	fault.Store(http.StatusUnauthorized)
	produce(2)
	await("failed", "Unauthorized", "read_facts", "read_events")
	fault.Store(0)
	c.Query("RESUME JOB read_facts; RESUME JOB read_events")
	awaitRows([]string{"1", "2"}, "read_facts", "read_events")
}
