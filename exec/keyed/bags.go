package keyed

import (
	"encoding/binary"
	"iter"
	"slices"
)

// Bags keeps a sorted multiset of items under each key.
//
// A bag is a B+tree whose pages are values of a Map, so a change to a large one
// writes one page, and only the pages in use need be in memory. The root is page 0.
// An inner page lists its children, each under an item that is no greater than any
// in it; the first one's is ignored. Empty pages are removed, and none are merged.
type Bags struct {
	pages   *Map[page]
	compare func(a, b []byte) int
	key     []byte
	hashes  []int64
	roots   []*page
}

// NewBags adds bags to s. Items that compare as equal are the same item.
func NewBags(s *Space, compare func(a, b []byte) int) *Bags {
	return &Bags{compare: compare, pages: NewMap(s, Lasting, Codec[page]{Append: appendPage, Load: loadPage, Size: pageSize})}
}

func (b *Bags) pageKey(key []byte, id int64) []byte {
	b.key = append(binary.AppendUvarint(b.key[:0], uint64(id)), key...)
	return b.key
}

// Add adds n, which may be negative, to the count of an item, and returns the
// new count. That may be negative too. At 0 the item is gone.
func (b *Bags) Add(key, item []byte, n int64) (count int64) {
	slot, _ := b.pages.Add(b.pageKey(key, 0))
	root := b.pages.At(slot)
	count = b.add(key, root, slot, item, n)
	switch {
	case len(root.items) == 0:
		b.pages.Delete(slot)
	case root.full():
		// The root keeps its place: its items move down into a child, which is split.
		child, id := b.newPage(key, root)
		*child, *root = page{inner: root.inner, data: root.data, items: root.items}, page{inner: true, lastID: root.lastID}
		root.insert(0, nil, id)
		b.split(key, root, root, 0, child)
	}
	return count
}

// add leaves it to its caller to deal with a page that has become empty or full.
func (b *Bags) add(key []byte, root *page, slot Slot, item []byte, n int64) (count int64) {
	p := b.pages.At(slot)
	i, found := b.search(p, item)
	if !p.inner {
		if b.pages.Changed(slot); !found {
			p.insert(i, item, 0)
		}
		p.items[i].n += n
		if count = p.items[i].n; count == 0 {
			p.remove(i)
		}
		return count
	}
	below := b.child(key, p, i)
	if below == Absent {
		return 0
	}
	count = b.add(key, root, below, item, n)
	switch child := b.pages.At(below); {
	case len(child.items) == 0:
		b.pages.Delete(below)
		p.remove(i)
	case child.full():
		b.split(key, root, p, i, child)
	default:
		return count
	}
	b.pages.Changed(slot)
	return count
}

func (b *Bags) child(key []byte, p *page, i int) Slot {
	slot := b.pages.Find(b.pageKey(key, p.items[i].n))
	if slot == Absent {
		b.pages.space.fail(ErrBadState)
	}
	return slot
}

func (b *Bags) newPage(key []byte, root *page) (p *page, id int64) {
	b.pages.Changed(b.pages.Find(b.pageKey(key, 0)))
	root.lastID++
	p, _ = b.pages.Edit(b.pageKey(key, root.lastID))
	return p, root.lastID
}

// split moves the upper half of the i'th child of parent to a new page.
func (b *Bags) split(key []byte, root, parent *page, i int, child *page) {
	upper, id := b.newPage(key, root)
	half := len(child.items) / 2
	upper.inner, upper.data, upper.items = child.inner, child.data, slices.Clone(child.items[half:])
	child.items = child.items[:half]
	upper.compact()
	child.compact()
	parent.insert(i+1, upper.item(0), id)
}

// search returns where an item is or belongs in a leaf, or which child of an inner page it is under.
func (b *Bags) search(p *page, item []byte) (i int, found bool) {
	items := p.items
	if p.inner {
		items = items[1:]
	}
	i, found = slices.BinarySearchFunc(items, item, func(r ref, item []byte) int { return b.compare(p.data[r.start:r.end], item) })
	if p.inner && found {
		i++
	}
	return i, found
}

// From yields the items of a bag with their counts, in order: those that are not
// below first, or all if that is nil. Items are borrowed until the next Begin, and
// the bag must not change during the loop.
func (b *Bags) From(key, first []byte) iter.Seq2[[]byte, int64] {
	return func(yield func([]byte, int64) bool) { b.walk(key, b.pages.Find(b.pageKey(key, 0)), first, yield) }
}

func (b *Bags) walk(key []byte, slot Slot, first []byte, yield func([]byte, int64) bool) bool {
	if slot == Absent {
		return false
	}
	p, i := b.pages.At(slot), 0
	if first != nil {
		i, _ = b.search(p, first)
	}
	for ; i < len(p.items); i, first = i+1, nil {
		if p.inner && !b.walk(key, b.child(key, p, i), first, yield) || !p.inner && !yield(p.item(i), p.items[i].n) {
			return false
		}
	}
	return true
}

// Drop removes a bag.
func (b *Bags) Drop(key []byte) { b.drop(key, b.pages.Find(b.pageKey(key, 0))) }

func (b *Bags) drop(key []byte, slot Slot) {
	if slot == Absent {
		return
	}
	if p := b.pages.At(slot); p.inner {
		for i := range p.items {
			b.drop(key, b.child(key, p, i))
		}
	}
	b.pages.Delete(slot)
}

// Has reports whether there is a bag under a key.
func (b *Bags) Has(key []byte) bool { return b.pages.Find(b.pageKey(key, 0)) != Absent }

// Count returns that of an item.
func (b *Bags) Count(key, item []byte) int64 {
	for found, count := range b.From(key, item) {
		if b.compare(found, item) == 0 {
			return count
		}
		break
	}
	return 0
}
