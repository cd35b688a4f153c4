package auth

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/xdg-go/stringprep"

	"github.com/asofdb/asof/sql/sqlerr"
)

const (
	// iterations and saltSize are Postgres's.
	iterations = 4096
	saltSize   = 16
	// maxIterations bounds the work of checking a password against a verifier that a client made.
	maxIterations = 1_000_000
)

// Verifier is what is kept of a password (RFC 5802). It can check a login, but not make one.
type Verifier struct {
	iterations                 int
	salt, storedKey, serverKey []byte
}

var (
	encoding     = base64.StdEncoding
	verifierForm = regexp.MustCompile(`^SCRAM-SHA-256\$(\d+):([^$]+)\$([^:]+):(.+)$`)
	md5Form      = regexp.MustCompile(`^md5[0-9a-f]{32}$`)
)

// NewVerifier makes the verifier of a password, with a new salt. As in Postgres, a
// password that is already a verifier, such as psql's \password sends, is taken as it is.
func NewVerifier(password string) (Verifier, error) {
	switch {
	case password == "":
		return Verifier{}, sqlerr.New(sqlerr.InvalidParameterValue, "a password cannot be empty")
	case md5Form.MatchString(password):
		return Verifier{}, sqlerr.New(sqlerr.FeatureNotSupported, "MD5 password hashes are not supported").
			Hint("Give the password itself, or its SCRAM-SHA-256 verifier.")
	case strings.HasPrefix(password, Mechanism+"$"):
		return ParseVerifier(password)
	}
	salt := make([]byte, saltSize)
	_, _ = rand.Read(salt) // It never fails.
	return derive(password, salt, iterations)
}

func derive(password string, salt []byte, iterations int) (Verifier, error) {
	// Like libpq, use the bytes as they are if SASLprep refuses them.
	if prepared, err := stringprep.SASLprep.Prepare(password); err == nil && prepared != "" {
		password = prepared
	}
	salted, err := pbkdf2.Key(sha256.New, password, salt, iterations, sha256.Size)
	stored := sha256.Sum256(sign(salted, "Client Key"))
	return Verifier{iterations: iterations, salt: salt, storedKey: stored[:], serverKey: sign(salted, "Server Key")}, err
}

func sign(key []byte, message string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(message))
	return mac.Sum(nil)
}

// ParseVerifier reads what Encode writes.
func ParseVerifier(text string) (v Verifier, err error) {
	invalid := sqlerr.New(sqlerr.InvalidParameterValue, "invalid SCRAM-SHA-256 verifier").
		Hint("Its form is SCRAM-SHA-256$iterations:salt$stored key:server key, with %d to %d iterations.", iterations, maxIterations)
	parts := verifierForm.FindStringSubmatch(text)
	if parts == nil {
		return v, invalid
	}
	for i, field := range []*[]byte{&v.salt, &v.storedKey, &v.serverKey} {
		if *field, err = encoding.DecodeString(parts[2+i]); err != nil || len(*field) == 0 || i > 0 && len(*field) != sha256.Size {
			return Verifier{}, invalid
		}
	}
	if v.iterations, err = strconv.Atoi(parts[1]); err != nil || v.iterations < iterations || v.iterations > maxIterations {
		return Verifier{}, invalid
	}
	return v, nil
}

// Encode returns the verifier in Postgres's form.
func (v Verifier) Encode() string {
	return fmt.Sprintf("%s$%d:%s$%s:%s", Mechanism, v.iterations,
		encoding.EncodeToString(v.salt), encoding.EncodeToString(v.storedKey), encoding.EncodeToString(v.serverKey))
}

// Matches reports whether v is of this password.
func (v Verifier) Matches(password string) bool {
	other, err := derive(password, v.salt, v.iterations)
	return err == nil && hmac.Equal(other.storedKey, v.storedKey)
}

var inventionKey = []byte(rand.Text())

// inventedVerifier matches no password, and has the same salt each time for one name.
func inventedVerifier(name string) Verifier {
	return Verifier{iterations: iterations, salt: sign(inventionKey, name)[:saltSize]}
}
