package postgres

import (
	"bytes"
	"encoding/binary"

	"github.com/jackc/pglogrepl"

	"github.com/asofdb/asof/sql/sqlerr"
)

// The kinds of message in version 1 of pgoutput's protocol. They are read here,
// and not by pglogrepl, so that a row costs no allocation and stays in its raw
// form until a worker decodes it.
const (
	beginMessage    = 'B'
	commitMessage   = 'C'
	relationMessage = 'R'
	insertMessage   = 'I'
	updateMessage   = 'U'
	deleteMessage   = 'D'
	truncateMessage = 'T'
)

// The tags before a tuple, and before each of its values.
const (
	newTuple    = 'N'
	oldKeyTuple = 'K'
	oldRowTuple = 'O'

	nullValue      = 'n'
	unchangedValue = 'u'
	textValue      = 't'
)

var errMalformed = sqlerr.New(sqlerr.ProtocolViolation, "a replication message is malformed")

// message is the unread part of a message. Once it has run out, bad is set and every field is zero.
type message struct {
	data []byte
	bad  bool
}

func (m *message) take(n uint64) []byte {
	if n > uint64(len(m.data)) {
		m.data, m.bad = nil, true
		return nil
	}
	taken := m.data[:n:n]
	m.data = m.data[n:]
	return taken
}

// uint reads a big-endian number of size bytes.
func (m *message) uint(size uint64) (x uint64) {
	for _, b := range m.take(size) {
		x = x<<8 | uint64(b)
	}
	return x
}

func (m *message) byte() byte { return byte(m.uint(1)) }

func (m *message) oid() uint32 { return uint32(m.uint(4)) }

func (m *message) lsn() pglogrepl.LSN { return pglogrepl.LSN(m.uint(8)) }

// year2000 is where Postgres's times start, in microseconds since 1970.
const year2000 = 946_684_800 * 1_000_000

func (m *message) time() int64 { return int64(m.uint(8)) + year2000 }

func (m *message) text() string {
	n := bytes.IndexByte(m.data, 0)
	if n < 0 {
		m.data, m.bad = nil, true
		return ""
	}
	return string(m.take(uint64(n) + 1)[:n])
}

// value is one column of a tuple. Its text is borrowed from the message.
type value struct {
	tag  byte
	text []byte
}

// tuple reads a row of width values into the memory of dst.
func (m *message) tuple(dst []value, width int) []value {
	dst = dst[:0]
	if m.uint(2) != uint64(width) {
		m.bad = true
	}
	for len(dst) < width && !m.bad {
		v := value{tag: m.byte()}
		switch v.tag {
		case textValue:
			v.text = m.take(m.uint(4))
		case nullValue, unchangedValue:
		default:
			m.bad = true
		}
		dst = append(dst, v)
	}
	return dst
}

// appendTuple writes a row of a query as the log would write its insertion. It
// keeps at most limit bytes of each value.
func appendTuple(dst []byte, row [][]byte, limit int) []byte {
	dst = binary.BigEndian.AppendUint16(append(dst, newTuple), uint16(len(row)))
	for _, text := range row {
		if text == nil {
			dst = append(dst, nullValue)
			continue
		}
		text = text[:min(len(text), limit)]
		dst = append(binary.BigEndian.AppendUint32(append(dst, textValue), uint32(len(text))), text...)
	}
	return dst
}

// images holds the tuples of a change.
type images struct {
	// oldTag is 0 if there is no old tuple.
	oldTag   byte
	old, new []value
}

// read takes in a message of the given kind, from after its relation's oid.
func (im *images) read(kind byte, data []byte, width int) error {
	m := message{data: data}
	im.oldTag, im.old, im.new = 0, im.old[:0], im.new[:0]
	tag := m.byte()
	if kind != insertMessage && (tag == oldKeyTuple || tag == oldRowTuple) {
		im.oldTag, im.old = tag, m.tuple(im.old, width)
		if kind == updateMessage {
			tag = m.byte()
		}
	}
	if kind != deleteMessage {
		im.new, m.bad = m.tuple(im.new, width), m.bad || tag != newTuple
	}
	if m.bad || len(m.data) > 0 || kind == deleteMessage && im.oldTag == 0 {
		return errMalformed
	}
	return nil
}

// relation is a table as the log describes it, before its first change and after each ALTER.
type relation struct {
	oid     uint32
	columns []remoteColumn
	// identity has the columns of its replica identity.
	identity []string
}

func (m *message) relation() relation {
	r := relation{oid: m.oid()}
	m.text() // The schema.
	m.text() // The name.
	m.byte() // The kind of replica identity, which the columns' flags spell out.
	for n := m.uint(2); n > 0 && !m.bad; n-- {
		flags, c := m.byte(), remoteColumn{name: m.text(), typeOID: m.oid(), modifier: int32(m.uint(4))}
		if r.columns = append(r.columns, c); flags&1 != 0 {
			r.identity = append(r.identity, c.name)
		}
	}
	return r
}

// truncated reads the oids of the tables in a truncate.
func (m *message) truncated() (oids []uint32) {
	n := m.uint(4)
	m.byte() // Whether it cascades and restarts sequences.
	for ; n > 0 && !m.bad; n-- {
		oids = append(oids, m.oid())
	}
	return oids
}
