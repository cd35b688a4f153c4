package operator

import (
	"bytes"
	"slices"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/exec/keyed"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
)

// joinRound is how far a Join is with a batch.
type joinRound struct {
	port  int
	batch *Batch
	// last is set if the other side will have no more rows.
	last bool
	// next is the first row that has candidates left. If some were taken, open is its prober and resume the next of them.
	next   int
	open   prober
	resume []byte

	probes     []prober
	candidates []candidate
	size       int
	pairs      vector.Batch
	stored     [][]byte
}

// prober is a row on its way past its candidates.
type prober struct {
	row       int
	key, item []byte
	sign      int64
	// kept is set if the row is to be in its side's state, and edge if it is the first or was the last of its equals there.
	kept, edge bool
	// flips is set if, with no condition, it is the first or was the last of its side's rows under the key.
	flips   bool
	matches int64
	// Its candidates in this round come before end, and complete is set if it has no more.
	end              int
	complete, failed bool
}

// candidate is an item of the other side, and how often it occurs. A count of 0 says that it is no match.
type candidate struct {
	item  []byte
	count int64
}

func (r *joinRound) start(port int, b *Batch, last bool) {
	r.port, r.batch, r.last, r.next = port, b, last, 0
}

func newByteBags(space *keyed.Space) *keyed.Bags { return keyed.NewBags(space, bytes.Compare) }

var totalsCodec = keyed.Codec[[2]int64]{
	Append: func(dst []byte, v *[2]int64) []byte {
		e := codec.Encoder{Data: dst}
		e.Int(v[leftPort])
		e.Int(v[rightPort])
		return e.Data
	},
	Load: func(v *[2]int64, stored []byte) error {
		d := codec.NewDecoder("the state of a join", stored)
		v[leftPort], v[rightPort] = d.Int(), d.Int()
		return d.Finish()
	},
	Size: func(*[2]int64) int { return 16 },
}

// gather starts a round. Where it can, it keeps the halves of an update together, so that they leave as one.
func (j *Join) gather(out *Batch) {
	r := &j.round
	r.probes, r.candidates, r.size = r.probes[:0], r.candidates[:0], 0
	for ; r.next < r.batch.Len; r.next++ {
		p := r.open
		if r.resume == nil {
			full := max(len(r.probes), len(r.candidates)) >= j.batchSize || r.size >= outputBytes
			if full && r.batch.Kind(r.next) != vector.UpdateAfter {
				return
			}
			if r.next%prefetchRun == 0 {
				j.prefetch()
			}
			var counts bool
			if p, counts = j.admit(r.next, out); !counts {
				continue
			}
		}
		r.resume = j.list(&p)
		p.end, p.complete = len(r.candidates), r.resume == nil
		if r.probes = append(r.probes, p); !p.complete {
			return
		}
	}
}

// prefetchRun is how many rows have their state read ahead together.
const prefetchRun = 64

// prefetch readies the bags that the next rows will use.
func (j *Join) prefetch() {
	r := &j.round
	keys := r.batch.Cols[len(j.sides[r.port].columns)]
	r.stored = r.stored[:0]
	for row := r.next; row < min(r.next+prefetchRun, r.batch.Len); row++ {
		r.stored = append(r.stored, keys.Bytes(row))
	}
	if j.sides[1-r.port].rows.Prefetch(r.stored); !r.last {
		j.sides[r.port].rows.Prefetch(r.stored)
	}
}

// admit applies a row to its own side's state, and reports whether it changes that side's table.
func (j *Join) admit(row int, out *Batch) (p prober, counts bool) {
	r := &j.round
	own, other := &j.sides[r.port], &j.sides[1-r.port]
	keys, items := r.batch.Cols[len(own.columns)], r.batch.Cols[len(own.columns)+1]
	p = prober{row: row, item: items.Bytes(row), sign: signOf(r.batch.Kind(row))}
	if j.plan.Interval != nil && !r.batch.Cols[own.time].IsNull(row) && j.deadline(own, p.item) < j.watermark {
		out.Late++
		return p, false
	}
	if keys.IsNull(row) {
		return p, true
	}
	if p.key = keys.Bytes(row); p.key == nil {
		p.key = []byte{}
	}
	if j.condition == nil && !j.plan.Kind.Pairs() && own.tracked {
		p.matches = j.total(p.key, 1-r.port)
	}
	// A row that only comes can be forgotten if nothing that is still to come can change its result.
	settled := r.last || p.matches > 0 && other.appendOnly || j.condition == nil && !j.plan.Kind.Pairs() && !own.tracked
	if p.kept = !settled || !own.appendOnly; p.kept {
		count := own.rows.Add(p.key, p.item, p.sign)
		// A row and its retraction can come by different partitions, in either order.
		if count < max(p.sign, 0) {
			return p, false
		}
		p.edge = count == max(p.sign, 0)
		j.schedule(r.port, p.key, p.item)
	}
	if j.condition == nil && other.tracked && (!r.last || other.rows.Has(p.key)) {
		totals, slot := j.totals.Edit(p.key)
		totals[r.port] += p.sign
		if p.flips = totals[r.port] == max(p.sign, 0); *totals == [2]int64{} {
			j.totals.Delete(slot)
		}
	}
	if own.expires {
		slot, _ := j.ages.Add(p.key)
		j.ages.Changed(slot)
	}
	return p, true
}

func (j *Join) total(key []byte, port int) int64 {
	if totals := j.totals.Get(key); totals != nil {
		return totals[port]
	}
	return 0
}

// list adds candidates for p, and returns the one to go on from if there was no room for all.
func (j *Join) list(p *prober) (resume []byte) {
	r := &j.round
	own, other := &j.sides[r.port], &j.sides[1-r.port]
	if p.key == nil || !j.plan.Kind.Pairs() && (j.condition == nil && !p.flips || own.tracked && other.appendOnly && p.matches > 0) {
		return nil
	}
	first, latest := r.resume, int64(0)
	if j.plan.Interval != nil {
		time := keyed.TimeOf(p.item)
		if latest = shifted(time, own.upper); first == nil {
			j.key = keyed.AppendTime(j.key[:0], shifted(time, own.lower))
			first = j.key
		}
	}
	for item, count := range other.rows.From(p.key, first) {
		switch {
		case j.plan.Interval != nil && keyed.TimeOf(item) > latest:
			return nil
		case len(r.candidates) >= 2*j.batchSize || r.size >= 2*outputBytes:
			return append([]byte{}, item...)
		case count > 0:
			r.candidates, r.size = append(r.candidates, candidate{item, count}), r.size+len(item)+len(p.item)
		}
	}
	return nil
}

// rowOf returns the stored row in an item.
func (j *Join) rowOf(item []byte) []byte {
	if j.plan.Interval != nil {
		return item[keyed.TimeSize:]
	}
	return item
}

// test rules out the candidates for which the condition is not true. One for
// which it fails is no match either, and the row that met it is reported, once.
func (j *Join) test(out *Batch) error {
	r := &j.round
	if j.condition == nil || len(r.candidates) == 0 {
		return nil
	}
	r.pairs.Reset()
	r.pairs.Len = len(r.candidates)
	for port, s := range j.sides {
		r.stored = r.stored[:0]
		for _, p := range r.probes {
			for _, c := range r.candidates[len(r.stored):p.end] {
				if port == r.port {
					c.item = p.item
				}
				r.stored = append(r.stored, j.rowOf(c.item))
			}
		}
		wanted := make([]*vector.Vector, len(s.columns))
		for c, t := range s.columns {
			if v := r.pairs.AddColumn(t); j.tested[len(r.pairs.Cols)-1] {
				wanted[c] = v
			}
		}
		if err := vector.DecodeRows(r.stored, s.columns, wanted); err != nil {
			return err
		}
	}
	truth := j.condition.Eval(&r.pairs)
	for i := range r.candidates {
		if !isTrue(truth, i) {
			r.candidates[i].count = 0
		}
	}
	for _, failure := range r.pairs.Failures {
		i, _ := slices.BinarySearchFunc(r.probes, int(failure.Row)+1, func(p prober, end int) int { return p.end - end })
		if p := &r.probes[i]; !p.failed {
			reject := vector.Reject{Record: -1, Err: failure.Err, Retraction: p.sign < 0}
			if len(r.batch.Records) > 0 {
				reject.Record = r.batch.Records[p.row]
			}
			out.Rejects, p.failed = append(out.Rejects, reject), true
		}
	}
	return nil
}

// settle ends a round, by turning its matches into results.
func (j *Join) settle() {
	r := &j.round
	own, start := &j.sides[r.port], 0
	for _, p := range r.probes {
		for _, c := range r.candidates[start:p.end] {
			if c.count > 0 {
				p.matches += c.count
				j.match(&p, c)
			}
		}
		if start, r.open = p.end, p; !p.complete || !own.tracked {
			continue
		}
		if p.matches > 0 || !p.kept || j.plan.Emit == planner.EmitChanges {
			j.giveAlone(r.port, p.item, p.matches > 0, p.sign, p.row)
		}
		if j.condition != nil && p.edge && p.matches > 0 {
			if p.sign < 0 {
				p.matches = -own.matches.Count(p.key, p.item)
			}
			own.matches.Add(p.key, p.item, p.matches)
		}
	}
}

// match gives what follows from p's meeting a row of the other side, or leaving it.
func (j *Join) match(p *prober, c candidate) {
	port := j.round.port
	other, flips, eager := &j.sides[1-port], p.flips, j.plan.Emit == planner.EmitChanges
	if j.condition != nil && other.tracked {
		flips = other.matches.Add(p.key, c.item, p.sign) == max(p.sign, 0)
	}
	if flips && eager {
		j.giveAlone(1-port, c.item, p.sign < 0, -c.count, p.row)
	}
	if j.plan.Kind.Pairs() {
		result := joinResult{count: p.sign * c.count, cause: p.row}
		result.rows[port], result.rows[1-port] = j.rowOf(p.item), j.rowOf(c.item)
		j.results = append(j.results, result)
	}
	if flips {
		j.giveAlone(1-port, c.item, p.sign > 0, c.count, p.row)
	}
}
