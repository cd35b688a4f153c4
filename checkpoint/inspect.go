package checkpoint

import (
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/sql/sqlerr"
)

// rereads is how often a series is looked at again because its writer has moved on.
const rereads = 20

// Description is what a checkpoint or a savepoint holds.
type Description struct {
	Info
	// Series is its folder under the location that was given, such as "jobs/7", or "" for that one itself.
	Series    string
	Savepoint bool
	Run       string
	Parts     []Part
	Confirmed uint64
	// Epochs lists those of its outbox.
	Epochs []uint64
	// Files has the location of every file that it needs, the manifest first.
	Files []string
}

// Inspect describes the retained checkpoints at a location, each series' oldest
// first. The location is one that Import takes, or a folder of such, as a
// checkpoint directory is. It reads no state and writes nothing. If some cannot
// be read it returns the others, and an error that joins one for each fault.
func Inspect(ctx context.Context, location string, o storage.Options) ([]Description, error) {
	s := &survey{}
	err := s.run(ctx, location, o)
	return s.found, err
}

// Verified counts what Verify has found sound.
type Verified struct {
	Checkpoints, Files int
	Bytes              int64
	// Faults has an error for each file that is damaged, missing or out of reach.
	Faults []error
}

// Verify reads every file of the checkpoints that Inspect lists, and checks it
// as a restore would. Its error joins the faults. A writer may be running.
func Verify(ctx context.Context, location string, o storage.Options) (Verified, error) {
	s := &survey{sound: map[string]int64{}}
	err := s.run(ctx, location, o)
	v := Verified{Checkpoints: len(s.found), Faults: s.faults}
	counted := map[string]bool{}
	for _, d := range s.found {
		for _, file := range d.Files {
			if !counted[file] {
				counted[file], v.Files, v.Bytes = true, v.Files+1, v.Bytes+s.sound[file]
			}
		}
	}
	return v, err
}

// survey walks the checkpoints under a location.
type survey struct {
	found  []Description
	faults []error
	// sound has the size of each file that has been checked. If it is nil, none is.
	sound map[string]int64
}

func (s *survey) run(ctx context.Context, location string, o storage.Options) error {
	f, name, err := locateManifest(location, o)
	f = f.readOnly()
	switch {
	case err != nil:
		s.fail(err)
	case name != "":
		s.chain(ctx, f, name, false)
	default:
		if s.walk(ctx, f, 2); len(s.found)+len(s.faults) == 0 {
			s.fail(f.holdsNothing())
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return errors.Join(s.faults...)
}

// fail records a fault once, though several checkpoints may share its file.
func (s *survey) fail(err error) {
	if !slices.ContainsFunc(s.faults, func(known error) bool { return known.Error() == err.Error() }) {
		s.faults = append(s.faults, err)
	}
}

// walk surveys a series or a savepoint, or else the folders under f, down to a depth.
func (s *survey) walk(ctx context.Context, f folder, depth int) {
	name, err := f.lastManifest(ctx)
	if err == nil && name != "" {
		s.series(ctx, f, name)
		return
	}
	var names []string
	if err == nil && depth > 0 {
		names, err = f.list(ctx, "")
	}
	if err != nil {
		s.fail(err)
	}
	for _, name := range names {
		if !strings.HasPrefix(name, ".") {
			sub := f
			sub.name = path.Join(f.name, name)
			s.walk(ctx, sub, depth-1)
		}
	}
	in := func(name string) bool {
		return slices.ContainsFunc(s.found, func(d Description) bool { return strings.HasPrefix(d.Series+"/", f.path(name)+"/") })
	}
	if len(s.faults) == 0 && in(JobsFolder) && !in(TablesName) {
		s.fail(sqlerr.New(sqlerr.UndefinedFile, "%s holds the checkpoints of jobs, but the catalog in %s is missing",
			f.locate(JobsFolder), f.locate(TablesName)))
	}
}

// series surveys the last manifest and those that it retains. A fault counts
// only if no writer has moved on meanwhile, and so perhaps cleaned the file.
func (s *survey) series(ctx context.Context, f folder, name string) {
	found, faults := len(s.found), len(s.faults)
	for attempt := 1; ; attempt++ {
		if s.chain(ctx, f, name, true); len(s.faults) == faults || attempt == rereads {
			return
		}
		now, err := f.lastManifest(ctx)
		if err != nil || now == name {
			return
		}
		if s.found, s.faults, name = s.found[:found], s.faults[:faults], now; now == "" {
			return
		}
	}
}

func (s *survey) chain(ctx context.Context, f folder, name string, older bool) {
	f, c, err := f.loadNamed(ctx, name)
	if err != nil {
		s.fail(err)
		return
	}
	chain := []*checkpoint{c}
	for kept := c.kept; older && len(chain) < kept && c.parent.name != ""; chain = append(chain, c) {
		if c, err = f.loadPinned(ctx, c.parent); err != nil {
			s.fail(err)
			break
		}
	}
	for _, c := range slices.Backward(chain) {
		if s.check(ctx, f, c) && c.exists {
			s.found = append(s.found, f.description(c))
		}
	}
}

// check reports whether the files of c are sound, or need not be checked.
func (s *survey) check(ctx context.Context, f folder, c *checkpoint) bool {
	if s.sound == nil {
		return true
	}
	var refs []ref
	c.refs(func(r ref) {
		if _, known := s.sound[f.locate(r.name)]; !known {
			refs = append(refs, r)
		}
	})
	sizes, errs := make([]int64, len(refs)), make([]error, len(refs))
	var group errgroup.Group
	group.SetLimit(transfers)
	for i, r := range refs {
		group.Go(func() error {
			sizes[i], errs[i] = f.getStream(ctx, r, io.Discard)
			return errs[i]
		})
	}
	sound := group.Wait() == nil
	for i, r := range refs {
		if errs[i] != nil {
			s.fail(errs[i])
		} else {
			s.sound[f.locate(r.name)] = sizes[i] + envelopeSize
		}
	}
	return sound
}

func (f folder) description(c *checkpoint) Description {
	d := Description{
		Info: f.info(c), Series: f.name, Savepoint: c.self.name == savepointManifest,
		Run: c.run, Parts: c.partData, Confirmed: c.confirmed,
	}
	for _, o := range c.outbox {
		d.Epochs = append(d.Epochs, o.epoch)
	}
	for _, name := range c.names() {
		d.Files = append(d.Files, f.locate(name))
	}
	return d
}
