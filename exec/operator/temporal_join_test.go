package operator

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

// Both sides have the columns (key, time). A joined row is the fact's, and the version's time.
var (
	sides      = planner.Properties{Columns: []planner.Column{{Type: types.Of(types.Int8)}, {Type: types.Of(types.Timestamp)}}}
	keyColumn  = &scalar.Column{Index: 0, T: sides.Columns[0].Type}
	timeColumn = &scalar.Column{Index: 1, T: sides.Columns[1].Type}
)

const maxWait = 50 * time.Nanosecond

type harness struct {
	*TemporalJoin
	t       testing.TB
	batches Batches
	in      Inputs
	rejects []vector.Reject
}

func newHarness(t testing.TB, change func(*planner.TemporalJoin, *planner.Policy)) *harness {
	plan := &planner.TemporalJoin{
		ID: "join", Fact: &planner.Scan{Properties: sides}, Dimension: &planner.Scan{Properties: sides}, Left: true,
		Name: "rates", Policy: planner.Policy{MaxWait: maxWait, History: 100 * time.Microsecond},
		FactKey: []scalar.Expr{keyColumn}, DimensionKey: []scalar.Expr{keyColumn},
		Time: timeColumn, VersionTime: 1, Fetch: []int{1}, Prunes: true,
	}
	if change != nil {
		change(plan, &plan.Policy)
	}
	j, err := NewTemporalJoin(plan, JoinConfig{QueueRows: 4, Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(j.Close)
	return &harness{TemporalJoin: j, t: t, in: Inputs{Now: 1, Wall: 1e9, Ports: []Progress{{}, {Watermark: vector.NoTime}}}}
}

func (h *harness) dimension() *Progress { return &h.in.Ports[planner.DimensionPort] }

// rows makes a batch of the key 1 at each of the times.
func (h *harness) rows(times ...int64) *Batch {
	b := h.batches.Get()
	keys, at := b.AddColumn(keyColumn.T), b.AddColumn(timeColumn.T)
	for _, time := range times {
		keys.Ints, at.Ints = append(keys.Ints, 1), append(at.Ints, time)
	}
	b.Len = len(times)
	return b
}

func (h *harness) push(port int, b *Batch) {
	h.Prepare(port, b)
	require.NoError(h.t, h.Push(port, b))
}

func (h *harness) facts(seen Moment, watermark int64, times ...int64) {
	b := h.rows(times...)
	b.Seen, b.Watermark = seen, watermark
	h.push(planner.FactPort, b)
}

// step returns what leaves, as "fact time>version time", and each batch's watermark after a bar.
func (h *harness) step() (out string, status Status) {
	for {
		b, err := h.Pull(h.in)
		require.NoError(h.t, err)
		if b == nil {
			return out, h.Tend(h.in)
		}
		h.Complete(b)
		for i := range b.Len {
			version := "none"
			if !b.Cols[2].IsNull(i) {
				version = fmt.Sprint(b.Cols[2].Ints[i])
			}
			out += fmt.Sprintf("%d>%s ", b.Cols[1].Ints[i], version)
		}
		if b.Watermark != vector.NoTime {
			out += fmt.Sprintf("|%d ", b.Watermark)
		}
		h.rejects = append(h.rejects, b.Rejects...)
		b.Release()
	}
}

func (h *harness) expect(want string) Status {
	h.t.Helper()
	got, status := h.step()
	require.Equal(h.t, want, got)
	return status
}

func TestNoFactPassesTheGateWhateverTheWatermark(t *testing.T) {
	h := newHarness(t, nil)
	h.facts(100, vector.NoTime, 1, 2, 3, 4)
	*h.dimension(), h.in.Waived = Progress{Current: 99, Watermark: 1000}, 100
	require.Equal(t, Status{Full: true, Waiting: 4, Oldest: 100, Hold: HeldAtGate, Needs: 100}, h.expect(""))
	h.dimension().Current = 100
	require.Equal(t, Status{}, h.expect("1>none 2>none 3>none 4>none "))
}

func TestFactsLeaveInOrderAsTheWatermarkPassesThem(t *testing.T) {
	h := newHarness(t, nil)
	h.push(planner.DimensionPort, h.rows(10, 20))
	h.facts(100, 25, 15, 20, 12, 30)
	*h.dimension() = Progress{Current: 100, Watermark: 20}
	status := h.expect("15>10 ")
	require.Equal(t, Status{Waiting: 3, Oldest: 100, Hold: HeldWatermark, Needs: 150, Time: 20}, status)

	h.dimension().Watermark = 21
	h.expect("20>20 12>10 ")
	h.dimension().Current = 149
	h.expect("")
	h.dimension().Current = 150
	h.expect("30>20 |25 ")
}

func TestAFlushEndsOnlyAFiniteWait(t *testing.T) {
	for wait, want := range map[time.Duration]string{time.Hour: "5>none ", planner.Forever: ""} {
		h := newHarness(t, func(_ *planner.TemporalJoin, p *planner.Policy) { p.MaxWait = wait })
		h.facts(100, vector.NoTime, 5)
		h.facts(121, vector.NoTime, 6)
		h.in.Waived, h.dimension().Current = 120, 119
		h.expect("")
		h.dimension().Current = 130
		h.expect(want)
		h.dimension().Ended = true
		out, _ := h.step()
		require.Equal(t, "5>none 6>none ", want+out)
	}
}

func TestASnapshotRowHoldsFromTheBeginningOnlyForANewKey(t *testing.T) {
	h := newHarness(t, func(j *planner.TemporalJoin, _ *planner.Policy) { j.StampedByChange = true })
	b := h.rows(50, 70)
	b.Changes = []vector.Change{{Phase: vector.Snapshot}, {Phase: vector.SnapshotLast}}
	h.push(planner.DimensionPort, b)
	h.dimension().Ended = true
	h.facts(1, vector.NoTime, 1, 69, 70)
	h.expect("1>50 69>50 70>70 ")
}

func TestADeleteIsStampedAsPreciselyAsAWrite(t *testing.T) {
	for _, kind := range []vector.ChangeKind{vector.Delete, vector.Truncate} {
		h := newHarness(t, func(j *planner.TemporalJoin, _ *planner.Policy) {
			j.StampedByChange = true
			j.Dimension.Props().Columns = []planner.Column{sides.Columns[0], {Type: types.Type{Kind: types.Timestamp, Scale: 3}}}
		})
		b := h.rows(1000, 0)
		b.Changes = []vector.Change{{Time: 1400}, {Kind: kind, Time: 2400}}
		h.push(planner.DimensionPort, b)
		h.dimension().Ended = true
		h.facts(1, vector.NoTime, 1999, 2000)
		h.expect("1999>1000 2000>none ")
	}
}

func TestALateFactGetsItsVersionOrBecomesADeadLetter(t *testing.T) {
	for _, left := range []bool{true, false} {
		h := newHarness(t, func(j *planner.TemporalJoin, _ *planner.Policy) { j.Left = left })
		h.push(planner.DimensionPort, h.rows(10, 20, 300))
		h.dimension().Ended = true
		h.facts(1, 350, 350)
		h.facts(1, 350, 15)
		h.expect("350>300 |350 15>10 |350 ")
		h.facts(2, 350, 15, 25)
		h.expect("25>20 |350 ")
		require.Len(t, h.rejects, 1)
		require.ErrorContains(t, h.rejects[0].Err, "too late")
		require.Equal(t, JoinCounts{Hits: 3}, h.Stats().JoinCounts)

		h.push(planner.DimensionPort, h.rows(350, 351))
		require.EqualValues(t, 1, h.Stats().LateVersions)
	}
}

func TestTheHorizonIsCappedByTheClockAndFollowsTheDimensionOnceFactsAreIdle(t *testing.T) {
	h := newHarness(t, nil)
	*h.dimension() = Progress{Ended: true, Watermark: 5000}
	h.in.Wall = 1000
	h.facts(1, 2000, 2000)
	h.step()
	require.EqualValues(t, 900, h.TemporalJoin.dimension.index.Horizon())

	h.in.Wall, h.in.Ports[planner.FactPort].IdleSince, h.in.Now = 1e9, 10, 100_009
	h.step()
	require.EqualValues(t, 1900, h.TemporalJoin.dimension.index.Horizon())
	h.in.Now++
	h.step()
	require.EqualValues(t, 4900, h.TemporalJoin.dimension.index.Horizon())
}

func TestWaitingFactsAreRestoredWithTheirRecordsAndSeenAnew(t *testing.T) {
	h := newHarness(t, nil)
	b := h.rows(5, 30)
	b.Seen, b.Watermark, b.Records = 1, 28, []int32{0, 1}
	b.Origin = &Origin{Scan: "orders", Records: &savedRecords{{"first", []byte("a")}, {"second", []byte("b")}}}
	h.push(planner.FactPort, b)
	*h.dimension() = Progress{Current: 1, Watermark: 10}
	h.expect("5>none ")

	before, restored := Now(), newHarness(t, nil)
	require.NoError(t, restored.Restore(h.Save()))
	require.Equal(t, h.Save(), restored.Save())
	waiting := restored.queue.first()
	require.GreaterOrEqual(t, waiting.Seen, before)
	position, payload := waiting.Origin.Describe(waiting.Records[0])
	require.Equal(t, "orders second b", fmt.Sprintf("%s %s %s", waiting.Origin.Scan, position, payload))
	restored.dimension().Ended = true
	restored.expect("30>none |28 ")
}

func FuzzRestoreJoin(f *testing.F) {
	h := newHarness(f, nil)
	h.facts(1, 7, 5, 6)
	f.Add(h.Save())
	f.Fuzz(func(t *testing.T, data []byte) {
		h := newHarness(t, nil)
		if h.Restore(data) == nil {
			h.dimension().Ended = true
			_, status := h.step()
			require.Zero(t, status.Waiting)
		}
	})
}

func TestJoiningABatchAllocatesNothingPerRow(t *testing.T) {
	h := newHarness(t, nil)
	h.push(planner.DimensionPort, h.rows(10))
	h.dimension().Ended = true
	times := make([]int64, 2048)
	b := h.rows(times...)
	allocations := testing.AllocsPerRun(20, func() {
		b.Reset()
		for _, c := range sides.Columns {
			v := b.AddColumn(c.Type)
			v.Ints = append(v.Ints, times...)
		}
		b.Len = len(times)
		h.push(planner.FactPort, b)
		out, _ := h.Pull(h.in)
		h.Complete(out)
	})
	require.Less(t, allocations, 8.0)
}
