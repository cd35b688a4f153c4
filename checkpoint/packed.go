package checkpoint

import (
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/snappy"

	"github.com/asofdb/asof/checkpoint/codec"
)

// packedBlock is the most that one block of a compressed segment holds.
const packedBlock = 1 << 20

// pack compresses changelog records into Snappy blocks, each after its length.
func pack(chunks [][]byte) (packed [][]byte) {
	var scratch []byte
	for _, chunk := range chunks {
		for block := range slices.Chunk(chunk, packedBlock) {
			scratch = snappy.Encode(scratch[:cap(scratch)], block)
			packed = append(packed, append(binary.AppendUvarint(nil, uint64(len(scratch))), scratch...))
		}
	}
	return packed
}

// unpack returns the records of a compressed segment, of which there may be up to limit bytes.
func unpack(what string, packed []byte, limit int64) ([]byte, error) {
	records := make([]byte, 0, min(limit, 8*int64(len(packed))))
	d := codec.NewDecoder(what, packed)
	for d.More() {
		block, at := d.Bytes(), len(records)
		n, err := snappy.DecodedLen(block)
		if err != nil || n > packedBlock || int64(at+n) > limit {
			d.Fail("a compressed block has the wrong length")
			break
		}
		records = slices.Grow(records, n)[:at+n]
		if _, err := snappy.Decode(records[at:], block); err != nil {
			d.Fail("a block cannot be decompressed")
		}
	}
	return records, d.Finish()
}
