package exec

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

func second(n int) operator.Moment { return operator.Moment(time.Duration(n) * time.Second) }

func at(partition int, offset int64) connector.Partition {
	return connector.Partition{Name: fmt.Sprint("p", partition), Offset: offset, Stop: connector.Unbounded}
}

// ends is the answer, one second later, to a question asked at the given second.
func ends(asked int, offsets ...int64) answer {
	a := answer{asked: second(asked), answered: second(asked + 1)}
	for p, offset := range offsets {
		a.ends = append(a.ends, connector.End{Start: at(p, 0), Offset: offset})
	}
	return a
}

func current(t *tracker) operator.Moment {
	t.settle()
	return t.progress().Current
}

func TestADimensionIsCurrentAsOfTheQuestionWhoseEndsItHasReached(t *testing.T) {
	d := newTracker(true, time.Minute)
	d.hear(ends(10, 5, 0))
	d.hear(ends(20, 8, 0, 2))
	require.Zero(t, current(d))
	d.advance(at(0, 8), 0)
	require.Equal(t, second(10), current(d), "the new partition is still unread")
	d.advance(at(2, 2), 0)
	require.Equal(t, second(20), current(d))
	d.hear(answer{asked: second(30), err: errors.New("down")})
	require.Equal(t, second(20), current(d), "a disconnected source is never current")
}

func TestABacklogIsSeenWhenItsEndWasFirstAnswered(t *testing.T) {
	facts := newTracker(false, time.Minute)
	facts.hear(ends(10, 100))
	facts.hear(ends(20, 100))
	facts.hear(ends(30, 200))
	require.Equal(t, second(11), facts.seen(at(0, 100), second(50)))
	require.Equal(t, second(31), facts.seen(at(0, 101), second(50)))
	require.Equal(t, second(25), facts.seen(at(0, 101), second(25)))
	require.Equal(t, second(50), facts.seen(at(0, 201), second(50)))
}

func TestALongPauseIsRememberedInBoundedSpaceAndNeverTooEarly(t *testing.T) {
	facts := newTracker(false, time.Minute)
	for i := 1; i <= 5000; i++ {
		facts.hear(ends(i, int64(i)))
	}
	require.LessOrEqual(t, len(facts.partitions[0].sightings), maxRemembered)
	for i := 1; i <= 5000; i++ {
		require.GreaterOrEqual(t, facts.seen(at(0, int64(i)), second(9000)), second(i+1))
	}
}

func TestOnlyAPartitionConfirmedEmptyIsIdle(t *testing.T) {
	for name, c := range map[string]struct {
		between answer
		end     int64
		want    int64
	}{
		"empty all along": {ends(40, 1, 0), 0, 500},
		"disconnected":    {answer{asked: second(40), err: errors.New("down")}, 0, vector.NoTime},
		"paused":          {ends(40, 1, 3), 3, vector.NoTime},
	} {
		t.Run(name, func(t *testing.T) {
			s := newTracker(false, time.Minute)
			s.hear(ends(10, 1, 0))
			s.advance(at(0, 1), 500)
			s.hear(c.between)
			s.hear(ends(70, 1, c.end))
			require.Equal(t, vector.NoTime, s.watermark)
			s.hear(ends(71, 1, c.end))
			require.Equal(t, c.want, s.watermark)
			require.Zero(t, s.progress().IdleSince, "the first partition is not idle yet")
		})
	}
}

func TestTheWatermarkIsTheLeastOfThePartitionsAndNeverFalls(t *testing.T) {
	s := newTracker(false, time.Minute)
	bounded := connector.Partition{Name: "p1", Stop: 9}
	s.begin([]connector.Partition{at(0, 0), bounded})
	s.advance(at(0, 1), 500)
	bounded.Offset = 4
	s.advance(bounded, 300)
	require.EqualValues(t, 300, s.watermark)
	bounded.Offset = 9
	s.advance(bounded, 310)
	require.EqualValues(t, 500, s.watermark)
	s.advance(at(2, 1), 100)
	require.EqualValues(t, 500, s.watermark)
	require.False(t, s.ended())
}

func guarded() *tracker {
	d := newTracker(true, time.Minute)
	d.guard = snapshotGuard{on: true, closedAt: vector.NoTime}
	return d
}

func (t *tracker) record(partition int, offset int64, now int, phase vector.Phase, time int64) {
	t.advance(at(partition, offset), time)
	t.guard.observe(1, []vector.Change{{Phase: phase, Time: time}}, second(now))
}

func TestAChangeTopicThatNeverHadARecordIsNotCurrent(t *testing.T) {
	d := guarded()
	d.hear(ends(10, 0))
	require.Zero(t, current(d))
	require.Equal(t, second(10), d.reached)
	d.guard.joinEmpty = true
	d.hear(ends(20, 0))
	require.Equal(t, second(20), current(d))
}

func TestASnapshotHoldsTheGateUntilItIsQuiet(t *testing.T) {
	d := guarded()
	d.record(0, 1, 10, vector.Snapshot, 7)
	d.hear(ends(14, 1))
	require.Zero(t, current(d))

	var saved codec.Encoder
	d.save(&saved)
	d = guarded()
	d.restore(codec.NewDecoder("test", saved.Data), second(100))
	d.hear(ends(104, 1))
	require.Zero(t, current(d), "the quiet starts again after a restart")
	d.hear(ends(105, 1))
	require.Equal(t, second(105), current(d))
}

func TestTheLastSnapshotRowOpensTheGateOnceEveryPartitionIsRead(t *testing.T) {
	d := guarded()
	d.hear(ends(9, 1, 0))
	d.record(0, 1, 10, vector.SnapshotLast, 7)
	require.Zero(t, current(d), "the answer is older than the marker")
	d.hear(ends(11, 1, 1))
	d.record(1, 1, 12, vector.Snapshot, 7)
	require.Equal(t, second(11), current(d), "a row of the same snapshot opens nothing")

	d.record(1, 2, 20, vector.Snapshot, 8)
	d.hear(ends(21, 1, 2))
	require.Equal(t, second(11), current(d), "a second snapshot does")
}

func TestPositionsHaveAFixedStoredForm(t *testing.T) {
	s := &source{tracker: newTracker(false, time.Minute)}
	s.begin([]connector.Partition{{Name: "t/0", Offset: 3, Stop: connector.Unbounded, Identity: "id"}})
	s.advance(s.positions()[0], 5)
	s.partitions[0].shape = []field{{"v", "real", types.Of(types.Float4)}}
	stored := []byte{1, 10, 0, 1, 0, 0, 1, 3, 't', '/', '0', 6, 1, 2, 'i', 'd', 10, 1, 1, 'v', 4, 'r', 'e', 'a', 'l', 5, 0, 0}
	require.Equal(t, stored, s.Save())

	restored := newTracker(false, time.Minute)
	require.NoError(t, restoreTracker(restored, "x", stored))
	require.Equal(t, s.positions(), restored.positions())
	require.Equal(t, s.partitions[0].shape, restored.partitions[0].shape)
	for n := range len(stored) {
		require.ErrorContains(t, restoreTracker(newTracker(false, 0), "x", stored[:n]), "the position of x is damaged")
	}
	require.ErrorContains(t, restoreTracker(newTracker(false, 0), "x", []byte{2}), "format version 2")
}
