// Package auth knows who may connect: users and their verifiers, the SCRAM
// exchange, the server's certificate, and where it is safe to listen.
package auth

import (
	"net"
	"slices"
	"sync/atomic"

	"github.com/asofdb/asof/sql/sqlerr"
)

const (
	// FirstUser is the administrator whose password PasswordVariable gives.
	FirstUser = "asof"
	// PasswordVariable is the environment variable that holds the first password.
	PasswordVariable = "ASOF_PASSWORD"
)

// User is who a connection acts as.
type User struct {
	// ID tells a user from an earlier one of the same name. It is 0 for one who
	// needed no password: the process itself, or a client of a server without users.
	ID   uint64
	Name string
	// Admin users may do anything. The others only read.
	Admin bool
}

// Trusted returns a user who needs no password and may do anything.
func Trusted(name string) User { return User{Name: name, Admin: true} }

// Account is a user as it is stored.
type Account struct {
	User
	Verifier Verifier
}

// Users is the accounts of a server. The zero value and nil have none. It is
// safe for concurrent use.
type Users struct{ accounts atomic.Pointer[[]Account] }

// All returns the accounts, which must not be changed.
func (u *Users) All() []Account {
	if u == nil || u.accounts.Load() == nil {
		return nil
	}
	return *u.accounts.Load()
}

// Replace puts these accounts in the place of all others.
func (u *Users) Replace(accounts []Account) { u.accounts.Store(&accounts) }

// Required reports whether a client has to log in, which it does once there is a user.
func (u *Users) Required() bool { return len(u.All()) > 0 }

// Find returns the account of a name.
func (u *Users) Find(name string) (Account, bool) {
	all := u.All()
	if i := slices.IndexFunc(all, func(a Account) bool { return a.Name == name }); i >= 0 {
		return all[i], true
	}
	return Account{}, false
}

// Current returns a user as it is now, or false if it has been dropped since it logged in.
func (u *Users) Current(user User) (User, bool) {
	if user.ID == 0 {
		return user, true
	}
	account, _ := u.Find(user.Name)
	return account.User, account.ID == user.ID
}

// Check returns the user whose name and password these are. It takes about a
// millisecond, whether or not the name is known.
func (u *Users) Check(name, password string) (User, bool) {
	account, known := u.findOrInvent(name)
	if !account.Verifier.Matches(password) || !known {
		return User{}, false
	}
	return account.User, true
}

// findOrInvent gives an unknown name a verifier too, so that a login does not show which names exist.
func (u *Users) findOrInvent(name string) (Account, bool) {
	invented := inventedVerifier(name)
	if account, ok := u.Find(name); ok {
		return account, true
	}
	return Account{Verifier: invented}, false
}

// Exposed reports whether other machines could reach an address.
func Exposed(address string) bool {
	addr, err := net.ResolveTCPAddr("tcp", address)
	return err == nil && !addr.IP.IsLoopback()
}

// ListenAddress resolves an address. While there are no users, it refuses one
// that other machines could reach.
func ListenAddress(address string, users *Users) (*net.TCPAddr, error) {
	addr, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot listen on %q: %w", address, err).
			Hint("Give a host and a port, such as 127.0.0.1:5454.")
	}
	if !addr.IP.IsLoopback() && !users.Required() {
		return nil, sqlerr.New(sqlerr.InvalidAuthorization,
			"refusing to listen on %q: no password is set, so anyone who reached the port would be let in", address).
			Hint("Start asof with %s set to a password for the user %s, or listen on 127.0.0.1.", PasswordVariable, FirstUser)
	}
	return addr, nil
}
