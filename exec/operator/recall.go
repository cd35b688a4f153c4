package operator

import (
	"bytes"
	"slices"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/state"
)

// recall remembers which versions each live fact was given, so that its
// retraction gets the same ones whatever has become of the dimension.
//
// A fact is known by its key, or with none, by its whole row. Equal facts may
// have got different versions, and the oldest is taken back first.
type recall struct {
	store  *state.Store
	prefix []byte
	key    []int
	// touched has the facts of the batch at hand. They are written last, because a read waits for the writes before it.
	touched map[string][]given
	scratch []byte
	columns []*vector.Vector
}

// given is the versions that some equal facts have got, each after its length.
type given struct {
	facts    uint64
	versions []byte
}

// RecallKeyspace returns the prefix of the keys under which a join remembers what its facts were given.
func RecallKeyspace(id string) []byte { return Keyspace("given by " + id) }

// find returns where row i of some facts is remembered, and what is there.
func (r *recall) find(facts []*vector.Vector, i int, adding bool) (string, []given, error) {
	r.scratch = append(r.scratch[:0], r.prefix...)
	if len(r.key) == 0 {
		r.scratch = vector.AppendRow(r.scratch, facts, i)
	} else {
		r.columns = r.columns[:0]
		for _, c := range r.key {
			r.columns = append(r.columns, facts[c])
		}
		r.scratch, _ = appendJoinKey(r.scratch, r.columns, i, true)
	}
	place := string(r.scratch)
	all, known := r.touched[place]
	if adding && len(r.key) > 0 {
		return place, nil, nil
	} else if known {
		return place, all, nil
	}
	value, _, err := r.store.Get(r.scratch)
	if err != nil {
		return place, nil, err
	}
	d := codec.NewDecoder("the versions that a fact was given", value)
	for d.More() {
		all = append(all, given{d.Uint(), d.Bytes()})
	}
	return place, all, d.Finish()
}

func (r *recall) remember(facts []*vector.Vector, i int, versions []byte) error {
	place, all, err := r.find(facts, i, true)
	if n := len(all); n > 0 && bytes.Equal(all[n-1].versions, versions) {
		all[n-1].facts++
	} else {
		all = append(all, given{1, bytes.Clone(versions)})
	}
	r.touched[place] = all
	return err
}

// takeBack returns what a fact was given and forgets that, or returns false for a fact that never got this far.
func (r *recall) takeBack(facts []*vector.Vector, i int) (versions []byte, ok bool, err error) {
	place, all, err := r.find(facts, i, false)
	if len(all) == 0 || err != nil {
		return nil, false, err
	}
	versions = all[0].versions
	if all[0].facts--; all[0].facts == 0 {
		all = slices.Delete(all, 0, 1)
	}
	r.touched[place] = all
	return versions, true, nil
}

func (r *recall) write() {
	var e codec.Encoder
	for place, all := range r.touched {
		e.Data = e.Data[:0]
		for _, g := range all {
			e.Uint(g.facts)
			e.Bytes(g.versions)
		}
		if len(all) == 0 {
			r.store.Delete([]byte(place))
		} else {
			r.store.Set([]byte(place), e.Data)
		}
	}
	clear(r.touched)
}
