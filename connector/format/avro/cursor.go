package avro

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/debezium"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// A few bytes of Avro can claim a great deal: items that take no bytes, or long
// names that JSON spells out for each of them. These bound what a record may become.
const (
	maxEmptyItems = 4096
	maxGrowth     = 256       // times the record's own size,
	growthMargin  = 160 << 10 // and this much besides, which any one numeric fits in
)

// cursor reads one record. Its first fault is kept in err and moves it to the
// end, where every read gives zero, so only loops need to look.
type cursor struct {
	buf []byte
	at  int
	err error

	depth      int
	emptyItems int
	spelled    int // bytes of the decimals and bit strings that have been written out
	maxDepth   int
	maxSize    int

	converter *debezium.Converter
	// encodedBytes is set if a string in a bytea column spells its bytes, in base64 or hex.
	encodedBytes bool
	// cell, text and digits are scratch space for a value on its way to another type.
	cell         vector.Vector
	text, digits []byte
	// starts is a stack of where the fields of the open records lie.
	starts []int
}

// newCursor returns a cursor for the format of the given name.
func newCursor(name string, spec *format.Spec) *cursor {
	return &cursor{
		maxDepth: cmp.Or(spec.Env.MaxNesting, types.MaxJSONDepth), maxSize: cmp.Or(spec.Env.MaxRecordSize, math.MaxInt32),
		converter: debezium.NewConverter(name, spec.Options), encodedBytes: name == debeziumName,
	}
}

func (c *cursor) start(buf []byte) {
	c.buf, c.at, c.err, c.depth, c.emptyItems, c.spelled = buf, 0, nil, 0, 0, 0
	if len(buf) > c.maxSize {
		c.tooLarge()
	}
}

func (c *cursor) tooLarge() { c.fail(format.TooLarge(int64(len(c.buf)), c.maxSize)) }

// finish returns the record's fault. Bytes left over are one: Avro has no other
// sign that a record was read with the wrong schema.
func (c *cursor) finish() error {
	if c.err == nil && c.at < len(c.buf) {
		c.corrupt("%d bytes are left after its last field", len(c.buf)-c.at)
	}
	return c.err
}

func (c *cursor) fail(err error) {
	if c.at = len(c.buf); c.err == nil {
		c.err = err
	}
}

func (c *cursor) corrupt(why string, args ...any) {
	if c.err == nil {
		c.fail(sqlerr.New(sqlerr.BadFileFormat, "the record does not fit its Avro schema: "+why, args...))
	}
}

// varint returns the number at i and where it ends, or -1 for that if there is none.
func varint(buf []byte, i int) (x int64, end int) {
	var u uint64
	for shift := uint(0); uint(i) < uint(len(buf)); shift += 7 {
		b := buf[i]
		if i++; shift == 63 && b > 1 {
			break
		}
		if u |= uint64(b&0x7f) << (shift & 63); b < 0x80 {
			return int64(u>>1) ^ -int64(u&1), i
		}
	}
	return 0, -1
}

func (c *cursor) long() int64 {
	x, end := varint(c.buf, c.at)
	switch {
	case end >= 0:
		c.at = end
	case len(c.buf)-c.at < binary.MaxVarintLen64:
		c.corrupt("it ends too soon")
	default:
		c.corrupt("a number has more than 64 bits")
	}
	return x
}

// integer reads an int or a long.
func (c *cursor) integer(k kind) int64 {
	x := c.long()
	if k == intKind && x != int64(int32(x)) {
		c.corrupt("an int has more than 32 bits")
		return 0
	}
	return x
}

// take returns the next n bytes, which are borrowed from the record.
func (c *cursor) take(n int64) []byte {
	if left := len(c.buf) - c.at; n < 0 || n > int64(left) {
		c.corrupt("a value claims %d bytes, and %d are left", n, left)
		return nil
	}
	c.at += int(n)
	return c.buf[c.at-int(n) : c.at]
}

// bytes reads bytes, a string, a fixed or the symbol of an enum.
func (c *cursor) bytes(n *node) []byte {
	switch n.kind {
	case fixedKind:
		return c.take(int64(n.width))
	case enumKind:
		if i := c.choice(len(n.symbols), "an enum", "symbol"); i >= 0 {
			return n.symbols[i]
		}
		return nil
	}
	return c.take(c.long())
}

func (c *cursor) boolean() int64 {
	b := c.take(1)
	if len(b) == 1 && b[0] <= 1 {
		return int64(b[0])
	}
	c.corrupt("a boolean is neither 0 nor 1")
	return 0
}

// float reads a float or a double.
func (c *cursor) float(n *node) float64 {
	switch b := c.take(int64(n.width)); len(b) {
	case 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(b)))
	case 8:
		return math.Float64frombits(binary.LittleEndian.Uint64(b))
	}
	return 0
}

// choice reads a number below n, or returns -1.
func (c *cursor) choice(n int, of, what string) int {
	i := c.long()
	if i < 0 || i >= int64(n) {
		c.corrupt("%s has no %s %d", of, what, i)
	}
	if c.err != nil {
		return -1
	}
	return int(i)
}

var nullNode = &node{kind: nullKind}

// resolve returns the type of the next value: n, or the branch that a union takes.
func (c *cursor) resolve(n *node) *node {
	if n.kind != unionKind {
		return n
	}
	if i := c.choice(len(n.branches), "a union", "branch"); i >= 0 {
		return n.branches[i]
	}
	return nullNode
}

// enter is called on the way into a record, an array or a map. If it succeeds,
// leave must follow.
func (c *cursor) enter() bool {
	if c.depth >= c.maxDepth {
		c.fail(sqlerr.New(sqlerr.ProgramLimitExceeded, "the record is nested more than %d deep (limits.nesting-depth)", c.maxDepth))
	}
	if c.err != nil {
		return false
	}
	c.depth++
	return true
}

func (c *cursor) leave() { c.depth-- }

// block returns how many items the next block of an array or a map has, which
// is 0 at its end or after a fault.
func (c *cursor) block(n *node) int {
	count := c.long()
	if count < 0 {
		count = -count
		c.long() // The block's size, which a reader that checks every item does not need.
	}
	switch left := len(c.buf) - c.at; {
	case n.kind == arrayKind && n.items.width == 0:
		if count < 0 || count > int64(maxEmptyItems-c.emptyItems) {
			c.fail(sqlerr.New(sqlerr.ProgramLimitExceeded, "the record has more than %d array items that take no bytes", maxEmptyItems))
		}
		c.emptyItems += int(count)
	case count < 0 || count > int64(left):
		c.corrupt("a block claims %d items, and %d bytes are left", uint64(count), left)
	}
	if c.err != nil {
		return 0
	}
	return int(count)
}

// fits reports whether a value of the record may grow to size bytes.
func (c *cursor) fits(size int) bool {
	if limit := min(growthMargin+maxGrowth*len(c.buf), c.maxSize); size > limit && c.err == nil {
		c.fail(sqlerr.New(sqlerr.ProgramLimitExceeded,
			"a value of the record grows past %d bytes, the most that its own size and limits.record-size allow", limit))
	}
	return c.err == nil
}

// skip steps over a value.
func (c *cursor) skip(n *node) {
	switch n = c.resolve(n); {
	case n.width >= 0:
		c.take(int64(n.width))
	case n.kind == intKind, n.kind == longKind, n.kind == enumKind:
		c.long()
	case n.kind == bytesKind, n.kind == stringKind:
		c.take(c.long())
	case !c.enter():
	case n.kind == recordKind:
		for i := 0; i < len(n.skips) && c.err == nil; i++ {
			c.skip(n.skips[i])
		}
		c.leave()
	default:
		for count := c.block(n); count > 0; count = c.block(n) {
			for ; count > 0 && c.err == nil; count-- {
				if n.kind == mapKind {
					c.take(c.long())
				}
				c.skip(n.items)
			}
		}
		c.leave()
	}
}

// release lets go of the last record, and of scratch space that a large one grew.
func (c *cursor) release() {
	if c.buf = nil; cap(c.text)+cap(c.cell.Data) > 1<<20 {
		c.text, c.cell.Data = nil, nil
	}
}
