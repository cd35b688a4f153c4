package keystore

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/stretchr/testify/require"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/keystore/keystoretest"
	"github.com/asofdb/asof/sql/sqlerr"
)

// fixture is an authority, a server, and a client two steps below the authority,
// whose stores are in the file root.
type fixture struct {
	*testing.T
	env                        connector.Env
	ca, server, middle, client *keystoretest.Identity
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, env: connector.Env{FileRoot: t.TempDir()}, ca: keystoretest.New(t, "ca", nil)}
	f.server, f.middle = keystoretest.New(t, "127.0.0.1", f.ca), keystoretest.New(t, "middle", f.ca)
	f.client = keystoretest.New(t, "client", f.middle)
	write := func(name string, data []byte, err error) {
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(f.env.FileRoot, name), data, 0o600))
	}
	entry := func(id *keystoretest.Identity) jks.Certificate {
		return jks.Certificate{Type: "X509", Content: id.Certificate.Raw}
	}
	store, data := jks.New(), new(bytes.Buffer)
	require.NoError(t, store.SetTrustedCertificateEntry("ca", jks.TrustedCertificateEntry{Certificate: entry(f.ca)}))
	err := store.Store(data, []byte("store"))
	write("trust.jks", data.Bytes(), err)
	write("short.jks", data.Bytes()[:100], nil)

	der, err := x509.MarshalPKCS8PrivateKey(f.client.Key)
	require.NoError(t, err)
	require.NoError(t, store.SetPrivateKeyEntry("me",
		jks.PrivateKeyEntry{PrivateKey: der, CertificateChain: []jks.Certificate{entry(f.client), entry(f.middle)}}, []byte("key")))
	data.Reset()
	err = store.Store(data, []byte("store"))
	write("key.jks", data.Bytes(), err)

	der, err = pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{f.ca.Certificate}, "store")
	write("trust.p12", der, err)
	der, err = pkcs12.Modern.Encode(f.client.Key, f.client.Certificate, []*x509.Certificate{f.ca.Certificate, f.middle.Certificate}, "store")
	write("key.p12", der, err)

	write("trust.pem", []byte(f.ca.CertificatePEM()), nil)
	write("trust.der", f.ca.Certificate.Raw, nil)
	der, err = pkcs8.MarshalPrivateKey(f.client.Key, []byte("key"), nil)
	write("key.pem", append(pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: der}), f.middle.CertificatePEM()+f.client.CertificatePEM()...), err)
	write("notes.txt", []byte("no store"), nil)
	return f
}

func (f *fixture) load(kv ...string) (*tls.Config, error) {
	opts := connector.Options{}
	for i := 0; i < len(kv); i += 2 {
		opts["ssl."+kv[i]] = kv[i+1]
	}
	_, err := opts.Check(Options("ssl."))
	require.NoError(f, err)
	s, err := Parse(opts, "ssl.")
	if err != nil {
		return nil, err
	}
	return s.Load(f.env)
}

// greet has a client with the given options read one byte from a server, which it calls host.
func (f *fixture) greet(server *tls.Config, host string, kv ...string) error {
	cfg, err := f.load(kv...)
	require.NoError(f, err)
	cfg.ServerName = host
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(f, err)
	defer listener.Close()
	conn, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(f, err)
	defer conn.Close()
	peer, err := listener.Accept()
	require.NoError(f, err)
	defer peer.Close()
	go func() {
		if server == nil {
			_, _ = peer.Write([]byte("HTTP/1.1 400 Bad Request\r\n"))
		} else {
			_, _ = tls.Server(peer, server).Write([]byte{1})
		}
	}()
	_, err = tls.Client(conn, cfg).Read(make([]byte, 1))
	return err
}

func TestEveryKindOfStoreCompletesMutualTLS(t *testing.T) {
	f := newFixture(t)
	chain := f.client.CertificatePEM() + f.middle.CertificatePEM()
	for name, kv := range map[string][]string{
		"JKS": {"truststore.location", "trust.jks", "truststore.password", "store", "truststore.type", "jks",
			"keystore.location", "key.jks", "keystore.password", "store", "key.password", "key"},
		"JKS without its password": {"truststore.location", "trust.jks", "keystore.location", "key.jks", "key.password", "key"},
		"PKCS12 declared as JKS": {"truststore.location", "trust.p12", "truststore.password", "store", "truststore.type", "JKS",
			"keystore.location", "file://" + filepath.Join(f.env.FileRoot, "key.p12"), "keystore.password", "store"},
		"one store for both": {"truststore.location", "key.p12", "truststore.password", "store", "keystore.location", "key.p12", "keystore.password", "store"},
		"PEM files":          {"truststore.location", "trust.pem", "truststore.type", "PEM", "keystore.location", "key.pem", "key.password", "key"},
		"PEM inline": {"truststore.certificates", strings.ReplaceAll(f.ca.CertificatePEM(), "\n", " "),
			"keystore.key", strings.ReplaceAll(f.client.KeyPEM(t), "\n", `\n`), "keystore.certificate.chain", strings.ReplaceAll(chain, "\n", "\r\n   ")},
	} {
		require.NoError(t, f.greet(f.server.Server(f.ca), "127.0.0.1", kv...), name)
	}
}

func TestUnusableStoresAreNamed(t *testing.T) {
	f := newFixture(t)
	key, certificate := f.client.KeyPEM(t), f.client.CertificatePEM()
	for _, c := range [][]string{
		{"password is wrong. Check 'ssl.truststore.password'", "truststore.location", "trust.jks", "truststore.password", "hunter2"},
		{"password is wrong. Check 'ssl.truststore.password'", "truststore.location", "trust.p12", "truststore.password", "hunter2"},
		{"password is wrong. Check 'ssl.keystore.password'", "keystore.location", "key.p12"},
		{"key's password is wrong. Check 'ssl.key.password'", "keystore.location", "key.jks", "keystore.password", "store"},
		{"key's password is wrong. Check 'ssl.key.password'", "keystore.location", "key.pem", "key.password", "hunter2"},
		{"key's password is wrong. Check 'ssl.key.password'", "keystore.location", "key.pem"},
		{`"gone.jks", the file of 'ssl.truststore.location': no such file`, "truststore.location", "gone.jks"},
		{"leads outside the file root", "truststore.location", "../trust.jks"},
		{"it is not a file", "truststore.location", "."},
		{"it is damaged", "truststore.location", "short.jks"},
		{"it is not JKS, PKCS12 or PEM", "truststore.location", "notes.txt"},
		{"it must be PKCS12", "truststore.location", "trust.der"},
		{"it is PEM, and 'ssl.truststore.type' is 'JKS'", "truststore.location", "trust.pem", "truststore.type", "JKS"},
		{"it holds no private key", "keystore.location", "trust.pem"},
		{"it holds no certificate", "truststore.certificates", key},
		{"no certificate for its private key", "keystore.key", key, "keystore.certificate.chain", f.ca.CertificatePEM()},
		{"has no end", "keystore.key", key[:100], "keystore.certificate.chain", certificate},
		{"is not base64", "keystore.key", strings.Replace(key, "\n", "!", 1), "keystore.certificate.chain", certificate},
		{"'ssl.keystore.certificate.chain' is required", "keystore.key", key},
		{"cannot both be given", "truststore.location", "trust.pem", "truststore.certificates", certificate},
		{"needs 'ssl.keystore.location'", "keystore.password", "hunter2"},
		{"Give 'https'", "endpoint.identification.algorithm", "ldaps"},
		{"no version of TLS", "enabled.protocols", "TLSv1.1,TLSv1.3", "protocol", "TLSv1.2"},
	} {
		_, err := f.load(c[1:]...)
		require.Error(t, err, c[0])
		require.Contains(t, sqlerr.OneLine(err), c[0])
		require.NotContains(t, sqlerr.OneLine(err), "hunter2")
		require.NotContains(t, sqlerr.OneLine(err), key[30:60])
	}
}

func TestFailedHandshakesAreExplained(t *testing.T) {
	f := newFixture(t)
	explained := func(err error, want string) {
		t.Helper()
		require.NotNil(t, Explain(err), "%v", err)
		require.True(t, sqlerr.NeedsPerson(Explain(err)))
		require.Contains(t, sqlerr.OneLine(Explain(err)), want)
	}
	server, other := f.server.Server(nil), keystoretest.New(t, "other", nil).CertificatePEM()
	explained(f.greet(server, "127.0.0.1", "truststore.certificates", other), "unknown authority. Give the certificate of its issuer, CN=ca,")
	explained(f.greet(server, "elsewhere", "truststore.location", "trust.pem"), "set ssl.endpoint.identification.algorithm to ''")
	require.NoError(t, f.greet(server, "elsewhere", "truststore.location", "trust.pem", identification, ""))
	explained(f.greet(server, "elsewhere", "truststore.certificates", other, identification, ""), "unknown authority")
	explained(f.greet(f.server.Server(f.ca), "127.0.0.1", "truststore.location", "trust.pem"), "wants a TLS client certificate")
	explained(f.greet(nil, "127.0.0.1", "truststore.location", "trust.pem"), "does not speak TLS")
	server.MinVersion = tls.VersionTLS13
	explained(f.greet(server, "127.0.0.1", "truststore.location", "trust.pem", protocol, "TLSv1.2"), "protocol version not supported")
	require.Nil(t, Explain(net.ErrClosed))
}
