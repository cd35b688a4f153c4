package kafka

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// openTransaction does all of a Publish but its commit.
func (o output) openTransaction(out connector.Output, withMarker bool) {
	w := o.Writer.(*transactionalWriter)
	blocks, err := splitOutput(out.Data)
	require.NoError(o, err)
	var marker []kgo.Record
	if withMarker {
		marker = append(marker, w.progress.marker(out.Epoch))
	}
	require.NoError(o, w.producer.client.BeginTransaction())
	require.NoError(o, w.produce(o.ctx, blocks, marker))
}

func TestACrashAtAnyStepLosesAndRepeatsNothing(t *testing.T) {
	for name, c := range map[string]struct {
		before    func(output, connector.Output)
		published uint64
	}{
		"after the cut":     {func(output, connector.Output) {}, 1},
		"after the records": {func(o output, out connector.Output) { o.openTransaction(out, false) }, 1},
		"after the marker":  {func(o output, out connector.Output) { o.openTransaction(out, true) }, 1},
		"after the commit":  {func(o output, out connector.Output) { require.NoError(o, o.Publish(o.ctx, out)) }, 2},
	} {
		// Transactions changed in Kafka 4.0.
		for release, versions := range map[string]*kversion.Versions{"3.6": kversion.V3_6_0(), "latest": kversion.Stable()} {
			t.Run(name+" on "+release, func(t *testing.T) {
				t.Parallel()
				cluster := kfake.MustCluster(kfake.NumBrokers(2), kfake.MaxVersions(versions))
				t.Cleanup(cluster.Close)
				f := attach(t, cluster.ListenAddrs()[0], cluster)
				s := f.sink(Connector(formats), f.table())
				old := f.writer(s, job)
				one, two, three := old.epoch(1, rows("a", 1, 2)), old.epoch(2, rows("a", 3), rows("a", 4)), old.epoch(3, rows("a", 5))
				require.Zero(t, old.catchUp(0, one))
				c.before(old, two)
				old.Close()

				require.Equal(t, c.published, f.writer(s, job).catchUp(1, two, three))
				require.EqualValues(t, 3, f.writer(s, job).catchUp(0, one, two, three))
				require.Equal(t, span(1, 6), f.published())
			})
		}
	}
}

func TestACommitWhoseAnswerIsLostIsNotRepeated(t *testing.T) {
	f := newFixture(t)
	s := f.sink(Connector(formats), f.table())
	w := f.writer(s, job)
	out := w.epoch(1, rows("a", 1))
	w.catchUp(0)
	// The commit reaches the broker by way of another client, and the writer gets an error.
	var forwarded atomic.Bool
	f.kafka.ControlKey(kmsg.EndTxn.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		if forwarded.Swap(true) {
			return nil, nil, false
		}
		commit, resp := *req.(*kmsg.EndTxnRequest), req.ResponseKind().(*kmsg.EndTxnResponse)
		f.kafka.SleepControl(func() {
			_, err := commit.RequestWith(f.ctx, f.client)
			assert.NoError(t, err)
		})
		resp.ErrorCode = kerr.UnknownServerError.Code
		return resp, nil, true
	})
	requireCode(t, w.Publish(f.ctx, out), sqlerr.ConnectionFailure, f.addr)
	require.EqualValues(t, 1, w.catchUp(0, out))
	require.Equal(t, []int64{1}, f.published())
}

func TestAZombieCannotPublish(t *testing.T) {
	f := newFixture(t)
	s := f.sink(Connector(formats), f.table())
	zombie, successor := f.writer(s, job), f.writer(s, job)
	one, two := zombie.epoch(1, rows("a", 1)), zombie.epoch(2, rows("a", 2))
	zombie.catchUp(0)
	successor.catchUp(0, one)
	requireCode(t, zombie.Publish(f.ctx, one), sqlerr.ConnectionFailure)

	// Recovering, it fences its successor, and only then finds that it has lost its claim.
	lost := errors.New("claim lost")
	_, err := zombie.Recover(f.ctx, connector.Recovery{Pending: []connector.Output{one}, CheckClaim: func(context.Context) error { return lost }})
	require.ErrorIs(t, err, lost)
	require.Error(t, zombie.Publish(f.ctx, one))
	requireCode(t, successor.Publish(f.ctx, two), sqlerr.ConnectionFailure)
	require.EqualValues(t, 1, successor.catchUp(1, two))
	require.Equal(t, []int64{1, 2}, f.published())
}

func TestRunsThatShareAJobNameLeaveEachOtherAlone(t *testing.T) {
	f := newFixture(t)
	s, other := f.sink(Connector(formats), f.table()), connector.WriteSpec{Job: job.Job, Run: "run-2"}
	a, b := f.writer(s, job), f.writer(s, other)
	a.catchUp(0, a.epoch(1, rows("a", 1)))
	require.Zero(t, b.catchUp(0, b.epoch(1, rows("b", 3))))
	require.NoError(t, a.Publish(f.ctx, a.epoch(2, rows("a", 2))))
	require.EqualValues(t, 1, b.catchUp(1))
	require.EqualValues(t, 2, a.catchUp(2))
	require.Equal(t, []int64{1, 2, 3}, f.published())
}

func TestAMarkerBehindAnOpenTransactionIsWaitedFor(t *testing.T) {
	f := newFixture(t)
	s := f.sink(Connector(formats), f.table())
	w := f.writer(s, job)
	out := w.epoch(1, rows("a", 1))
	w.catchUp(0)
	end := f.begin("another run", &kgo.Record{Topic: jobProgress, Key: []byte("run-2"), Value: []byte{1, 9}})
	require.NoError(t, w.Publish(f.ctx, out))

	s.producePatience = shortPatience
	_, err := w.Recover(f.ctx, recovery(0, out))
	requireCode(t, err, sqlerr.ConnectionFailure, jobProgress)
	end(kgo.TryCommit)
	require.EqualValues(t, 1, w.catchUp(0, out))
}

func TestAMarkerThatDoesNotFitFailsTheJob(t *testing.T) {
	pending := connector.Output{Epoch: 1, Data: []byte{outputVersion}}
	deleteTopic := func(f *fixture) { require.NoError(f, f.kafka.DeleteTopic(jobProgress)) }
	for name, c := range map[string]struct {
		damage   func(*fixture)
		recovery connector.Recovery
		want     string
	}{
		"topic deleted":                  {deleteTopic, recovery(2), "has been deleted"},
		"topic deleted before confirmed": {deleteTopic, recovery(0, pending), "has been deleted"},
		"records deleted": {func(f *fixture) { require.NoError(f, f.kafka.DeleteRecords(jobProgress, 0, 4)) },
			recovery(2), "has lost the job's marker"},
		"behind": {func(*fixture) {}, recovery(3), "at epoch 2, behind its checkpoint at 3"},
		"ahead":  {func(*fixture) {}, recovery(0, pending), "at epoch 2, ahead of its checkpoint at 1"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			w := f.writer(f.sink(Connector(formats), f.table()), job)
			w.catchUp(0, w.epoch(1, rows("a", 1)), w.epoch(2, rows("a", 2)))
			c.damage(f)
			_, err := w.Recover(f.ctx, c.recovery)
			requireCode(t, err, sqlerr.ObjectNotInPrerequisiteState, jobProgress, c.want)
		})
	}
}

func TestTheMarkerSurvivesCompaction(t *testing.T) {
	f := newFixture(t)
	w := f.writer(f.sink(Connector(formats), f.table()), job)
	w.catchUp(0, w.epoch(1, rows("a", 1)), w.epoch(2, rows("a", 2)))
	three := w.epoch(3, rows("a", 3))
	w.openTransaction(three, true)
	require.EqualValues(t, 2, w.catchUp(2))
	f.kafka.Compact()
	require.EqualValues(t, 2, w.catchUp(2, three))
	require.Equal(t, []int64{1, 2, 3}, f.published())
}

func TestAnOutageLongerThanTheTransactionTimeoutLosesNothing(t *testing.T) {
	f := newFixture(t)
	s := f.sink(Connector(formats), f.table("properties.transaction.timeout.ms", "1000"))
	s.patience, s.producePatience = shortPatience, shortPatience
	w := f.writer(s, job)
	one, two := w.epoch(1, rows("a", 1)), w.epoch(2, rows("a", 2, 3))
	w.catchUp(0, one)

	// The broker has the records, and goes away before it sees the commit.
	var end func()
	began := make(chan struct{})
	f.kafka.ControlKey(kmsg.EndTxn.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		go func() {
			end = f.outage()
			close(began)
		}()
		f.kafka.SleepControl(func() { <-began })
		return nil, errors.New("outage"), true
	})
	requireCode(t, w.Publish(f.ctx, two), sqlerr.ConnectionFailure, f.addr)
	_, err := w.Recover(f.ctx, recovery(1, two))
	requireCode(t, err, sqlerr.ConnectionFailure, f.addr)
	three := w.epoch(3, rows("a", 4))
	<-began
	end()

	require.Equal(t, []int64{1}, f.published(), "the broker has aborted the transaction by itself")
	require.EqualValues(t, 1, w.catchUp(1, two, three))
	require.Equal(t, span(1, 5), f.published())
}

func TestAnOutageWhileProducingIsReported(t *testing.T) {
	f := newFixture(t)
	s := f.sink(Connector(formats), f.table())
	w := f.writer(s, job)
	one := w.epoch(1, rows("a", 1))
	w.catchUp(0)
	s.producePatience = shortPatience
	end := f.outage()
	requireCode(t, w.Publish(f.ctx, one), sqlerr.ConnectionFailure, f.addr)
	end()
	require.Zero(t, w.catchUp(0, one))
	require.Equal(t, []int64{1}, f.published())
}

func TestAnExpiredTransactionalIDLosesNothing(t *testing.T) {
	f := newFixture(t)
	w := f.writer(f.sink(Connector(formats), f.table()), job)
	one, two := w.epoch(1, rows("a", 1)), w.epoch(2, rows("a", 2))
	w.catchUp(0, one)
	expire := func(millis string) {
		_, err := f.admin.AlterBrokerConfigs(f.ctx, []kadm.AlterConfig{{Name: "transactional.id.expiration.ms", Value: &millis}})
		require.NoError(t, err)
	}
	expire("1")
	require.Eventually(t, func() bool {
		listed, err := f.admin.ListTransactions(f.ctx, nil, nil)
		return err == nil && len(listed) == 0
	}, time.Minute, 5*time.Millisecond)
	expire("600000")

	requireCode(t, w.Publish(f.ctx, two), sqlerr.ConnectionFailure)
	require.EqualValues(t, 1, w.catchUp(1, two))
	require.Equal(t, []int64{1, 2}, f.published())
}

func TestPublishingSucceedsOnceTheTopicsLimitIsRaised(t *testing.T) {
	f := newFixture(t)
	f.createTopic("t", 1, "max.message.bytes", "2000")
	w := f.writer(f.sink(Connector(formats), f.table()), job)
	w.catchUp(0, w.epoch(1, rows("small rows fit in smaller batches", span(0, 500)...)))

	two := w.epoch(2, rows("a", 500), rows(strings.Repeat("x", 3000), 501))
	requireCode(t, w.Publish(f.ctx, two), sqlerr.ProgramLimitExceeded, `max.message.bytes of topic "t", which is 2000`, "Raise")
	require.Equal(t, span(0, 500), f.published())

	_, err := f.admin.AlterTopicConfigs(f.ctx, []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("5000")}}, "t")
	require.NoError(t, err)
	w.catchUp(1, two)
	require.Equal(t, span(0, 502), f.published())
}

func TestATransactionTimeoutBeyondTheBrokersIsNamed(t *testing.T) {
	f := newFixture(t)
	w := f.writer(f.sink(Connector(formats), f.table("properties.transaction.timeout.ms", "3600000")), job)
	_, err := w.Recover(f.ctx, recovery(0))
	requireCode(t, err, sqlerr.InvalidParameterValue, "transaction.max.timeout.ms")
}
