package auth

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"slices"
	"strings"

	"github.com/asofdb/asof/sql/sqlerr"
)

// Mechanism is SCRAM-SHA-256 (RFC 7677). With the suffix -PLUS, the login is also
// bound to the server's certificate, so that nobody in between can relay it.
const (
	Mechanism      = "SCRAM-SHA-256"
	boundMechanism = Mechanism + "-PLUS"
)

// Exchange is the server's side of one SCRAM login: Challenge, and then Verify.
type Exchange struct {
	name    string
	account Account
	known   bool
	// binding is the hash of the server's certificate, or nil if there is none.
	binding     []byte
	serverNonce string

	// What the client's last message must repeat, and what its proof covers.
	channel, nonce, transcript string
}

// Login starts the exchange for a name. The binding is from Binding, or nil without TLS.
func (u *Users) Login(name string, binding []byte) *Exchange {
	account, known := u.findOrInvent(name)
	return &Exchange{name: name, account: account, known: known, binding: binding, serverNonce: rand.Text()}
}

// Mechanisms lists what the client may choose from, the best first.
func (x *Exchange) Mechanisms() []string {
	if x.binding == nil {
		return []string{Mechanism}
	}
	return []string{boundMechanism, Mechanism}
}

func malformed(why string) error {
	return sqlerr.New(sqlerr.ProtocolViolation, "malformed SCRAM message: %s", why)
}

// Challenge answers the client's first message. As in Postgres, the name in it is ignored.
func (x *Exchange) Challenge(mechanism, message string) (string, error) {
	if !slices.Contains(x.Mechanisms(), mechanism) {
		return "", sqlerr.New(sqlerr.ProtocolViolation, "the client chose a SASL mechanism that was not offered")
	}
	fields := strings.Split(message, ",")
	if len(fields) < 4 || !strings.HasPrefix(fields[2], "n=") || !strings.HasPrefix(fields[3], "r=") {
		return "", malformed("it needs a header, a name and a nonce")
	}
	flag, clientNonce := fields[0], fields[3][len("r="):]
	x.channel = flag + ",,"
	switch {
	case fields[1] != "":
		return "", sqlerr.New(sqlerr.FeatureNotSupported, "logging in on behalf of another user is not supported")
	case clientNonce == "" || strings.ContainsFunc(clientNonce, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", malformed("its nonce is not printable")
	case mechanism == boundMechanism && flag == "p=tls-server-end-point":
		x.channel += string(x.binding)
	case mechanism == boundMechanism || flag != "n" && flag != "y":
		return "", malformed("its channel binding does not fit the mechanism")
	case flag == "y" && x.binding != nil:
		// The client would have bound the channel, so someone has removed the offer.
		return "", sqlerr.New(sqlerr.InvalidAuthorization, "SCRAM channel binding was offered, but the client did not see the offer")
	}
	x.nonce = clientNonce + x.serverNonce
	v := x.account.Verifier
	challenge := fmt.Sprintf("r=%s,s=%s,i=%d", x.nonce, encoding.EncodeToString(v.salt), v.iterations)
	x.transcript = strings.Join(fields[2:], ",") + "," + challenge
	return challenge, nil
}

// Verify checks the client's proof. It returns the user, and the server's proof in turn.
func (x *Exchange) Verify(message string) (User, string, error) {
	signed, encodedProof, _ := strings.Cut(message, ",p=")
	fields := strings.Split(signed, ",")
	proof, err := encoding.DecodeString(encodedProof)
	switch {
	case err != nil || len(proof) != sha256.Size || len(fields) < 2:
		return User{}, "", malformed("it needs a channel binding, a nonce and a proof")
	case x.nonce == "" || fields[1] != "r="+x.nonce:
		return User{}, "", malformed("its nonce is not that of this login")
	case fields[0] != "c="+encoding.EncodeToString([]byte(x.channel)):
		return User{}, "", sqlerr.New(sqlerr.InvalidAuthorization, "SCRAM channel binding check failed")
	}
	v, transcript := x.account.Verifier, x.transcript+","+signed
	subtle.XORBytes(proof, proof, sign(v.storedKey, transcript))
	if stored := sha256.Sum256(proof); !hmac.Equal(stored[:], v.storedKey) || !x.known {
		return User{}, "", sqlerr.New(sqlerr.InvalidPassword, "password authentication failed for user %q", x.name)
	}
	return x.account.User, "v=" + encoding.EncodeToString(sign(v.serverKey, transcript)), nil
}
