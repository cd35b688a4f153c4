package file

import (
	"context"
	"time"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// source reads files: with a reader those that are there when it starts, or with
// a follower all that ever come.
type source struct{ *table }

var (
	_ connector.Polling    = (*source)(nil)
	_ connector.Explaining = (*follower)(nil)
)

// inspectedAtStart is how many files Start looks into, so that a wrong option
// fails the statement and not the job.
const inspectedAtStart = 16

func (s *source) Stream() types.Stream { return s.binding.Stream() }

// PollInterval says how often the job should ask for the ends unprompted.
func (s *source) PollInterval() time.Duration {
	if s.follow == nil {
		return 0
	}
	return s.follow.interval
}

func (s *source) follows(spec connector.ReadSpec) bool { return s.follow != nil && !spec.Bounded }

func (s *source) Start(ctx context.Context, spec connector.ReadSpec) ([]connector.Partition, error) {
	files, err := s.list(ctx)
	if err != nil {
		return nil, err
	}
	if _, patterns := s.splitPath(); len(files) == 0 && len(patterns) > 0 && s.follow == nil {
		return nil, sqlerr.New(sqlerr.UndefinedFile, "no file matches the path %q", s.path)
	}
	for _, f := range files[:min(len(files), inspectedAtStart)] {
		if err := s.inspect(ctx, spec, f.name); err != nil && !isMissing(err) {
			return nil, err
		}
	}
	if s.follows(spec) {
		return []connector.Partition{{Name: s.path, Stop: connector.Unbounded, Identity: ledgerMark}}, nil
	}
	partitions := make([]connector.Partition, 0, len(files))
	for _, f := range files {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		in, err := s.openWhole(f.name)
		if err != nil {
			return nil, err
		}
		in.Close()
		partitions = append(partitions, connector.Partition{Name: f.name, Stop: in.size, Identity: identity(in.sample, position{})})
	}
	return partitions, nil
}

// openWhole opens a file to be read to its present length.
func (t *table) openWhole(name string) (*input, error) {
	in, err := t.open(name)
	if err != nil {
		return nil, err
	}
	if err := in.cutAt(in.size); err != nil {
		in.Close()
		return nil, err
	}
	return in, nil
}

// inspect fails if a file's layout cannot be worked out.
func (s *source) inspect(ctx context.Context, spec connector.ReadSpec, name string) error {
	cutter, err := s.newCutter(spec)
	if err != nil {
		return err
	}
	in, err := s.openWhole(name)
	if err != nil {
		return err
	}
	c := &cursor{cutter: cutter}
	if err := c.open(in); err != nil {
		return err
	}
	defer c.close()
	k, err := c.inspect(ctx)
	if k != nil {
		k.Release()
	}
	return err
}

func (s *source) Open(spec connector.ReadSpec, from []connector.Partition) (connector.Reader, error) {
	cutter, err := s.newCutter(spec)
	if err != nil {
		return nil, err
	}
	if followed := len(from) == 1 && from[0].Stop == connector.Unbounded; followed != s.follows(spec) {
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "option '%s' cannot be added or removed once a job has read %q", monitorInterval.Key, s.path).
			Hint("Drop the job and create it again.")
	}
	if s.follows(spec) {
		return newFollower(cutter, from[0])
	}
	return newReader(cutter, from)
}
