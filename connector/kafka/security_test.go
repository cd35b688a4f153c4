package kafka

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/keystore/keystoretest"
	"github.com/asofdb/asof/sql/sqlerr"
)

const password = `hun"ter 2;`

func loginAs(mechanism, user, password string) []string {
	return []string{optMechanism.Key, mechanism, optJAAS.Key,
		fmt.Sprintf("org.apache.flink.kafka.shaded.org.apache.kafka.common.security.scram.ScramLoginModule required username=%q password=%q;", user, password)}
}

func speaking(protocol string, more ...[]string) []string {
	return append([]string{optProtocol.Key, protocol}, slices.Concat(more...)...)
}

func trusting(ca *keystoretest.Identity) []string {
	return []string{sslPrefix + "truststore.certificates", ca.CertificatePEM()}
}

func presenting(t *testing.T, id *keystoretest.Identity) []string {
	return []string{sslPrefix + "keystore.key", id.KeyPEM(t), sslPrefix + "keystore.certificate.chain", id.CertificatePEM()}
}

// secured returns a fixture whose own client cannot get in.
func secured(t *testing.T, opts ...kfake.Opt) *fixture {
	t.Parallel()
	cluster := kfake.MustCluster(append(opts, kfake.NumBrokers(1), kfake.SeedTopics(1, "t"))...)
	t.Cleanup(cluster.Close)
	return attach(t, cluster.ListenAddrs()[0], cluster)
}

func withSASL(mechanism string, more ...kfake.Opt) []kfake.Opt {
	return append(more, kfake.EnableSASL(), kfake.Superuser(mechanism, "me", password))
}

// tryWrite publishes one row as a job does, and tryRead reads one chunk.
func (f *fixture) tryWrite(def connector.Table) error {
	s := f.sink(Connector(formats), def)
	s.patience = shortPatience
	if err := s.Prepare(f.ctx, job); err != nil {
		return err
	}
	o := f.writer(s, job)
	out := o.epoch(1, rows("a", 1))
	if _, err := o.Recover(f.ctx, recovery(0, out)); err != nil {
		return err
	}
	return o.Publish(f.ctx, out)
}

func (f *fixture) tryRead(def connector.Table) error {
	s := f.source(Connector(formats), def)
	s.patience = shortPatience
	from, err := s.Start(f.ctx, readIDs)
	if err == nil {
		_, err = f.open(s, readIDs, from).Read(f.ctx)
	}
	return err
}

func TestRowsPassThroughEverySecureListener(t *testing.T) {
	ca := keystoretest.New(t, "ca", nil)
	server, client := keystoretest.New(t, "127.0.0.1", ca), keystoretest.New(t, "client", ca)
	for name, c := range map[string]struct {
		broker []kfake.Opt
		table  []string
	}{
		"TLS":           {[]kfake.Opt{kfake.TLS(server.Server(nil))}, speaking("ssl", trusting(ca))},
		"mutual TLS":    {[]kfake.Opt{kfake.TLS(server.Server(ca))}, speaking("SSL", trusting(ca), presenting(t, client))},
		"PLAIN":         {withSASL("PLAIN"), speaking("SASL_PLAINTEXT", loginAs("PLAIN", "me", password))},
		"SCRAM-SHA-256": {withSASL("SCRAM-SHA-256"), speaking("SASL_PLAINTEXT", loginAs("SCRAM-SHA-256", "me", password))},
		"SCRAM-SHA-512 over TLS": {withSASL("SCRAM-SHA-512", kfake.TLS(server.Server(nil))),
			speaking("SASL_SSL", trusting(ca), loginAs("SCRAM-SHA-512", "me", password))},
	} {
		t.Run(name, func(t *testing.T) {
			f := secured(t, c.broker...)
			require.NoError(t, f.tryWrite(f.table(c.table...)))
			require.Equal(t, []string{"1"}, f.scan(f.table(c.table...), readIDs).drain())
		})
	}
}

func TestAWrongSetupIsNamedBySourceAndSink(t *testing.T) {
	ca := keystoretest.New(t, "ca", nil)
	server, stranger := keystoretest.New(t, "127.0.0.1", ca), keystoretest.New(t, "stranger", nil)
	tlsOnly, mutual := []kfake.Opt{kfake.TLS(server.Server(nil))}, []kfake.Opt{kfake.TLS(server.Server(ca))}
	for _, c := range []struct {
		want   string
		broker []kfake.Opt
		table  []string
	}{
		{"certificate is not trusted", tlsOnly, speaking("SSL", trusting(stranger))},
		{"valid for 127.0.0.2, not 127.0.0.1", []kfake.Opt{kfake.TLS(keystoretest.New(t, "127.0.0.2", ca).Server(nil))}, speaking("SSL", trusting(ca))},
		{"client certificate", mutual, speaking("SSL", trusting(ca))},
		{"client certificate", mutual, speaking("SSL", trusting(ca), presenting(t, stranger))},
		{"may use TLS on that port", tlsOnly, nil},
		{"may use TLS on that port", tlsOnly, speaking("SASL_PLAINTEXT", loginAs("PLAIN", "me", password))},
		{"may not use TLS on that port", nil, speaking("SSL", trusting(ca))},
		{"may want a SASL login", withSASL("PLAIN"), nil},
		{"username or password", withSASL("PLAIN"), speaking("SASL_PLAINTEXT", loginAs("PLAIN", "me", "hunter3"))},
		{"username or password", withSASL("SCRAM-SHA-256"), speaking("SASL_PLAINTEXT", loginAs("SCRAM-SHA-256", "me", "hunter3"))},
		{`"gone.jks", the file of 'properties.ssl.truststore.location'`, tlsOnly, speaking("SSL", []string{sslPrefix + "truststore.location", "gone.jks"})},
	} {
		t.Run(c.want, func(t *testing.T) {
			f := secured(t, c.broker...)
			for _, err := range []error{f.tryRead(f.table(c.table...)), f.tryWrite(f.table(c.table...))} {
				require.ErrorContains(t, err, c.want)
				require.NotContains(t, sqlerr.OneLine(err), "hunter")
			}
		})
	}
}

// Kafka answers a bad login, where kfake only hangs up.
func TestARefusedLoginStopsARunningReader(t *testing.T) {
	f := secured(t, withSASL("PLAIN")...)
	s := f.source(Connector(formats), f.table(speaking("SASL_PLAINTEXT", loginAs("PLAIN", "me", password))...))
	from, err := s.Start(f.ctx, readIDs)
	require.NoError(t, err)
	f.kafka.ControlKey(int16(kmsg.SASLAuthenticate), func(req kmsg.Request) (kmsg.Response, error, bool) {
		f.kafka.KeepControl()
		resp := req.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		resp.ErrorCode = kerr.SaslAuthenticationFailed.Code
		return resp, nil, true
	})
	_, err = f.open(s, readIDs, from).Read(f.ctx)
	requireCode(t, err, sqlerr.InvalidAuthorization, f.addr, "refused the username or password", optJAAS.Key)
}

func TestAMissingACLIsNamed(t *testing.T) {
	allow := func(resource kmsg.ACLResourceType, prefix string, operations ...kmsg.ACLOperation) (acls []kfake.ACL) {
		for _, op := range operations {
			acls = append(acls, kfake.ACL{Resource: resource, Name: prefix, Pattern: kmsg.ACLResourcePatternTypePrefixed, Operation: op, Allow: true})
		}
		return acls
	}
	const topic = kmsg.ACLResourceTypeTopic
	describe, read, write := allow(topic, "t", kmsg.ACLOperationDescribe), allow(topic, "t", kmsg.ACLOperationRead), allow(topic, "t", kmsg.ACLOperationWrite)
	progress := allow(topic, progressPrefix, kmsg.ACLOperationCreate, kmsg.ACLOperationRead, kmsg.ACLOperationWrite)
	transact := allow(kmsg.ACLResourceTypeTransactionalId, "asof-", kmsg.ACLOperationWrite)
	for name, c := range map[string]struct {
		acls          []kfake.ACL
		group         string
		reads, writes string // what is refused
	}{
		"none":             {nil, "", `topic "t"`, `topic "t"`},
		"describe":         {slices.Concat(describe, progress, transact), "", "t/0", `topic "t"`},
		"progress topic":   {slices.Concat(read, write, transact), "g", `group "g"`, jobProgress},
		"transactional id": {slices.Concat(write, progress), "", "t/0", `transactional id "asof-my job-run-1"`},
		"enough":           {slices.Concat(read, write, progress, transact), "", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := secured(t, withSASL("PLAIN", kfake.EnableACLs(), kfake.User("PLAIN", "guest", password, c.acls...))...)
			def := f.table(speaking("SASL_PLAINTEXT", loginAs("PLAIN", "guest", password), []string{optGroup.Key, c.group})...)
			check := func(err error, refused string) {
				t.Helper()
				if refused == "" {
					require.NoError(t, err)
				} else {
					requireCode(t, err, sqlerr.InsufficientPrivilege, refused, "An ACL is missing")
				}
			}
			check(f.tryWrite(def), c.writes)
			check(f.tryRead(def), c.reads)
		})
	}
}

func TestEachConnectionReadsTheStoresAgain(t *testing.T) {
	old, renewed := keystoretest.New(t, "old", nil), keystoretest.New(t, "renewed", nil)
	f := secured(t, kfake.TLS(&tls.Config{Certificates: keystoretest.New(t, "127.0.0.1", renewed).Server(nil).Certificates}))
	path := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(path, []byte(old.CertificatePEM()), 0o600))
	c, err := newCluster(&f.source(Connector(formats), f.table(speaking("SSL", []string{sslPrefix + "truststore.location", path})...)).properties)
	require.NoError(t, err)
	defer c.close()
	require.NoError(t, os.WriteFile(path, []byte(renewed.CertificatePEM()), 0o600))
	_, err = c.describe(f.ctx, "t")
	require.NoError(t, err)
}

func TestSecurityOptionsAreCheckedWithoutShowingThem(t *testing.T) {
	jaas := func(text string) []string {
		return speaking("SASL_SSL", []string{optMechanism.Key, "PLAIN", optJAAS.Key, text})
	}
	for _, c := range []struct {
		want  string
		table []string
	}{
		{"'properties.sasl.mechanism' is required", speaking("SASL_SSL")},
		{"'properties.sasl.jaas.config' is required", jaas("")},
		{"mechanism 'GSSAPI' is not supported", speaking("SASL_SSL", []string{optMechanism.Key, "GSSAPI", saslPrefix + "kerberos.service.name", "kafka"})},
		{"must start with a class", jaas("hunter2")},
		{"neither PlainLoginModule nor", jaas("hunter2 required;")},
		{"a quote is not closed", jaas(`PlainLoginModule required username="me" password="hunter2;`)},
		{"must be one entry", jaas(`PlainLoginModule required username="me" password=hunter2 hunter2;`)},
		{"needs a username and a password", jaas(`PlainLoginModule required password="hunter2";`)},
		{"cannot hold a user or password", []string{optServers.Key, "me:hunter2,x@127.0.0.1:1"}},
		{"'properties.security.protocol' is required", []string{optServers.Key, "SASL_SSL://127.0.0.1:1"}},
	} {
		_, err := Connector(formats).Check(offline.table(c.table...), env)
		require.ErrorContains(t, err, c.want)
		require.NotContains(t, sqlerr.OneLine(err), "hunter2")
	}
	notices, err := Connector(formats).Check(offline.table(optMechanism.Key, "PLAIN", sslPrefix+"key.password", "hunter2"), env)
	require.NoError(t, err)
	require.Equal(t, []string{
		"option 'properties.ssl.key.password' has no effect: 'properties.security.protocol' is PLAINTEXT",
		"option 'properties.sasl.mechanism' has no effect: 'properties.security.protocol' is PLAINTEXT",
	}, notices)
}

func TestJAASIsReadAsJavaReadsIt(t *testing.T) {
	for text, want := range map[string]login{
		`org.apache.kafka.common.security.plain.PlainLoginModule required username="a" password="b";`:              {"a", "b", false},
		"x.ScramLoginModule REQUIRED // who\n username = 'a b' /* ; */ password=\"\\\\\\\"//\\t'\" tokenauth=true": {"a b", "\\\"//\t'", true},
		`PlainLoginModule required username=a password="=;" serviceName="kafka" ; `:                                {"a", "=;", false},
	} {
		got, err := parseJAAS(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got)
	}
}

func FuzzJAAS(f *testing.F) {
	f.Add(`PlainLoginModule required username="a" password='b\''; // c`)
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := parseJAAS(text); err == nil {
			require.NotEmpty(t, got.password)
		}
	})
}
