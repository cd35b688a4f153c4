package file

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// maxOpenFiles stay open between their turns. Any others are opened for each.
const maxOpenFiles = 32

// reader reads files whose lengths Start has fixed. Each is a partition, named by
// its path. Its offsets are bytes of the file, and only tell how far it is read:
// the position in its text is in the identity.
type reader struct {
	ends []connector.End
	// inTurns is unset if the files are one log, to be read in the order of their names.
	inTurns bool

	waiting   []*part // the unfinished files, the next first
	openFiles int
}

// part is one file of a reader.
type part struct {
	cursor
	partition connector.Partition
	sample    uint64
}

const (
	identityVersion = 2
	identityForm    = "2:%x:%d:%d:%d:%d"
)

func identity(sample uint64, at position) string {
	return fmt.Sprintf(identityForm, sample, at.offset, at.lines, at.head, at.skip)
}

func newReader(cutter *cutter, from []connector.Partition) (connector.Reader, error) {
	r := &reader{inTurns: cutter.binding.Stream() == types.AppendOnly}
	for _, p := range slices.SortedFunc(slices.Values(from), func(a, b connector.Partition) int { return strings.Compare(a.Name, b.Name) }) {
		if r.ends = append(r.ends, connector.End{Start: p, Offset: p.Stop}); p.Ended() {
			continue
		}
		what := fmt.Sprintf("the position in file %q", p.Name)
		if err := codec.CheckTextVersion(what, p.Identity, identityVersion); err != nil {
			return nil, err
		}
		f := &part{cursor: cursor{cutter: cutter}, partition: p}
		_, err := fmt.Sscanf(p.Identity, identityForm, &f.sample, &f.offset, &f.lines, &f.head, &f.skip)
		if err != nil || f.offset < 0 || f.head < 0 || f.head > largestHead {
			return nil, sqlerr.New(sqlerr.DataCorrupted, "%s is damaged", what)
		}
		r.waiting = append(r.waiting, f)
	}
	return r, nil
}

// Ends needs no new listing, since the files and their ends were fixed by Start.
func (r *reader) Ends(context.Context) ([]connector.End, error) { return slices.Clone(r.ends), nil }

func (r *reader) Commit([]connector.Partition) {}

func (r *reader) Close() {
	for _, f := range r.waiting {
		f.close()
	}
}

func (f *part) reopen() error {
	in, err := f.table.open(f.partition.Name)
	if err != nil {
		return err
	}
	if err = in.cutAt(f.partition.Stop); err == nil && in.sample != f.sample {
		err = changed(in.path, "replaced")
	}
	if err != nil {
		in.Close()
		return err
	}
	return f.open(in)
}

func (r *reader) Read(ctx context.Context) (connector.Chunk, error) {
	if len(r.waiting) == 0 {
		<-ctx.Done()
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	f := r.waiting[0]
	if f.text == nil {
		if err := f.reopen(); err != nil {
			return nil, err
		}
		r.openFiles++
	}
	k, err := f.next(ctx)
	if err != nil {
		return nil, err
	}
	p := &f.partition
	p.Identity, p.Offset = identity(f.sample, f.position), max(p.Offset, min(f.text.progress(f.offset), p.Stop-1))
	tooMany := r.openFiles > maxOpenFiles
	// To open a stream again is to read it again, so one that cannot stay open keeps its turn.
	keepsTurn := !r.inTurns || tooMany && f.text.stream != nil
	if f.done || tooMany && !keepsTurn {
		f.close()
		r.openFiles--
	}
	if f.done {
		p.Offset, r.waiting[0], r.waiting = p.Stop, nil, r.waiting[1:]
	} else if !keepsTurn {
		r.waiting = append(r.waiting[1:], f)
	}
	k.after = *p
	return k, nil
}
