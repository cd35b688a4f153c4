package storage_test

import (
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/checkpoint/storage/storagetest"
	"github.com/asofdb/asof/sql/sqlerr"
)

const (
	location = "s3://" + storagetest.Bucket + "/p"
	partSize = 1000
)

var (
	content = storagetest.Content[[]byte]
	// sizes are an object that is one request, and one in parts.
	sizes = map[string]int{"whole": 10, "in parts": 3*partSize + 1}
)

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name)
		}
	}
	m.Run()
}

func open(t *testing.T, location string, o storage.S3Options) storage.Storage {
	s, err := storage.Open(location, storage.Options{S3: o})
	require.NoError(t, err)
	storage.Hurry(s, partSize, time.Minute)
	return s
}

// probed returns storage that has made its first write, and so sends only what it is asked to.
func probed(t *testing.T) (*storagetest.S3, storage.Storage) {
	server := storagetest.StartS3(t)
	s := open(t, location, server.Options)
	require.NoError(t, s.Create(t.Context(), "first", content(nil)))
	require.NoError(t, s.Delete(t.Context(), "first"))
	return server, s
}

// creates reports whether r is the conditional write of the object "a".
func creates(r *http.Request) bool {
	return strings.HasSuffix(r.URL.Path, "/a") && r.Header.Get("If-None-Match") == "*"
}

// once passes the first request that matches to f, and reports whether there has been one.
func once(server *storagetest.S3, matches func(*http.Request) bool, f storagetest.Interceptor) *atomic.Bool {
	var done atomic.Bool
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if matches(r) && done.CompareAndSwap(false, true) {
			f(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	})
	return &done
}

func loseAnswer(_ http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

func refuse(status int, code string) storagetest.Interceptor {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { storagetest.Refuse(w, status, code) }
}

// openUploads counts the multipart uploads that have not ended.
func openUploads(t *testing.T, server *storagetest.S3) int {
	response, err := http.Get(server.Options.Endpoint + "/" + storagetest.Bucket + "?uploads")
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return bytes.Count(body, []byte("<UploadId>"))
}

func TestS3KeepsTheContract(t *testing.T) {
	t.Parallel()
	server := storagetest.StartS3(t)
	storagetest.Contract(t, location+"/with%20space", storage.Options{S3: server.Options})
	require.Zero(t, openUploads(t, server))
}

func TestCreateKnowsItsOwnObjectFromARivals(t *testing.T) {
	for how, size := range sizes {
		for _, c := range []struct {
			name  string
			rival bool // writes the same bytes while the first attempt is under way
			first storagetest.Interceptor
		}{
			{"the first answer is lost", false, loseAnswer},
			{"the first answer is lost, and was a refusal", true, loseAnswer},
			{"409 from a write that fails", false, refuse(http.StatusConflict, "ConditionalRequestConflict")},
			{"409 from a write that wins", true, refuse(http.StatusConflict, "ConditionalRequestConflict")},
			{"412 for an object that is then deleted", false, refuse(http.StatusPreconditionFailed, "PreconditionFailed")},
			{"500 after it took effect", false, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				next.ServeHTTP(httptest.NewRecorder(), r)
				storagetest.Refuse(w, http.StatusInternalServerError, "InternalError")
			}},
		} {
			t.Run(how+"/"+c.name, func(t *testing.T) {
				server, s := probed(t)
				data, rivalErr := storagetest.Noise(1, size), make(chan error, 1)
				once(server, creates, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
					if c.rival {
						rivalErr <- s.Create(t.Context(), "a", content(data))
					}
					close(rivalErr)
					c.first(w, r, next)
				})
				if err := s.Create(t.Context(), "a", content(data)); c.rival {
					require.ErrorIs(t, err, fs.ErrExist)
				} else {
					require.NoError(t, err)
				}
				require.NoError(t, <-rivalErr)
				storagetest.RequireObject(t, s, "a", data)
				storagetest.RequireList(t, s, "", "a")
				require.Zero(t, openUploads(t, server))
			})
		}
	}
}

func TestCreateOutlastsTheFailureOfAnyOneRequest(t *testing.T) {
	data := storagetest.Noise(1, sizes["in parts"])
	for name, fault := range map[string]storagetest.Interceptor{
		"refused": refuse(http.StatusServiceUnavailable, "SlowDown"), "answer lost": loseAnswer,
	} {
		for n := int64(1); ; n++ {
			server := storagetest.StartS3(t)
			var requests atomic.Int64
			struck := once(server, func(*http.Request) bool { return requests.Add(1) == n }, fault)
			s := open(t, location, server.Options)
			require.NoError(t, s.Create(t.Context(), "a", content(data)), "request %d %s", n, name)
			server.Intercept(nil)
			storagetest.RequireObject(t, s, "a", data)
			storagetest.RequireList(t, s, "", "a")
			if !struck.Load() {
				require.Greater(t, n, int64(15))
				break
			}
		}
	}
}

func TestDeletingWhatAnInterruptedUploadLeftFreesItsParts(t *testing.T) {
	server, s := probed(t)
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if creates(r) || r.Method == http.MethodDelete {
			panic(http.ErrAbortHandler)
		}
		next.ServeHTTP(w, r)
	})
	require.True(t, sqlerr.Transient(s.Create(t.Context(), "a", content(make([]byte, 3*partSize)))))
	server.Intercept(nil)
	require.Equal(t, 1, openUploads(t, server))
	left, err := s.List(t.Context(), "")
	require.NoError(t, err)
	require.Len(t, left, 1)
	require.True(t, strings.HasPrefix(left[0], "a."), left)
	require.NoError(t, s.Delete(t.Context(), left[0]))
	storagetest.RequireList(t, s, "")
	require.Zero(t, openUploads(t, server))
}

func TestAServerThatWouldOverwriteIsRefused(t *testing.T) {
	ignoreOn := func(method string) storagetest.Interceptor {
		return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == method {
				r.Header.Del("If-None-Match")
			}
			next.ServeHTTP(w, r)
		}
	}
	for want, behaviour := range map[string]storagetest.Interceptor{
		"ignores If-None-Match, so":                  ignoreOn(http.MethodPut),
		"ignores If-None-Match on multipart uploads": ignoreOn(http.MethodPost),
		"does not implement If-None-Match":           refuse(http.StatusNotImplemented, "NotImplemented"),
	} {
		server := storagetest.StartS3(t)
		server.Intercept(behaviour)
		s := open(t, location, server.Options)
		require.ErrorContains(t, s.Create(t.Context(), "a", content(nil)), want)
		server.Intercept(nil)
		storagetest.RequireList(t, s, "")
	}
}

// cutShort sends the first 100 bytes of an answer, and then hangs up or falls silent.
func cutShort(silent bool) storagetest.Interceptor {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		whole := httptest.NewRecorder()
		next.ServeHTTP(whole, r)
		maps.Copy(w.Header(), whole.Header())
		w.WriteHeader(whole.Code)
		_, _ = w.Write(whole.Body.Next(100))
		if whole.Body.Len() == 0 {
			return
		}
		w.(http.Flusher).Flush()
		if silent {
			<-r.Context().Done()
		}
		panic(http.ErrAbortHandler)
	}
}

func TestADownloadCarriesOnWhereItBroke(t *testing.T) {
	server, s := probed(t)
	data := storagetest.Noise(1, 950)
	require.NoError(t, s.Create(t.Context(), "a", content(data)))
	server.Intercept(cutShort(false))
	storagetest.RequireObject(t, s, "a", data)

	storage.Hurry(s, partSize, 300*time.Millisecond)
	once(server, func(*http.Request) bool { return true }, cutShort(true))
	storagetest.RequireObject(t, s, "a", data)
}

func TestADownloadNeverMixesTwoObjects(t *testing.T) {
	server, s := probed(t)
	require.NoError(t, s.Create(t.Context(), "a", content(storagetest.Noise(1, 950))))
	once(server, func(*http.Request) bool { return true }, cutShort(false))
	r, _, err := s.Open(t.Context(), "a")
	require.NoError(t, err)
	defer r.Close()
	require.NoError(t, s.Delete(t.Context(), "a"))
	require.NoError(t, s.Create(t.Context(), "a", content(storagetest.Noise(2, 950))))
	_, err = io.ReadAll(r)
	require.ErrorContains(t, err, "replaced")
}

func TestAnErrorNamesItsCauseAndItsFix(t *testing.T) {
	for _, c := range []struct {
		answer   storagetest.Interceptor
		bucket   string
		code     sqlerr.Code
		want     string
		requests int64
	}{
		{func(w http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(w, r) }, "absent", sqlerr.UndefinedObject, `no bucket "absent": create it`, 1},
		{refuse(http.StatusForbidden, "SignatureDoesNotMatch"), "", sqlerr.InsufficientPrivilege, "SignatureDoesNotMatch.*s3.secret-key", 1},
		{refuse(http.StatusMovedPermanently, "PermanentRedirect"), "", sqlerr.InvalidParameterValue, "another region.*s3.region", 1},
		{refuse(http.StatusInsufficientStorage, "StorageFull"), "", sqlerr.DiskFull, "is full", 1},
		{refuse(http.StatusBadRequest, "InvalidRequest"), "", sqlerr.IOError, "InvalidRequest.*s3.endpoint", 1},
		{refuse(http.StatusServiceUnavailable, "SlowDown"), "", sqlerr.ConnectionFailure, `S3 at 127.0.0.1:\d+ is unavailable: SlowDown`, 5},
	} {
		server := storagetest.StartS3(t)
		var requests atomic.Int64
		server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			requests.Add(1)
			c.answer(w, r, next)
		})
		s := open(t, "s3://"+cmp.Or(c.bucket, storagetest.Bucket), server.Options)
		_, _, openErr := s.Open(t.Context(), "a")
		_, listErr := s.List(t.Context(), "")
		for _, err := range []error{openErr, listErr, s.Create(t.Context(), "a", content(nil)), s.Delete(t.Context(), "a")} {
			require.Error(t, err, c.want)
			require.Regexp(t, c.want, err.Error())
			require.Equal(t, c.code, sqlerr.From(err).Code, err)
			require.NotErrorIs(t, err, fs.ErrNotExist)
			require.NotContains(t, sqlerr.OneLine(err), server.Options.SecretKey)
		}
		require.Equal(t, 4*c.requests, requests.Load(), c.want)
	}
}

func TestWhatIsNotS3IsNeverTakenForAnEmptyBucket(t *testing.T) {
	server := storagetest.StartS3(t)
	server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		_, _ = io.WriteString(w, "<html><body>Welcome</body></html>")
	})
	_, err := open(t, location, server.Options).List(t.Context(), "")
	require.ErrorContains(t, err, "did not answer with a listing")

	secure := server.Options
	secure.Endpoint = strings.TrimPrefix(secure.Endpoint, "http://")
	_, err = open(t, location, secure).List(t.Context(), "")
	require.Contains(t, sqlerr.OneLine(err), "Write http://")
}

func TestASilentServerIsAnOutage(t *testing.T) {
	server, s := probed(t)
	storage.Hurry(s, partSize, 20*time.Millisecond)
	server.Intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() })
	_, _, openErr := s.Open(t.Context(), "a")
	_, listErr := s.List(t.Context(), "")
	for _, err := range []error{openErr, listErr, s.Create(t.Context(), "a", content(nil))} {
		require.ErrorContains(t, err, "did not answer in time")
		require.True(t, sqlerr.Transient(err))
	}
}

func TestCredentialsComeFromTheSettingsOrElseTheEnvironment(t *testing.T) {
	server := storagetest.StartS3(t)
	signedBy := func(o storage.S3Options) string {
		var header atomic.Value
		server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			header.Store(r.Header.Get("Authorization"))
			next.ServeHTTP(w, r)
		})
		storagetest.RequireList(t, open(t, location, o), "")
		return header.Load().(string)
	}
	bare := storage.S3Options{Endpoint: server.Options.Endpoint, Region: "eu-north-1"}
	_, err := open(t, location, bare).List(t.Context(), "")
	require.ErrorContains(t, err, "no credentials for S3 in s3.access-key")

	t.Setenv("AWS_ACCESS_KEY_ID", "dummy-variable")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "dummy")
	require.Regexp(t, `Credential=dummy-variable/\d+/eu-north-1/s3/`, signedBy(bare))
	require.Regexp(t, `Credential=dummy-access/\d+/us-east-1/s3/`, signedBy(server.Options))
}
