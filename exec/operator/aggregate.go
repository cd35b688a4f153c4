package operator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/keyed"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var errGroupsTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "the results of one batch of groups are larger than 2 GB").
	Hint("Lower 'execution.batch-size', or make the groups smaller.")

// NewAggregate returns the operator for a node.
//
// Workers encode and hash the keys. The job's goroutine finds the group of each
// row of a batch, and then runs each call over the batch in a loop of its own. A
// group whose result is an error, such as an overflow, is a bad row while that lasts.
func NewAggregate(plan *planner.Aggregate, env Env) (Operator, error) {
	a := aggregate{KeyedState: NewKeyedState(plan.ID, env), plan: plan, batchSize: env.BatchSize, seen: Now()}
	appends, kind := plan.Input.Props().Stream == types.AppendOnly, keyed.Lasting
	switch {
	case plan.Emit == planner.EmitOnClose:
		kind = keyed.Timed
	case plan.Emit == planner.EmitChanges && appends && len(plan.Keys) > 0:
		// A group that had forgotten a row would be wrong once that row was taken back.
		kind = keyed.Expiring
	}
	var err error
	if a.groups, err = newGroups(plan, a.space, kind); err != nil {
		return nil, err
	}
	if plan.Emit == planner.EmitChanges {
		return &changingAggregate{aggregate: a, onlyInserts: appends && len(plan.Calls) == 0 && len(plan.Keys) > 0}, nil
	}
	return &closingAggregate{aggregate: a, closer: newCloser(a.seen)}, nil
}

// aggregate is what the ways to emit share.
type aggregate struct {
	Passive
	KeyedState
	plan      *planner.Aggregate
	groups    *groups
	batchSize int
	// seen is the latest that any input was, or else when the operator was made.
	seen        Moment
	slots       []keyed.Slot
	added, span []int32
}

// Prepare implements Operator.
func (a *aggregate) Prepare(_ int, b *Batch) {
	if b.Len > 0 {
		a.groups.prepare(b)
	}
}

// firstRows returns the row numbers below n.
func (a *aggregate) firstRows(n int) []int32 {
	if len(a.span) < n {
		a.span = vector.Span(0, n)
	}
	return a.span[:n]
}

// withColumns gives an empty batch the columns of the output.
func (a *aggregate) withColumns(b *vector.Batch) *vector.Batch {
	for _, t := range a.groups.columns {
		b.AddColumn(t)
	}
	return b
}

// giveUp moves groups out of the state and into out.
func (a *aggregate) giveUp(out *Batch, slots []keyed.Slot) error {
	err := a.groups.appendRows(a.withColumns(&out.Batch), slots)
	for _, slot := range slots {
		a.groups.drop(slot)
	}
	return err
}

// Fingerprint implements Checkpointed. Rows that can be taken back must come
// from the same query, or they would be taken from groups that never had them.
func (a *aggregate) Fingerprint() string {
	in := a.plan.Input.Props()
	var args []types.Type
	for _, call := range a.plan.Calls {
		for _, c := range call.Args {
			args = append(args, in.Columns[c].Type)
		}
		for _, key := range call.Order {
			args = append(args, in.Columns[key.Column].Type)
		}
	}
	text := fmt.Sprintf("the groups %s over %v%s", a.plan.Schema(), args, windowsBelow(a.plan.Input))
	if a.plan.Emit == planner.EmitOnClose {
		text += fmt.Sprintf(", closed by column %d", slices.Index(a.plan.Keys, a.plan.Close.Column)+1)
	}
	return text + origin(a.plan, a.plan.Input)
}

// origin says what the columns of a node stand for, and if its input can take rows back, which rows those are.
func origin(node, input planner.Node) string {
	if input.Props().Stream == types.AppendOnly {
		return ", defined as " + strings.Join(planner.Definitions(node), ", ")
	}
	return ", of the changing rows of\n" + planner.Lineage(input)
}

// windowsBelow describes the windows that rows have been put in on their way to a node.
func windowsBelow(n planner.Node) (text string) {
	if w, ok := n.(*planner.TimeWindows); ok {
		text = fmt.Sprintf(", in windows of %d ms every %d ms from %d ms growing by %d ms", w.Size/1000, w.Slide/1000, w.Offset/1000, w.Step/1000)
	}
	for _, input := range n.Inputs() {
		text += windowsBelow(input)
	}
	return text
}

const aggregateFormat = 1

func (a *aggregate) decoder(data []byte) *codec.Decoder {
	d := codec.NewDecoder("the state of "+a.plan.ID, data)
	d.Version(aggregateFormat)
	return d
}
