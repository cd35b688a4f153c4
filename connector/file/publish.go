package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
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
	info, err := os.Lstat(w.path(name))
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
		if err := os.Rename(w.path(o.staged), w.path(o.final)); err != nil {
			if published, _ = w.isPublished(o); !published {
				return failed("publish", w.path(o.final), err)
			}
		}
	}
	w.mu.Lock()
	delete(w.unfinished, o.staged)
	w.mu.Unlock()
	return syncDirectory(w.dir)
}

// Recover lists the directory before it checks the claim. A later process stages
// nothing until it has claimed the job, so none of its files can be in a listing
// that this one goes on to clean.
func (w *writer) Recover(ctx context.Context, r connector.Recovery) (published uint64, err error) {
	entries, err := os.ReadDir(w.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, failed("list directory", w.sink.path, err)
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
		if err != nil {
			return 0, err
		}
		if held[o.staged] = true; done && out.Epoch == published+1 {
			published++
		}
	}
	for _, entry := range entries {
		rest, ours := strings.CutPrefix(entry.Name(), w.stagedPrefix())
		if ours && !r.Settling && strings.HasSuffix(rest, stagedSuffix) && !strings.HasPrefix(rest, w.id) && !held[entry.Name()] {
			if err := os.Remove(w.path(entry.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return 0, failed("remove", w.path(entry.Name()), err)
			}
		}
	}
	if published > r.Confirmed {
		// The writer that renamed them may have died before it synced.
		err = syncDirectory(w.dir)
	}
	return published, err
}
