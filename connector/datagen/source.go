package datagen

import (
	"context"
	"fmt"
	"math"
	"math/bits"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/asofdb/asof/checkpoint/codec"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// source has one partition, whose offsets number the rows.
//
// It is like a log to which row n is added n/rate seconds after the reader first
// started. A reader that has fallen behind catches up as fast as it can.
type source struct {
	table       connector.Table
	columns     []*generator
	rate, seed  int64
	rows        int64 // math.MaxInt64 if there is no end
	mostInChunk int64
	notices     []string
}

// identityForm holds the seed, and the schedule: the row from which the rate holds, that row's time, and the rate.
const identityForm, identityVersion = "1:%d:%d:%d:%d", 1

// schedule says when each row is due, in microseconds since 1970.
type schedule struct{ first, start, rate int64 }

func (s schedule) timeOf(row int64) int64 {
	return s.start + scale(max(row-s.first, 0), 1e6, s.rate)
}

// dueAt returns how many rows are due at a time.
func (s schedule) dueAt(now int64) int64 {
	if now < s.start {
		return s.first
	}
	return s.first + min(scale(now-s.start, s.rate, 1e6), math.MaxInt64-1-s.first) + 1
}

// scale returns x*times/per, or a very large number.
func scale(x, times, per int64) int64 {
	const large = 1 << 62
	high, low := bits.Mul64(uint64(x), uint64(times))
	if high >= uint64(per) {
		return large
	}
	quotient, _ := bits.Div64(high, low, uint64(per))
	return int64(min(quotient, large))
}

func (s *source) Stream() types.Stream {
	if len(s.table.Key) > 0 {
		return types.Upserting
	}
	return types.AppendOnly
}

func (s *source) Start(_ context.Context, spec connector.ReadSpec) ([]connector.Partition, error) {
	p, start := connector.Partition{Name: s.table.Name, Stop: s.rows}, time.Now().UnixMicro()
	switch endless := s.rows == math.MaxInt64; {
	case endless && spec.Bounded:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "%q has no end, so only a job can read it", s.table.Name).
			Hint("Set '%s', for this query with /*+ OPTIONS('%[1]s' = '10') */ after the table's name.", numberOfRows.Key)
	case endless:
		p.Stop = connector.Unbounded
	case spec.Bounded || spec.Dimension:
		// Nothing is gained by making these wait, so their rows are all in the past.
		start = max(start-scale(s.rows, 1e6, s.rate)-1, types.MinTimestamp/2)
	}
	p.Identity = fmt.Sprintf(identityForm, s.seed, 0, start, s.rate)
	return []connector.Partition{p}, nil
}

func (s *source) Open(spec connector.ReadSpec, from []connector.Partition) (connector.Reader, error) {
	r := &reader{source: s, spec: spec}
	if len(from) == 1 {
		r.at = from[0]
		if err := codec.CheckTextVersion(fmt.Sprintf("the position in %q", s.table.Name), r.at.Identity, identityVersion); err != nil {
			return nil, err
		}
		_, _ = fmt.Sscanf(r.at.Identity, identityForm, &r.seed, &r.first, &r.start, &r.rate)
	}
	if r.rate <= 0 || r.first < 0 || r.at.Offset < r.first {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "the position in %q is not one of a datagen table", s.table.Name)
	}
	if r.rate != s.rate {
		r.schedule = schedule{first: r.at.Offset, start: time.Now().UnixMicro(), rate: s.rate}
		r.at.Identity = fmt.Sprintf(identityForm, r.seed, r.first, r.start, s.rate)
	}
	if r.began, r.last = r.at, s.rows; r.at.Stop != connector.Unbounded {
		r.last = min(r.last, r.at.Stop)
	}
	for _, i := range spec.Columns {
		r.seeds = append(r.seeds, xxh3.HashStringSeed(s.table.Columns[i].Name, uint64(r.seed)))
	}
	return r, nil
}

type reader struct {
	source *source
	spec   connector.ReadSpec
	schedule
	seed  int64
	seeds []uint64 // of each column that is read
	last  int64    // one past the last row
	began connector.Partition
	at    connector.Partition
}

// pace is the shortest wait for rows, so that they come in chunks of some size.
const pace = 5 * time.Millisecond

func (r *reader) due() int64 { return min(r.dueAt(time.Now().UnixMicro()), r.last) }

func (r *reader) Read(ctx context.Context) (connector.Chunk, error) {
	for ctx.Err() == nil {
		first := r.at.Offset
		n := min(r.due()-first, int64(max(r.spec.BatchSize, 1)), r.source.mostInChunk)
		if n > 0 || first >= r.last && !r.at.Ended() {
			if r.at.Offset += max(n, 0); r.at.Offset >= r.last {
				r.at.Stop = r.at.Offset // also if the table has since been given fewer rows
			}
			return &chunk{reader: r, first: first, after: r.at}, nil
		}
		var later <-chan time.Time
		if !r.at.Ended() {
			later = time.After(max(time.Until(time.UnixMicro(r.timeOf(first))), pace))
		}
		select {
		case <-later:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

func (r *reader) Ends(context.Context) ([]connector.End, error) {
	return []connector.End{{Start: r.began, Offset: r.due()}}, nil
}

func (r *reader) Commit([]connector.Partition) {}

func (r *reader) Close() {}

// chunk makes its rows when it is decoded, on a worker.
type chunk struct {
	reader *reader
	first  int64
	after  connector.Partition
}

func (k *chunk) After() connector.Partition { return k.after }

func (k *chunk) Len() int { return int(k.after.Offset - k.first) }

func (k *chunk) Decode(b *vector.Batch) {
	r := k.reader
	b.Len = k.Len()
	d := &draw{schedule: r.schedule}
	for i, column := range r.spec.Columns {
		g := r.source.columns[column]
		v := b.AddColumn(g.typ)
		for d.row = k.first; d.row < k.after.Offset; d.row++ {
			d.state = mix(r.seeds[i] ^ mix(uint64(d.row)))
			d.bytes = d.bytes[:0]
			v.Append(g.next(d))
		}
	}
	for i := range b.Len {
		if b.Records = append(b.Records, int32(i)); len(r.source.table.Key) > 0 {
			b.Changes = append(b.Changes, vector.Change{Time: r.timeOf(k.first + int64(i))})
		}
	}
}

func (k *chunk) Describe(record int32) (position string, payload []byte) {
	return fmt.Sprintf("%s row %d", k.after.Name, k.first+int64(record)), nil
}

func (k *chunk) Release() {}
