package exec

import (
	"context"
	"slices"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
)

// Group is what a job needs to be a member of the group that its settings name.
type Group struct {
	// Facts is the scan whose partitions are shared. Its source is connector.Grouping.
	Facts      string
	Definition []connector.Aspect
	// Mask hides secrets in a text that leaves the process.
	Mask func(string) string
}

const (
	groupID     = "group"
	groupFormat = 1
)

// membership is the part of a checkpoint that says that the positions of a scan
// are a group's. Its zero value is that of a job in no group.
type membership struct{ name, scan string }

func (*membership) Fingerprint() string { return "" }

func (m *membership) Save() []byte {
	var e codec.Encoder
	e.Uint(groupFormat)
	e.Text(m.name)
	e.Text(m.scan)
	return e.Data
}

// Restore keeps nothing, since the job's settings say where it belongs now.
func (*membership) Restore([]byte) error { return nil }

// savedMembership also returns the other parts.
func savedMembership(parts []checkpoint.Part) (m membership, others []checkpoint.Part, err error) {
	i := slices.IndexFunc(parts, func(p checkpoint.Part) bool { return p.ID == groupID })
	if i < 0 {
		return m, parts, nil
	}
	d := codec.NewDecoder("the job's group", parts[i].Data)
	d.Version(groupFormat)
	m = membership{name: d.Text(), scan: d.Text()}
	return m, slices.Delete(slices.Clone(parts), i, i+1), d.Finish()
}

func (j *Job) source(id string) *source {
	if i := slices.IndexFunc(j.sources, func(s *source) bool { return s.plan.ID == id }); i >= 0 {
		return j.sources[i]
	}
	return nil
}

// buildShare returns the sink to write to, which for a member is its group's.
func (j *Job) buildShare() (connector.Sink, error) {
	if j.spec.Group == nil {
		return j.spec.Sink, nil
	}
	facts, settings := j.source(j.spec.Group.Facts), j.spec.Settings
	sh := &share{membership: membership{config.Group.Get(settings), facts.plan.ID}, facts: facts, all: newTracker(false, facts.idleTimeout)}
	var err error
	sh.group, err = facts.input.Source.(connector.Grouping).Group(connector.GroupSpec{
		Name: sh.name, Timeout: config.GroupTimeout.Get(settings), Definition: j.spec.Group.Definition, Write: j.writeSpec(),
	}, j.spec.Sink)
	if err != nil {
		return nil, sh.named(err)
	}
	j.share, facts.shared = sh, true
	return groupSink{j.spec.Sink, sh.group}, j.claim(groupID, &sh.membership)
}

type groupSink struct {
	connector.Sink
	group connector.Group
}

func (s groupSink) Open(connector.WriteSpec) (connector.Writer, error) { return s.group.Writer(), nil }

// forget leaves a source with no partitions.
func (s *source) forget() {
	shared := s.shared
	s.tracker, s.sent = newTracker(false, s.idleTimeout), vector.NoTime
	s.shared = shared
}

// stand puts a source at positions that a group has kept.
func (s *source) stand(at []connector.Position) error {
	s.forget()
	for _, start := range at {
		p := s.partition(start.Partition)
		if p.watermark = start.Watermark; len(start.Shape) > 0 {
			d := codec.NewDecoder("the group's position in "+p.Name, start.Shape)
			if p.shape = restoreShape(d); d.Finish() != nil {
				return d.Err()
			}
		}
	}
	s.updateWatermark()
	return nil
}

func (j *Job) group() string {
	if j.share == nil {
		return ""
	}
	return j.share.name
}

// move takes the facts' positions from where the run called from had them to
// where this one keeps them: in a group, or in its own checkpoints.
func (j *Job) move(ctx context.Context, was membership, from string) error {
	left := j.source(was.scan)
	if left != nil && !left.started && was.name != j.group() {
		grouping, ok := left.input.Source.(connector.Grouping)
		if !ok {
			return mismatch("%q is not the table that group %q has read", left.plan.Table.Name, was.name)
		}
		at, err := grouping.Disband(ctx, was.name, from)
		if err == nil {
			err = left.stand(at)
		}
		if err != nil {
			return wrap(err, "cannot leave group %q", was.name)
		}
	}
	sh := j.share
	if sh == nil {
		return nil
	}
	for _, join := range j.joins() {
		if join.Stats().Waiting > 0 {
			return mismatch("the checkpoint holds facts that wait for a dimension, and only an offset can move into a group").
				Hint("CREATE OR REPLACE JOB and STOP JOB ... WITH SAVEPOINT let them out, on a job that runs.")
		}
	}
	stays := was == sh.membership
	if err := sh.group.Enter(ctx, sh.facts.standing(), !sh.facts.started && !stays); err != nil {
		return sh.named(err)
	}
	return nil
}

// checkMembership refuses to go on from a checkpoint under another group than it was made in.
func (j *Job) checkMembership(parts []checkpoint.Part) error {
	was, _, err := savedMembership(parts)
	now := config.Group.Get(j.spec.Settings)
	if err != nil || was.name == now {
		return err
	}
	return mismatch("the job was created with %s = '%s', and that is now '%s'", config.Group.Name(), was.name, now).
		Hint("Put the setting back, or move the job with CREATE OR REPLACE JOB.")
}

// shedFacts is called once a member is restored. Whatever its checkpoint says of facts is out of date.
func (j *Job) shedFacts() {
	if j.share != nil {
		j.share.facts.forget()
		j.counts.Read, j.counts.Waiting = j.counts.Read-j.counts.Waiting, 0
	}
}
