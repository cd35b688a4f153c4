//go:build interop

package interop

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

func (s *site) testAsofKilled(t *testing.T) {
	shop, asof := s.openShop(t, "crash", true), startServer(t)
	stop := shop.trade(t)
	j := shop.startJoin(t, asof)
	for kill := range 20 {
		// The first kill comes as the job starts. Most come before a recovery has
		// published anything, so every fourth waits for that.
		if kill%4 == 3 {
			j.awaitProgress(t)
		}
		if kill > 0 {
			time.Sleep(rand.N(3 * checkpointInterval))
		}
		j.asof.Kill()
		j.asof.start(t)
	}

	client, err := kgo.NewClient(kgo.SeedBrokers(s.kafka.Addr))
	require.NoError(t, err)
	defer client.Close()
	admin := kadm.NewClient(client)
	j.killInTransaction(t, admin)
	// The outage lasts until the broker has given that transaction up.
	time.Sleep(transactionTimeout)
	await(t, func(context.Context) error {
		if j.inTransaction(t, admin) {
			return errors.New("the dead process's transaction is still open")
		}
		return nil
	}, func() string { return "is properties.transaction.timeout.ms applied?" })
	j.asof.start(t)

	j.awaitProgress(t)
	stop()
	j.finish(t)
}

// killInTransaction kills the server while it has written output that it has
// not committed. That lasts milliseconds, so it may take several tries, and a
// machine on which all miss still gets a test of a long outage.
func (j *join) killInTransaction(t *testing.T, admin *kadm.Client) {
	const tries = 30
	for try := 1; ; try++ {
		j.awaitProgress(t)
		for limit := time.Now().Add(10 * checkpointInterval); time.Now().Before(limit); {
			if j.inTransaction(t, admin) {
				break
			}
		}
		j.asof.Kill()
		// A commit that was already on its way lands within this time.
		time.Sleep(transactionTimeout / 10)
		if open := j.inTransaction(t, admin); open || try == tries {
			t.Logf("the long outage starts at try %d, with an open transaction: %v", try, open)
			return
		}
		j.asof.start(t)
	}
}

// inTransaction reports whether the output holds records of an open transaction.
func (j *join) inTransaction(t *testing.T, admin *kadm.Client) bool {
	// In this order, a transaction that begins between the two calls cannot mislead.
	ends, err := admin.ListEndOffsets(t.Context(), j.outputTopic())
	require.NoError(t, errors.Join(err, ends.Error()))
	stable, err := admin.ListCommittedOffsets(t.Context(), j.outputTopic())
	require.NoError(t, errors.Join(err, stable.Error()))
	for partition, end := range ends[j.outputTopic()] {
		if stable[j.outputTopic()][partition].Offset < end.Offset {
			return true
		}
	}
	return false
}

func (s *site) testBrokerKilled(t *testing.T) {
	j := s.openShop(t, "outage", true).startJoin(t, startServer(t))
	stop := j.trade(t)
	for range 2 {
		j.awaitProgress(t)
		time.Sleep(rand.N(3 * checkpointInterval))
		s.kafka.Kill()
		require.NoError(t, s.kafka.Restart(t.Context()))
	}
	j.awaitProgress(t)
	stop()
	j.finish(t)
}
