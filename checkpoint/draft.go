package checkpoint

import (
	"bytes"
	"context"
	"slices"

	"github.com/asofdb/asof/state"
)

// pageSize is how many segments a manifest names itself before they move to a page.
const pageSize = 32

// draft is the next checkpoint, as far as it is stored. It moves forward only by
// steps that have succeeded, so after a failed commit the next one goes on from it.
type draft struct {
	materialized materialization
	segments     []segment // only appended to, or replaced: checkpoints share it
	pages        []ref     // each holds pageSize segments, from the first on
	paged        int       // how many segments the pages hold

	run     string
	outputs map[uint64]ref
	cost    // since the last completed checkpoint
}

// cost lists the objects that were stored, or tried, and adds up their sizes.
type cost struct {
	written []string
	bytes   int64
}

// next names an object with a payload of the given size, and counts it.
func (c *cost) next(s *Series, k kind, size int64) string {
	c.written, c.bytes = append(c.written, s.newName(k)), c.bytes+size+envelopeSize
	return c.written[len(c.written)-1]
}

func newDraft(c *checkpoint) draft {
	d := draft{
		materialized: c.materialized, segments: c.segments, pages: c.pages, paged: len(c.segments) - len(c.recent),
		run: c.run, outputs: map[uint64]ref{},
	}
	for _, o := range c.outbox {
		if o.object.name != "" {
			d.outputs[o.epoch] = o.object
		}
	}
	return d
}

func (s *Series) put(ctx context.Context, k kind, payload []byte) (ref, error) {
	return s.folder.put(ctx, s.draft.next(s, k, int64(len(payload))), k, payload)
}

// storeChanges brings the draft's state up to a cut.
func (s *Series) storeChanges(ctx context.Context, p *Pending) error {
	d := &s.draft
	segments, size, err := s.uploader.take(ctx, p.end)
	if err != nil {
		return err
	}
	for _, segment := range segments {
		d.written = append(d.written, segment.object.name)
	}
	d.segments, d.bytes = append(d.segments, segments...), d.bytes+size
	if p.image != nil {
		var m materialization
		var w cost
		err := p.image.Use(func(image state.Image) (err error) {
			m, err = s.materialize(ctx, image, d.materialized, &w)
			return err
		})
		if d.written, d.bytes = append(d.written, w.written...), d.bytes+w.bytes; err != nil {
			return err
		}
		p.finished = &m
	}
	if p.finished != nil && p.finished.object != d.materialized.object {
		d.adopt(*p.finished)
		s.uploader.truncate(p.finished.position)
	}
	return nil
}

// adopt puts a materialization under the draft, and drops the segments that it covers.
func (d *draft) adopt(m materialization) {
	d.materialized, d.pages, d.paged = m, nil, 0
	d.segments = slices.DeleteFunc(slices.Clone(d.segments), func(s segment) bool { return s.end <= m.position })
}

func (s *Series) storePages(ctx context.Context) error {
	for d := &s.draft; len(d.segments)-d.paged >= pageSize; d.paged += pageSize {
		object, err := s.put(ctx, kindPage, page{d.lastPage(), d.segments[d.paged:][:pageSize]}.encode())
		if err != nil {
			return err
		}
		d.pages = append(d.pages, object)
	}
	return nil
}

func (d *draft) lastPage() ref {
	if len(d.pages) == 0 {
		return ref{}
	}
	return d.pages[len(d.pages)-1]
}

// storeParts stores the large parts that differ from those of the last checkpoint.
func (s *Series) storeParts(ctx context.Context, parts []Part, last *checkpoint) ([]storedPart, error) {
	stored := make([]storedPart, len(parts))
	for i, p := range parts {
		stored[i] = storedPart{id: p.ID, fingerprint: p.Fingerprint}
		if int64(len(p.Data)) <= s.config.inlineThreshold() {
			stored[i].inline = p.Data
			continue
		}
		j := slices.IndexFunc(last.partData, func(old Part) bool { return old.ID == p.ID })
		if j >= 0 && last.parts[j].object.name != "" && bytes.Equal(last.partData[j].Data, p.Data) {
			stored[i].object = last.parts[j].object
			continue
		}
		var err error
		if stored[i].object, err = s.put(ctx, kindBlob, p.Data); err != nil {
			return nil, err
		}
	}
	return stored, nil
}

// storeOutbox stores the outputs that have no object yet, but for as many small
// ones as together fit in the manifest.
func (s *Series) storeOutbox(ctx context.Context, run string, outbox []Output) ([]storedOutput, error) {
	d := &s.draft
	if d.run != run {
		d.run = run
		clear(d.outputs)
	}
	stored := make([]storedOutput, len(outbox))
	room := s.config.inlineThreshold()
	for i, o := range outbox {
		object, ok := d.outputs[o.Epoch]
		switch size := int64(len(o.Data)); {
		case ok:
		case size <= room:
			stored[i].inline, room = bytes.Clone(o.Data), room-size
		default:
			var err error
			if object, err = s.put(ctx, kindBlob, o.Data); err != nil {
				return nil, err
			}
			d.outputs[o.Epoch] = object
		}
		stored[i].epoch, stored[i].object = o.Epoch, object
	}
	return stored, nil
}
