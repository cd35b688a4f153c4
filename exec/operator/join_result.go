package operator

import (
	"slices"
	"sync"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
)

// joinResult is a row of a join's output, which is still to be given count times, or taken back if that is negative.
type joinResult struct {
	// rows are in stored form, and empty for padding.
	rows    [2][]byte
	matched bool
	count   int64
	// cause is the row of the present batch that it is due to.
	cause int
}

// giveAlone gives what the kind of join makes of an item apart from its pairs.
func (j *Join) giveAlone(port int, item []byte, matched bool, count int64, cause int) {
	if j.plan.Kind == planner.MarkJoin || matched == (j.plan.Kind == planner.SemiJoin) {
		result := joinResult{matched: matched, count: count, cause: cause}
		result.rows[port] = j.rowOf(item)
		j.results = append(j.results, result)
	}
}

// give moves results to out, as three columns for Complete. A round's results fit one batch unless rows repeat.
func (j *Join) give(out *Batch) {
	left, right, marks := out.AddColumn(types.Of(types.Bytea)), out.AddColumn(types.Of(types.Bytea)), out.AddColumn(types.Of(types.Bool))
	var records []int32
	if b := j.round.batch; b != nil {
		out.Origin, records = b.Origin.share(), b.Records
	}
	given := 0
	for ; given < len(j.results) && out.Len < 4*j.batchSize && len(left.Data)+len(right.Data) < 4*outputBytes; out.Len++ {
		r := &j.results[given]
		left.AppendBytes(r.rows[leftPort])
		right.AppendBytes(r.rows[rightPort])
		if marks.Ints = append(marks.Ints, 0); r.matched {
			marks.Ints[out.Len] = 1
		}
		if j.plan.Stream != types.AppendOnly {
			out.Changes = append(out.Changes, plainChange(r.count < 0))
		}
		if len(records) > 0 {
			out.Records = append(out.Records, records[r.cause])
		}
		if r.count -= min(max(r.count, -1), 1); r.count == 0 {
			given++
		}
	}
	j.results = slices.Delete(j.results, 0, given)
}

// Complete implements Operator.
func (j *Join) Complete(b *Batch) {
	left, right, marks := b.Cols[0], b.Cols[1], b.Cols[2]
	b.Cols = b.Cols[:0]
	appendDecoded(b, left, j.sides[leftPort].columns)
	if j.plan.Kind.Pairs() {
		appendDecoded(b, right, j.sides[rightPort].columns)
	} else if j.plan.Kind == planner.MarkJoin {
		b.Cols = append(b.Cols, marks)
	}
	if b.Err == nil {
		netChanges(b, j.plan.Props())
	}
}

var rowLists = sync.Pool{New: func() any { return new([][]byte) }}

// appendDecoded adds to b the columns of a vector of rows in stored form, or sets b.Err.
func appendDecoded(b *Batch, stored *vector.Vector, columns []types.Type) {
	rows := rowLists.Get().(*[][]byte)
	defer rowLists.Put(rows)
	*rows = (*rows)[:0]
	for i := range b.Len {
		*rows = append(*rows, stored.Bytes(i))
	}
	first := len(b.Cols)
	for _, t := range columns {
		b.AddColumn(t)
	}
	if err := vector.DecodeRows(*rows, columns, b.Cols[first:]); err != nil {
		b.Err = err
	}
}
