package simdisk

import (
	"errors"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

func TestACrashInTheMiddleOfALinkOrALockDoesNotDeadlock(t *testing.T) {
	d := New()
	f, err := d.Create("/file", vfs.WriteCategoryUnspecified)
	require.NoError(t, err)
	require.NoError(t, f.Close())
	const rounds = 20_000
	var user errgroup.Group
	user.Go(func() error {
		for range rounds {
			lock, err := d.Lock("/lock")
			if err != nil {
				return err
			}
			if err := errors.Join(d.Link("/file", "/link"), d.Remove("/link"), lock.Close()); err != nil {
				return err
			}
		}
		return nil
	})
	for range rounds {
		_, err := d.Copy().Stat("/file")
		require.NoError(t, err)
	}
	require.NoError(t, user.Wait())
}
