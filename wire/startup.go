package wire

import (
	"context"
	"encoding/binary"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/asofdb/asof/auth"
	"github.com/asofdb/asof/sql/sqlerr"
)

// What a first packet may carry in place of a protocol version.
const (
	cancelRequestCode = 1234<<16 | 5678
	sslRequestCode    = 1234<<16 | 5679
	gssRequestCode    = 1234<<16 | 5680
)

// maxStartupPacket is Postgres's limit.
const maxStartupPacket = 10000

// serverParameters are reported to every client. Drivers choose their
// behaviour by server_version, so it names the Postgres whose dialect asof follows.
var serverParameters = []pgproto3.ParameterStatus{
	{Name: "server_version", Value: "15.0 (asof)"},
	{Name: "server_encoding", Value: "UTF8"},
	{Name: "client_encoding", Value: "UTF8"},
	{Name: "DateStyle", Value: "ISO, MDY"},
	{Name: "IntervalStyle", Value: "postgres"},
	{Name: "TimeZone", Value: "UTC"},
	{Name: "integer_datetimes", Value: "on"},
	{Name: "standard_conforming_strings", Value: "on"},
}

// receiveStartup answers requests for encryption until the client sends its startup
// message. After a cancel request, which is all that its connection is for, it
// returns io.EOF.
//
// The packets are framed here because pgproto3.Backend refuses the minor
// versions that it does not know, which the protocol wants negotiated.
func (c *conn) receiveStartup(ctx context.Context) (*pgproto3.StartupMessage, error) {
	declined := map[uint32]bool{}
	for {
		packet, err := readStartupPacket(c.in)
		if err != nil {
			return nil, err
		}
		switch code := binary.BigEndian.Uint32(packet); {
		case code == sslRequestCode && c.server.tls != nil && !c.encrypted():
			if err := c.startTLS(ctx); err != nil {
				return nil, err
			}
		case (code == sslRequestCode || code == gssRequestCode) && !declined[code] && !c.encrypted():
			declined[code] = true
			if _, err := c.socket.Write([]byte{'N'}); err != nil {
				return nil, err
			}
		case code == cancelRequestCode:
			var request pgproto3.CancelRequest
			if request.Decode(packet) == nil {
				c.server.cancel(&request)
			}
			return nil, io.EOF
		case code>>16 == 3:
			var startup pgproto3.StartupMessage
			binary.BigEndian.PutUint32(packet, pgproto3.ProtocolVersion30)
			if err := startup.Decode(packet); err != nil {
				return nil, sqlerr.New(sqlerr.ProtocolViolation, "invalid startup packet: %w", err)
			}
			startup.ProtocolVersion = code
			return &startup, nil
		default:
			return nil, sqlerr.New(sqlerr.FeatureNotSupported, "unsupported frontend protocol %d.%d: the server speaks 3.0", code>>16, code&0xffff)
		}
	}
}

// readStartupPacket returns what follows the length: four bytes or more.
func readStartupPacket(r io.Reader) ([]byte, error) {
	var header [4]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(header[:])
	if length < 8 || length > maxStartupPacket {
		return nil, sqlerr.New(sqlerr.ProtocolViolation, "invalid length of startup packet: %d", length).
			Hint("This port speaks the Postgres protocol, which asks for TLS before it starts it.")
	}
	packet := make([]byte, length-4)
	_, err := io.ReadFull(r, packet)
	return packet, err
}

// logIn settles the protocol's version, and then who the client is. Any database is accepted.
func (c *conn) logIn(startup *pgproto3.StartupMessage) (auth.User, error) {
	var extensions []string
	for _, name := range slices.Sorted(maps.Keys(startup.Parameters)) {
		if strings.HasPrefix(name, "_pq_.") {
			extensions = append(extensions, name)
		}
	}
	if startup.ProtocolVersion != pgproto3.ProtocolVersion30 || len(extensions) > 0 {
		// Despite the field's name, Postgres sends the major version in it too, and libpq insists.
		c.out.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30, UnrecognizedOptions: extensions})
	}
	return c.authenticate(startup.Parameters["user"])
}

// greet tells a client that has logged in about its session.
func (c *conn) greet(ctx context.Context, startup *pgproto3.StartupMessage, user auth.User, session Session) error {
	c.server.log.Debug("a client connected", "client", c.socket.RemoteAddr().String(), "user", user.Name, "tls", c.encrypted())
	c.out.send(&pgproto3.AuthenticationOk{})
	for i := range serverParameters {
		c.out.send(&serverParameters[i])
	}
	c.out.send(&pgproto3.ParameterStatus{Name: "application_name", Value: clean(startup.Parameters["application_name"])})
	c.out.send(&pgproto3.ParameterStatus{Name: "session_authorization", Value: user.Name})
	c.out.send(&pgproto3.ParameterStatus{Name: "is_superuser", Value: map[bool]string{true: "on", false: "off"}[user.Admin]})
	c.out.send(&c.key)
	c.applyParameters(ctx, session, startup.Parameters)
	c.out.ready()
	return c.out.flush()
}
