package wire

import (
	"context"
	"crypto/tls"

	"github.com/asofdb/asof/auth"
	"github.com/asofdb/asof/sql/sqlerr"
)

// startTLS accepts the client's request, and puts an encrypted socket in the place of the plain one.
func (c *conn) startTLS(ctx context.Context) error {
	// Bytes that came before the handshake would pass for encrypted ones.
	if c.in.Buffered() > 0 {
		return sqlerr.New(sqlerr.ProtocolViolation, "received unencrypted data after the request for TLS")
	}
	certificate, err := c.server.tls.GetCertificate(nil)
	if err != nil {
		return err
	}
	// The login is bound to this certificate, so the handshake must show no other, and not be skipped.
	config := c.server.tls.Clone()
	config.Certificates, config.GetCertificate, config.SessionTicketsDisabled = []tls.Certificate{*certificate}, nil, true
	if _, err := c.socket.Write([]byte{'S'}); err != nil {
		return err
	}
	socket := tls.Server(c.socket, config)
	if err := socket.HandshakeContext(ctx); err != nil {
		c.server.log.Warn("a TLS handshake failed", "client", socket.RemoteAddr().String(), "error", err)
		return err
	}
	c.socket, c.out.to, c.binding = socket, socket, auth.Binding(certificate.Leaf)
	c.in.Reset(socket)
	return nil
}

func (c *conn) encrypted() bool {
	_, ok := c.socket.(*tls.Conn)
	return ok
}
