package postgres

import (
	"github.com/jackc/pglogrepl"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// position is how far a reader has come. A source has one partition, whose
// Identity holds what does not fit in an offset.
type position struct {
	// name, offset and stop are the partition's. A scan's offset counts its rows.
	// That of a log is lsn, except during a copy, when it stands still below.
	name         string
	offset, stop int64
	origin
	// lsn is where the log is read from: every transaction that committed before
	// it has been delivered. So have the first skip changes of one that commits there.
	lsn  pglogrepl.LSN
	skip uint64
	// copying is set until the last row of a snapshot is delivered.
	copying bool
	// unshaped is set until the job has been shown the table's columns, with which it compares later ones.
	unshaped bool
	cursor
}

// origin says what a position refers to.
type origin struct {
	// cluster is the server's system identifier, and table the table's oid.
	cluster string
	table   uint32
	// slot and publication are empty for a scan, which follows no log.
	slot, publication string
	// madeSlot is set unless the slot was there before the job.
	madeSlot bool
}

// cursor is how far a copy has come.
type cursor struct {
	rows int64
	// after is the last row's value in the columns of order. A table without a key has neither.
	order, after []string
	// horizon is a transaction id such that the copied rows hold the work of all earlier ones.
	horizon uint32
	// stamp is the change time of the rows: 0, or that of the truncate after which they are copied.
	stamp int64
}

// unknownStop is the stop of a scan until it has found its last row.
const unknownStop = 1 << 62

// midway reports whether the position is inside a transaction. A copy counts as one.
func (p *position) midway() bool { return p.copying || p.skip > 0 }

// following returns the position in the log that lsn and skip name.
func (p *position) following(lsn pglogrepl.LSN, skip uint64) position {
	return position{name: p.name, offset: int64(lsn), stop: connector.Unbounded, origin: p.origin, lsn: lsn, skip: skip}
}

// withoutCopy returns the first position of a reader that starts in the log.
func (p *position) withoutCopy(lsn pglogrepl.LSN) position {
	first := p.following(lsn, 0)
	first.unshaped = true
	return first
}

const positionVersion = 1

func (p *position) partition() connector.Partition {
	var e codec.Encoder
	e.Uint(positionVersion)
	e.Text(p.cluster)
	e.Uint(uint64(p.table))
	e.Text(p.slot)
	e.Text(p.publication)
	e.Bool(p.madeSlot)
	e.Uint(uint64(p.lsn))
	e.Uint(p.skip)
	e.Bool(p.copying)
	e.Bool(p.unshaped)
	e.Int(p.rows)
	encodeTexts(&e, p.order)
	encodeTexts(&e, p.after)
	e.Uint(uint64(p.horizon))
	e.Int(p.stamp)
	return connector.Partition{Name: p.name, Offset: p.offset, Stop: p.stop, Identity: string(e.Data)}
}

func decodePosition(partitions []connector.Partition) (position, error) {
	if len(partitions) != 1 {
		return position{}, sqlerr.New(sqlerr.DataCorrupted, "a position in Postgres has %d partitions instead of one", len(partitions))
	}
	from := partitions[0]
	d := codec.NewDecoder("the position in "+from.Name, []byte(from.Identity))
	d.Version(positionVersion)
	p := position{
		name: from.Name, offset: from.Offset, stop: from.Stop,
		origin: origin{cluster: d.Text(), table: uint32(d.Uint()), slot: d.Text(), publication: d.Text(), madeSlot: d.Bool()},
		lsn:    pglogrepl.LSN(d.Uint()), skip: d.Uint(), copying: d.Bool(), unshaped: d.Bool(),
		cursor: cursor{rows: d.Int(), order: decodeTexts(d), after: decodeTexts(d), horizon: uint32(d.Uint()), stamp: d.Int()},
	}
	return p, d.Finish()
}

func encodeTexts(e *codec.Encoder, texts []string) {
	e.Count(len(texts))
	for _, text := range texts {
		e.Text(text)
	}
}

func decodeTexts(d *codec.Decoder) (texts []string) {
	for range d.Count() {
		texts = append(texts, d.Text())
	}
	return texts
}
