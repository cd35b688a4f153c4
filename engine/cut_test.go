package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// A writer changes everything all the time, so two looks at different moments would soon differ.
func TestAStatementReadsOneCutOfItsInputs(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "lines"), 0o750))
	s := newServer(t, dir, "execution.checkpointing.interval=1 ms")
	defer s.close()
	s.run(`CREATE TABLE leader (n INT); CREATE TABLE follower (n INT); CREATE TABLE differences (n INT);
		CREATE TABLE lines (n INT) WITH ('connector' = 'filesystem', 'path' = 'lines', 'format' = 'csv');
		INSERT INTO leader VALUES (0); INSERT INTO follower VALUES (0);
		CREATE MATERIALIZED VIEW mirror AS SELECT n FROM leader`)

	ctx, stop := context.WithCancel(t.Context())
	var writer errgroup.Group
	writer.Go(func() error {
		for session, i := s.engine.NewSession(), 0; ctx.Err() == nil; i++ {
			err := session.Execute(t.Context(), "UPDATE leader SET n = n + 1; UPDATE follower SET n = n + 1", new(results))
			if err == nil && i < 200 {
				err = session.Execute(t.Context(), fmt.Sprintf("INSERT INTO lines VALUES (%d)", i), new(results))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	defer func() {
		stop()
		require.NoError(t, writer.Wait())
	}()
	for range 15 {
		for _, query := range []string{
			"SELECT a.n FROM leader a, leader b, leader c WHERE a.n <> b.n OR b.n <> c.n",
			"WITH m AS (SELECT n FROM mirror) SELECT n FROM m EXCEPT SELECT n FROM m",
			"SELECT a.n FROM leader a, follower f, leader b WHERE a.n - f.n NOT IN (0, 1) OR b.n - f.n NOT IN (0, 1)",
			"SELECT n FROM lines WHERE n NOT IN (SELECT n FROM lines) OR (SELECT count(*) FROM lines) <> (SELECT count(n) FROM lines)",
			"SELECT 1 FROM asof.jobs a, asof.jobs b WHERE a.read <> b.read",
		} {
			require.Empty(t, s.run("%s", query), query)
		}
		s.run("INSERT INTO differences SELECT n FROM leader EXCEPT SELECT n FROM leader")
		s.run("DELETE FROM follower WHERE n <> (SELECT n FROM follower)")
		s.run("UPDATE follower SET n = (SELECT n FROM follower)")
	}
	require.Equal(t, []string{"0 1"}, s.run("SELECT (SELECT count(*) FROM differences), count(*) FROM follower"))
}
