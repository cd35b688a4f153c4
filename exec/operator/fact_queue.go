package operator

import (
	"bytes"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// maxQueuedBatches bounds a queue of facts that arrive one by one.
const maxQueuedBatches = 256

// factQueue holds the facts that wait for their dimension. It is written only
// when a checkpoint is cut.
type factQueue struct {
	columns []types.Type
	// shape says what the columns mean. Saved facts fit only a queue of the same shape.
	shape string
	// changing is set if a fact may be a retraction, and is then saved with its kind.
	changing bool
	entries  []queued
	rows     int
	batches  Batches
}

type queued struct {
	*Batch
	// saved is the batch's stored form, kept because it may wait out many checkpoints.
	saved []byte
}

func (q *factQueue) push(b *Batch) {
	if n := len(q.entries); n > 0 && b.Len == 0 {
		last := &q.entries[n-1]
		last.Watermark = max(last.Watermark, b.Watermark)
		b.Release()
		return
	}
	q.entries = append(q.entries, queued{Batch: b})
	q.rows += b.Len
}

func (q *factQueue) first() *Batch {
	if len(q.entries) == 0 {
		return nil
	}
	return q.entries[0].Batch
}

// take removes the first n rows of the first batch.
func (q *factQueue) take(n int) *Batch {
	q.rows -= n
	first := q.entries[0].Batch
	if n < first.Len {
		q.entries[0].saved = nil
		return first.split(n)
	}
	q.entries[0] = queued{}
	q.entries = q.entries[1:]
	return first
}

// oldest returns the earliest that a queued batch was seen, or 0.
func (q *factQueue) oldest() Moment {
	var oldest Moment
	for _, b := range q.entries {
		if oldest == 0 || b.Seen < oldest {
			oldest = b.Seen
		}
	}
	return oldest
}

// save writes each fact with its raw record, which a dead letter may still need.
func (q *factQueue) save(e *codec.Encoder) {
	e.Text(q.shape)
	e.Count(len(q.entries))
	for i := range q.entries {
		b := &q.entries[i]
		if b.saved == nil {
			b.saved = q.saveFacts(b.Batch)
		}
		e.Int(b.Watermark)
		e.Data = append(e.Data, b.saved...)
	}
}

func (q *factQueue) saveFacts(b *Batch) []byte {
	var e codec.Encoder
	described := b.Origin != nil && len(b.Records) > 0
	if e.Bool(described); described {
		e.Text(b.Origin.Scan)
	}
	e.Count(b.Len)
	var row []byte
	for i := range b.Len {
		row = vector.AppendRow(row[:0], b.Cols, i)
		if e.Bytes(row); q.changing {
			e.Uint(uint64(b.Kind(i)))
		}
		if described {
			position, payload := b.Origin.Describe(b.Records[i])
			e.Text(position)
			e.Bytes(payload)
		}
	}
	return e.Data
}

// restore fails if the facts do not fit, or the parked ones, which have the same
// shape. It leaves damage for d to report.
func (q *factQueue) restore(d *codec.Decoder, seen Moment, parked int) error {
	shape, n := d.Text(), d.Count()
	if d.Err() == nil && n+parked > 0 && shape != q.shape {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "it holds waiting facts %s, and the query needs %s", shape, q.shape).
			Hint("Let the old query drain them first: CREATE OR REPLACE JOB and STOP JOB ... WITH SAVEPOINT do, on a job that runs.")
	}
	for range n {
		b := q.batches.Get()
		b.Seen, b.Watermark = seen, d.Int()
		var records savedRecords
		if d.Bool() {
			b.Origin = &Origin{Scan: d.Text(), Records: &records}
		}
		rows := make([][]byte, d.Count())
		for i := range rows {
			if rows[i] = d.Bytes(); q.changing {
				b.Changes = append(b.Changes, vector.Change{Kind: vector.ChangeKind(min(d.Uint(), uint64(vector.Delete))), Time: vector.NoTime})
			}
			if b.Origin != nil {
				records = append(records, savedRecord{position: d.Text(), payload: bytes.Clone(d.Bytes())})
				b.Records = append(b.Records, int32(i))
			}
		}
		for _, t := range q.columns {
			b.AddColumn(t)
		}
		if err := vector.DecodeRows(rows, q.columns, b.Cols); err != nil {
			d.Fail(err.Error())
		}
		b.Len = len(rows)
		q.push(b)
	}
	return nil
}

type savedRecord struct {
	position string
	payload  []byte
}

type savedRecords []savedRecord

func (r *savedRecords) Describe(i int32) (string, []byte) { return (*r)[i].position, (*r)[i].payload }

func (*savedRecords) Release() {}
