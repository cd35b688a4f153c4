package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/sql/sqlerr"
)

// cluster is a client, and the rules for when to give up on a request. It is
// safe for concurrent use.
type cluster struct {
	*properties
	client *kgo.Client

	mu sync.Mutex
	// unreachable holds the last error of each address whose last dial failed.
	unreachable map[string]error
	reached     bool
}

// newCluster connects to nothing until it is used.
func newCluster(p *properties, more ...kgo.Opt) (*cluster, error) {
	c := &cluster{properties: p, unreachable: map[string]error{}}
	secure, err := p.clientOptions(p.patience / 2)
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(slices.Concat(secure, []kgo.Opt{
		kgo.SeedBrokers(p.servers...),
		kgo.ClientID(p.clientID),
		kgo.WithHooks(c),
		kgo.DisableClientMetrics(),
		kgo.RetryBackoffFn(backoff),
		kgo.MetadataMinAge(250 * time.Millisecond),
		// A fetch may pass its limit by one batch.
		kgo.BrokerMaxReadBytes(int32(p.fetchMax + 256<<20)),
	}, more)...)
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid Kafka properties: %w", err)
	}
	c.client = client
	return c, nil
}

func (c *cluster) close() { c.client.Close() }

// OnBrokerConnect implements kgo.HookBrokerConnect. The client's own errors do
// not always say which broker it could not reach, and that may be one that the
// cluster advertised rather than one that the user named.
func (c *cluster) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	addr := net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err == nil:
		c.reached = true
		delete(c.unreachable, addr)
	case !errors.Is(err, context.Canceled):
		c.unreachable[addr] = err
	}
}

// neverReached reports whether every bootstrap server has refused, from the start.
func (c *cluster) neverReached() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.reached && len(c.unreachable) >= len(c.servers)
}

// doubtful is a permanent error that could also come from a broker whose
// metadata is a moment behind. It is believed once it has lasted.
type doubtful struct{ error }

func (d doubtful) Unwrap() error { return d.error }

// retry calls ask until it succeeds, fails for good, or patience runs out. Its
// error is ctx's, or one for the user.
func (c *cluster) retry(ctx context.Context, patience time.Duration, ask func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var last error
	var doubted time.Time
	for tries := 1; ; tries++ {
		err := ask(limited)
		if err == nil {
			return nil
		}
		if last == nil || limited.Err() == nil {
			last = err
		}
		if d, ok := errors.AsType[doubtful](err); ok {
			if doubted.IsZero() {
				doubted = time.Now()
			} else if time.Since(doubted) >= c.patience/4 {
				return d.error
			}
		} else if err := c.explain(err); !sqlerr.Transient(err) || c.neverReached() {
			return err
		}
		if !sleep(limited, backoff(tries)) {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if _, ok := errors.AsType[doubtful](last); ok {
				return c.outage(last)
			}
			return c.explain(last)
		}
	}
}

func backoff(tries int) time.Duration { return 10 * time.Millisecond << min(tries-1, 5) }

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// about says what a request that failed was for. It passes nil through.
func about(subject string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", subject, err)
}

// refusals lists the answers that asking again cannot change.
var refusals = map[*kerr.Error]sqlerr.Code{
	kerr.TopicAuthorizationFailed:           sqlerr.InsufficientPrivilege,
	kerr.GroupAuthorizationFailed:           sqlerr.InsufficientPrivilege,
	kerr.ClusterAuthorizationFailed:         sqlerr.InsufficientPrivilege,
	kerr.TransactionalIDAuthorizationFailed: sqlerr.InsufficientPrivilege,
	kerr.PolicyViolation:                    sqlerr.InsufficientPrivilege,
	kerr.InvalidTopicException:              sqlerr.InvalidParameterValue,
	kerr.InvalidGroupID:                     sqlerr.InvalidParameterValue,
	kerr.InvalidConfig:                      sqlerr.InvalidParameterValue,
	kerr.InvalidPartitions:                  sqlerr.InvalidParameterValue,
	kerr.InvalidRequiredAcks:                sqlerr.InvalidParameterValue,
	kerr.InvalidRequest:                     sqlerr.ProtocolViolation,
	kerr.UnsupportedVersion:                 sqlerr.FeatureNotSupported,
	kerr.UnsupportedCompressionType:         sqlerr.FeatureNotSupported,
	kerr.UnsupportedForMessageFormat:        sqlerr.FeatureNotSupported,
}

var aclsNeeded = map[*kerr.Error]string{
	kerr.TopicAuthorizationFailed: "A source needs Read on its topics. A sink needs Write on its topic, exactly once also Read and Write on " +
		progressPrefix + "<job>, and Create if either does not exist.",
	kerr.GroupAuthorizationFailed:           "A source needs Read on the group of '" + optGroup.Key + "', and both the facts and the sink on that of execution.group.",
	kerr.TransactionalIDAuthorizationFailed: "An exactly-once sink needs Write on the transactional ids that start with '" + optIDPrefix.Key + "'.",
	kerr.ClusterAuthorizationFailed:         "Before Kafka 2.8 a sink needs IdempotentWrite on the cluster.",
}

// explain turns an error from the client into one for the user. Whatever is not
// known to be final is an outage, the loss of a transaction included.
func (c *cluster) explain(err error) error {
	if _, ok := errors.AsType[*sqlerr.Error](err); ok || errors.Is(err, context.Canceled) {
		return err
	}
	if answer, ok := errors.AsType[*kerr.Error](err); ok && refusals[answer] != "" {
		refusal := sqlerr.New(refusals[answer], "Kafka at %s refused %w", c.name(), err)
		if needs := aclsNeeded[answer]; needs != "" {
			return refusal.Hint("An ACL is missing. %s", needs)
		}
		return refusal
	}
	for _, lost := range []error{kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.InvalidProducerIDMapping, kerr.InvalidTxnState} {
		if errors.Is(err, lost) {
			return sqlerr.New(sqlerr.ConnectionFailure, "Kafka at %s has dropped the job's transaction: %s", c.name(), err.Error()).
				Hint("It timed out, or another process has run the job. If this keeps happening, raise '%s'.", optTxnTimeout.Key)
		}
	}
	return c.outage(err)
}

func (c *cluster) name() string { return strings.Join(c.servers, ",") }

// outage names the brokers that cannot be reached, unless err is a broker's answer.
// Its error is not transient if one of them has turned the client away.
func (c *cluster) outage(err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	addrs := slices.Sorted(maps.Keys(c.unreachable))
	for _, addr := range addrs {
		if refusal := c.turnedAway(addr, c.unreachable[addr]); refusal != nil {
			return refusal
		}
	}
	if _, answered := errors.AsType[*kerr.Error](err); !answered && len(addrs) > 0 {
		var causes []string
		for _, addr := range addrs {
			cause := c.unreachable[addr]
			// Once a connection has worked, the protocol is not in doubt.
			if hangUp := c.hungUp(addr, cause); hangUp != nil && !c.reached {
				return hangUp
			}
			if dial, ok := errors.AsType[*net.OpError](cause); ok {
				cause = dial.Err
			}
			causes = append(causes, fmt.Sprintf("%s (%v)", addr, cause))
		}
		failure := sqlerr.New(sqlerr.ConnectionFailure, "could not reach Kafka broker %s", strings.Join(causes, ", "))
		if c.reached {
			return failure.Hint("Check that it is running, and that the listeners advertised by %s can be reached from here.", c.name())
		}
		return failure.Hint("Check that it is running, and check '%s'.", optServers.Key)
	}
	if _, unanswered := errors.AsType[*kgo.ErrFirstReadEOF](err); unanswered && c.mechanism == nil {
		return sqlerr.New(sqlerr.ConnectionFailure, "Kafka at %s closed the connection at the first request: it may want a SASL login", c.name()).
			Hint("%s", c.checkProtocol())
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return sqlerr.New(sqlerr.ConnectionFailure, "Kafka at %s did not answer in time", c.name())
	}
	return sqlerr.New(sqlerr.ConnectionFailure, "Kafka at %s is unavailable: %s", c.name(), err.Error())
}
