package auth

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/sqlerr"
)

// The example of RFC 7677, for the password "pencil".
const (
	clientFirst = "n,,n=user,r=rOprNGfwEbeRWgbNEkqO"
	serverNonce = "%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0"
	serverFirst = "r=rOprNGfwEbeRWgbNEkqO" + serverNonce + ",s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096"
	clientFinal = "c=biws,r=rOprNGfwEbeRWgbNEkqO" + serverNonce + ",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ="
	serverFinal = "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4="
)

var ada = User{ID: 7, Name: "ada"}

func usersWith(t testing.TB, password string) *Users {
	salt, err := encoding.DecodeString("W22ZaJ0SNY7soEsUEjb6gQ==")
	require.NoError(t, err)
	v, err := derive(password, salt, iterations)
	require.NoError(t, err)
	users := new(Users)
	users.Replace([]Account{{ada, v}})
	return users
}

func login(users *Users, name string, binding []byte) *Exchange {
	x := users.Login(name, binding)
	x.serverNonce = serverNonce
	return x
}

func TestExchangeFollowsTheStandardsExample(t *testing.T) {
	x := login(usersWith(t, "pencil"), "ada", nil)
	challenge, err := x.Challenge(Mechanism, clientFirst)
	require.NoError(t, err)
	require.Equal(t, serverFirst, challenge)
	user, proof, err := x.Verify(clientFinal)
	require.NoError(t, err)
	require.Equal(t, ada, user)
	require.Equal(t, serverFinal, proof)
}

func TestExchangeRefusesWhatDoesNotFit(t *testing.T) {
	users, binding := usersWith(t, "pencil"), []byte("hash")
	for _, tc := range []struct {
		binding                []byte
		mechanism, first, last string
		want                   sqlerr.Code
	}{
		{nil, "PLAIN", clientFirst, "", sqlerr.ProtocolViolation},
		{nil, boundMechanism, "p=tls-server-end-point,,n=,r=x", "", sqlerr.ProtocolViolation},
		{binding, boundMechanism, clientFirst, "", sqlerr.ProtocolViolation},
		{binding, Mechanism, "p=tls-server-end-point,,n=,r=x", "", sqlerr.ProtocolViolation},
		{binding, Mechanism, "y,,n=,r=x", "", sqlerr.InvalidAuthorization},
		{binding, boundMechanism, "p=tls-server-end-point" + clientFirst[1:], clientFinal, sqlerr.InvalidAuthorization},
		{nil, Mechanism, "n,a=asof,n=,r=x", "", sqlerr.FeatureNotSupported},
		{nil, Mechanism, "n,,m=x,n=,r=x", "", sqlerr.ProtocolViolation},
		{nil, Mechanism, "n,,n=,r=", "", sqlerr.ProtocolViolation},
		{nil, Mechanism, clientFirst, "", sqlerr.ProtocolViolation},
		{nil, Mechanism, clientFirst + "x", clientFinal, sqlerr.ProtocolViolation},
		{nil, Mechanism, clientFirst, strings.Replace(clientFinal, "p=d", "p=e", 1), sqlerr.InvalidPassword},
	} {
		x := login(users, "ada", tc.binding)
		_, err := x.Challenge(tc.mechanism, tc.first)
		if err == nil {
			_, _, err = x.Verify(tc.last)
		}
		require.Error(t, err, "%+v", tc)
		require.Equal(t, tc.want, sqlerr.From(err).Code, "%+v", tc)
	}
}

func TestUnknownNameLooksLikeAWrongPassword(t *testing.T) {
	users := usersWith(t, "pencil")
	challenge := func(name string) string {
		x := login(users, name, nil)
		challenge, err := x.Challenge(Mechanism, clientFirst)
		require.NoError(t, err)
		_, _, err = x.Verify(clientFinal)
		require.EqualError(t, err, `password authentication failed for user "`+name+`"`)
		return challenge
	}
	first := challenge("bob")
	require.Len(t, first, len(serverFirst))
	require.Equal(t, first, challenge("bob"))
	require.NotEqual(t, first, challenge("eve"))
}

func TestCheckNormalizesThePassword(t *testing.T) {
	users := usersWith(t, "I\u00adX") // A soft hyphen, which RFC 4013 maps to nothing.
	for password, want := range map[string]bool{"IX": true, "\u2168": true, "ix": false, "": false} {
		_, ok := users.Check("ada", password)
		require.Equal(t, want, ok, password)
	}
	_, ok := users.Check("bob", "IX")
	require.False(t, ok)
}

func TestVerifiersAreSaltedAndReadBack(t *testing.T) {
	a, err := NewVerifier("pencil")
	require.NoError(t, err)
	b, err := NewVerifier("pencil")
	require.NoError(t, err)
	require.NotEqual(t, a.Encode(), b.Encode())
	again, err := NewVerifier(a.Encode())
	require.NoError(t, err)
	require.True(t, again.Matches("pencil"))
	require.False(t, again.Matches(a.Encode()))
	for _, bad := range []string{
		"", "md5" + strings.Repeat("0", 32), Mechanism + "$", a.Encode()[:len(a.Encode())-4],
		strings.Replace(a.Encode(), "4096", "1", 1), strings.Replace(a.Encode(), "4096", "2000000", 1),
	} {
		_, err := NewVerifier(bad)
		require.Error(t, err, bad)
	}
}

// Nothing is bound here: the addresses are only parsed.
func TestOnlyLoopbackPassesWithoutUsers(t *testing.T) {
	for _, address := range []string{"127.0.0.1:5454", "[::1]:0"} {
		_, err := ListenAddress(address, nil)
		require.NoError(t, err, address)
		require.False(t, Exposed(address))
	}
	for _, address := range []string{":5454", "0.0.0.0:5454", "[::]:5454", "192.0.2.1:5454"} {
		_, err := ListenAddress(address, new(Users))
		require.ErrorContains(t, err, "no password is set", address)
		require.True(t, Exposed(address))
		_, err = ListenAddress(address, usersWith(t, "pencil"))
		require.NoError(t, err, address)
	}
	_, err := ListenAddress("5454", nil)
	require.Contains(t, sqlerr.From(err).HintText, "a host and a port")
}

func FuzzExchange(f *testing.F) {
	f.Add(clientFirst, clientFinal)
	users := usersWith(f, "another password")
	f.Fuzz(func(t *testing.T, first, last string) {
		x := login(users, "ada", nil)
		_, _ = x.Challenge(Mechanism, first)
		_, _, err := x.Verify(last)
		require.Error(t, err)
	})
}
