package shop

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/connector/kafka/broker"
)

func open(t *testing.T) (*Shop, string) {
	b, err := broker.Start(broker.Config{Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	t.Cleanup(b.Close)
	s, err := Open(t.Context(), b.Addr())
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s, b.Addr()
}

// background runs work until the test ends.
func background(t *testing.T, work func(context.Context, io.Writer) error, out io.Writer) {
	done := make(chan error)
	go func() { done <- work(t.Context(), out) }()
	t.Cleanup(func() { require.ErrorIs(t, <-done, context.Canceled) })
}

func TestSnapshotIsFollowedByAnOrderAndItsCustomersChange(t *testing.T) {
	s, addr := open(t)
	background(t, s.Trade, io.Discard)
	client, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.ConsumeTopics(customersTopic, ordersTopic))
	require.NoError(t, err)
	defer client.Close()
	type message struct {
		Op         string
		After      struct{ ID int }
		Source     struct{ Snapshot string }
		CustomerID int `json:"customer_id"`
	}
	topics := map[string][]message{}
	for len(topics[customersTopic]) <= len(names) || len(topics[ordersTopic]) == 0 {
		fetches := client.PollFetches(t.Context())
		require.NoError(t, fetches.Err())
		for record := range fetches.RecordsAll() {
			var m message
			require.NoError(t, json.Unmarshal(record.Value, &m))
			topics[record.Topic] = append(topics[record.Topic], m)
		}
	}
	for i, want := range []string{"r true", "r true", "r true", "r true", "r last", "u false"} {
		m := topics[customersTopic][i]
		require.Equal(t, want, m.Op+" "+m.Source.Snapshot)
	}
	require.Equal(t, topics[ordersTopic][0].CustomerID, topics[customersTopic][len(names)].After.ID)
}

func TestWatchPrintsOnlyWhatIsCommitted(t *testing.T) {
	s, addr := open(t)
	printed, out := io.Pipe()
	background(t, s.Watch, out)
	client, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.TransactionalID("sink"))
	require.NoError(t, err)
	defer client.Close()
	for _, value := range []string{"aborted", "committed"} {
		require.NoError(t, client.BeginTransaction())
		require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: enrichedTopic, Value: []byte(value)}).FirstErr())
		require.NoError(t, client.EndTransaction(t.Context(), value == "committed"))
	}
	line, err := bufio.NewReader(printed).ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "committed\n", line)
}
