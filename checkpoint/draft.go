package checkpoint

import (
	"bytes"
	"context"
	"slices"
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
	tail         []byte    // the changelog after the segments; shared as they are
	end          int64

	run     string
	outputs map[uint64]ref
	// written lists the objects stored, or tried, since the last completed checkpoint.
	written []string
	bytes   int64 // the size of those that were stored
}

func newDraft(c *checkpoint) draft {
	d := draft{
		materialized: c.materialized, segments: c.segments, pages: c.pages, paged: len(c.segments) - len(c.recent),
		tail: c.tail, end: c.end, run: c.run, outputs: map[uint64]ref{},
	}
	for _, o := range c.outbox {
		if o.object.name != "" {
			d.outputs[o.epoch] = o.object
		}
	}
	return d
}

func (s *Series) put(ctx context.Context, k kind, payload ...[]byte) (ref, error) {
	name := s.newName(k)
	s.draft.written = append(s.draft.written, name)
	s.draft.bytes += totalSize(payload) + envelopeSize
	return s.folder.put(ctx, name, k, payload...)
}

// storeChanges brings the draft's changelog up to end. Pieces that were not
// uploaded early join the tail, which becomes a segment when it is too long for
// a manifest or has one after it.
func (s *Series) storeChanges(ctx context.Context, end int64) error {
	d := &s.draft
	pieces, err := s.uploader.until(ctx, end)
	if err != nil {
		return err
	}
	for _, p := range pieces {
		if p.done != nil {
			d.written = append(d.written, p.object.name)
		}
		switch {
		case p.records == nil:
			if err = s.spill(ctx, nil); err == nil {
				d.segments, d.end = append(d.segments, segment{p.object, p.start, p.end}), p.end
			}
		case int64(len(d.tail)+len(p.records)) > s.config.inlineThreshold():
			err = s.spill(ctx, p.records)
		default:
			d.tail, d.end = append(d.tail, p.records...), p.end
		}
		if err != nil {
			return err
		}
		s.uploader.drop(1)
	}
	return nil
}

// spill stores the tail and the records that follow it as a segment.
func (s *Series) spill(ctx context.Context, records []byte) error {
	d := &s.draft
	if len(d.tail)+len(records) == 0 {
		return nil
	}
	object, err := s.put(ctx, kindSegment, d.tail, records)
	if err != nil {
		return err
	}
	start := d.end - int64(len(d.tail))
	d.tail, d.end = nil, d.end+int64(len(records))
	d.segments = append(d.segments, segment{object, start, d.end})
	return nil
}

// adopt puts a materialization under the draft, and drops the changelog that it covers.
func (d *draft) adopt(m materialization) {
	d.materialized, d.pages, d.paged = m, nil, 0
	d.segments = slices.DeleteFunc(slices.Clone(d.segments), func(s segment) bool { return s.end <= m.position })
	d.tail = d.tail[max(0, int64(len(d.tail))-(d.end-m.position)):]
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
