package faults

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/asofdb/asof/checkpoint/storage/storagetest"
	"github.com/asofdb/asof/sql/sqlerr"
)

const uploadTimeout = 200 * time.Millisecond

// keepOnS3 moves the site's checkpoints to a bucket.
func (s *site) keepOnS3() *storagetest.S3 {
	server := storagetest.StartS3(s.t)
	s.checkpoints, s.storage.S3 = "s3://"+storagetest.Bucket+checkpointDir, server.Options
	s.settings = append(server.Settings(), "state.changelog.dstl.dfs.upload-timeout="+uploadTimeout.String())
	return server
}

// A mishap is what becomes of a request. It may have the server carry it out, then or later.
type mishap func(w http.ResponseWriter, carryOut func(http.ResponseWriter), u *uploads)

// uploads stands between a client's server and S3, and strikes one request.
type uploads struct {
	client *client
	at     point
	mishap mishap
	// refusals is how many more writes are refused.
	refusals atomic.Int64
	held     sync.WaitGroup
	// late is a request that is carried out in a later step than its own.
	late atomic.Pointer[func(http.ResponseWriter)]
}

func changesS3(p point) bool { return p.is(http.MethodPut, http.MethodPost, http.MethodDelete) }

func (u *uploads) intercept(w http.ResponseWriter, r *http.Request, server http.Handler) {
	p := u.client.at(op{r.Method, r.URL.Path})
	if p.step > u.at.step {
		u.deliverLate()
	}
	switch {
	case p == u.at:
		u.held.Add(1)
		defer u.held.Done()
		u.client.hurried.Store(true)
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		r = r.Clone(context.WithoutCancel(r.Context()))
		r.Body = io.NopCloser(bytes.NewReader(body))
		u.mishap(w, func(w http.ResponseWriter) { server.ServeHTTP(w, r) }, u)
	case changesS3(p) && u.refusals.Add(-1) >= 0:
		refuse(w)
	default:
		server.ServeHTTP(w, r)
	}
}

func (u *uploads) deliverLate() {
	if carryOut := u.late.Swap(nil); carryOut != nil {
		(*carryOut)(httptest.NewRecorder())
	}
}

func refuse(w http.ResponseWriter) { storagetest.Refuse(w, http.StatusServiceUnavailable, "SlowDown") }

// outage is how many writes are refused in one: more than the attempts at a request.
const outage = 6

var mishaps = map[string]mishap{
	"slow": func(w http.ResponseWriter, carryOut func(http.ResponseWriter), _ *uploads) {
		time.Sleep(3 * uploadTimeout)
		carryOut(w)
	},
	"answer lost": func(w http.ResponseWriter, carryOut func(http.ResponseWriter), u *uploads) {
		carryOut(httptest.NewRecorder())
		u.refusals.Store(outage)
		refuse(w)
	},
	"refused but carried out later": func(w http.ResponseWriter, carryOut func(http.ResponseWriter), u *uploads) {
		u.late.Store(&carryOut)
		u.refusals.Store(outage)
		refuse(w)
	},
}

func uploadThrough(t *testing.T, at point, m mishap) *uploads {
	s := newSite(t, newDisk())
	server := s.keepOnS3()
	u := &uploads{client: s.client("a", nil), at: at, mishap: m}
	server.Intercept(u.intercept)
	u.client.persevere(sqlerr.ConnectionFailure, "SlowDown")
	u.held.Wait()
	u.deliverLate()
	server.Intercept(nil)
	s.requireRestartCleansUp("a")
	return u
}

func TestSlowOrFailingUploadAtEveryRequest(t *testing.T) {
	points := sample(uploadThrough(t, point{}, nil).client.trace.where(changesS3))
	for i, name := range slices.Sorted(maps.Keys(mishaps)) {
		t.Run(name, func(t *testing.T) {
			strike(t, share(points, i, len(mishaps)), func(t *testing.T, at point) bool {
				return uploadThrough(t, at, mishaps[name]).client.hurried.Load()
			})
		})
	}
}
