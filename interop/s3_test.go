//go:build interop

package interop

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/checkpoint/storage/storagetest"
	"github.com/asofdb/asof/interop/peers"
	"github.com/asofdb/asof/sqltests/process"
)

func TestSeaweedFS(t *testing.T) {
	server, err := peers.StartSeaweedFS(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	bucket := "s3://" + peers.SeaweedBucket
	options := storage.S3Options{
		Endpoint: server.Endpoint(), AccessKey: peers.SeaweedAccessKey, SecretKey: peers.SeaweedSecretKey, PathStyle: true,
	}

	t.Run("KeepsTheContractOfStorage", func(t *testing.T) {
		storagetest.Contract(t, bucket+"/contract", storage.Options{S3: options})
	})
	t.Run("OutlivesItsServers", func(t *testing.T) {
		process.OutliveServers(t, bucket+"/servers", storagetest.Settings(options)...)
	})
}
