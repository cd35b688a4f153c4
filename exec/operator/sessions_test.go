package operator

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
)

const sessionGap = 4

// windowed returns the properties of windows over rows of a key, a time and a tag.
func windowed(input planner.Node) planner.Properties {
	p := *input.Props()
	for _, name := range []string{"window_start", "window_end", "window_time"} {
		p.Columns = append(slices.Clone(p.Columns), planner.Column{Name: name, Type: stampType})
	}
	return p
}

func sessionsOf(stream types.Stream, emit planner.Emit) *planner.Sessions {
	input := inputOf(stream, textType, stampType, textType)
	n := &planner.Sessions{Properties: windowed(input), ID: "sessions", Input: input, Partition: []int{0}, Time: 1, Gap: sessionGap * 1e6, Emit: emit}
	if emit == planner.EmitChanges {
		n.Stream = types.Retracting
	}
	return n
}

// boundsOf grows the session of a row until no other is near it.
func boundsOf(row cells, table []cells) (start, end int64) {
	start, end = number(row[1]), number(row[1])+sessionGap
	for grown := true; grown; {
		grown = false
		for _, other := range table {
			if at := number(other[1]); other[0] == row[0] && other[1] != "~" && at <= end && at+sessionGap >= start && (at < start || at+sessionGap > end) {
				start, end, grown = min(start, at), max(end, at+sessionGap), true
			}
		}
	}
	return start, end
}

func inWindow(row cells, start, end int64) string {
	return fmt.Sprintf("%s|%d|%d|%d", row, start, end, (end*1000-1)/1000)
}

func plainSessions(table []cells) (rows []string) {
	for _, row := range table {
		if start, end := boundsOf(row, table); row[1] != "~" {
			rows = append(rows, inWindow(row, start, end))
		}
	}
	return rows
}

func (r *groupRig) timedRow(from, choices int64) cells {
	if r.random.IntN(20) == 0 {
		return cells{"a", "~", "x"}
	}
	return cells{r.oneOf("a", "b", "~"), fmt.Sprint(from + r.random.Int64N(choices)), r.oneOf("x", "y")}
}

func TestSessionsMergeAndSplitAsRowsComeAndGo(t *testing.T) {
	eachGroupRig(t, sessionsOf(types.Retracting, planner.EmitChanges), true, func(r *groupRig) {
		var table []cells
		for range 80 {
			r.push(vector.NoTime, r.mutate(&table, func() cells { return r.timedRow(-15, 30) })...)
			r.expect(plainSessions(table)...)
		}
		r.push(vector.NoTime, changesOf(vector.Delete, table...)...)
		r.expect()
		assert.Zero(r.t, r.stateKeys())
	})
}

func TestOneOffSessionsLeaveAtTheEnd(t *testing.T) {
	eachGroupRig(t, sessionsOf(types.AppendOnly, planner.EmitAtEnd), false, func(r *groupRig) {
		var table []cells
		for range 20 {
			r.push(vector.NoTime, r.mutate(&table, func() cells { return r.timedRow(0, 100) })...)
		}
		r.expect()
		r.end()
		r.expect(plainSessions(table)...)
	})
}

func TestTheWatermarkClosesEachSessionOnceAndFreesIt(t *testing.T) {
	eachGroupRig(t, sessionsOf(types.AppendOnly, planner.EmitOnClose), true, func(r *groupRig) {
		var open []cells
		var closed []string
		var watermark, late int64
		r.push(0)
		for range 60 {
			var rows []cells
			changes := r.mutate(&rows, func() cells { return r.timedRow(watermark-8, 20) })
			for _, row := range slices.DeleteFunc(rows, func(row cells) bool { return row[1] == "~" }) {
				if _, end := boundsOf(row, open); end <= watermark {
					late++
				} else {
					open = append(open, row)
				}
			}
			watermark += r.random.Int64N(6)
			r.push(watermark*1e6, changes...)
			before := slices.Clone(open)
			open = slices.DeleteFunc(open, func(row cells) bool {
				start, end := boundsOf(row, before)
				if end <= watermark {
					closed = append(closed, inWindow(row, start, end))
				}
				return end <= watermark
			})
			r.expect(closed...)
			require.Equal(r.t, [2]int64{watermark * 1e6, late}, [2]int64{r.watermark, r.late})
		}
		r.end()
		r.expect(append(closed, plainSessions(open)...)...)
		assert.Zero(r.t, r.stateKeys())
	})
}

func TestAnExpiredPartitionTakesItsSessionsBack(t *testing.T) {
	eachGroupRig(t, sessionsOf(types.AppendOnly, planner.EmitChanges), true, func(r *groupRig) {
		r.env.TTL = time.Minute
		r.open()
		for _, key := range []string{"a", "b"} {
			r.push(vector.NoTime, changesOf(vector.Insert, cells{key, "1", "x"}, cells{key, "20", "x"})...)
			r.in.Wall += 31e6
		}
		r.drain()
		r.expect("b|1|x|1|5|4", "b|20|x|20|24|23")
	})
}

func TestEachRowIsInEveryWindowThatHoldsItsTime(t *testing.T) {
	for _, w := range []struct{ size, slide, offset, step int64 }{
		{5, 5, 0, 0}, {5, 5, -7, 0}, {2, 5, 1, 0}, {6, 2, 0, 0}, {7, 3, 11, 0}, {20, 1, 0, 0}, {6, 6, 1, 2}, {4, 4, 0, 4},
	} {
		input := inputOf(types.Retracting, textType, stampType, textType)
		node := &planner.TimeWindows{Properties: windowed(input), Input: input, Time: 1, Size: w.size * 1e6, Slide: w.slide * 1e6, Offset: w.offset * 1e6, Step: w.step * 1e6}
		r := newGroupRig(t, node, Env{BatchSize: 10})
		var table []cells
		for round := range int64(30) {
			r.push(round, r.mutate(&table, func() cells { return r.timedRow(-6, 12) })...)
			require.Equal(t, round, r.watermark)
		}
		var want []string
		for _, row := range table {
			for start := w.offset - 50*w.slide; start <= number(row[1]) && row[1] != "~"; start += w.slide {
				for end := start + w.size; end > number(row[1]); end -= w.step {
					if want = append(want, inWindow(row, start, end)); w.step == 0 {
						break
					}
				}
			}
		}
		r.expect(want...)
	}
}
