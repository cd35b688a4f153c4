package connector_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

func TestALocationIsAPathOrAFileURI(t *testing.T) {
	for location, want := range map[string]string{
		"a/b/../c/": "a/c", "a%20b": "a%20b", "a:b": "a:b",
		"file:///a%20b": "/a b", "FILE:/a": "/a", "file://localhost/a": "/a", "file:///100%": "/100%",
	} {
		path, err := connector.LocalPath(location)
		require.NoError(t, err, location)
		assert.Equal(t, want, path)
	}
	for location, want := range map[string]string{"": "invalid path", "file://data/a": "names a host", "s3://bucket/a": "s3://"} {
		_, err := connector.LocalPath(location)
		assert.ErrorContains(t, err, want)
	}
}

func TestNoPathLeavesTheFileRoot(t *testing.T) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	root := filepath.Join(top, "root")
	require.NoError(t, os.MkdirAll(filepath.Join(root, "data"), 0o777))
	for link, target := range map[string]string{
		"alias": root, "root/in": root + "/data", "root/up": "..", "root/dangling": top + "/none", "root/loop": "loop",
	} {
		require.NoError(t, os.Symlink(target, filepath.Join(top, link)))
	}
	env := connector.Env{FileRoot: filepath.Join(top, "alias")}

	for path, want := range map[string]string{
		".": "", "data": "/data", "in/new/file": "/data/new/file", "up/root/data": "/data", root + "/x": "/x", top + "/alias/x": "/x", "..x": "/..x",
	} {
		resolved, err := env.Resolve(path)
		require.NoError(t, err, path)
		assert.Equal(t, root+want, resolved)
	}
	for _, path := range []string{"..", "../rootless", "data/../../x", "up", "up/new/file", top, root + "2"} {
		_, err := env.Resolve(path)
		require.Error(t, err, path)
		assert.Equal(t, sqlerr.InsufficientPrivilege, sqlerr.From(err).Code, path)
	}
	for _, path := range []string{"dangling", "dangling/x", "loop"} {
		_, err := env.Resolve(path)
		assert.ErrorContains(t, err, "leads nowhere", path)
	}

	t.Chdir(root)
	resolved, err := connector.Env{}.Resolve("up/x")
	require.NoError(t, err)
	assert.Equal(t, top+"/x", resolved)
}

func TestAPathResolvesWhileItsDirectoriesAreBeingMade(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for i := range 200 {
		path := filepath.Join(root, strconv.Itoa(i), "a/b/c/d")
		made := make(chan error, 1)
		go func() { made <- os.MkdirAll(path, 0o777) }()
		for done := false; !done; {
			done = len(made) > 0
			resolved, err := connector.Env{FileRoot: root}.Resolve(path)
			require.NoError(t, err)
			require.Equal(t, path, resolved)
		}
		require.NoError(t, <-made)
	}
}
