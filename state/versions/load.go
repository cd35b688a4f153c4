package versions

import (
	"slices"

	"github.com/asofdb/asof/state"
)

// load repeats writes that an index made to its store. They mirror what it did
// to itself, so none of the rules of Put and Delete is applied again.
func (x *Index) load(writes []state.Write) error {
	var keys [Group][]byte
	var hashes [Group]uint64
	for group := range slices.Chunk(writes, Group) {
		for i, w := range group {
			split, marked := len(w.Key)-8, len(w.Value) == 0 && !w.Deletes
			if marked { // a delete's key ends in a zero
				split--
			}
			if split < x.prefix || len(w.Value) > MaxRowSize || marked && w.Key[len(w.Key)-1] != 0 {
				return malformed()
			}
			keys[i] = w.Key[x.prefix:split]
			hashes[i] = hash(keys[i])
		}
		x.warmHashes(hashes[:len(group)])
		for i, w := range group {
			key := keys[i]
			if !w.Deletes {
				x.loadVersion(key, hashes[i], storedTime(w.Key[x.prefix+len(key):]), w.Value)
				continue
			}
			// The store's key does not say whether it was a row's or a delete's. At most one is there.
			x.unloadVersion(key, storedTime(w.Key[x.prefix+len(key):]), false)
			if n := len(key) - 1; n >= 0 && w.Key[len(w.Key)-1] == 0 {
				x.unloadVersion(key[:n], storedTime(w.Key[x.prefix+n:]), true)
			}
		}
	}
	return nil
}

// seek returns where a version is or would be, in the order of the store's keys.
func seek(versions []version, time int64, deleted bool) (i int, found bool) {
	i = after(versions, time)
	if !deleted && i > 0 && versions[i-1].time == time && versions[i-1].deleted() {
		i--
	}
	if i > 0 && versions[i-1].time == time && versions[i-1].deleted() == deleted {
		return i - 1, true
	}
	return i, false
}

func (x *Index) loadVersion(key []byte, h uint64, time int64, row []byte) {
	slot, versions := x.find(key, h)
	if versions == nil {
		x.add(slot, key, h, x.newVersion(time, row))
		return
	}
	i, found := seek(versions, time, len(row) == 0)
	if found {
		x.releaseRow(versions[i])
	} else {
		versions = x.resize(slot, len(versions)+1)
		copy(versions[i+1:], versions[i:])
	}
	versions[i] = x.newVersion(time, row)
	x.supersede(expiry(versions))
}

func (x *Index) unloadVersion(key []byte, time int64, deleted bool) {
	slot, versions := x.find(key, hash(key))
	if i, found := seek(versions, time, deleted); found {
		x.cut(slot, i, i+1)
	}
}
