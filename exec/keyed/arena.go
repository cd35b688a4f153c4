package keyed

// arena holds the keys of a table end to end.
type arena struct {
	data    []byte
	garbage int
}

func (a *arena) add(key []byte) (offset int) {
	a.data = append(roomy(a.data, len(key)), key...)
	return len(a.data) - len(key)
}

func (a *arena) of(e *entry) []byte {
	end := e.offset + int(e.length)
	return a.data[e.offset:end:end]
}

// compact drops the garbage once there is enough to pay for the work.
func (a *arena) compact(entries []entry) {
	if a.garbage <= len(a.data)/2+len(entries) {
		return
	}
	fresh := arena{data: make([]byte, 0, 2*(len(a.data)-a.garbage))}
	for i := range entries {
		entries[i].offset = fresh.add(a.of(&entries[i]))
	}
	*a = fresh
}
