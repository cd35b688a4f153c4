//go:build interop

package interop

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/interop/peers"
	"github.com/asofdb/asof/sqltests/process"
)

// securedSite is a secure broker, and a server whose file root holds its stores.
type securedSite struct {
	kafka  *peers.SecureKafka
	client *process.Client
	tables int
}

// table declares a table on a topic of the listener at addr. Each of properties is a key and its value.
func (s *securedSite) table(topic, addr, protocol string, properties ...[]string) string {
	s.tables++
	text := fmt.Sprintf(`CREATE TABLE t%d (n INT) WITH ('connector' = 'kafka', 'topic' = '%s', 'format' = 'json',
		'properties.bootstrap.servers' = '%s', 'properties.security.protocol' = '%s'`, s.tables, topic, addr, protocol)
	for _, kv := range properties {
		for i := 0; i < len(kv); i += 2 {
			text += fmt.Sprintf(", 'properties.%s' = '%s'", kv[i], kv[i+1])
		}
	}
	s.client.Query(text + ")")
	return fmt.Sprint("t", s.tables)
}

func store(kind, file string) []string {
	return []string{"ssl." + kind + ".location", file, "ssl." + kind + ".password", peers.StorePassword}
}

func saslLogin(mechanism, user, password string) []string {
	module := "plain.PlainLoginModule"
	if mechanism != "PLAIN" {
		module = "scram.ScramLoginModule"
	}
	return []string{"sasl.mechanism", mechanism, "sasl.jaas.config",
		fmt.Sprintf("org.apache.flink.kafka.shaded.org.apache.kafka.common.security.%s required username=%q password=%q;", module, user, password)}
}

func TestSecureKafka(t *testing.T) {
	dir := t.TempDir()
	kafka, err := peers.StartSecureKafka(t.Context(), dir)
	require.NoError(t, err)
	t.Cleanup(kafka.Kill)
	s := &securedSite{kafka: kafka, client: process.Serve(t, t.TempDir(), "--file-root", dir).Connect()}
	s.client.Query("CREATE TABLE numbers (n INT) APPEND ONLY; INSERT INTO numbers VALUES (1), (2)")
	s.testEveryLoginCarriesRows(t)
	s.testHeadersGoInAndOut(t)
	s.testWrongSetupsAreNamed(t)
	s.testTheDocumentedACLsAreNeededAndEnough(t)
	if runsLongTests() {
		s.testALostTailIsNoticed(t)
	}
}

func (s *securedSite) testEveryLoginCarriesRows(t *testing.T) {
	k, pem := s.kafka, []string{"ssl.truststore.type", "PEM", "ssl.truststore.location", "ca.pem"}
	for i, table := range []string{
		s.table("jks", k.SSL, "SSL", store("truststore", "trust.jks"), store("keystore", "client.jks"), []string{"ssl.key.password", peers.KeyPassword}),
		s.table("p12", k.SSL, "SSL", store("truststore", "trust.p12"), store("keystore", "client.p12"), []string{"ssl.protocol", "TLSv1.2"}),
		s.table("plain", k.SASLPlaintext, "SASL_PLAINTEXT", saslLogin("PLAIN", "admin", peers.UserPassword)),
		s.table("plaintls", k.SASLSSL, "SASL_SSL", pem, saslLogin("PLAIN", "admin", peers.UserPassword)),
		s.table("scram256", k.SASLSSL, "SASL_SSL", pem, saslLogin("SCRAM-SHA-256", "admin", peers.UserPassword)),
		s.table("scram512", k.SASLSSL, "SASL_SSL", []string{"ssl.truststore.location", "trust.jks"}, saslLogin("SCRAM-SHA-512", "admin", peers.UserPassword)),
	} {
		s.client.Query(fmt.Sprintf("CREATE JOB j%d AS INSERT INTO %s SELECT n FROM numbers; FLUSH JOB j%[1]d", i, table))
		s.awaitRows(t, "SELECT n FROM "+table+" ORDER BY n", "1 2")
	}
}

// awaitRows allows for a commit, which Kafka acknowledges before its readers see it.
func (s *securedSite) awaitRows(t *testing.T, query, want string) {
	t.Helper()
	await(t, func(context.Context) error {
		if got := strings.Join(s.client.Query(query), " "); got != want {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	}, func() string { return query })
}

func (s *securedSite) testHeadersGoInAndOut(t *testing.T) {
	for _, topic := range []string{"headers_in", "headers_out"} {
		require.NoError(t, s.kafka.CreateTopic(t.Context(), topic, 1))
		s.client.Query(fmt.Sprintf(`CREATE TABLE %s (n INT, headers MAP<STRING, BYTES> METADATA) WITH (
			'connector' = 'kafka', 'topic' = '%[1]s', 'format' = 'json', 'properties.bootstrap.servers' = '%s')`, topic, s.kafka.Addr))
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(s.kafka.Addr), kgo.DefaultProduceTopic("headers_in"),
		kgo.ConsumeTopics("headers_out"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	require.NoError(t, err)
	defer client.Close()
	headers := []kgo.RecordHeader{{Key: "empty", Value: []byte{}}, {Key: "none"}, {Key: "trace", Value: []byte{0, 0xff}}}
	require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Value: []byte(`{"n":1}`), Headers: headers}).FirstErr())

	s.awaitRows(t, "SELECT headers['trace'], headers['empty'], headers['none'] IS NULL FROM headers_in", `\x00ff \x t`)
	s.client.Query("CREATE JOB copy_headers AS INSERT INTO headers_out SELECT * FROM headers_in; FLUSH JOB copy_headers")
	var copied []*kgo.Record
	for len(copied) == 0 {
		fetches := client.PollFetches(t.Context())
		require.NoError(t, fetches.Err())
		copied = fetches.Records()
	}
	assert.Equal(t, headers, copied[0].Headers)
}

func (s *securedSite) testWrongSetupsAreNamed(t *testing.T) {
	k, trust := s.kafka, store("truststore", "trust.p12")
	admin := saslLogin("PLAIN", "admin", peers.UserPassword)
	for _, c := range []struct{ want, table string }{
		{"refused the username or password", s.table("plain", k.SASLPlaintext, "SASL_PLAINTEXT", saslLogin("PLAIN", "admin", "wrong-Secret"))},
		{"refused the username or password", s.table("plain", k.SASLSSL, "SASL_SSL", trust, saslLogin("SCRAM-SHA-512", "admin", "wrong-Secret"))},
		{"does not offer SASL mechanism", s.table("plain", k.SASLPlaintext, "SASL_PLAINTEXT", saslLogin("SCRAM-SHA-256", "admin", peers.UserPassword))},
		{"certificate is not trusted", s.table("plain", k.SASLSSL, "SASL_SSL", admin)},
		{"client certificate", s.table("plain", k.SSL, "SSL", trust)},
		{"client certificate", s.table("plain", k.SSL, "SSL", trust, []string{"ssl.protocol", "TLSv1.2"})},
		{"key's password is wrong", s.table("plain", k.SSL, "SSL", trust, store("keystore", "client.jks"))},
		{"TLS on that port", s.table("plain", k.SSL, "PLAINTEXT")},
		{"may not use TLS on that port", s.table("plain", k.Addr, "SSL", trust)},
		{"does not use SASL", s.table("plain", k.Addr, "SASL_PLAINTEXT", admin)},
		{"may want a SASL login", s.table("plain", k.SASLPlaintext, "PLAINTEXT")},
		{"TOPIC_AUTHORIZATION_FAILED", s.table("plain", k.SASLPlaintext, "SASL_PLAINTEXT", saslLogin("PLAIN", "guest", peers.UserPassword))},
	} {
		for _, text := range []string{"SELECT n FROM " + c.table, "CREATE JOB wrong AS INSERT INTO " + c.table + " SELECT n FROM numbers"} {
			_, err := s.client.Try(text)
			if assert.ErrorContains(t, err, c.want, text) {
				assert.NotContains(t, err.Error(), "Secret")
			}
		}
	}
}

func (s *securedSite) testTheDocumentedACLsAreNeededAndEnough(t *testing.T) {
	allow := func(acls *kadm.ACLBuilder, operations ...kadm.ACLOperation) {
		require.NoError(t, s.kafka.Allow(t.Context(), acls.Allow("User:guest").ResourcePatternType(kadm.ACLPatternPrefixed).Operations(operations...)))
	}
	refused := func(text, want string) {
		t.Helper()
		_, err := s.client.Try(text)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "SQLSTATE 42501")
	}
	require.NoError(t, s.kafka.CreateTopic(t.Context(), "guarded", 1))
	table := s.table("guarded", s.kafka.SASLPlaintext, "SASL_PLAINTEXT", saslLogin("PLAIN", "guest", peers.UserPassword))
	create := "CREATE JOB guest AS INSERT INTO " + table + " SELECT n FROM numbers; FLUSH JOB guest"
	const resume = "RESUME JOB guest; FLUSH JOB guest"

	allow(kadm.NewACLs().Topics("guarded"), kadm.OpDescribe)
	refused(create, "_asof-progress-guest")
	allow(kadm.NewACLs().Topics("_asof-progress-"), kadm.OpCreate, kadm.OpRead, kadm.OpWrite)
	refused(create, "TRANSACTIONAL_ID_AUTHORIZATION_FAILED")
	allow(kadm.NewACLs().TransactionalIDs("asof-"), kadm.OpWrite)
	refused(resume, `topic "guarded"`)
	allow(kadm.NewACLs().Topics("guarded"), kadm.OpWrite)
	s.client.Query(resume)
	s.awaitRows(t, "SELECT n FROM "+s.table("guarded", s.kafka.Addr, "PLAINTEXT")+" ORDER BY n", "1 2")
	refused("SELECT n FROM "+table, "guarded/0")
	allow(kadm.NewACLs().Topics("guarded"), kadm.OpRead)
	s.awaitRows(t, "SELECT n FROM "+table+" ORDER BY n", "1 2")
}

// A broker that comes back without the end of a log is what an unclean election gives.
func (s *securedSite) testALostTailIsNoticed(t *testing.T) {
	k, c := s.kafka, s.client
	direct := "/*+ OPTIONS('sink.delivery-guarantee' = 'at-least-once') */"
	login := [][]string{store("truststore", "trust.p12"), store("keystore", "client.p12")}
	whole, cut := s.table("whole", k.SSL, "SSL", login...), s.table("cut", k.SSL, "SSL", login...)
	c.Query(fmt.Sprintf("INSERT INTO %[1]s %[3]s VALUES (1); INSERT INTO %[2]s %[3]s VALUES (1)", whole, cut, direct))
	kept, err := os.Stat(k.FirstSegment("cut"))
	require.NoError(t, err)
	c.Query(fmt.Sprintf(`INSERT INTO %[2]s %[3]s VALUES (2); CREATE MATERIALIZED VIEW whole AS SELECT n FROM %[1]s;
		CREATE MATERIALIZED VIEW cut AS SELECT n FROM %[2]s; FLUSH; STOP JOB cut`, whole, cut, direct))

	k.Kill()
	require.NoError(t, os.Truncate(k.FirstSegment("cut"), kept.Size()))
	require.NoError(t, k.Restart(t.Context()))
	c.Query(fmt.Sprintf("INSERT INTO %[1]s %[3]s VALUES (2); INSERT INTO %[2]s %[3]s VALUES (3), (4)", whole, cut, direct))
	s.awaitRows(t, "SELECT n FROM whole ORDER BY n", "1 2")
	_, err = c.Try("RESUME JOB cut; FLUSH JOB cut")
	require.ErrorContains(t, err, "cut/0 was truncated to offset 1 when its leader changed, and the job had read up to offset 2")
}
