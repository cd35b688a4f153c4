// Package broker is a Kafka broker for development and tests. It runs in the
// process, keeps its topics in memory, and has no authentication.
package broker

import (
	"cmp"
	"crypto/rand"
	"errors"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/asofdb/asof/sql/sqlerr"
)

// Partitions is the number of partitions of a topic that is created on demand.
const Partitions = 4

const (
	tenYearsInMillis = "315360000000"
	acceptPause      = 10 * time.Millisecond
)

// Config describes a broker.
type Config struct {
	// Listen is a host and port. Port 0 picks a free one. The default is 127.0.0.1:0.
	Listen string
	// Dir, if not empty, keeps the topics for the next broker that is started on it.
	Dir string
}

// Broker is a cluster of one node.
type Broker struct {
	cluster *kfake.Cluster
	addr    string
}

// Start returns a broker that is accepting connections.
func Start(config Config) (*Broker, error) {
	listen := cmp.Or(config.Listen, "127.0.0.1:0")
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return nil, sqlerr.New(sqlerr.IOError, "could not listen on %s: %w", listen, err)
	}
	options := []kfake.Opt{
		kfake.NumBrokers(1),
		kfake.ClusterID(rand.Text()),
		kfake.GroupMinSessionTimeout(time.Second),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return patientListener{listener}, nil }),
		kfake.AllowAutoTopicCreation(),
		kfake.DefaultNumPartitions(Partitions),
		// Nothing expires, and the cleaner runs only when a test asks. Unlike
		// Kafka's, it expires compacted topics and moves their start offsets.
		kfake.BrokerConfigs(map[string]string{"log.retention.ms": "-1", "log.cleaner.backoff.ms": tenYearsInMillis}),
	}
	if config.Dir != "" {
		options = append(options, kfake.DataDir(config.Dir))
	}
	cluster, err := kfake.NewCluster(options...)
	if err != nil {
		listener.Close()
		return nil, sqlerr.New(sqlerr.InternalError, "could not start the broker: %w", err)
	}
	return &Broker{cluster: cluster, addr: listener.Addr().String()}, nil
}

// patientListener waits out a failure to accept, such as a lack of file
// descriptors. kfake would close the port for good, and say nothing.
type patientListener struct{ net.Listener }

func (l patientListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err == nil || errors.Is(err, net.ErrClosed) {
			return conn, err
		}
		time.Sleep(acceptPause)
	}
}

// Addr returns the host and port that clients connect to.
func (b *Broker) Addr() string { return b.addr }

// Cluster returns the cluster behind the broker, for injecting faults.
func (b *Broker) Cluster() *kfake.Cluster { return b.cluster }

// Close stops the broker, whose topics are gone unless it has a Dir. Calling it again does nothing.
func (b *Broker) Close() { b.cluster.Close() }
