package auth

import (
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log/slog"
	"os"
	"sync"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/sql/sqlerr"
)

// TLSConfig returns how to serve TLS, or nil if no certificate is set. Its
// GetCertificate, which takes a nil argument too, follows the files as they are renewed.
func TLSConfig(settings *config.Settings, log *slog.Logger) (*tls.Config, error) {
	p := &keyPair{certificatePath: config.TLSCertificate.Get(settings), keyPath: config.TLSKey.Get(settings), log: log}
	if p.certificatePath == "" && p.keyPath == "" {
		return nil, nil
	}
	if p.certificatePath == "" || p.keyPath == "" {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%s and %s must be set together", config.TLSCertificate.Name(), config.TLSKey.Name())
	}
	if err := p.load(); err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot use %s and %s: %w", config.TLSCertificate.Name(), config.TLSKey.Name(), err).
			Hint("They name PEM files: the certificate followed by its chain, and its key without a passphrase.")
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: p.get}, nil
}

type keyPair struct {
	certificatePath, keyPath string
	log                      *slog.Logger

	mu               sync.Mutex
	certificate, key []byte
	parsed           *tls.Certificate
	failing          bool
}

// get keeps to the last good pair while the files are unusable, as they are halfway through a renewal.
func (p *keyPair) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	err := p.load()
	if err != nil && !p.failing {
		p.log.Warn("keeping the old TLS certificate", "error", err)
	}
	p.failing = err != nil
	return p.parsed, nil
}

func (p *keyPair) load() error {
	certificate, certificateErr := os.ReadFile(p.certificatePath)
	key, keyErr := os.ReadFile(p.keyPath)
	if err := errors.Join(certificateErr, keyErr); err != nil {
		return err
	}
	if p.parsed != nil && bytes.Equal(certificate, p.certificate) && bytes.Equal(key, p.key) {
		return nil
	}
	parsed, err := tls.X509KeyPair(certificate, key)
	if err == nil {
		p.certificate, p.key, p.parsed = certificate, key, &parsed
	}
	return err
}

// Binding returns a certificate's tls-server-end-point (RFC 5929): its hash, by
// the function of its own signature. Clients know of none for some signatures, and then it is nil.
func Binding(c *x509.Certificate) []byte {
	switch c.SignatureAlgorithm {
	case x509.MD5WithRSA, x509.SHA1WithRSA, x509.ECDSAWithSHA1, x509.SHA256WithRSA, x509.SHA256WithRSAPSS, x509.ECDSAWithSHA256:
		sum := sha256.Sum256(c.Raw)
		return sum[:]
	case x509.SHA384WithRSA, x509.SHA384WithRSAPSS, x509.ECDSAWithSHA384:
		sum := sha512.Sum384(c.Raw)
		return sum[:]
	case x509.SHA512WithRSA, x509.SHA512WithRSAPSS, x509.ECDSAWithSHA512:
		sum := sha512.Sum512(c.Raw)
		return sum[:]
	}
	return nil
}
