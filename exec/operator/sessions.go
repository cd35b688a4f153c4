package operator

import (
	"bytes"
	"fmt"

	"github.com/asofdb/asof/exec/keyed"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
)

// NewSessions returns the operator for a node.
func NewSessions(plan *planner.Sessions, env Env) (Operator, error) {
	s := sessions{KeyedState: NewKeyedState(plan.ID, env), plan: plan, input: plan.Input.Props().Types(), batchSize: env.BatchSize, seen: Now()}
	s.rows, s.spans = keyed.NewBags(s.space, bytes.Compare), keyed.NewBags(s.space, bytes.Compare)
	if plan.Emit != planner.EmitChanges {
		return &closingSessions{sessions: s, closer: newCloser(s.seen), timers: keyed.NewTable(s.space, keyed.Timed, nil)}, nil
	}
	kind := keyed.Lasting
	if plan.Input.Props().Stream == types.AppendOnly {
		kind = keyed.Expiring
	}
	return &changingSessions{sessions: s, partitions: keyed.NewTable(s.space, kind, nil)}, nil
}

// sessions is what the ways to emit share. Each partition has a bag of its
// rows, as their time and then their stored form, and a bag of its spans.
type sessions struct {
	Passive
	KeyedState
	plan        *planner.Sessions
	input       []types.Type
	batchSize   int
	rows, spans *keyed.Bags
	queue       Backlog
	// seen is the latest that any input was, or else when the operator was made.
	seen Moment
	item []byte
}

// span is the times of the first and the last row of a session.
type span struct{ first, last int64 }

func spanOf(item []byte) span {
	return span{first: keyed.TimeOf(item[keyed.TimeSize:]), last: keyed.TimeOf(item)}
}

func (s *sessions) addSpan(partition []byte, of span, n int64) {
	s.item = keyed.AppendTime(keyed.AppendTime(s.item[:0], of.last), of.first)
	s.spans.Add(partition, s.item, n)
}

// near appends the sessions that a row at a time is in or would join. There are at most two.
func (s *sessions) near(found []span, partition []byte, time int64) []span {
	s.item = keyed.AppendTime(s.item[:0], time-s.gap())
	for item := range s.spans.From(partition, s.item) {
		if spanOf(item).first-s.gap() > time {
			break
		}
		found = append(found, spanOf(item))
	}
	return found
}

// gap returns the plan's, cut to a length that no time overflows with. Any session of that length is out of range.
func (s *sessions) gap() int64 { return min(s.plan.Gap, 2*types.MaxTimestamp) }

// Prepare implements Operator. It leaves b with each row's partition and its item.
func (s *sessions) Prepare(_ int, b *Batch) {
	if b.Len == 0 {
		return
	}
	keep := b.Selection()
	for i := range b.Len {
		if !b.Cols[s.plan.Time].IsNull(i) {
			keep = append(keep, int32(i))
		}
	}
	b.Filtered += int64(b.Len - len(keep))
	b.Keep(keep)
	partitions, items := b.NewVector(types.Of(types.Bytea)), b.NewVector(types.Of(types.Bytea))
	for i := range b.Len {
		for _, c := range s.plan.Partition {
			partitions.Data = vector.AppendSortKey(partitions.Data, b.Cols[c], i, false, false)
		}
		partitions.EndBytes()
		items.Data = vector.AppendRow(keyed.AppendTime(items.Data, b.Cols[s.plan.Time].Ints[i]), b.Cols, i)
		items.EndBytes()
	}
	b.Cols = append(b.Cols[:0], partitions, items)
}

// Push implements Operator.
func (s *sessions) Push(_ int, b *Batch) error {
	s.queue.Push(b)
	return nil
}

// sessionRow is a row of the output.
type sessionRow struct {
	item []byte
	span
	kind vector.ChangeKind
}

// fill gives an empty batch its rows.
func (s *sessions) fill(out *Batch, rows []sessionRow) error {
	bounds := s.plan.Columns[len(s.input)].Type
	stored, starts, ends := make([][]byte, len(rows)), out.NewVector(bounds), out.NewVector(bounds)
	for i, row := range rows {
		stored[i], starts.Ints, ends.Ints = row.item[keyed.TimeSize:], append(starts.Ints, row.first), append(ends.Ints, row.last+s.gap())
		if s.plan.Emit == planner.EmitChanges {
			out.Changes = append(out.Changes, vector.Change{Kind: row.kind, Time: vector.NoTime})
		}
	}
	out.Seen = s.seen
	if err := decodeInto(out, stored, s.input); err != nil {
		return err
	}
	addWindowColumns(out, starts, ends)
	return s.space.Err()
}

// Close implements Operator.
func (s *sessions) Close() { s.queue.Release() }

// Fingerprint implements Checkpointed.
func (s *sessions) Fingerprint() string {
	how := "updated in place"
	if s.plan.Emit != planner.EmitChanges {
		how = "given as they close"
	}
	return fmt.Sprintf("sessions of the rows %s by column %d, in partitions by %v, with gaps up to %d ms, %s%s",
		s.plan.Input.Props().Schema(), s.plan.Time, s.plan.Partition, s.plan.Gap/1000, how, origin(s.plan.Input, s.plan.Input))
}

const sessionsFormat = 1
