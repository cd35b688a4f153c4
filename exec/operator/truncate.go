package operator

import (
	"encoding/binary"
	"slices"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/vector"
)

// truncates orders a table's truncates against the changes in other partitions.
//
// A truncate has no key, so it is in one partition, and may be read before
// changes that it followed or after ones that it preceded. Only the change time
// can order them. So a row is stored with its change time after it, a truncate
// spares the rows that are not older than itself, and a row that arrives older
// than a truncate is deleted by it at once. In a source with one partition the
// order of the log decides instead.
type truncates struct {
	// times has the change times of the truncates, in rising order.
	times []int64
}

const changeTimeSize = 8

// appendTimedRow appends the stored form of a row, and then its change time.
func appendTimedRow(dst []byte, b *Batch, i int) []byte {
	time := vector.NoTime
	if len(b.Changes) > 0 {
		time = b.Changes[i].Time
	}
	return binary.LittleEndian.AppendUint64(vector.AppendRow(dst, b.Cols, i), uint64(time))
}

func changeTime(row []byte) int64 {
	return int64(binary.LittleEndian.Uint64(row[len(row)-changeTimeSize:]))
}

// add takes in the truncate at row i of b, and returns the test for the rows that it spares.
func (t *truncates) add(b *Batch, i int) (spares func(row []byte) bool) {
	time := b.Changes[i].Time
	if !b.Interleaved || time == vector.NoTime {
		return func([]byte) bool { return false }
	}
	if at, known := slices.BinarySearch(t.times, time); !known {
		t.times = slices.Insert(t.times, at, time)
	}
	return func(row []byte) bool { return changeTime(row) >= time }
}

// deleting returns the time of the first truncate that came after a row, if one did.
func (t *truncates) deleting(row []byte) (time int64, ok bool) {
	if len(t.times) == 0 || changeTime(row) == vector.NoTime {
		return 0, false
	}
	if at, _ := slices.BinarySearch(t.times, changeTime(row)+1); at < len(t.times) {
		return t.times[at], true
	}
	return 0, false
}

// forget keeps only the last of the truncates before a time, and those after.
func (t *truncates) forget(before int64) {
	for len(t.times) > 1 && t.times[1] < before {
		t.times = t.times[1:]
	}
}

func (t *truncates) save(e *codec.Encoder) {
	e.Count(len(t.times))
	for _, time := range t.times {
		e.Int(time)
	}
}

func (t *truncates) restore(d *codec.Decoder) {
	for range d.Count() {
		t.times = append(t.times, d.Int())
	}
}
