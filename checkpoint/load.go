package checkpoint

import (
	"bytes"
	"context"
	"slices"
)

// checkpoint is a manifest with the lists that it names read in. It never changes.
type checkpoint struct {
	manifest
	self         ref
	materialized materialization
	pages        []ref
	segments     []segment // those of the pages, then the recent ones
	partData     []Part
}

// refs calls fn with every object that c needs, its manifest first.
func (c *checkpoint) refs(fn func(ref)) {
	visit := func(r ref) {
		if r.name != "" {
			fn(r)
		}
	}
	visit(c.self)
	visit(c.base)
	for _, f := range c.materialized.files {
		visit(f.object)
	}
	for _, p := range c.pages {
		visit(p)
	}
	for _, s := range c.segments {
		visit(s.object)
	}
	for _, p := range c.parts {
		visit(p.object)
	}
	for _, o := range c.outbox {
		visit(o.object)
	}
}

func (c *checkpoint) names() (names []string) {
	c.refs(func(r ref) { names = append(names, r.name) })
	return names
}

func (f folder) loadPinned(ctx context.Context, r ref) (*checkpoint, error) {
	m, self, err := f.readManifest(ctx, r.name)
	if err == nil {
		err = f.pinned(r, self.digest)
	}
	if err != nil {
		return nil, err
	}
	return f.load(ctx, m, self)
}

func (f folder) readManifest(ctx context.Context, name string) (*manifest, ref, error) {
	data, version, sum, err := f.getNamed(ctx, name, kindManifest)
	if err != nil {
		return nil, ref{}, err
	}
	m, err := decodeManifest(f.describe(name), version, data)
	if err == nil && name != savepointManifest && numberedName(m.number, kindManifest) != name {
		err = f.damaged(name, "it was written under another number")
	}
	return m, ref{name, sum}, err
}

// load reads what a manifest names, but for the state's data and the outbox.
func (f folder) load(ctx context.Context, m *manifest, self ref) (*checkpoint, error) {
	c := &checkpoint{manifest: *m, self: self}
	if m.base.name != "" {
		data, err := f.get(ctx, m.base, kindBase)
		if err != nil {
			return nil, err
		}
		c.materialized.object, c.materialized.size = m.base, m.materializedBytes
		if c.materialized.base, err = decodeBase(f.describe(m.base.name), data); err != nil {
			return nil, err
		}
	}
	lists := [][]segment{m.recent}
	for r := m.page; r.name != ""; {
		data, err := f.get(ctx, r, kindPage)
		if err != nil {
			return nil, err
		}
		p, err := decodePage(f.describe(r.name), data)
		if err != nil {
			return nil, err
		}
		c.pages, lists, r = append(c.pages, r), append(lists, p.segments), p.previous
	}
	slices.Reverse(c.pages)
	slices.Reverse(lists)
	c.segments = slices.Concat(lists...)
	for _, p := range m.parts {
		data, err := f.getBlob(ctx, p.blob)
		if err != nil {
			return nil, err
		}
		c.partData = append(c.partData, Part{ID: p.id, Fingerprint: p.fingerprint, Data: data})
	}
	return c, nil
}

func (f folder) getBlob(ctx context.Context, b blob) ([]byte, error) {
	if b.object.name == "" {
		return bytes.Clone(b.inline), nil
	}
	return f.get(ctx, b.object, kindBlob)
}

// contents returns the caller's side of a checkpoint, in memory that the caller may keep.
func (f folder) contents(ctx context.Context, c *checkpoint) (*Contents, error) {
	if !c.exists {
		return nil, nil
	}
	contents := &Contents{Run: c.run, Parts: cloneParts(c.partData), Confirmed: c.confirmed}
	for _, o := range c.outbox {
		data, err := f.getBlob(ctx, o.blob)
		if err != nil {
			return nil, err
		}
		contents.Outbox = append(contents.Outbox, Output{Epoch: o.epoch, Data: data})
	}
	return contents, nil
}

func cloneParts(parts []Part) []Part {
	parts = slices.Clone(parts)
	for i := range parts {
		parts[i].Data = bytes.Clone(parts[i].Data)
	}
	return parts
}

// history returns the retained checkpoints, oldest first. Nothing is restored
// from the older ones, so one that is gone or damaged only ends the list.
func (s *Series) history(ctx context.Context, last *checkpoint) ([]*checkpoint, error) {
	retained := []*checkpoint{last}
	for c := last; len(retained) < last.kept && c.parent.name != ""; {
		var err error
		if c, err = s.folder.loadPinned(ctx, c.parent); err != nil {
			if !isDamage(err) {
				return nil, err
			}
			s.config.Log.Warn("an older checkpoint is no longer retained", "error", err)
			break
		}
		retained = append(retained, c)
	}
	slices.Reverse(retained)
	return retained, nil
}
