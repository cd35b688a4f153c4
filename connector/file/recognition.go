package file

import (
	"context"
	"errors"
	"fmt"

	"github.com/asofdb/asof/sql/sqlerr"
)

// A file is known by its name, or after a rename by its inode, and in both cases
// only if it still starts with the bytes that were read.

// checkedWhole is the size up to which a file is checked whole each time it grows.
const checkedWhole = 1 << 20

var errReplaced = fmt.Errorf("%w", errChanged)

// begin sets the cursor and the entry of a visit. If there is nothing to read, or
// first a loss to report, it returns a chunk, and whether that ends the visit.
func (f *follower) begin(ctx context.Context, v visit) (k *chunk, done bool, err error) {
	if v.missing {
		if e := v.about; e.name == v.name && e.stage != gone {
			return f.lose(e, "removed", false), true, nil
		}
		return f.empty(v.name), true, nil
	}
	in, err := f.find(ctx, v.listed)
	if isMissing(err) {
		return f.vanished(v.listed), true, nil
	} else if err != nil {
		return nil, false, err
	}
	e, k, err := f.recognise(ctx, in)
	if k == nil && err == nil {
		err = f.extend(ctx, e, in)
	}
	if k != nil || err != nil {
		in.Close()
		return k, false, err
	}
	if e.stage != reading {
		in.Close()
		return f.empty(in.path), true, nil
	}
	c := &cursor{cutter: f.cutter, position: e.position}
	if err := c.open(in); err != nil {
		return nil, false, err
	}
	f.cursor, f.entry = c, e
	return nil, false, nil
}

// find opens a file that was listed, wherever it is now, or else what has taken its place.
func (f *follower) find(ctx context.Context, file listed) (*input, error) {
	in, err := f.open(file.name)
	if isMissing(err) || err == nil && in.inode != file.inode {
		if moved := f.openMoved(ctx, file); moved != nil {
			if in != nil {
				in.Close()
			}
			in, err = moved, nil
		}
	}
	if err == nil && in.inode == file.inode && in.size > file.size {
		in.size, in.modified = file.size, file.modified
	}
	return in, err
}

// openMoved returns the file under its new name, or nil if it has none.
func (f *follower) openMoved(ctx context.Context, file listed) *input {
	f.mu.Lock()
	stale := f.latest[file.name].inode == file.inode
	f.mu.Unlock()
	if stale {
		if _, err := f.refresh(ctx, 0); err != nil {
			return nil
		}
	}
	f.mu.Lock()
	latest := f.latest
	f.mu.Unlock()
	for name, now := range latest {
		if name != file.name && now.follows(file.version) {
			in, _ := f.open(name)
			return in
		}
	}
	return nil
}

// follows reports whether v can be the same file as before, as it was or added to.
// An inode alone does not tell, since that of a removed file is soon given to another.
func (v version) follows(before version) bool {
	return v == before || v.inode == before.inode && v.size > before.size
}

// recognise returns the entry of a file, which is new if the file is. If the file
// has taken the place of one that was not read to its end, it returns a chunk that says so.
func (f *follower) recognise(ctx context.Context, in *input) (*entry, *chunk, error) {
	f.mu.Lock()
	named, moved := f.ledger.byName[in.path], f.ledger.byInode[in.inode]
	f.mu.Unlock()
	if moved == named || moved != nil && !f.mayHaveMoved(moved, in) {
		moved = nil
	}
	var found *entry
	for _, e := range []*entry{moved, named} {
		if e == nil || found != nil {
			continue
		}
		if same, err := in.continues(ctx, e); err != nil {
			return nil, nil, err
		} else if same {
			found = e
		}
	}
	if named != nil && found != named {
		if k, err := f.displace(ctx, named, in, found != nil); k != nil || err != nil {
			return nil, k, err
		}
	}
	if found == nil {
		found = new(entry)
	}
	return found, nil, nil
}

func (f *follower) mayHaveMoved(e *entry, in *input) bool {
	if e.stage == gone {
		return in.checked == e.version
	}
	_, info, err := f.stat(e.name)
	return in.checked.follows(e.version) && (err != nil || versionOf(info).inode != e.inode)
}

// continues reports whether the file starts with the bytes that e describes.
func (in *input) continues(ctx context.Context, e *entry) (bool, error) {
	if in.checked == e.version || in.checked.size < e.size {
		return in.checked == e.version, nil
	}
	if in.checked.follows(e.version) && e.size > checkedWhole {
		sample, err := in.digest(e.size)
		return sample == e.sample, err
	}
	sum, err := in.checksum(ctx.Err, 0, 0, e.size)
	return sum == e.checksum, err
}

// displace deals with an entry whose name now leads to another file, which is known if it was renamed to that.
func (f *follower) displace(ctx context.Context, e *entry, by *input, known bool) (*chunk, error) {
	if by.inode != e.inode {
		if in := f.openMoved(ctx, listed{e.name, e.version}); in != nil {
			defer in.Close()
			if same, err := in.continues(ctx, e); err != nil {
				return nil, err
			} else if same {
				return f.rename(ctx, e, in)
			}
		}
	}
	if !known && !f.follow.rereads && e.offset > 0 {
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "file %q was replaced or truncated %w", e.name, errReplaced).
			Hint("To have it read as a new file, give it a new name and resume the job, or set '%s' = 'reread'.", replacedFiles.Key)
	}
	if k := f.lose(e, "replaced", false); k.reject != nil {
		return k, nil
	}
	return nil, nil
}

// rename gives e the name at which its file has been found. Rotated logs move up in a chain.
func (f *follower) rename(ctx context.Context, e *entry, in *input) (*chunk, error) {
	f.mu.Lock()
	next := f.ledger.byName[in.path]
	f.mu.Unlock()
	f.update(e, func() { e.name = in.path })
	if next == nil {
		return nil, nil
	}
	return f.displace(ctx, next, in, true)
}

// extend makes e describe as much of in as is to be read.
func (f *follower) extend(ctx context.Context, e *entry, in *input) error {
	if in.size < e.size {
		in.size, in.modified = e.size, e.modified // An earlier visit went further than this one's listing.
	}
	if err := in.cutAt(in.size); err != nil {
		return err
	}
	sum, err := in.checksum(ctx.Err, e.checksum, e.size, in.size)
	if err = errors.Join(err, in.confirm()); err != nil {
		return err
	}
	f.update(e, func() {
		if e.number == 0 {
			e.number = f.ledger.newNumber()
		}
		if e.stage != drained || in.size > e.size {
			e.stage = reading
		}
		e.name, e.version, e.sample, e.checksum = in.path, in.version, in.sample, sum
	})
	return nil
}

// vanished returns the chunk for a file that was listed and can no longer be found.
func (f *follower) vanished(file listed) *chunk {
	f.mu.Lock()
	e := f.ledger.byName[file.name]
	f.mu.Unlock()
	if e != nil {
		return f.lose(e, "removed", file.size > e.size)
	}
	k := f.empty(file.name)
	if file.size > 0 {
		k.refuse(nil, lost(file.name, "removed"))
	}
	return k
}

// lose marks e as gone. Its chunk has a bad record if any of the file was not read.
func (f *follower) lose(e *entry, how string, grew bool) *chunk {
	k := f.empty(e.name)
	if k.start, k.line = e.offset, e.lines+1; grew || e.stage != drained {
		k.refuse(nil, lost(e.name, how))
	}
	f.update(e, func() { e.stage = gone })
	return k
}

func lost(name, how string) error {
	return sqlerr.New(sqlerr.UndefinedFile, "file %q was %s before it was read to its end", name, how)
}

// empty returns a chunk of no records.
func (f *follower) empty(name string) *chunk {
	return &chunk{buffer: new(buffer), decoder: f.decoder, in: &input{path: name}, line: 1}
}
