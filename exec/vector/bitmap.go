package vector

// Bitmap is a set of row numbers. It is only as long as its last member needs,
// so an empty one costs nothing.
type Bitmap []uint64

// Get reports whether i is in the set.
func (m Bitmap) Get(i int) bool {
	w := uint(i) >> 6
	return w < uint(len(m)) && m[w]>>(uint(i)&63)&1 != 0
}

// Set adds i.
func (m *Bitmap) Set(i int) {
	for len(*m) <= i>>6 {
		*m = append(*m, 0)
	}
	(*m)[i>>6] |= 1 << (uint(i) & 63)
}

// Clear removes i.
func (m Bitmap) Clear(i int) {
	if i>>6 < len(m) {
		m[i>>6] &^= 1 << (uint(i) & 63)
	}
}

// Union adds every member of other.
func (m *Bitmap) Union(other Bitmap) {
	for len(*m) < len(other) {
		*m = append(*m, 0)
	}
	for w, bits := range other {
		(*m)[w] |= bits
	}
}

// Truncate removes the members from n on.
func (m *Bitmap) Truncate(n int) {
	if w := n >> 6; w < len(*m) {
		*m = (*m)[:w+1]
		(*m)[w] &= 1<<(uint(n)&63) - 1
	}
}
