package json

import (
	"encoding/binary"
	"math/bits"

	"github.com/asofdb/asof/connector/format/json/scan"
)

// cell is room in the output for one short value. Its methods write whole words,
// so they may leave anything past the length that they return.
type cell [48]byte

// put writes a word at i, which is at most 31.
func (c *cell) put(i int, w uint64) { binary.LittleEndian.PutUint64(c[i&31:], w) }

// putShortString writes the first size bytes of text in quotes, unless one of
// them needs an escape.
func (c *cell) putShortString(text *[32]byte, size int) bool {
	c[0] = '"'
	for i := 0; i < size; i += 8 {
		w := binary.LittleEndian.Uint64(text[i&24:])
		c.put(i+1, w)
		if m := scan.Special(w); m != 0 && i+bits.TrailingZeros64(m)>>3 < size {
			return false
		}
	}
	c[size+1] = '"'
	return true
}

func (c *cell) putInteger(x int64) int {
	n, u := 0, uint64(x)
	if x < 0 {
		c[0], n, u = '-', 1, -u
	}
	var lower [2]uint64 // groups of eight digits, the last first
	groups := 0
	for ; u >= 1e8; groups++ {
		lower[groups&1], u = u%1e8, u/1e8
	}
	digits := eightDigits(u)
	zeros := bits.TrailingZeros64(digits|1<<56) >> 3
	c.put(n, (digits|zeroDigits)>>(8*zeros&63))
	for n += 8 - zeros; groups > 0; n += 8 {
		groups--
		c.put(n, eightDigits(lower[groups&1])|zeroDigits)
	}
	return n
}

// putTimestamp writes, in quotes, a time that is so many microseconds into a minute.
func (c *cell) putTimestamp(minute *[16]byte, micros uint64, zoned bool) int {
	text, digits := *minute, eightDigits(micros)
	c[0], *(*[16]byte)(c[1:]) = '"', text
	c.put(17, ':'|(digits|zeroDigits)&0xffff<<8|'.'<<24)
	c.put(21, (digits|zeroDigits)>>16)
	n := 20
	if fraction := digits >> 16; fraction != 0 {
		n += 1 + (bits.Len64(fraction)+7)>>3
	}
	if zoned {
		c[n] = 'Z'
		n++
	}
	c[n] = '"'
	return n + 1
}

const zeroDigits = 0x3030303030303030

// eightDigits spreads the digits of u, which is below 10^8, one to a byte with
// the first lowest. Each step splits every lane in two by a reciprocal.
func eightDigits(u uint64) uint64 {
	u = u/1e4 | u%1e4<<32
	high := u * 10486 >> 20 & 0x7f_0000007f
	u = high | (u-100*high)<<16
	high = u * 103 >> 10 & 0x000f_000f_000f_000f
	return high | (u-10*high)<<8
}
