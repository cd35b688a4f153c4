package engine

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// JobReport is all that can be seen of a job from outside. It holds no secret.
type JobReport struct {
	JobStatus
	// Unanswered is set if the job did not say in time how it stands, so that its counts are old.
	Unanswered bool
	// Unreachable is set while LastError is an outage that goes on.
	Unreachable bool
	// Detail is empty until the job has run in this process. Its WaitingFor and Outage, which are not masked, are left out.
	Detail exec.Detail
	// Plan lists the job's nodes. Their rows go to Target through Connector, or if that is empty, are kept as a view.
	Plan              []planner.Entry
	Target, Connector string
	// Checkpoints are those retained, oldest first.
	Checkpoints []checkpoint.Info
}

// JobStates lists the states that a job can be in.
func JobStates() []string {
	return []string{string(starting), string(running), string(paused), string(restarting), string(failed), string(ended), string(stopped)}
}

// Reports describes every job. One that is still in a step when ctx ends is described without its attempt.
func (e *Engine) Reports(ctx context.Context) []JobReport {
	jobs := e.catalog.Load().jobs()
	reports := make([]JobReport, len(jobs))
	var asking sync.WaitGroup
	for i, j := range jobs {
		asking.Go(func() { reports[i] = j.report(ctx) })
	}
	asking.Wait()
	return reports
}

func (j *job) report(ctx context.Context) JobReport {
	now, mask := j.now(), j.engine.secrets.Text
	r := JobReport{Plan: j.plan.Outline(), Target: j.name}
	if target := j.plan.Target; target != nil {
		r.Target, r.Connector = target.Name, target.Connector
	}
	attempt := exec.Status{Counts: now.counts}
	if now.attempt != nil {
		var err error
		if r.Detail, err = now.attempt.Detail(ctx); err != nil {
			r.Unanswered, r.Detail.Counts = true, now.counts
			r.Detail.WaitingFor = "a step that is taking long"
		}
		attempt = r.Detail.Status
		r.Detail.WaitingFor, r.Detail.Outage = "", nil
	}
	r.JobStatus, r.Unreachable = j.describe(now, attempt), attempt.Outage != nil
	for _, node := range r.Detail.Nodes {
		if node.Source != nil {
			for i, p := range node.Source.Partitions {
				node.Source.Partitions[i].Name = mask(p.Name)
			}
		}
	}
	j.withSeries(func(series *checkpoint.Series) { r.Checkpoints = series.Retained() })
	return r
}

// LatestDeadLetters returns up to count of a job's dead letters, the newest
// first, with at most size bytes of each payload.
func (e *Engine) LatestDeadLetters(ctx context.Context, name string, count, size int) (letters []exec.DeadLetter, err error) {
	jobs := e.catalog.Load().jobs()
	i := slices.IndexFunc(jobs, func(j *job) bool { return j.name == name })
	if i < 0 {
		return nil, sqlerr.New(sqlerr.UndefinedObject, "job %q does not exist", name)
	}
	snapshot, err := jobs[i].snapshot(ctx)
	if err != nil {
		return nil, e.secrets.Error(err)
	}
	defer snapshot.Release()
	last, err := exec.LastDeadLetter(snapshot)
	if err == nil {
		err = exec.ScanDeadLetters(snapshot, max(jobs[i].asked().purged, last-min(last, uint64(count))), func(l exec.DeadLetter) error {
			l.Reason, l.Payload = e.secrets.Text(l.Reason), bytes.Clone(l.Payload[:min(size, len(l.Payload))])
			letters = append(letters, l)
			return nil
		})
	}
	if err != nil {
		return nil, e.secrets.Error(err)
	}
	slices.Reverse(letters)
	return letters, nil
}

var sourcesView = systemView{
	columns: slices.Concat(
		columnsOf(types.Text, "job", "id", "source", "partition", "state"),
		columnsOf(types.Int8, "position", "end_position", "lag"), columnsOf(types.Timestamptz, "watermark")),
	rows: sourceRows,
}

func sourceRows(ctx context.Context, _ *Session, c *catalog, emit func(...types.Value) error) error {
	for _, j := range c.jobs() {
		nodes := j.report(ctx).Detail.Nodes
		for _, scan := range j.plan.Scans() {
			source := nodes[scan].Source
			if source == nil {
				continue
			}
			for _, p := range source.Partitions {
				err := emit(append(texts(j.name, scan.ID, scan.Table.Name, p.Name, string(p.State)),
					types.Value{Int: p.Position}, types.Value{Int: p.End, Null: p.End < 0}, types.Value{Int: p.Lag(), Null: p.End < 0},
					types.Value{Int: p.Watermark, Null: p.Watermark == vector.NoTime})...)
				if err != nil {
					return err
				}
			}
		}
	}
	return context.Cause(ctx)
}
