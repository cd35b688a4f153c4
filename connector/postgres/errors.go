package postgres

import (
	"context"
	"crypto/x509"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/asofdb/asof/connector/keystore"
	"github.com/asofdb/asof/sql/sqlerr"
)

// The codes of Postgres that get special care here and that the engine never raises.
const (
	codeLockNotAvailable sqlerr.Code = "55P03"
	codeUndefinedDB      sqlerr.Code = "3D000"
)

// passing lists the codes, or their classes, of errors that may be over at the
// next try: lost connections, deadlocks, shortages, shutdowns, a lock or slot
// that is taken, and a primary that has become a standby.
var passing = []string{"08", "40", "531", "532", "533", "57", "55P03", "55006", "25006", "25P03", "25P04"}

// refusing lists those with which Postgres refuses a row for what is in it.
var refusing = []string{"21", "22", "23", "44", "54000", "P0001"}

func among(codes []string, code string) bool {
	return slices.ContainsFunc(codes, func(prefix string) bool { return strings.HasPrefix(code, prefix) })
}

// explain makes an error of the driver into one for the user, and decides whether it is transient.
func (s *server) explain(err error) error {
	var ours *sqlerr.Error
	var theirs *pgconn.PgError
	switch {
	case err == nil, errors.Is(err, context.Canceled), errors.As(err, &ours):
		return err
	case errors.As(err, &theirs):
		return s.answer(theirs)
	case keystore.Explain(err) != nil, errors.As(err, new(x509.UnknownAuthorityError)), errors.As(err, new(x509.CertificateInvalidError)):
		return sqlerr.New(sqlerr.InvalidAuthorization, "no TLS connection can be made to %s: %s", s, rootCause(err)).
			Hint("sslrootcert must hold the authority that signed the server's certificate, which under verify-full must name the host. " +
				"If the server asks for a certificate, give sslcert and sslkey.")
	case strings.Contains(err.Error(), "server refused TLS") && s.sslMode != "prefer" && s.sslMode != "allow":
		return sqlerr.New(sqlerr.InvalidAuthorization, "%s does not offer TLS, and sslmode is %s", s, s.sslMode).
			Hint("Set ssl = on in the server, or lower sslmode.")
	case errors.Is(err, context.DeadlineExceeded), pgconn.Timeout(err):
		return sqlerr.New(sqlerr.ConnectionFailure, "%s does not answer in time", s)
	}
	return sqlerr.New(sqlerr.ConnectionFailure, "cannot reach %s: %s", s, rootCause(err))
}

// rootCause leaves out the driver's list of the attempts that it made.
func rootCause(err error) string {
	if connect := (*pgconn.ConnectError)(nil); errors.As(err, &connect) {
		err = connect.Unwrap()
	}
	text := err.Error()
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// answer passes on an error that the server sent.
func (s *server) answer(theirs *pgconn.PgError) error {
	code, hint := sqlerr.Code(theirs.Code), theirs.Hint
	switch {
	case among(passing, theirs.Code):
		code = sqlerr.ConnectionFailure
	case strings.HasPrefix(theirs.Code, "28"):
		code, hint = sqlerr.InvalidAuthorization, "Check 'username', 'password' and sslmode, and the server's pg_hba.conf."
	case code == codeUndefinedDB:
		hint = "Check the database's name in the table's options."
	case code == sqlerr.InsufficientPrivilege && hint == "":
		hint = "Grant that privilege to " + identifier(s.user) + "."
	}
	return sqlerr.New(code, "%s says: %w", s, said{theirs}).Hint("%s", hint)
}

// said prints a server's error with its detail and without its code.
type said struct{ *pgconn.PgError }

func (e said) Error() string {
	if e.Detail == "" {
		return e.Message
	}
	return e.Message + " (" + clip(strings.TrimSuffix(e.Detail, ".")) + ")"
}

// clip shortens a text that may hold a whole row.
func clip(text string) string {
	const longest = 500
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "..."
}

// hasCode reports whether err came from the server with the given code.
func hasCode(err error, code sqlerr.Code) bool {
	var theirs said
	return errors.As(err, &theirs) && theirs.Code == string(code)
}

// refusal returns the server's reason if err is about the content of a row.
func refusal(err error) (reason said, ok bool) {
	ok = errors.As(err, &reason) && among(refusing, reason.Code)
	return reason, ok
}

// unready returns an error for a state of the database that a person must mend.
func unready(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, format, args...)
}

// startAfresh is the way on once changes have been lost.
const startAfresh = "Drop the job and create it again, which copies the table anew."
