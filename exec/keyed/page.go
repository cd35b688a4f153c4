package keyed

import (
	"slices"

	"github.com/asofdb/asof/checkpoint/codec"
)

// A page is split when it has more items than this, or more bytes and a few items.
const (
	pageItems = 64
	pageBytes = 16 << 10
)

// page is a node of a bag. Bytes in data are never overwritten, so items can be lent out.
type page struct {
	data  []byte
	items []ref
	// lastID is the highest number that a page of the bag has had. Only the root has it.
	lastID  int64
	garbage uint32
	inner   bool
}

// ref is an item, with its count or the number of its child.
type ref struct {
	start, end uint32
	n          int64
}

func (p *page) item(i int) []byte { return p.data[p.items[i].start:p.items[i].end:p.items[i].end] }

func (p *page) full() bool {
	return len(p.items) > pageItems || len(p.items) >= 8 && len(p.data)-int(p.garbage) > pageBytes
}

func (p *page) insert(i int, item []byte, n int64) {
	p.items = slices.Insert(p.items, i, ref{start: uint32(len(p.data)), end: uint32(len(p.data) + len(item)), n: n})
	p.data = append(p.data, item...)
}

func (p *page) remove(i int) {
	p.garbage += p.items[i].end - p.items[i].start
	if p.items = slices.Delete(p.items, i, i+1); len(p.items) > 0 && int(p.garbage) > len(p.data)/4*3 {
		p.compact()
	}
}

func (p *page) compact() {
	size := 0
	for _, r := range p.items {
		size += int(r.end - r.start)
	}
	data := make([]byte, 0, size+size/2)
	for i, r := range p.items {
		start := len(data)
		data = append(data, p.item(i)...)
		p.items[i] = ref{start: uint32(start), end: uint32(len(data)), n: r.n}
	}
	p.data, p.garbage = data, 0
}

func pageSize(p *page) int { return 64 + cap(p.data) + 16*cap(p.items) }

func appendPage(dst []byte, p *page) []byte {
	e := codec.Encoder{Data: dst}
	e.Bool(p.inner)
	e.Int(p.lastID)
	e.Count(len(p.items))
	for i, r := range p.items {
		e.Bytes(p.item(i))
		e.Int(r.n)
	}
	return e.Data
}

func loadPage(p *page, stored []byte) error {
	d := codec.NewDecoder("the stored state of an operator", stored)
	p.inner, p.lastID = d.Bool(), d.Int()
	n := d.Count()
	p.data, p.items = make([]byte, 0, len(stored)), make([]ref, 0, n)
	for i := range n {
		p.insert(i, d.Bytes(), d.Int())
	}
	if n == 0 {
		p.inner = false
		return ErrBadState
	}
	return d.Finish()
}
