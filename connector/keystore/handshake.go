package keystore

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"strings"

	"github.com/asofdb/asof/sql/sqlerr"
)

// Explain returns the user's error for a failure of TLS that trying again cannot
// mend, or nil. Its message goes on from the server's name, as in "broker b: ".
func Explain(err error) *sqlerr.Error {
	if failed, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		untrusted := sqlerr.New(sqlerr.InvalidAuthorization, "its TLS certificate is not trusted: %s", strings.TrimPrefix(failed.Err.Error(), "x509: "))
		if _, ok := errors.AsType[x509.HostnameError](err); ok {
			return untrusted.Hint("Connect by one of the certificate's subject alternative names, or set ssl.%s to '' to accept any name.", identification)
		}
		if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
			return untrusted.Hint("Renew the certificate, or check this machine's clock.")
		}
		return untrusted.Hint("Give the certificate of its issuer, %s, in ssl.truststore.location or ssl.%s.",
			failed.UnverifiedCertificates[len(failed.UnverifiedCertificates)-1].Issuer, trustedInline)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return sqlerr.New(sqlerr.InvalidAuthorization, "it does not speak TLS").Hint("Check the port, or connect without TLS.")
	}
	// crypto/tls gives a peer's alert no type that can be named here.
	remote, ok := errors.AsType[*net.OpError](err)
	if !ok || remote.Op != "remote error" {
		return nil
	}
	switch alert := strings.TrimPrefix(remote.Err.Error(), "tls: "); {
	case strings.Contains(alert, "certificate"), alert == "access denied":
		return sqlerr.New(sqlerr.InvalidAuthorization, "it wants a TLS client certificate that it trusts (%s)", alert).
			Hint("Give a key whose certificate is valid and from an issuer that it knows, in ssl.keystore.location or ssl.%s.", keyInline)
	case alert == "handshake failure", alert == "protocol version not supported", alert == "insufficient security level":
		return sqlerr.New(sqlerr.InvalidAuthorization, "it refused the TLS handshake (%s)", alert).
			Hint("It may want a client certificate, in ssl.keystore.location, or a version outside ssl.%s.", enabledProtocols)
	}
	return nil
}
