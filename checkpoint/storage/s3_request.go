package storage

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/asofdb/asof/sql/sqlerr"
)

// slowestUpload is the rate, in bytes a second, below which an attempt times out.
const slowestUpload = 256 << 10

// request is retry with a deadline for each attempt, which sends size bytes.
func (b *bucket) request(ctx context.Context, size int, attempt func(context.Context, *s3.Client) error) error {
	return b.retry(ctx, func(c *s3.Client) error {
		ctx, cancel := context.WithTimeout(ctx, b.limits.silence+time.Duration(size)*time.Second/slowestUpload)
		defer cancel()
		return attempt(ctx, c)
	})
}

// retry calls attempt until it succeeds, fails for good or reaches the limits.
// The error is that of ctx, or else one for the user.
func (b *bucket) retry(ctx context.Context, attempt func(*s3.Client) error) error {
	c, err := b.client()
	if err != nil {
		return err
	}
	start := time.Now()
	for n := 0; ctx.Err() == nil; n++ {
		if err = attempt(c); err == nil {
			return nil
		}
		if ctx.Err() != nil {
			break
		}
		if err = b.explain(err); !sqlerr.Transient(err) || n+1 == b.limits.attempts || time.Since(start) > b.limits.patience {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(b.limits.backoff<<n/2 + rand.N(b.limits.backoff<<n)):
		}
	}
	return ctx.Err()
}

// answer returns the HTTP status and S3 error code that err holds, if any.
func answer(err error) (status int, code string) {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && response.Response != nil && response.Response.Response != nil {
		status = response.HTTPStatusCode()
	}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		code = refusal.ErrorCode()
	}
	return status, code
}

// explain turns an error of the SDK into one for the user. It keeps the cause
// only as text, so that an attempt's deadline never passes for the caller's.
func (b *bucket) explain(err error) error {
	if ours, ok := errors.AsType[*sqlerr.Error](err); ok {
		return ours
	}
	if errors.Is(err, fs.ErrExist) {
		return err
	}
	status, code := answer(err)
	server, cause := b.server(), describe(err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	lookup, _ := errors.AsType[*net.DNSError](err)
	_, unsent := errors.AsType[*smithyhttp.RequestSendError](err)
	switch {
	case code == "NoSuchKey":
		return fs.ErrNotExist
	case code == "NoSuchBucket":
		return sqlerr.New(sqlerr.UndefinedObject, "%s has no bucket %q: create it, or check the location and s3.endpoint", server, b.name)
	case status == http.StatusMovedPermanently, code == "AuthorizationHeaderMalformed", code == "IllegalLocationConstraintException":
		return sqlerr.New(sqlerr.InvalidParameterValue, "bucket %q is in another region (%s): check s3.region", b.name, cause)
	case status == http.StatusUnauthorized, status == http.StatusForbidden, code == "ExpiredToken", code == "InvalidToken":
		return sqlerr.New(sqlerr.InsufficientPrivilege, "%s refused access to bucket %q (%s): check s3.access-key and s3.secret-key", server, b.name, cause).
			Hint("The credentials must allow listing the bucket, and getting, putting and deleting its objects.")
	case untrusted, errors.Is(err, http.ErrSchemeMismatch):
		return sqlerr.New(sqlerr.InvalidParameterValue, "could not make a secure connection to %s (%s): check s3.endpoint", server, cause).
			Hint("Write http:// for a server without TLS. AWS_CA_BUNDLE names a file of private certificate authorities.")
	case status == http.StatusInsufficientStorage:
		return sqlerr.New(sqlerr.DiskFull, "%s is full (%s)", server, cause)
	case lookup != nil && lookup.IsNotFound && strings.HasPrefix(lookup.Name, b.name+"."):
		return sqlerr.From(b.unavailable(cause)).Hint("If the server has no host name for each bucket, set s3.path-style-access to true.")
	case unsent, errors.Is(err, context.DeadlineExceeded), passing(status), code == "RequestTimeout", code == "IncompleteBody":
		return b.unavailable(cause)
	}
	return sqlerr.New(sqlerr.IOError, "a request to %s failed (%s): check s3.endpoint and s3.path-style-access", server, cause)
}

// passing reports whether a request that failed with a status may yet succeed.
func passing(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented:
		return false
	}
	return status/100 == 5 || status/100 == 2 // a success fails when its body is cut short
}

func (b *bucket) unavailable(cause string) error {
	return sqlerr.New(sqlerr.ConnectionFailure, "%s is unavailable: %s", b.server(), cause)
}

// describe returns the gist of an error of the SDK.
func describe(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		if message := refusal.ErrorMessage(); message != "" {
			return refusal.ErrorCode() + ": " + message
		}
		return refusal.ErrorCode()
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "it did not answer in time"
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err.Error()
	}
	return err.Error()
}

// server returns what errors call the server.
func (b *bucket) server() string {
	if c, err := b.client(); err == nil && c.Options().BaseEndpoint != nil {
		if u, err := url.Parse(*c.Options().BaseEndpoint); err == nil {
			return "S3 at " + u.Host
		}
	}
	return "S3"
}
