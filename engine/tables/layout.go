package tables

import (
	"encoding/binary"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/vector"
)

// A table is a compacted log with one rising offset. A row is born at an offset,
// which is its id, and dies at a later one, where its retraction is. Numbers in
// keys are big-endian.
//
//	m                          format version, last id
//	r name                     a catalog record
//	t id h                     header
//	t id l offset              entry: the birth of a row that lives
//	t id d offset              entry: the birth or the retraction of a row that died
//	t id k key                 the offset of the key's live row
//	t id x time retraction     a dead row that can go once time is past retention
const (
	formatVersion = 1

	spaceHeader = 'h'
	spaceLive   = 'l'
	spaceDead   = 'd'
	spaceIndex  = 'k'
	spaceExpiry = 'x'
)

var metaKey = []byte{'m'}

func recordKey(name string) []byte { return append([]byte{'r'}, name...) }

func tableKey(table uint64) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 32), 't'), table)
}

func spaceKey(table uint64, space byte) []byte { return append(tableKey(table), space) }

func offsetKey(table uint64, space byte, offset int64) []byte {
	return binary.BigEndian.AppendUint64(spaceKey(table, space), uint64(offset))
}

// keyOffset returns the offset that ends a key.
func keyOffset(key []byte) int64 { return int64(binary.BigEndian.Uint64(key[len(key)-8:])) }

func encodeMeta(lastID uint64) []byte {
	var e codec.Encoder
	e.Uint(formatVersion)
	e.Uint(lastID)
	return e.Data
}

func decodeMeta(data []byte) (lastID uint64, err error) {
	d := codec.NewDecoder("the table store", data)
	d.Version(formatVersion)
	lastID = d.Uint()
	return lastID, d.Finish()
}

// expiry orders dead rows for compaction.
type expiry struct {
	time       int64 // when the row was superseded, by version time; NoTime without history
	retraction int64
}

func (x expiry) key(table uint64) []byte {
	key := binary.BigEndian.AppendUint64(spaceKey(table, spaceExpiry), uint64(x.time)^1<<63)
	return binary.BigEndian.AppendUint64(key, uint64(x.retraction))
}

func keyExpiry(key []byte) expiry {
	return expiry{time: keyOffset(key[:len(key)-8]) ^ vector.NoTime, retraction: keyOffset(key)}
}

func (x expiry) before(y expiry) bool {
	return x.time < y.time || x.time == y.time && x.retraction < y.retraction
}

// header is what is known of a table as a whole.
type header struct {
	next    int64 // the offset of the next change
	trimmed int64 // no retraction at or after this offset has been removed
	newest  int64 // the greatest version time
	horizon int64 // no version that was superseded at or after this time has been removed
	// expiring counts the expiry keys. None is before first, which spares a scan the deleted ones.
	expiring int64
	first    expiry
}

type getter interface {
	Get(key []byte) (value []byte, ok bool, err error)
}

// readHeader returns an empty table's header for one that was never written.
func readHeader(from getter, table uint64) (header, error) {
	data, ok, err := from.Get(spaceKey(table, spaceHeader))
	if !ok {
		return header{newest: vector.NoTime, horizon: vector.NoTime}, err
	}
	d := codec.NewDecoder("a stored table's header", data)
	h := header{d.Int(), d.Int(), d.Int(), d.Int(), d.Int(), expiry{d.Int(), d.Int()}}
	return h, d.Finish()
}

func (h *header) encode() []byte {
	return encodeInts(h.next, h.trimmed, h.newest, h.horizon, h.expiring, h.first.time, h.first.retraction)
}

func encodeInts(numbers ...int64) []byte {
	var e codec.Encoder
	for _, x := range numbers {
		e.Int(x)
	}
	return e.Data
}

// none stands for no offset.
const none int64 = -1

// entry is one change in a table's log.
type entry struct {
	kind vector.ChangeKind
	time int64 // of the commit
	// death is the offset of the row's retraction, which may be this entry, or none.
	death int64
	// A row that is replaced by one with an earlier version time is not yet
	// superseded. Its successor then names it as unsettled, and the whole chain
	// expires together, at the first version whose time reaches peak, the
	// greatest in the chain. Without history, peak is 0.
	unsettled int64
	peak      int64
	key       []byte // only while the row lives
	row       []byte
}

func (e *entry) appendTo(dst []byte) []byte {
	enc := codec.Encoder{Data: dst}
	enc.Uint(uint64(e.kind))
	enc.Int(e.time)
	enc.Int(e.death)
	enc.Int(e.unsettled)
	enc.Int(e.peak)
	enc.Bytes(e.key)
	enc.Bytes(e.row)
	return enc.Data
}

// decodeEntry borrows from data.
func decodeEntry(data []byte) (entry, error) {
	d := codec.NewDecoder("a stored row", data)
	kind := d.Uint()
	if kind > uint64(vector.Delete) {
		d.Fail("its kind of change is unknown")
	}
	e := entry{vector.ChangeKind(kind), d.Int(), d.Int(), d.Int(), d.Int(), d.Bytes(), d.Bytes()}
	return e, d.Finish()
}
