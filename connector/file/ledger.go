package file

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/asofdb/asof/checkpoint/codec"
)

// ledger is what a follower knows of its files. All of it is the identity of the
// follower's one partition, which every chunk must carry. So it is kept as a log
// of entries in which the last of each number counts: a chunk adds one entry, and
// its identity shares its memory with those before. When a quarter of the log is
// out of date it is written afresh.
type ledger struct {
	entries map[uint64]*entry // by number
	byName  map[string]*entry // those that are not gone
	byInode map[uint64]*entry
	last    uint64 // the greatest number

	log     strings.Builder
	logged  int // how many entries the log holds
	encoder codec.Encoder
}

// entry is one file, under whatever name it has now.
type entry struct {
	number uint64
	name   string
	// version is that which is being read, and sample and checksum are of its bytes.
	version
	sample   uint64
	checksum uint32
	position
	stage stage

	// goneAt is when this process first knew it to be gone.
	goneAt time.Time
	// visits counts those in the follower's queue that are meant to change its stage.
	visits int
}

type stage uint8

// The stages are stored.
const (
	reading stage = 0
	holding stage = 1 // all is read but a last record that has no end
	drained stage = 2
	gone    stage = 3
)

// ledgerMark starts a ledger. It is the version of its form.
const ledgerMark = "\x01"

// rememberGone is how long a file is still recognised if it comes back untouched,
// as those of a volume do that was away.
const rememberGone = 10 * time.Minute

func openLedger(identity string) (*ledger, error) {
	l := &ledger{entries: map[uint64]*entry{}, byName: map[string]*entry{}, byInode: map[uint64]*entry{}}
	d := codec.NewDecoder("the position in a followed directory", []byte(identity))
	for d.Version(uint64(ledgerMark[0])); d.More(); {
		e := &entry{
			number: d.Uint(), name: d.Text(), version: version{inode: d.Uint(), size: d.Int(), modified: d.Int()},
			sample: d.Uint(), checksum: uint32(d.Uint()),
			position: position{offset: d.Int(), lines: d.Int(), head: int(d.Int()), skip: d.Uint(), early: d.Bool()},
			stage:    stage(d.Uint()), goneAt: time.Now(),
		}
		if e.stage > gone || min(e.size, e.offset, int64(e.head)) < 0 || e.head > largestHead {
			d.Fail("an entry is out of range")
		}
		l.entries[e.number], l.last = e, max(l.last, e.number)
	}
	for _, number := range slices.Sorted(maps.Keys(l.entries)) {
		l.index(l.entries[number])
	}
	l.rewrite()
	return l, d.Finish()
}

func (l *ledger) identity() string { return l.log.String() }

func (l *ledger) newNumber() uint64 {
	l.last++
	return l.last
}

// update is the only way in which an entry is added, or its stored fields change.
func (l *ledger) update(e *entry, change func()) {
	l.unindex(e)
	change()
	l.index(e)
	if l.entries[e.number] = e; e.stage == gone {
		e.goneAt = time.Now()
	}
	if l.write(e); l.logged > len(l.entries)+len(l.entries)/3+16 {
		l.rewrite()
	}
}

func (l *ledger) index(e *entry) {
	if e.stage != gone {
		l.byName[e.name] = e
	}
	if e.stage != gone || l.byInode[e.inode] == nil {
		l.byInode[e.inode] = e
	}
}

func (l *ledger) unindex(e *entry) {
	if l.byName[e.name] == e {
		delete(l.byName, e.name)
	}
	if l.byInode[e.inode] == e {
		delete(l.byInode, e.inode)
	}
}

// forget drops an entry that is gone. It leaves the log when that is next written afresh.
func (l *ledger) forget(e *entry) {
	l.unindex(e)
	delete(l.entries, e.number)
}

func (l *ledger) rewrite() {
	l.log.Reset()
	l.log.WriteString(ledgerMark)
	l.logged = 0
	for _, e := range l.entries {
		l.write(e)
	}
}

func (l *ledger) write(e *entry) {
	w := &l.encoder
	w.Data = w.Data[:0]
	w.Uint(e.number)
	w.Text(e.name)
	w.Uint(e.inode)
	w.Int(e.size)
	w.Int(e.modified)
	w.Uint(e.sample)
	w.Uint(uint64(e.checksum))
	w.Int(e.offset)
	w.Int(e.lines)
	w.Int(int64(e.head))
	w.Uint(e.skip)
	w.Bool(e.early)
	w.Uint(uint64(e.stage))
	l.log.Write(w.Data)
	l.logged++
}
