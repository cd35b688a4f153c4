package operator

import (
	"bytes"
	"container/list"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
	"github.com/asofdb/asof/state"
)

// parking holds the facts whose key is absent, until it arrives or
// join.miss-wait has passed. The facts are in the store, and only their keys
// and their order are in memory.
//
// Either way a fact leaves through the gate: the dimension must be current as
// of the key's arrival, so that the fact sees what came with it, or as of the
// end of the wait, so that an outage is never taken for a miss.
type parking struct {
	wait    time.Duration
	columns []types.Type
	store   *state.Store
	prefix  []byte
	next    uint64
	batches Batches

	// all has every fact in the order of parking, and called those whose key has arrived.
	all    list.List
	called []*parked
	byKey  map[string][]*parked
	// byRow finds the fact that a retraction cancels. It is nil unless facts can change.
	byRow map[[sha256.Size]byte][]*parked
}

type parked struct {
	number uint64
	key    string
	digest *[sha256.Size]byte // of its row, if it is in byRow
	// mark is the join's watermark before the fact, which its output must not pass meanwhile.
	mark int64
	// seen is when the fact was, and arrived when its key did, or 0.
	seen, arrived Moment
	// place is nil once the fact has left.
	place *list.Element
}

// openParking loads the facts that are in the store. They are seen anew.
func openParking(id string, wait time.Duration, columns []types.Type, changing bool, store *state.Store) (*parking, error) {
	p := &parking{wait: wait, columns: columns, store: store, prefix: ParkingKeyspace(id), byKey: map[string][]*parked{}}
	if changing {
		p.byRow = map[[sha256.Size]byte][]*parked{}
	}
	if store == nil {
		return p, nil
	}
	now := Now()
	return p, store.Scan(p.prefix, state.PrefixEnd(p.prefix), func(key, value []byte) error {
		d := codec.NewDecoder("a parked fact", value)
		if len(key) != len(p.prefix)+8 {
			d.Fail("its number is malformed")
			return d.Finish()
		}
		p.next = binary.BigEndian.Uint64(key[len(p.prefix):])
		f := readParked(d)
		p.add(f, now)
		return d.Finish()
	})
}

// ParkingKeyspace returns the prefix of the keys of the facts that a join has parked.
func ParkingKeyspace(id string) []byte { return Keyspace("parked by " + id) }

func (p *parking) len() int { return p.all.Len() }

func (p *parking) first() *parked { return p.all.Front().Value.(*parked) }

func (p *parking) keyInStore(number uint64) []byte {
	return binary.BigEndian.AppendUint64(p.prefix, number)
}

func (p *parking) add(stored storedFact, seen Moment) {
	f := &parked{number: p.next, key: string(stored.key), mark: stored.mark, seen: seen}
	if p.byRow != nil {
		digest := sha256.Sum256(stored.row)
		f.digest, p.byRow[digest] = &digest, append(p.byRow[digest], f)
	}
	f.place = p.all.PushBack(f)
	p.byKey[f.key] = append(p.byKey[f.key], f)
	p.next++
}

// park stores row i of b, with its raw record, which a dead letter may still need.
func (p *parking) park(b *Batch, i int, key []byte, mark int64) {
	f := storedFact{key: key, mark: mark, row: vector.AppendRow(nil, b.Cols, i)}
	if b.Origin != nil && len(b.Records) > 0 {
		f.scan = b.Origin.Scan
		f.position, f.payload = b.Origin.Describe(b.Records[i])
	}
	p.store.Set(p.keyInStore(p.next), f.encode())
	p.add(f, b.Seen)
}

// cancel removes a parked fact that row i of b takes back, if there is one.
func (p *parking) cancel(b *Batch, i int) bool {
	if len(p.byRow) == 0 {
		return false
	}
	equal := p.byRow[sha256.Sum256(vector.AppendRow(nil, b.Cols, i))]
	if len(equal) > 0 {
		p.store.Delete(p.keyInStore(equal[0].number))
		p.remove(equal[0])
	}
	return len(equal) > 0
}

// call notes that a key has arrived.
func (p *parking) call(key []byte, now Moment) {
	for _, f := range p.byKey[string(key)] {
		f.arrived = now
		p.called = append(p.called, f)
	}
	delete(p.byKey, string(key))
}

// deadline returns how current the dimension must be for a fact to leave without its key.
func (p *parking) deadline(f *parked, waived Moment) Moment {
	deadline := f.seen.Add(p.wait)
	if deadline != Eventually && f.seen <= waived {
		return min(deadline, waived)
	}
	return deadline
}

// due returns the next fact to leave, and how current the dimension must be for that.
func (p *parking) due(waived Moment) (*parked, Moment) {
	for len(p.called) > 0 && p.called[0].place == nil {
		p.called = p.called[1:]
	}
	if p.len() == 0 {
		return nil, Eventually
	}
	first := p.first()
	if deadline := p.deadline(first, waived); len(p.called) == 0 || deadline < p.called[0].arrived {
		return first, deadline
	}
	return p.called[0], p.called[0].arrived
}

// take returns up to limit facts that may leave with the dimension as it is, or nil.
func (p *parking) take(dimension Progress, waived Moment, limit int) (*Batch, error) {
	var b *Batch
	var rows [][]byte
	var records savedRecords
	var gone []uint64
	for len(rows) < limit {
		f, needs := p.due(waived)
		if f == nil || !dimension.Ended && dimension.Current < needs {
			break
		}
		value, _, err := p.store.Get(p.keyInStore(f.number))
		if err != nil {
			return nil, err
		}
		d := codec.NewDecoder("a parked fact", value)
		stored := readParked(d)
		if err := d.Finish(); err != nil {
			return nil, err
		}
		if b == nil {
			b = p.batches.Get()
			b.Origin = &Origin{Scan: stored.scan, Records: &records}
		} else if b.Origin.Scan != stored.scan {
			break
		}
		b.Seen, b.Records = max(b.Seen, f.seen, f.arrived), append(b.Records, int32(len(rows)))
		rows, records = append(rows, stored.row), append(records, stored.savedRecord)
		gone = append(gone, f.number)
		p.remove(f)
	}
	// A read waits for the writes before it, so these come last.
	for _, number := range gone {
		p.store.Delete(p.keyInStore(number))
	}
	if b == nil {
		return nil, nil
	}
	return b, decodeInto(b, rows, p.columns)
}

// remove forgets a fact.
func (p *parking) remove(f *parked) {
	p.all.Remove(f.place)
	if f.place = nil; f.arrived == 0 {
		unlist(p.byKey, f.key, f)
	}
	if f.digest != nil {
		unlist(p.byRow, *f.digest, f)
	}
}

// unlist takes a fact out of a list, of which it is the first unless it was cancelled.
func unlist[K comparable](lists map[K][]*parked, key K, f *parked) {
	switch list := lists[key]; {
	case len(list) == 1:
		delete(lists, key)
	case list[0] == f:
		lists[key] = list[1:]
	default:
		lists[key] = slices.DeleteFunc(list, func(other *parked) bool { return other == f })
	}
}

// storedFact is a parked fact as the store has it.
type storedFact struct {
	key, row []byte
	mark     int64
	scan     string
	savedRecord
}

const parkedFormat = 1

func (f storedFact) encode() []byte {
	var e codec.Encoder
	e.Uint(parkedFormat)
	e.Bytes(f.key)
	e.Int(f.mark)
	e.Bytes(f.row)
	e.Text(f.scan)
	e.Text(f.position)
	e.Bytes(f.payload)
	return e.Data
}

func readParked(d *codec.Decoder) storedFact {
	d.Version(parkedFormat)
	return storedFact{
		key: d.Bytes(), mark: d.Int(), row: d.Bytes(), scan: d.Text(),
		savedRecord: savedRecord{position: d.Text(), payload: bytes.Clone(d.Bytes())},
	}
}
