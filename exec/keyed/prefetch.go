package keyed

// Prefetch reads the roots of the bags under some keys, as far as they are in
// memory, in loops whose cache misses overlap. It changes nothing but the time that their use then takes.
func (b *Bags) Prefetch(keys [][]byte) {
	const cachedBytes, line, most = 1 << 20, 64, 1024
	t := b.pages.Table
	if t.bytes <= cachedBytes {
		return
	}
	b.hashes, b.roots = b.hashes[:0], b.roots[:0]
	for _, key := range keys {
		b.hashes = append(b.hashes, int64(hash(b.pageKey(key, 0))))
	}
	t.prefetch(b.hashes)
	for i, key := range keys {
		if slot := t.resident(b.pageKey(key, 0), uint32(b.hashes[i])); slot != Absent {
			b.roots = append(b.roots, b.pages.At(slot))
		}
	}
	touched := uint64(0)
	for _, p := range b.roots {
		touched += uint64(len(p.data)) + uint64(p.garbage)
	}
	for _, p := range b.roots {
		for i := 0; i < min(len(p.data), most); i += line {
			touched += uint64(p.data[i])
		}
		for i := 0; i < len(p.items); i += line / 16 {
			touched += uint64(p.items[i].end)
		}
	}
	t.touched = touched
}
