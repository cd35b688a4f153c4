package operator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/planner/scalar"
)

// Fingerprint implements Checkpointed.
func (j *TemporalJoin) Fingerprint() string {
	columns := j.plan.Dimension.Props().Columns
	var key []string
	for _, c := range inputsOf(primaryKey(j.plan)...) {
		key = append(key, columns[c].Name)
	}
	version := "processing time"
	if j.factTime != nil {
		version = columns[j.plan.VersionTime].Name
	}
	words := fmt.Sprintf("the columns %s with the key (%s), versioned by %s", j.plan.Dimension.Props().Schema(), strings.Join(key, ", "), version)
	if j.recall == nil {
		return words
	}
	facts := j.plan.Fact.Props()
	known := &planner.Properties{Columns: facts.Columns}
	if len(facts.Key) > 0 {
		known.Columns = nil
		for _, c := range facts.Key {
			known.Columns = append(known.Columns, facts.Columns[c])
		}
	}
	return words + ", given to changing facts that are known by " + known.Schema()
}

// inputsOf lists the columns that each expression reads, in turn.
func inputsOf(exprs ...scalar.Expr) []int {
	var columns []int
	for _, e := range exprs {
		columns = append(columns, scalar.Columns(e)...)
	}
	return columns
}

const joinFormat = 1

// Save implements Checkpointed.
func (j *TemporalJoin) Save() []byte {
	var e codec.Encoder
	e.Uint(joinFormat)
	joined, queue := j.joined, &j.queue
	if j.shared {
		joined, queue = vector.NoTime, &factQueue{shape: j.queue.shape}
	}
	for _, field := range slices.Concat([]*int64{&joined}, j.counts.fields()) {
		e.Int(*field)
	}
	e.Int(j.dimension.index.Horizon())
	e.Int(int64(j.dimension.index.Keys()))
	j.dimension.truncates.save(&e)
	j.dimension.carrier.save(&e)
	queue.save(&e)
	return e.Data
}

// Restore implements Checkpointed. The facts that were waiting are seen anew.
func (j *TemporalJoin) Restore(data []byte) error {
	d := codec.NewDecoder("the state of "+j.plan.ID, data)
	d.Version(joinFormat)
	for _, field := range slices.Concat([]*int64{&j.joined}, j.counts.fields()) {
		*field = d.Int()
	}
	j.dimension.index.Advance(d.Int())
	j.dimension.index.Expect(int(d.Int()))
	j.dimension.truncates.restore(d)
	j.dimension.carrier.restore(d)
	j.recallParked()
	if err := j.queue.restore(d, Now(), j.parking.len()); err != nil {
		return fmt.Errorf("the state of %q cannot be kept: %w", j.plan.ID, err)
	}
	return d.Finish()
}
