package copydata

import (
	"encoding/binary"
	"io"
	"slices"
)

func (d *Decoder) splitBinary() error {
	if d.line == 1 {
		if err := d.binaryHeader(); err != nil {
			return err
		}
	}
	// pgx sends no trailer, and Postgres needs none.
	if _, err := d.in.Peek(1); err != nil {
		return err
	}
	head, err := d.read(2)
	if err != nil {
		return err
	}
	switch n := int(int16(binary.BigEndian.Uint16(head))); {
	case n == -1:
		return d.finish()
	case n != len(d.columns):
		return malformed("row field count is %d, expected %d", n, len(d.columns))
	}
	for range d.columns {
		if head, err = d.read(4); err != nil {
			return err
		}
		size := int(int32(binary.BigEndian.Uint32(head)))
		if size < -1 {
			return malformed("invalid field size")
		}
		start := len(d.data)
		if _, err := d.read(max(size, 0)); err != nil {
			return err
		}
		d.fields = append(d.fields, field{start, len(d.data), size == -1})
	}
	return nil
}

// binaryHeader reads the signature, the flags, and an extension, which is skipped.
func (d *Decoder) binaryHeader() error {
	head, err := d.read(len(binarySignature) + 8)
	switch {
	case err != nil:
		return err
	case string(head[:len(binarySignature)]) != binarySignature:
		return malformed("COPY file signature not recognized")
	case binary.BigEndian.Uint16(head[len(binarySignature):]) != 0:
		return malformed("unrecognized critical flags in COPY file header")
	}
	_, err = d.read(int(binary.BigEndian.Uint32(head[len(head)-4:])))
	d.data = d.data[:0]
	return err
}

// read appends n bytes to data, and returns them.
func (d *Decoder) read(n int) ([]byte, error) {
	start := len(d.data)
	if n > d.maxRow-start {
		return nil, d.tooLong()
	}
	d.data = slices.Grow(d.data, n)[:start+n]
	_, err := io.ReadFull(d.in, d.data[start:])
	if isEnd(err) {
		err = malformed("unexpected EOF in COPY data")
	}
	return d.data[start:], err
}
