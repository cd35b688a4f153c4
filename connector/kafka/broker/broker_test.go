package broker

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestCreatesTopicsOnDemand(t *testing.T) {
	b, err := Start(Config{})
	require.NoError(t, err)
	defer b.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Addr()), kgo.AllowAutoTopicCreation())
	require.NoError(t, err)
	defer client.Close()

	require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders"}).FirstErr())
	topics, err := kadm.NewClient(client).ListTopics(t.Context())
	require.NoError(t, err)
	require.Len(t, topics["orders"].Partitions, 4)
}

func TestNamesAnAddressInUse(t *testing.T) {
	b, err := Start(Config{Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	defer b.Close()

	_, err = Start(Config{Listen: b.Addr()})
	require.ErrorContains(t, err, "could not listen on "+b.Addr())
	b.Close()
}
