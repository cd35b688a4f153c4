// Package keystore makes a TLS client from the options of Java's Kafka and
// schema registry clients, whose keys and certificates are JKS, PKCS12 or PEM.
package keystore

import (
	"crypto/tls"
	"crypto/x509"
	"maps"
	"slices"
	"strings"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// The kinds of store.
const (
	kindJKS    = "JKS"
	kindPKCS12 = "PKCS12"
	kindPEM    = "PEM"
)

// The keys of the options, without their prefix.
const (
	trustStore       = "truststore"
	keyStore         = "keystore"
	trustedInline    = "truststore.certificates"
	keyInline        = "keystore.key"
	chainInline      = "keystore.certificate.chain"
	keyPasswordKey   = "key.password"
	identification   = "endpoint.identification.algorithm"
	protocol         = "protocol"
	enabledProtocols = "enabled.protocols"
)

// Options lists the options, each with prefix, such as "ssl.", in front.
func Options(prefix string) []connector.Option {
	const java = "it tunes only the Java client"
	options := []connector.Option{
		{Key: trustedInline}, {Key: keyInline}, {Key: chainInline}, {Key: keyPasswordKey},
		{Key: identification, Default: "https"}, {Key: protocol}, {Key: enabledProtocols},
		{Key: "cipher.suites", NoEffect: "the cipher suites are always Go's secure defaults"},
		{Key: "provider", NoEffect: java}, {Key: "secure.random.implementation", NoEffect: java},
		{Key: "keymanager.algorithm", NoEffect: java}, {Key: "trustmanager.algorithm", NoEffect: java},
	}
	for _, name := range []string{trustStore, keyStore} {
		options = append(options, connector.Option{Key: name + ".location"}, connector.Option{Key: name + ".password"},
			connector.Option{Key: name + ".type", Values: []string{kindJKS, kindPKCS12, kindPEM}})
	}
	return connector.Prefixed(prefix, options)
}

// Settings is a set of options that have been checked. The zero value trusts the
// system's authorities and has no certificate of its own.
type Settings struct {
	prefix                 string
	trust, key             store
	keyPassword            string
	anyHost                bool
	minVersion, maxVersion uint16
}

// Parse reads the options that start with prefix. It does no I/O.
func Parse(opts connector.Options, prefix string) (s Settings, err error) {
	opts = opts.Under(prefix)
	s = Settings{prefix: prefix, keyPassword: opts[keyPasswordKey]}
	if s.trust, err = parseStore(opts, prefix, trustStore, trustedInline); err != nil {
		return s, err
	}
	if s.key, err = parseStore(opts, prefix, keyStore, keyInline, chainInline); err != nil {
		return s, err
	}
	if algorithm, ok := opts[identification]; ok {
		if s.anyHost = strings.TrimSpace(algorithm) == ""; !s.anyHost && !strings.EqualFold(algorithm, "https") {
			return s, connector.Option{Key: prefix + identification}.Invalid(algorithm).
				Hint("Give 'https' to check the server's name against its certificate, or '' not to.")
		}
	}
	return s, s.parseVersions(opts)
}

var versions = map[string]uint16{"TLSV1.2": tls.VersionTLS12, "TLSV1.3": tls.VersionTLS13}

// parseVersions follows Java: 'protocol' is the newest version to speak. Those
// before 1.2 may be listed, but are never spoken.
func (s *Settings) parseVersions(opts connector.Options) error {
	enabled := slices.Collect(maps.Values(versions))
	if list, ok := opts[enabledProtocols]; ok {
		enabled = nil
		for name := range strings.SplitSeq(list, ",") {
			if v, ok := versions[strings.ToUpper(strings.TrimSpace(name))]; ok {
				enabled = append(enabled, v)
			}
		}
	}
	if name, ok := opts[protocol]; ok && !strings.EqualFold(name, "TLS") && !strings.EqualFold(name, "SSL") {
		enabled = slices.DeleteFunc(enabled, func(v uint16) bool { return v > versions[strings.ToUpper(name)] })
	}
	if len(enabled) == 0 {
		return sqlerr.New(sqlerr.InvalidParameterValue, "options '%s' and '%s' leave no version of TLS to speak",
			s.prefix+protocol, s.prefix+enabledProtocols).Hint("The versions are TLSv1.2 and TLSv1.3.")
	}
	s.minVersion, s.maxVersion = slices.Min(enabled), slices.Max(enabled)
	return nil
}

// Load reads the stores, which must be under env's file root. The caller sets ServerName.
func (s Settings) Load(env connector.Env) (*tls.Config, error) {
	cfg := &tls.Config{MinVersion: s.minVersion, MaxVersion: s.maxVersion}
	var err error
	if s.trust.given() {
		if cfg.RootCAs, err = s.trust.authorities(env); err != nil {
			return nil, err
		}
	}
	if s.key.given() {
		if cfg.Certificates, err = s.key.identities(env, s.keyPassword); err != nil {
			return nil, err
		}
	}
	if s.anyHost {
		// This is the only way to leave out the name. The chain is still checked.
		cfg.InsecureSkipVerify = true
		cfg.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, cfg.RootCAs) }
	}
	return cfg, nil
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	opts := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, c := range chain[1:] {
		opts.Intermediates.AddCert(c)
	}
	if _, err := chain[0].Verify(opts); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}
