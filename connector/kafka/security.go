package kafka

import (
	"context"
	"crypto/tls"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/keystore"
	"github.com/asofdb/asof/sql/sqlerr"
)

const (
	sslPrefix  = propertyPrefix + "ssl."
	saslPrefix = propertyPrefix + "sasl."

	mechanismPlain    = "PLAIN"
	mechanismScram256 = "SCRAM-SHA-256"
	mechanismScram512 = "SCRAM-SHA-512"
)

var (
	optProtocol  = property("security.protocol", "PLAINTEXT", "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
	optMechanism = property("sasl.mechanism", "", mechanismPlain, mechanismScram256, mechanismScram512)
	optJAAS      = property("sasl.jaas.config", "")
)

// security is how a client protects its connections and says who it is.
type security struct {
	protocol string
	// stores is nil without TLS. Its files are looked for in env.
	stores *keystore.Settings
	env    connector.Env
	// mechanism is nil without SASL.
	mechanism sasl.Mechanism
}

// refuseMechanism comes before the check for unknown options, of which each
// unsupported mechanism brings several.
func refuseMechanism(opts connector.Options) error {
	name, given := opts[optMechanism.Key]
	if !given || slices.Contains(optMechanism.Values, optMechanism.Get(opts)) {
		return nil
	}
	return sqlerr.New(sqlerr.FeatureNotSupported, "SASL mechanism '%s' is not supported", name).
		Hint("The choices for '%s' are: %s.", optMechanism.Key, strings.Join(optMechanism.Values, ", "))
}

func (t *table) parseSecurity() (s security, err error) {
	s = security{protocol: optProtocol.Get(t.Options), env: t.env}
	unused := func(prefix string) {
		for _, name := range slices.Sorted(maps.Keys(t.Options.Under(prefix))) {
			t.noEffect(connector.Option{Key: prefix + name}, "'"+optProtocol.Key+"' is "+s.protocol)
		}
	}
	if strings.HasSuffix(s.protocol, "SSL") {
		stores, err := keystore.Parse(t.Options, sslPrefix)
		if err != nil {
			return s, err
		}
		s.stores = &stores
	} else {
		unused(sslPrefix)
	}
	if strings.HasPrefix(s.protocol, "SASL") {
		s.mechanism, err = t.parseMechanism()
	} else {
		unused(saslPrefix)
	}
	return s, err
}

func (t *table) parseMechanism() (sasl.Mechanism, error) {
	if !t.has(optMechanism) {
		return nil, missingOption(optMechanism).Hint("The choices are: %s.", strings.Join(optMechanism.Values, ", "))
	}
	if !t.has(optJAAS) {
		return nil, missingOption(optJAAS).Hint(jaasHint)
	}
	login, err := parseJAAS(optJAAS.Get(t.Options))
	if err != nil {
		return nil, err
	}
	auth := scram.Auth{User: login.user, Pass: login.password, IsToken: login.token}
	switch optMechanism.Get(t.Options) {
	case mechanismScram256:
		return auth.AsSha256Mechanism(), nil
	case mechanismScram512:
		return auth.AsSha512Mechanism(), nil
	}
	return plain.Auth{User: login.user, Pass: login.password}.AsMechanism(), nil
}

// clientOptions reads the stores, so that a fault in one is reported before any dial.
func (s security) clientOptions(timeout time.Duration) ([]kgo.Opt, error) {
	opts := []kgo.Opt{kgo.DialTimeout(timeout)}
	if s.mechanism != nil {
		opts = append(opts, kgo.SASL(s.mechanism))
	}
	if s.stores == nil {
		return opts, nil
	}
	first, err := s.stores.Load(s.env)
	if err != nil {
		return nil, err
	}
	return append(opts, kgo.Dialer(func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		// A job outlives its certificates, so each connection reads them again.
		// That can fail while they are being replaced.
		cfg, err := s.stores.Load(s.env)
		if err != nil {
			cfg = first.Clone()
		}
		cfg.ServerName, _, _ = net.SplitHostPort(addr)
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		secured := tls.Client(conn, cfg)
		if err := secured.HandshakeContext(ctx); err != nil {
			conn.Close()
			return nil, handshakeError{err}
		}
		return secured, nil
	})), nil
}
