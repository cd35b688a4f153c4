package versions

// write stores a version, which for a nil row is a delete.
func (x *Index) write(key []byte, time int64, row []byte) {
	if x.store == nil {
		return
	}
	if s := x.spilled; s != nil {
		h := hash(key)
		if x.wrote(h); row == nil {
			s.addDelete(h)
		}
		s.weigh(key, weight(key, len(row)))
	}
	x.store.Set(x.keyInStore(key, time, row == nil), row)
}

// unstore removes a version with a row of some size, which for a delete is 0.
func (x *Index) unstore(key []byte, time int64, size int) {
	if x.store == nil {
		return
	}
	if s := x.spilled; s != nil {
		x.wrote(hash(key))
		s.weigh(key, -weight(key, size))
	}
	x.erased += weight(key, size)
	x.store.Delete(x.keyInStore(key, time, size == 0))
}

func (s *spilled) weigh(key []byte, bytes int64) {
	if s.bytes += bytes; s.pass.passed(key) {
		s.pass.bytes += bytes
	}
}

func (x *Index) keyInStore(key []byte, time int64, deleted bool) []byte {
	x.storeKey = appendTime(append(x.storeKey[:x.prefix], key...), time)
	if deleted {
		x.storeKey = append(x.storeKey, 0)
	}
	return x.storeKey
}
