// Package keystoretest makes certificates for tests of TLS.
package keystoretest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Identity is a key with its certificate.
type Identity struct {
	Key         *ecdsa.PrivateKey
	Certificate *x509.Certificate
}

// New returns an identity signed by issuer, or by itself if that is nil. A name
// that is an IP address becomes the certificate's address; any other makes an authority.
func New(t testing.TB, name string, issuer *Identity) *Identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, BasicConstraintsValid: true, IsCA: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	if ip := net.ParseIP(name); ip != nil {
		template.IPAddresses, template.IsCA = []net.IP{ip}, false
	}
	if issuer == nil {
		issuer = &Identity{key, template}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Certificate, key.Public(), issuer.Key)
	require.NoError(t, err)
	certificate, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	return &Identity{key, certificate}
}

// CertificatePEM returns the certificate as PEM.
func (id *Identity) CertificatePEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: id.Certificate.Raw}))
}

// KeyPEM returns the key as PEM, in PKCS #8.
func (id *Identity) KeyPEM(t testing.TB) string {
	der, err := x509.MarshalPKCS8PrivateKey(id.Key)
	require.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

// Server returns the settings of a server with this identity. Unless clients is
// nil, it requires a certificate that clients has issued.
func (id *Identity) Server(clients *Identity) *tls.Config {
	cfg := &tls.Config{Certificates: []tls.Certificate{{PrivateKey: id.Key, Certificate: [][]byte{id.Certificate.Raw}}}}
	if clients != nil {
		cfg.ClientAuth, cfg.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		cfg.ClientCAs.AddCert(clients.Certificate)
	}
	return cfg
}
