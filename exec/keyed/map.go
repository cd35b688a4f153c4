package keyed

// Codec stores the values of a Map.
type Codec[V any] struct {
	Append func(dst []byte, v *V) []byte
	// Load fills a zero value from what Append wrote, which is borrowed.
	Load func(v *V, stored []byte) error
	// Size returns about how many bytes of memory a value takes.
	Size func(v *V) int
}

// Map is a Table with a value for each key.
type Map[V any] struct {
	*Table
	cells *cells[V]
}

// NewMap adds a map to s.
func NewMap[V any](s *Space, kind Kind, codec Codec[V]) *Map[V] {
	c := &cells[V]{codec: codec}
	return &Map[V]{Table: NewTable(s, kind, c), cells: c}
}

// At returns the value of a slot. Whoever changes it calls Changed.
func (m *Map[V]) At(slot Slot) *V { return m.cells.at(slot) }

// Get returns the value of a key, to be read, or nil.
func (m *Map[V]) Get(key []byte) *V {
	if slot := m.Find(key); slot != Absent {
		return m.At(slot)
	}
	return nil
}

// Edit returns the value of a key, to be changed. That of a new key is zero.
func (m *Map[V]) Edit(key []byte) (*V, Slot) {
	slot, _ := m.Add(key)
	m.Changed(slot)
	return m.At(slot), slot
}

const chunkSize = 256

// cells keeps values in chunks, so that none moves when there come to be more.
type cells[V any] struct {
	codec  Codec[V]
	chunks []*[chunkSize]V
}

func (c *cells[V]) at(slot Slot) *V { return &c.chunks[slot/chunkSize][slot%chunkSize] }

func (c *cells[V]) Reset(slot Slot) {
	if int(slot/chunkSize) == len(c.chunks) {
		c.chunks = append(c.chunks, new([chunkSize]V))
	}
	var zero V
	*c.at(slot) = zero
}

func (c *cells[V]) Load(slot Slot, stored []byte) error { return c.codec.Load(c.at(slot), stored) }
func (c *cells[V]) Append(dst []byte, slot Slot) []byte { return c.codec.Append(dst, c.at(slot)) }
func (c *cells[V]) Size(slot Slot) int                  { return c.codec.Size(c.at(slot)) }
