package exec

import (
	"fmt"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/types"
)

// stuck returns why the first partition that cannot be read to its latest end cannot, or nil.
func (t *tracker) stuck() error {
	for _, end := range t.latest {
		if p := t.byName[end.Start.Name]; end.Failing != nil && p.behind(end.Offset) > 0 {
			return wrap(end.Failing, "%s is stuck at offset %s of %s", p.Name, grouped(p.Offset), grouped(end.Offset))
		}
	}
	return nil
}

// uncommitted names a partition whose next records are behind an open transaction, or is empty.
func (t *tracker) uncommitted() string {
	for _, end := range t.latest {
		if p := t.byName[end.Start.Name]; end.Uncommitted && !p.Ended() {
			return fmt.Sprintf("%s is stuck at offset %s, behind a producer's open transaction", p.Name, grouped(p.Offset))
		}
	}
	return ""
}

// straggler names the partition that keeps the watermark below that of another, as the end of a sentence.
func (t *tracker) straggler() string {
	var least *partition
	greatest := vector.NoTime
	for _, p := range t.partitions {
		greatest = max(greatest, p.watermark)
		if !p.idle && !p.Ended() && (least == nil || p.watermark < least.watermark) {
			least = p
		}
	}
	switch {
	case least == nil || least.watermark == greatest:
		return ""
	case least.watermark == vector.NoTime:
		return fmt.Sprintf("; %s holds the watermark back, having had no record", least.Name)
	}
	return fmt.Sprintf("; %s holds the watermark back, at %s", least.Name, types.AppendTimestamp(nil, least.watermark))
}

// heldFacts says, as the end of a sentence, why facts that have been written do
// not come out although their tables have been read to their ends.
func (j *Job) heldFacts() string {
	for _, s := range j.sources {
		if words := s.uncommitted(); words != "" && !s.plan.Dimension {
			return "; " + words
		}
	}
	for _, n := range j.nodes {
		if n.stage == nil || !waitsForWatermark(n.node) {
			continue
		}
		if words := n.stage.straggler(); words != "" {
			return words
		}
	}
	return ""
}

// straggler is that of the first source of a stage's facts that has one.
func (s *stage) straggler() string {
	if s.source != nil {
		return s.source.straggler()
	}
	for _, input := range s.facts() {
		if words := input.straggler(); words != "" {
			return words
		}
	}
	return ""
}

func waitsForWatermark(node planner.Node) bool {
	switch n := node.(type) {
	case *planner.Aggregate:
		return n.Emit == planner.EmitOnClose
	case *planner.Rank:
		return n.Emit == planner.EmitOnClose
	case *planner.Sessions:
		return n.Emit == planner.EmitOnClose
	}
	return false
}
