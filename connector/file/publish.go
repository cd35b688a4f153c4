package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// output is an epoch's file, under both of its names.
type output struct {
	staged, final string
	size          int64
}

func (w *writer) decode(out connector.Output) (output, error) {
	d := codec.NewDecoder("a file sink's output", out.Data)
	d.Version(outputVersion)
	o := output{staged: d.Text(), size: d.Int(), final: fmt.Sprintf("part-%s-%010d.%s", w.run, out.Epoch, w.sink.format)}
	if !strings.HasPrefix(o.staged, w.stagedPrefix()) || strings.ContainsRune(o.staged, '/') {
		d.Fail("it names no staged file of this run")
	}
	return o, d.Finish()
}

// isPublished fails unless the output is whole and under exactly one of its
// names. It holds up against a rename by another process at any moment.
func (w *writer) isPublished(o output) (bool, error) {
	taken, err := w.sizeOf(o.final)
	if err != nil {
		return false, err
	}
	staged, err := w.sizeOf(o.staged)
	switch {
	case err != nil:
		return false, err
	case staged >= 0 && taken >= 0:
		return false, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "cannot publish %q: %q is there already", w.path(o.staged), o.final).
			Hint("Move that file out of the directory, and resume the job.")
	case staged == o.size:
		return false, nil
	case staged >= 0:
		return false, sqlerr.New(sqlerr.DataCorrupted, "staged file %q has %d bytes, but %d were written", w.path(o.staged), staged, o.size)
	}
	if final, err := w.sizeOf(o.final); err != nil || final >= 0 {
		return err == nil, err
	}
	return false, sqlerr.New(sqlerr.UndefinedFile, "staged file %q is gone, and was not published as %q", w.path(o.staged), o.final).
		Hint("A checkpoint counts its rows as written. Put either file back and resume the job, or create the job again.")
}

// sizeOf returns -1 for a file that is not there.
func (w *writer) sizeOf(name string) (int64, error) {
	info, err := w.sink.disk.Stat(w.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return -1, nil
	} else if err != nil {
		return 0, failed("look for", w.path(name), err)
	}
	return info.Size(), nil
}

func (w *writer) Publish(_ context.Context, out connector.Output) error {
	o, err := w.decode(out)
	if err != nil {
		return err
	}
	published, err := w.isPublished(o)
	if err != nil {
		return err
	}
	if !published {
		if err := w.sink.disk.Rename(w.path(o.staged), w.path(o.final)); err != nil {
			if published, _ = w.isPublished(o); !published {
				return failed("publish", w.path(o.final), err)
			}
		}
	}
	w.mu.Lock()
	delete(w.unfinished, o.staged)
	w.mu.Unlock()
	return syncDirectory(w.sink.disk, w.dir)
}

// Recover lists the directory before it checks the claim. A later process stages
// nothing until it has claimed the job, so none of its files can be in a listing
// that this one goes on to clean.
func (w *writer) Recover(ctx context.Context, r connector.Recovery) (published uint64, err error) {
	staged, err := w.listStaged()
	if err != nil {
		return 0, err
	}
	if r.CheckClaim != nil {
		if err := r.CheckClaim(ctx); err != nil {
			return 0, err
		}
	}
	published, held := r.Confirmed, map[string]bool{}
	for _, out := range r.Pending {
		o, err := w.decode(out)
		if err != nil {
			return 0, err
		}
		done, err := w.isPublished(o)
		if r.Settling && err != nil && sqlerr.From(err).Code == sqlerr.UndefinedFile {
			// The checkpoint may be old, and its files long since taken by their reader.
			w.sink.log().Warn("a file of the restored checkpoint is gone, and counts as published", "file", w.path(o.final))
			done, err = true, nil
		}
		if err != nil {
			return 0, err
		}
		if held[o.staged] = true; done && out.Epoch == published+1 {
			published++
		}
	}
	if !r.Settling {
		if err := w.remove(slices.DeleteFunc(staged, func(name string) bool { return held[name] })); err != nil {
			return 0, err
		}
	}
	if published > r.Confirmed {
		// The writer that renamed them may have died before it synced.
		if err = syncDirectory(w.sink.disk, w.dir); r.Settling && errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	return published, err
}

// Discard removes the staged files of a run that will never write again.
func (s *sink) Discard(_ context.Context, spec connector.WriteSpec) error {
	w, err := s.newWriter(spec)
	if err != nil {
		return err
	}
	staged, err := w.listStaged()
	if err != nil || len(staged) == 0 {
		return err
	}
	if err := w.remove(staged); err != nil {
		return err
	}
	return syncDirectory(s.disk, w.dir)
}

// listStaged returns the names of the files that the run's other writers have staged.
func (w *writer) listStaged() ([]string, error) {
	names, err := w.sink.disk.List(w.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, failed("list directory", w.sink.path, err)
	}
	return slices.DeleteFunc(names, func(name string) bool {
		rest, ours := strings.CutPrefix(name, w.stagedPrefix())
		return !ours || !strings.HasSuffix(rest, stagedSuffix) || strings.HasPrefix(rest, w.id)
	}), nil
}

func (w *writer) remove(names []string) error {
	for _, name := range names {
		if err := w.sink.disk.Remove(w.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return failed("remove", w.path(name), err)
		}
	}
	return nil
}
