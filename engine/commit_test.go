package engine

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// Each commit here takes many batches and keeps the total, and the views checkpoint as often as they can.
func TestAViewShowsAllOfACommitToOneTableOrNoneOfIt(t *testing.T) {
	s := newServer(t, t.TempDir(), "execution.checkpointing.interval=1 ms", "execution.batch-size=4", "parallelism.default=1")
	t.Cleanup(s.crash)
	s.run(`CREATE TABLE accounts (id int PRIMARY KEY, balance int);
		INSERT INTO accounts SELECT n, 0 FROM generate_series(1, 300) AS n;
		CREATE MATERIALIZED VIEW total AS SELECT sum(balance) AS total, max(balance) AS round FROM accounts;
		CREATE MATERIALIZED VIEW copied AS SELECT * FROM accounts;
		CREATE MATERIALIZED VIEW second AS SELECT sum(balance) AS total, max(balance) AS round FROM copied`)
	reader := &server{t: t, engine: s.engine, session: s.engine.NewSession()}
	for round := 1; round <= 6; round++ {
		s.run("BEGIN; UPDATE accounts SET balance = %[1]d WHERE id <= 150; UPDATE accounts SET balance = -%[1]d WHERE id > 150; COMMIT", round)
		if round%2 == 0 {
			s.run("PAUSE JOB total")
			require.Equal(t, []string{"0"}, reader.run("SELECT total FROM total"), "paused")
			s.run("RESUME JOB total")
		}
		for want, caughtUp := fmt.Sprint("0 ", round), false; !caughtUp; {
			caughtUp = true
			for _, view := range []string{"total", "second"} {
				got := reader.run("SELECT * FROM %s", view)[0]
				require.Regexp(t, "^0 ", got, view)
				caughtUp = caughtUp && got == want
			}
		}
	}
}
