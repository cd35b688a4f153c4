package exec

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/operator"
	"github.com/asofdb/asof/planner"
)

// Detail describes a job node by node, at one moment.
type Detail struct {
	Status
	// Progress is what this attempt has added to the counts. It never falls. Its Waiting is 0.
	Progress Counts
	// Checkpoints counts those that this attempt has completed, and FailedCheckpoints the others.
	Checkpoints, FailedCheckpoints int64
	// Unpublished is the size of the outbox.
	Unpublished int64
	// Nodes is empty for a job that had finished before this attempt.
	Nodes map[planner.Node]NodeDetail
}

// NodeDetail describes one node of a plan.
type NodeDetail struct {
	// Rows is its output in this attempt, and Time what all goroutines have spent on that.
	Rows int64
	Time time.Duration
	// Source is set for a scan, and Join for a temporal join.
	Source *SourceDetail
	Join   *JoinDetail
}

// JoinDetail describes a temporal join.
type JoinDetail struct {
	operator.JoinStats
	// Progress is what this attempt has added to the counts.
	Progress operator.JoinCounts
	Hold     operator.Hold
	Parked   int64
	// Waited is how long ago the oldest fact in its queue was seen.
	Waited time.Duration
}

// SourceDetail describes a scan.
type SourceDetail struct {
	// Watermark is vector.NoTime if there is none, as in a partition.
	Watermark int64
	// Staleness is how long ago a dimension was last current, or negative if it has not been or is none.
	Staleness  time.Duration
	Partitions []PartitionDetail
}

// PartitionDetail describes one partition of a scan.
type PartitionDetail struct {
	Name  string
	State PartitionState
	// End is negative until the source has named one.
	Position, End, Watermark int64
}

// Lag returns how many offsets lie before the end.
func (p PartitionDetail) Lag() int64 { return max(0, p.End-p.Position) }

// PartitionState is the state of a partition, as asof.sources shows it.
type PartitionState string

// The states of a partition.
const (
	PartitionUnknown     PartitionState = "unknown"
	PartitionBehind      PartitionState = "behind"
	PartitionCaughtUp    PartitionState = "caught up"
	PartitionIdle        PartitionState = "idle"
	PartitionEnded       PartitionState = "ended"
	PartitionUncommitted PartitionState = "uncommitted"
	PartitionStuck       PartitionState = "stuck"
)

// Detail returns how each part of the job stands, or how it stood when Run returned.
func (j *Job) Detail(ctx context.Context) (detail Detail, err error) {
	if err = j.call(ctx, func() { detail = j.detail(j.status(), false) }); errors.Is(err, ErrOver) {
		return j.detail(j.final(), true), nil
	}
	return detail, err
}

// detail touches no operator, and so may be called by any goroutine once the job is over.
func (j *Job) detail(status Status, over bool) Detail {
	now, c, began := operator.Now(), j.counts, j.began
	d := Detail{
		Status: status, Nodes: make(map[planner.Node]NodeDetail, len(j.nodes)),
		Checkpoints: j.checkpoints.successes, FailedCheckpoints: j.checkpoints.failures,
		Progress: Counts{
			Read: c.Read - began.Read, Emitted: c.Emitted - began.Emitted, Filtered: c.Filtered - began.Filtered,
			Unmatched: c.Unmatched - began.Unmatched, DeadLetters: c.DeadLetters - began.DeadLetters,
			Skipped: c.Skipped - began.Skipped, Late: c.Late - began.Late,
		},
	}
	if j.sink != nil {
		d.Unpublished = j.sink.outbox.size.Load()
	}
	for _, n := range j.nodes {
		node := NodeDetail{Rows: n.meter.rows.Load(), Time: time.Duration(n.meter.nanos.Load())}
		switch plan := n.node.(type) {
		case *planner.Scan:
			node.Source = n.stage.source.detail(now, over)
			if i := slices.Index(j.sources, n.stage.source); over && j.failure != nil && !n.stage.source.shared && i < len(j.checkpoints.positions) {
				node.Source.rewind(j.checkpoints.positions[i])
			}
		case *planner.TemporalJoin:
			node.Join = joinDetail(statsOf(status, plan.ID), statsOf(began, plan.ID))
			if s := n.stage.status; !over {
				if node.Join.Hold, node.Join.Parked = s.Hold, s.Parked; s.Oldest != 0 {
					node.Join.Waited = time.Duration(now - s.Oldest)
				}
			}
		}
		d.Nodes[n.node] = node
	}
	return d
}

// noteBeginning takes a job as it starts to run, when it stands at its checkpoint.
func (j *Job) noteBeginning() {
	j.began = j.status()
	j.checkpoints.counts, j.checkpoints.positions = j.began.Counts, nil
	for _, s := range j.sources {
		j.checkpoints.positions = append(j.checkpoints.positions, s.positions())
	}
}

// rewind goes back to earlier positions, which are those of the first partitions.
func (d *SourceDetail) rewind(to []connector.Partition) {
	d.Partitions = d.Partitions[:len(to)]
	for i, p := range to {
		if d.Partitions[i].Position = p.Offset; !p.Ended() {
			d.Partitions[i].State = PartitionUnknown
		}
	}
}

func statsOf(status Status, id string) operator.JoinStats {
	if i := slices.IndexFunc(status.Joins, func(s operator.JoinStats) bool { return s.ID == id }); i >= 0 {
		return status.Joins[i]
	}
	return operator.JoinStats{}
}

func joinDetail(now, began operator.JoinStats) *JoinDetail {
	return &JoinDetail{JoinStats: now, Progress: operator.JoinCounts{
		Hits: now.Hits - began.Hits, NullKey: now.NullKey - began.NullKey, NullTime: now.NullTime - began.NullTime,
		NoVersion: now.NoVersion - began.NoVersion, FailedCondition: now.FailedCondition - began.FailedCondition,
		LateVersions: now.LateVersions - began.LateVersions,
	}}
}

// detail names no end for a job that is over, since nothing keeps that fresh.
func (t *tracker) detail(now operator.Moment, over bool) *SourceDetail {
	d := &SourceDetail{Watermark: t.watermark, Staleness: -1, Partitions: make([]PartitionDetail, len(t.partitions))}
	if t.dimension && t.ended() {
		d.Staleness = 0
	} else if t.current != 0 {
		d.Staleness = time.Duration(now - t.current)
	}
	index := make(map[string]int, len(t.partitions))
	for i, p := range t.partitions {
		index[p.Name] = i
		d.Partitions[i] = PartitionDetail{Name: p.Name, State: PartitionUnknown, Position: p.Offset, End: p.Stop, Watermark: p.watermark}
		if p.Ended() {
			d.Partitions[i].State = PartitionEnded
		} else if p.Stop >= 0 && !over && t.outage.err == nil {
			d.Partitions[i].State = PartitionBehind
		}
	}
	for _, end := range t.latest {
		p, shown := t.byName[end.Start.Name], &d.Partitions[index[end.Start.Name]]
		if p.Ended() || over {
			continue
		}
		switch shown.End = p.Offset + p.behind(end.Offset); {
		case t.unanswered:
			shown.State = PartitionUnknown
		case end.Failing != nil && shown.Lag() > 0:
			shown.State = PartitionStuck
		case end.Uncommitted:
			shown.State = PartitionUncommitted
		case shown.Lag() > 0:
			shown.State = PartitionBehind
		case p.idle:
			shown.State = PartitionIdle
		default:
			shown.State = PartitionCaughtUp
		}
	}
	return d
}
