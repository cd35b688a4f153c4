package broker

import (
	"net"
	"syscall"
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

type failingListener struct {
	net.Listener
	errs []error
}

func (l *failingListener) Accept() (_ net.Conn, err error) {
	err, l.errs = l.errs[0], l.errs[1:]
	return nil, err
}

func TestOnlyClosingStopsTheListener(t *testing.T) {
	l := patientListener{&failingListener{errs: []error{syscall.EMFILE, nil, net.ErrClosed}}}
	_, err := l.Accept()
	require.NoError(t, err)
	_, err = l.Accept()
	require.ErrorIs(t, err, net.ErrClosed)
}
