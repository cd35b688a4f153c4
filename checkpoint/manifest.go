package checkpoint

import (
	"math"
	"path"
	"strings"

	"github.com/asofdb/asof/checkpoint/codec"
)

// manifest is one entry in a series. It pins by digest all that it names, so its
// own digest ties the source positions in its parts to the state.
type manifest struct {
	number uint64
	writer string // random, and the same for all that one Open writes
	parent ref    // the checkpoint before this one; a claim has that of the one it copies
	body
	statistics
	// kept is how many checkpoints are retained, this one and its parents.
	kept int
	// places are the folders outside the series' own that its changelog has been
	// kept in. A later manifest only adds to them.
	places []string
}

// statistics is for people. No restore depends on it.
type statistics struct {
	completed, micros                       int64 // since 1970, and since the cut
	written, materializedBytes, outboxBytes int64
}

func (s *statistics) fields() []*int64 {
	return []*int64{&s.completed, &s.micros, &s.written, &s.materializedBytes, &s.outboxBytes}
}

// body is the checkpoint itself, which a claim copies.
type body struct {
	exists    bool // false in a claim on a series that never had a checkpoint
	run       string
	parts     []storedPart
	confirmed uint64
	outbox    []storedOutput

	// The state is base, then the changelog from the base's position: the
	// segments of the chain of pages, then recent, then tail, which ends at end.
	base   ref
	page   ref
	recent []segment
	tail   []byte
	end    int64
}

// blob is bytes that are either inline or in an object of their own.
type blob struct {
	object ref
	inline []byte
}

type storedPart struct {
	id, fingerprint string
	blob
}

type storedOutput struct {
	epoch uint64
	blob
}

// segment is an object with the changelog from start up to end.
type segment struct {
	object     ref
	start, end int64
}

// page holds older segments on a manifest's behalf, so that manifests stay small.
type page struct {
	previous ref
	segments []segment
}

// base is a materialization: an image of the state store.
type base struct {
	position int64
	files    []baseFile
}

type baseFile struct {
	name string
	blob
}

func (m *manifest) encode() []byte {
	var e codec.Encoder
	e.Uint(m.number)
	e.Text(m.writer)
	putRef(&e, m.parent)
	m.encodeTo(&e)
	for _, field := range m.fields() {
		e.Int(*field)
	}
	e.Count(m.kept)
	e.Count(len(m.places))
	for _, place := range m.places {
		e.Text(place)
	}
	return e.Data
}

func (b *body) encodeTo(e *codec.Encoder) {
	e.Bool(b.exists)
	e.Text(b.run)
	e.Count(len(b.parts))
	for _, p := range b.parts {
		e.Text(p.id)
		e.Text(p.fingerprint)
		putBlob(e, p.blob)
	}
	e.Uint(b.confirmed)
	e.Count(len(b.outbox))
	for _, o := range b.outbox {
		e.Uint(o.epoch)
		putBlob(e, o.blob)
	}
	putRef(e, b.base)
	putRef(e, b.page)
	putSegments(e, b.recent)
	e.Bytes(b.tail)
	e.Int(b.end)
}

func decodeManifest(what string, version byte, data []byte) (*manifest, error) {
	d := codec.NewDecoder(what, data)
	m := &manifest{number: d.Uint(), writer: d.Text(), parent: getRef(d)}
	m.exists, m.run = d.Bool(), d.Text()
	for n := d.Count(); n > 0 && d.Err() == nil; n-- {
		m.parts = append(m.parts, storedPart{d.Text(), d.Text(), getBlob(d)})
	}
	m.confirmed = d.Uint()
	for n := d.Count(); n > 0 && d.Err() == nil; n-- {
		m.outbox = append(m.outbox, storedOutput{d.Uint(), getBlob(d)})
	}
	m.base, m.page, m.recent = getRef(d), getRef(d), getSegments(d)
	m.tail, m.end = d.Bytes(), d.Int()
	if m.end < int64(len(m.tail)) {
		d.Fail("its changelog starts before the beginning")
	}
	if m.kept = 1; version >= 2 {
		for _, field := range m.fields() {
			*field = d.Int()
		}
		m.kept = int(min(d.Uint(), math.MaxInt32))
		for n := d.Count(); n > 0 && d.Err() == nil; n-- {
			m.places = append(m.places, d.Text())
		}
	}
	return m, d.Finish()
}

func (p page) encode() []byte {
	var e codec.Encoder
	putRef(&e, p.previous)
	putSegments(&e, p.segments)
	return e.Data
}

func decodePage(what string, data []byte) (page, error) {
	d := codec.NewDecoder(what, data)
	p := page{getRef(d), getSegments(d)}
	return p, d.Finish()
}

func (b base) encode() []byte {
	var e codec.Encoder
	e.Int(b.position)
	e.Count(len(b.files))
	for _, f := range b.files {
		e.Text(f.name)
		putBlob(&e, f.blob)
	}
	return e.Data
}

func decodeBase(what string, data []byte) (base, error) {
	d := codec.NewDecoder(what, data)
	b := base{position: d.Int()}
	if b.position < 0 {
		d.Fail("its position is negative")
	}
	for n := d.Count(); n > 0 && d.Err() == nil; n-- {
		f := baseFile{d.Text(), getBlob(d)}
		if !plainName(f.name) {
			d.Fail("a file's name is not valid")
		}
		b.files = append(b.files, f)
	}
	return b, d.Finish()
}

func plainName(name string) bool {
	return name != "" && name[0] != '.' && !strings.ContainsAny(name, "/\\\x00")
}

func putRef(e *codec.Encoder, r ref) {
	e.Text(r.name)
	if r.name != "" {
		e.Bytes(r.digest[:])
	}
}

func getRef(d *codec.Decoder) ref {
	r := ref{name: d.Text()}
	if r.name == "" {
		return r
	}
	dir, name := path.Split(r.name)
	if _, rest, placed := placeOf(r.name); !plainName(name) || dir != dataFolder+"/" && dir != manifestFolder+"/" && (!placed || rest != name) {
		d.Fail("it names a file outside its folder")
	}
	sum := d.Bytes()
	if copy(r.digest[:], sum); len(sum) != len(r.digest) {
		d.Fail("a digest has the wrong length")
	}
	return r
}

func putBlob(e *codec.Encoder, b blob) {
	putRef(e, b.object)
	if b.object.name == "" {
		e.Bytes(b.inline)
	}
}

func getBlob(d *codec.Decoder) blob {
	b := blob{object: getRef(d)}
	if b.object.name == "" {
		b.inline = d.Bytes()
	}
	return b
}

func putSegments(e *codec.Encoder, segments []segment) {
	e.Count(len(segments))
	for _, s := range segments {
		putRef(e, s.object)
		e.Int(s.start)
		e.Int(s.end)
	}
}

func getSegments(d *codec.Decoder) (segments []segment) {
	for n := d.Count(); n > 0 && d.Err() == nil; n-- {
		s := segment{getRef(d), d.Int(), d.Int()}
		if k := kindOf(s.object.name); k != kindSegment && k != kindPacked || s.start < 0 || s.end <= s.start {
			d.Fail("a changelog segment is not valid")
		}
		segments = append(segments, s)
	}
	return segments
}
