package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/connector/keystore"
	"github.com/asofdb/asof/sql/sqlerr"
)

// handshakeError is a failure of the TLS handshake on a connection that was accepted.
type handshakeError struct{ error }

func (h handshakeError) Unwrap() error { return h.error }

// turnedAway explains a failed connection if the broker said why, or showed
// it, and trying again cannot help. Otherwise it returns nil.
func (s security) turnedAway(addr string, cause error) error {
	refused := func(format string, args ...any) *sqlerr.Error {
		return sqlerr.New(sqlerr.InvalidAuthorization, "Kafka broker %s %s", addr, fmt.Sprintf(format, args...))
	}
	if err := keystore.Explain(cause); err != nil {
		return fmt.Errorf("could not connect to Kafka broker %s: %w", addr, err)
	}
	switch {
	case errors.Is(cause, kerr.SaslAuthenticationFailed):
		return refused("refused the username or password (SASL %s)", s.mechanism.Name()).
			Hint("Check '%s', and that the user is set up for that mechanism.", optJAAS.Key)
	case errors.Is(cause, kerr.UnsupportedSaslMechanism):
		return refused("does not offer SASL mechanism %s", s.mechanism.Name()).
			Hint("Set '%s' to one of the listener's sasl.enabled.mechanisms.", optMechanism.Key)
	case errors.Is(cause, kerr.IllegalSaslState):
		return refused("does not use SASL on that port").Hint("%s", s.checkProtocol())
	case s.stores == nil && strings.Contains(cause.Error(), "tls alert record"):
		return refused("speaks TLS on that port").Hint("%s", s.checkProtocol())
	}
	return nil
}

// hungUp explains a connection that was accepted and then dropped or ignored, or
// returns nil. A listener of another protocol does that, but so does a broker
// that is stopping, or a proxy with none behind it. So it counts as an outage.
func (s security) hungUp(addr string, cause error) error {
	_, inHandshake := errors.AsType[handshakeError](cause)
	_, unanswered := errors.AsType[*kgo.ErrFirstReadEOF](cause)
	// A reset means that something sent was not read, and a login is read before it is refused.
	reset := errors.Is(cause, syscall.ECONNRESET) || errors.Is(cause, syscall.EPIPE)
	closed := reset || errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF)
	var what, advice string
	switch {
	case inHandshake && (closed || errors.Is(cause, context.DeadlineExceeded)):
		what, advice = "did not answer the TLS handshake: it may not use TLS on that port", s.checkProtocol()
	case !closed:
		return nil
	case s.mechanism != nil && !unanswered && !reset:
		what, advice = "closed the connection during the SASL login: the username or password may be wrong", "Check '"+optJAAS.Key+"'."
	case s.stores == nil:
		what, advice = "closed the connection without a word: it may use TLS on that port", s.checkProtocol()
	default:
		what, advice = "closed the connection after the TLS handshake: it may want a client certificate", "Check '"+sslPrefix+"keystore.location'."
	}
	return sqlerr.New(sqlerr.ConnectionFailure, "Kafka broker %s %s", addr, what).Hint("%s", advice)
}

func (s security) checkProtocol() string {
	return fmt.Sprintf("'%s' is %s. It must match the listener at that port.", optProtocol.Key, s.protocol)
}
