package wire

import (
	"encoding/binary"
	"io"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/asofdb/asof/auth"
	"github.com/asofdb/asof/sql/sqlerr"
)

// authenticate returns who the client is. A server without users takes its word.
func (c *conn) authenticate(name string) (auth.User, error) {
	switch {
	case c.server.tlsRequired && !c.encrypted():
		return auth.User{}, sqlerr.New(sqlerr.InvalidAuthorization, "the server takes only connections with TLS").
			Hint("Connect with sslmode=require or sslmode=verify-full.")
	case name == "":
		return auth.User{}, sqlerr.New(sqlerr.InvalidAuthorization, "the startup packet names no user")
	case !c.server.users.Required():
		return auth.Trusted(clean(name)), nil
	}
	exchange := c.server.users.Login(name, c.binding)
	var first pgproto3.SASLInitialResponse
	if err := c.ask(&pgproto3.AuthenticationSASL{AuthMechanisms: exchange.Mechanisms()}, &first); err != nil {
		return auth.User{}, err
	}
	challenge, err := exchange.Challenge(first.AuthMechanism, string(first.Data))
	if err != nil {
		return auth.User{}, err
	}
	var last pgproto3.SASLResponse
	if err := c.ask(&pgproto3.AuthenticationSASLContinue{Data: []byte(challenge)}, &last); err != nil {
		return auth.User{}, err
	}
	user, proof, err := exchange.Verify(string(last.Data))
	if err == nil {
		c.out.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(proof)})
	}
	return user, err
}

// ask sends a step of the login, and reads the client's answer.
func (c *conn) ask(question pgproto3.BackendMessage, answer pgproto3.FrontendMessage) error {
	c.out.send(question)
	if err := c.out.flush(); err != nil {
		return err
	}
	var header [5]byte
	if _, err := io.ReadFull(c.in, header[:]); err != nil {
		return err
	}
	length := binary.BigEndian.Uint32(header[1:])
	switch {
	case header[0] == 'X': // A client that has no password leaves to ask for one.
		return io.EOF
	case header[0] != 'p':
		return sqlerr.New(sqlerr.ProtocolViolation, "expected a SASL response, got message type %q", header[0])
	case length < 4 || length > maxStartupPacket:
		return sqlerr.New(sqlerr.ProtocolViolation, "invalid length of SASL response: %d", length)
	}
	body := make([]byte, length-4)
	if _, err := io.ReadFull(c.in, body); err != nil {
		return err
	}
	if answer.Decode(body) != nil {
		return sqlerr.New(sqlerr.ProtocolViolation, "invalid SASL response")
	}
	return nil
}
