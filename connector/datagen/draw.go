package datagen

import "math/bits"

// draw is the source of chance for one value of one row. It is SplitMix64, spelled
// out here since the rows of a stored position must never change.
type draw struct {
	state uint64
	row   int64
	schedule
	// bytes is where a generator appends a value of the bytes layout.
	bytes []byte
}

func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (d *draw) bits() uint64 {
	d.state += 0x9e3779b97f4a7c15
	return mix(d.state)
}

// between returns a number from least to most, both included.
func (d *draw) between(least, most int64) int64 {
	x := d.bits()
	if span := uint64(most-least) + 1; span != 0 {
		x, _ = bits.Mul64(x, span)
	}
	return least + int64(x)
}

// fraction returns a number from 0 up to 1.
func (d *draw) fraction() float64 { return float64(d.bits()>>11) / (1 << 53) }
