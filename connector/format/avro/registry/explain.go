package registry

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"
	"golang.org/x/oauth2"

	"github.com/asofdb/asof/connector/keystore"
	"github.com/asofdb/asof/sql/sqlerr"
)

// status returns the HTTP status of an answer that is an error, or else 0.
func status(err error) int {
	if answer, ok := errors.AsType[*sr.ResponseError](err); ok {
		return answer.StatusCode
	}
	return 0
}

// isNotFound tells a registry's word that it lacks a subject, a version or a
// schema from the 404 that any server gives for a wrong path.
func isNotFound(err error) bool {
	answer, ok := errors.AsType[*sr.ResponseError](err)
	return ok && answer.StatusCode == http.StatusNotFound &&
		answer.ErrorCode >= sr.ErrSubjectNotFound.Code && answer.ErrorCode <= sr.ErrSchemaNotFound.Code
}

func isOutage(status int) bool {
	return status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
}

// explain gives the failure of a request its sort. It keeps no cause, and
// quotes only a registry's own message: a proxy's page may repeat the request.
func (s *settings) explain(err error, what, server string) error {
	if _, ours := errors.AsType[*sqlerr.Error](err); err == nil || ours {
		return err
	}
	fail := func(code sqlerr.Code, why string) *sqlerr.Error {
		return sqlerr.New(code, "cannot %s at the schema registry %s: %s", what, server, s.redact(why))
	}
	if token, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		why := strings.TrimSpace("the token's issuer answered " + token.Response.Status + " " + token.ErrorCode)
		if isOutage(token.Response.StatusCode) {
			return fail(sqlerr.ConnectionFailure, why)
		}
		return fail(sqlerr.InvalidAuthorization, why).Hint("Check the options '%sproperties.bearer.auth.*'.", s.prefix)
	}
	if answer, ok := errors.AsType[*sr.ResponseError](err); ok {
		why := "it answered " + http.StatusText(answer.StatusCode)
		switch code := answer.StatusCode; {
		case code == http.StatusUnauthorized, code == http.StatusForbidden, code == http.StatusProxyAuthRequired:
			return fail(sqlerr.InvalidAuthorization, why).
				Hint("Check '%[1]sbasic-auth.user-info' or '%[1]sbearer-auth.token', and what they are allowed to do.", s.prefix)
		case answer.ErrorCode != 0:
			why += ": " + err.Error()
		}
		switch {
		case isOutage(answer.StatusCode):
			return fail(sqlerr.ConnectionFailure, why)
		case answer.StatusCode == http.StatusConflict:
			return fail(sqlerr.ObjectNotInPrerequisiteState, why).
				Hint("Give a schema that the subject accepts in '%[1]sschema', or name another in '%[1]ssubject'.", s.prefix)
		case answer.ErrorCode >= 40000:
			return fail(sqlerr.ObjectNotInPrerequisiteState, why)
		}
		return fail(sqlerr.ObjectNotInPrerequisiteState, why).Hint("Check '%surl'.", s.prefix)
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	if refused := keystore.Explain(err); refused != nil {
		return fail(sqlerr.InvalidAuthorization, refused.Message).Hint("%s", strings.ReplaceAll(refused.HintText, " ssl.", " "+s.prefix+"ssl."))
	}
	if isNoRegistry(err) {
		return fail(sqlerr.ObjectNotInPrerequisiteState, err.Error()).Hint("Check '%surl'.", s.prefix)
	}
	return fail(sqlerr.ConnectionFailure, err.Error())
}

func isNoRegistry(err error) bool {
	_, notJSON := errors.AsType[*json.SyntaxError](err)
	_, otherJSON := errors.AsType[*json.UnmarshalTypeError](err)
	_, tooLong := errors.AsType[*http.MaxBytesError](err)
	return notJSON || otherJSON || tooLong || errors.Is(err, errNoSchema) || errors.Is(err, http.ErrSchemeMismatch)
}

// redact takes the credentials out of a server's words, and keeps those short.
func (s *settings) redact(text string) string {
	for _, secret := range s.secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "******")
		}
	}
	const longest = 1000
	if len(text) > longest {
		text = text[:longest] + "..."
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "")
}
