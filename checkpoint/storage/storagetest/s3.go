// Package storagetest holds the contract that every storage must keep, and an
// S3 server for tests.
package storagetest

import (
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/checkpoint/storage"
)

// Bucket is the one bucket of an S3.
const Bucket = "bucket"

// An Interceptor answers a request in place of the server, which it may call.
type Interceptor func(w http.ResponseWriter, r *http.Request, server http.Handler)

// S3 is a server on loopback that keeps its objects in memory and checks no signature.
type S3 struct {
	// Options reach the server, with dummy credentials.
	Options storage.S3Options

	objects     *s3mem.Backend
	fake        http.Handler
	interceptor atomic.Pointer[Interceptor]
	// creating is held for a conditional write, which gofakes3 checks only if it is not in parts.
	creating sync.RWMutex
}

// StartS3 starts a server that lasts until the end of the test.
func StartS3(t testing.TB) *S3 {
	s := &S3{objects: s3mem.New()}
	require.NoError(t, s.objects.CreateBucket(Bucket))
	s.fake = gofakes3.New(s.objects, gofakes3.WithoutVersioning()).Server()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := s.interceptor.Load(); intercept != nil && *intercept != nil {
			(*intercept)(w, r, http.HandlerFunc(s.serve))
		} else {
			s.serve(w, r)
		}
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.Options = storage.S3Options{Endpoint: server.URL, AccessKey: "dummy-access", SecretKey: "dummy-secret", PathStyle: true}
	return s
}

// Intercept passes all later requests to f, or with nil to the server again.
func (s *S3) Intercept(f Interceptor) { s.interceptor.Store(&f) }

// Settings returns the settings that reach the server, as KEY=VALUE.
func (s *S3) Settings() []string { return Settings(s.Options) }

// Settings returns the settings that give the options, as KEY=VALUE.
func Settings(o storage.S3Options) []string {
	return []string{
		"s3.endpoint=" + o.Endpoint, "s3.access-key=" + o.AccessKey, "s3.secret-key=" + o.SecretKey,
		fmt.Sprint("s3.path-style-access=", o.PathStyle),
	}
}

// Refuse answers with an error of S3.
func Refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>refused by the test</Message></Error>", code)
}

// serve adds the two conditions that gofakes3 ignores.
func (s *S3) serve(w http.ResponseWriter, r *http.Request) {
	key := strings.TrimPrefix(r.URL.Path, "/"+Bucket+"/")
	switch creates, version := r.Header.Get("If-None-Match") == "*", r.Header.Get("If-Match"); {
	case creates && r.Method == http.MethodPost:
		s.creating.Lock()
		defer s.creating.Unlock()
		if _, err := s.objects.HeadObject(Bucket, key); err == nil {
			Refuse(w, http.StatusPreconditionFailed, "PreconditionFailed")
			return
		}
	case creates:
		s.creating.RLock()
		defer s.creating.RUnlock()
	case version != "":
		if object, err := s.objects.HeadObject(Bucket, key); err == nil && version != `"`+hex.EncodeToString(object.Hash)+`"` {
			Refuse(w, http.StatusPreconditionFailed, "PreconditionFailed")
			return
		}
	}
	s.fake.ServeHTTP(w, r)
}
