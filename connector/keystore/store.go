package keystore

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// maxStoreSize is far above any bundle of authorities.
const maxStoreSize = 16 << 20

// store is a trust store or a key store: a file, or PEM in the options themselves.
type store struct {
	prefix, name   string
	path, inline   string
	inlineKeys     []string
	kind, password string
}

func (s store) given() bool { return s.path != "" || s.inline != "" }

func (s store) option(suffix string) string { return s.prefix + s.name + "." + suffix }

func parseStore(opts connector.Options, prefix, name string, inlineKeys ...string) (s store, err error) {
	s = store{prefix: prefix, name: name, kind: strings.ToUpper(opts[name+".type"]), password: opts[name+".password"]}
	var missing string
	for _, key := range inlineKeys {
		if s.inlineKeys = append(s.inlineKeys, prefix+key); opts[key] == "" {
			missing = key
		} else {
			s.inline += opts[key] + "\n"
		}
	}
	switch location := opts[name+".location"]; {
	case s.inline != "" && location != "":
		return s, sqlerr.New(sqlerr.InvalidParameterValue, "options '%s' and '%s' cannot both be given", s.option("location"), s.inlineKeys[0])
	case s.inline != "" && missing != "":
		return s, sqlerr.New(sqlerr.InvalidParameterValue, "option '%s' is required", prefix+missing).Hint("A key and its certificate go together.")
	case location != "":
		s.path, err = connector.LocalPath(location)
	case s.inline == "" && s.password != "":
		return s, sqlerr.New(sqlerr.InvalidParameterValue, "option '%s' needs '%s'", s.option("password"), s.option("location"))
	}
	return s, err
}

// contents is what a store holds, whatever its kind.
type contents struct {
	certificates []*x509.Certificate
	keys         []crypto.PrivateKey
}

// What the readers of each kind report.
var (
	errStorePassword = errors.New("the password is wrong")
	errKeyPassword   = errors.New("the key's password is wrong")
)

// open reads the store. A PEM or JKS store's keys are left alone unless withKeys is set.
func (s store) open(env connector.Env, withKeys bool, keyPassword string) (c contents, err error) {
	data := []byte(s.inline)
	if s.path != "" {
		if data, err = s.read(env); err != nil {
			return c, err
		}
	}
	if keyPassword == "" {
		keyPassword = s.password
	}
	// Like Java, it takes JKS and PKCS12 for each other.
	switch kind := kindOf(data); {
	case kind == "":
		return c, s.unusable("it is not JKS, PKCS12 or PEM")
	case s.kind != "" && (s.kind == kindPEM) != (kind == kindPEM):
		return c, s.unusable("it is %s, and '%s' is '%s'", kind, s.option("type"), s.kind)
	case kind == kindJKS:
		c, err = readJKS(data, s.password, withKeys, keyPassword)
	case kind == kindPKCS12:
		c, err = readPKCS12(data, s.password)
	default:
		c, err = readPEM(data, withKeys, keyPassword)
	}
	switch {
	case errors.Is(err, errStorePassword):
		return c, s.unusable("%w", err).Hint("Check '%s'.", s.option("password"))
	case errors.Is(err, errKeyPassword):
		return c, s.unusable("%w", err).Hint("Check '%s'.", s.prefix+keyPasswordKey)
	case err != nil:
		return c, s.unusable("%w", err)
	}
	return c, nil
}

func kindOf(data []byte) string {
	switch {
	case bytes.HasPrefix(data, []byte{0xfe, 0xed, 0xfe, 0xed}):
		return kindJKS
	case bytes.Contains(data, []byte("-----BEGIN ")):
		return kindPEM
	case len(data) > 1 && data[0] == 0x30 && data[1] >= 0x80: // a long ASN.1 sequence
		return kindPKCS12
	}
	return ""
}

func (s store) read(env connector.Env) ([]byte, error) {
	path, err := env.Resolve(s.path)
	if err != nil {
		return nil, fmt.Errorf("option '%s': %w", s.option("location"), err)
	}
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, s.unusable("%w", errors.Unwrap(err))
	case !info.Mode().IsRegular():
		return nil, s.unusable("it is not a file")
	case info.Size() > maxStoreSize:
		return nil, s.unusable("it is larger than %d bytes", maxStoreSize)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, s.unusable("%w", errors.Unwrap(err))
	}
	return data, nil
}

func (s store) unusable(format string, args ...any) *sqlerr.Error {
	subject := "'" + strings.Join(s.inlineKeys, "' and '") + "'"
	if s.path != "" {
		subject = fmt.Sprintf("%q, the file of '%s'", s.path, s.option("location"))
	}
	return sqlerr.New(sqlerr.InvalidAuthorization, "could not use %s: %w", subject, fmt.Errorf(format, args...))
}

func (s store) authorities(env connector.Env) (*x509.CertPool, error) {
	c, err := s.open(env, false, "")
	if err != nil {
		return nil, err
	}
	if len(c.certificates) == 0 {
		return nil, s.unusable("it holds no certificate")
	}
	pool := x509.NewCertPool()
	for _, certificate := range c.certificates {
		pool.AddCert(certificate)
	}
	return pool, nil
}

// identities pairs each key with its certificate and that certificate's issuers.
func (s store) identities(env connector.Env, keyPassword string) ([]tls.Certificate, error) {
	c, err := s.open(env, true, keyPassword)
	if err != nil {
		return nil, err
	}
	if len(c.keys) == 0 {
		return nil, s.unusable("it holds no private key").Hint("A store of certificates alone goes under '%s'.", s.prefix+trustStore+".location")
	}
	var identities []tls.Certificate
	for _, key := range c.keys {
		i := slices.IndexFunc(c.certificates, func(certificate *x509.Certificate) bool { return certifies(certificate, key) })
		if i < 0 {
			return nil, s.unusable("it holds no certificate for its private key")
		}
		identities = append(identities, tls.Certificate{PrivateKey: key, Leaf: c.certificates[i], Certificate: c.chain(i)})
	}
	return identities, nil
}

func certifies(c *x509.Certificate, key crypto.PrivateKey) bool {
	signer, ok := key.(crypto.Signer)
	public, known := c.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
	return ok && known && public.Equal(signer.Public())
}

// chain returns certificate i, and then its issuers as far as the store has them.
func (c contents) chain(i int) (chain [][]byte) {
	for left := slices.Clone(c.certificates); i >= 0; {
		last := left[i]
		chain, left = append(chain, last.Raw), slices.DeleteFunc(left, last.Equal)
		i = slices.IndexFunc(left, func(issuer *x509.Certificate) bool { return last.CheckSignatureFrom(issuer) == nil })
	}
	return chain
}
