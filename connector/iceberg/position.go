package iceberg

import (
	"maps"
	"slices"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/connector"
)

// position is where a reader stands. A table is one partition, and this is its Identity.
//
// The offset counts steps, two for each: it is odd inside a step and even after
// it. So an end is reached only when all of its snapshot has been read, and no
// row of a later snapshot passes for one that was seen before.
//
// The splits that wait are those after the file in the step's plan. They are not
// listed, so a checkpoint does not grow with them.
type position struct {
	// table is the table's UUID, and ids has the field id of each declared column.
	table string
	ids   map[string]int
	// stop is the last snapshot of a bounded read.
	stop int64
	// snapshot is that of the step, or none before the table's first.
	snapshot int64
	whole    bool
	// file is the split that is being read, or empty before the first, and row its next row.
	file    string
	removal bool
	row     int64
}

const positionFormat = 1

// head encodes the part of p that stays the same for a reader.
func (p position) head() []byte {
	var e codec.Encoder
	e.Uint(positionFormat)
	e.Text(p.table)
	e.Count(len(p.ids))
	for _, path := range slices.Sorted(maps.Keys(p.ids)) {
		e.Text(path)
		e.Int(int64(p.ids[path]))
	}
	e.Int(p.stop)
	return slices.Clip(e.Data)
}

func (p position) encode(head []byte) string {
	e := codec.Encoder{Data: head}
	e.Int(p.snapshot)
	e.Bool(p.whole)
	e.Text(p.file)
	e.Bool(p.removal)
	e.Int(p.row)
	return string(e.Data)
}

func decodePosition(from connector.Partition) (position, error) {
	d := codec.NewDecoder("the position in "+from.Name, []byte(from.Identity))
	d.Version(positionFormat)
	p := position{table: d.Text(), ids: map[string]int{}}
	for range d.Count() {
		path := d.Text()
		p.ids[path] = int(d.Int())
	}
	p.stop, p.snapshot, p.whole, p.file, p.removal, p.row = d.Int(), d.Int(), d.Bool(), d.Text(), d.Bool(), d.Int()
	return p, d.Finish()
}
