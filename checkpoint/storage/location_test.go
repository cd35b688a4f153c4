package storage

import (
	"fmt"
	"net"
	"net/http"
	"testing"

	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/sqlerr"
)

func TestALocationChoosesStorageAndPlace(t *testing.T) {
	for location, want := range map[string]string{
		"/var/asof": "/var/asof/a/b", "data/x:y": "data/x:y/a/b", "file:///var/my%20asof": "/var/my asof/a/b", "file:/var": "/var/a/b",
		"s3://b": "s3://b/a/b", "S3A://b/p/": "s3a://b/p/a/b", "s3://b/p?region=r": "s3://b/p/a/b?region=r",
	} {
		s, err := Open(location, Options{})
		require.NoError(t, err, location)
		require.Equal(t, want, s.Locate("a/b"))
		_, local := IsLocal(location)
		require.Equal(t, want[0] != 's', local, location)
	}
}

func TestSplitUndoesJoin(t *testing.T) {
	for _, parent := range []string{"/", "/a", "a/b", "file:///a", "s3://b", "s3://b/p%20q?endpoint=http://127.0.0.1:1/"} {
		for _, last := range []string{"x", "50% ?#"} {
			gotParent, gotLast := Split(Join(parent, last))
			require.Equal(t, [2]string{parent, last}, [2]string{gotParent, gotLast})
		}
	}
	for _, root := range []string{"/", "s3://b", "file:///"} {
		parent, last := Split(root)
		require.Equal(t, [2]string{root, ""}, [2]string{parent, last})
	}
}

func TestABadLocationIsRefusedWithoutBeingQuoted(t *testing.T) {
	for location, want := range map[string]string{
		"":                                     "empty",
		"hdfs://hunter2/x":                     `"hdfs" is not supported`,
		"file://hunter2/x":                     "file:///path",
		"s3:///x":                              "bucket's name",
		"s3://key:hunter2@b/x":                 "s3.secret-key",
		"s3://b/hunter2%":                      "%25",
		"s3://b?regoin=hunter2":                `"region"`,
		"s3://b?use_path_style=hunter2":        "true or false",
		"s3://b?endpoint=http://key:hunter2@h": "no user",
	} {
		_, err := Open(location, Options{})
		require.Error(t, err, location)
		require.Contains(t, sqlerr.OneLine(err), want)
		require.NotContains(t, sqlerr.OneLine(err), "hunter2")
	}
	_, err := Open("s3://b", Options{S3: S3Options{AccessKey: "alone"}})
	require.ErrorContains(t, err, "set together")
}

func TestAQueryOverridesTheOptions(t *testing.T) {
	o, err := S3Options{Endpoint: "http://127.0.0.1:1", Region: "old"}.with("?endpoint=127.0.0.1:2&region=new&s3ForcePathStyle=true")
	require.NoError(t, err)
	require.Equal(t, S3Options{Endpoint: "https://127.0.0.1:2", Region: "new", PathStyle: true}, o)
}

// This makes no client, so it would send nothing even if the guard failed.
func TestATestGetsNoClientBeyondLoopback(t *testing.T) {
	for _, endpoint := range []string{"", "https://s3.invalid", "http://127.0.0.1.invalid"} {
		_, err := S3Options{Endpoint: endpoint}.confinement()
		require.ErrorContains(t, err, "loopback")
	}
}

func TestABucketWithNoHostNameSuggestsPathStyle(t *testing.T) {
	s, err := Open("s3://b", Options{})
	require.NoError(t, err)
	err = s.(*bucket).explain(fmt.Errorf("%s: %w", http.MethodGet,
		&smithyhttp.RequestSendError{Err: &net.DNSError{Name: "b.s3.invalid", Err: "no such host", IsNotFound: true}}))
	require.True(t, sqlerr.Transient(err))
	require.Contains(t, sqlerr.OneLine(err), "s3.path-style-access")
}
