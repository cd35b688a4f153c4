package connector

import (
	"context"
	"time"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// Source is a table that can be read as a replayable log: a set of partitions,
// each with rising offsets. The job keeps the positions and works out from them
// what is current, idle or ended, so a source only reads and reports its ends.
//
// An error with the code sqlerr.ConnectionFailure is tried again. Any other
// fails the job.
type Source interface {
	// Stream says which changes the table has. One with a primary key is
	// Upserting even if its records are plain inserts.
	Stream() types.Stream
	// Start resolves where a new reader begins and, for a bounded table, ends.
	// It answers within seconds, naming what it could not reach or find.
	Start(ctx context.Context, spec ReadSpec) ([]Partition, error)
	// Open returns a reader that goes on from the given positions, which came
	// from Start or from chunks. It does not wait for the outside system.
	Open(spec ReadSpec, from []Partition) (Reader, error)
}

// ReadSpec says what a reader is for.
type ReadSpec struct {
	// Job is the job's name, or empty for a one-off query.
	Job string
	// Reader tells this reader from the job's others. It stays the same through
	// restarts, and through a replacement of the job that keeps its positions.
	Reader string
	// Columns lists the columns to decode, in rising order, as indexes into
	// Table.Columns. It may be empty.
	Columns []int
	// Dimension is set if the reader feeds the dimension port of a join. Its
	// ends then include records that are written but not yet committed.
	Dimension bool
	// History is set if the reader wants past versions, from a table that keeps them.
	History bool
	// Bounded cuts every partition at its present end, for a one-off query.
	// Such a reader commits no offsets.
	Bounded bool
	// BatchSize is the most records in a chunk.
	BatchSize int
	// Conditions hold for every row that the query keeps. A source may use them
	// to leave out others, and need not.
	Conditions []Condition
}

// Condition says that a column compares to at least one of some values.
type Condition struct {
	// Column is an index into Table.Columns.
	Column int
	// Operator is one of = < <= > >=, with the column on its left.
	Operator string
	// Values are held as the column's are, and none is NULL. An integer may be too large for it.
	Values []types.Value
}

// Unbounded is the Stop of a partition that does not end.
const Unbounded int64 = -1

// Partition is a position in one partition of a source. It is checkpointed.
type Partition struct {
	// Name is unique in the source and is shown to users: "orders/3", or a file's path.
	Name string
	// Offset is the next offset to read.
	Offset int64
	// Stop is the offset at which the partition has ended, or Unbounded. A
	// source has ended when all of its partitions have.
	Stop int64
	// Identity says what the offsets refer to, in a form of the source's own,
	// so that it can tell a recreated topic or a replaced file.
	Identity string
}

// Ended reports whether p has nothing more to read, ever.
func (p Partition) Ended() bool { return p.Stop != Unbounded && p.Offset >= p.Stop }

// End is how far a partition reaches now.
type End struct {
	// Start is where the reader began in the partition. The job uses it only
	// for a partition that is new to it.
	Start Partition
	// Offset is one past the last offset. A reader must in time deliver a chunk
	// that reaches it, even if the offsets before it hold no record.
	Offset int64
	// Busy keeps a partition from being idle: more may be on its way to the source.
	Busy bool
	// Failing is the transient error that has for some time kept the reader from
	// getting nearer to Offset, though the source answers.
	Failing error
	// Uncommitted is set if the reader has for some time stood before an open transaction.
	Uncommitted bool
}

// Reader reads a source. One goroutine calls Read while others call Ends and
// Commit. Close comes after they have all returned.
type Reader interface {
	// Read waits for the next chunk of any partition, taking turns among them.
	// It waits through outages, and at the end of a bounded source, until ctx
	// ends. Not calling it pauses the reader, whose read-ahead is bounded.
	Read(ctx context.Context) (Chunk, error)
	// Ends asks the source itself, never a cache, for its partitions and their
	// ends. A partition seen for the first time is read from its beginning.
	Ends(ctx context.Context) ([]End, error)
	// Commit tells the source that these positions are checkpointed. It does
	// not block, and a failure is only logged.
	Commit(positions []Partition)
	Close()
}

// Explaining is implemented by a reader whose offsets do not say how far a load has come.
type Explaining interface {
	// Explain says that in words, or is empty. Any goroutine may call it.
	Explain() string
}

// Chunk is a run of records from one partition, not yet decoded. It may have
// none, and only move the position. It stays valid after its reader is closed.
type Chunk interface {
	// After returns the partition's position once the chunk is consumed.
	After() Partition
	// Len returns the number of records.
	Len() int
	// Decode fills b, which is empty, with the columns of ReadSpec.Columns, and
	// sets Len, Records and, unless the source is append-only, Changes. A bad
	// record goes to b.Rejects and leaves no row. Chunks are decoded concurrently.
	Decode(b *vector.Batch)
	// Describe returns where a record is, in words for the user, and its raw
	// bytes. The words are the same whenever that record is read, and no other's.
	Describe(record int32) (position string, payload []byte)
	// Release ends the use of the chunk and of the payloads. Any goroutine may call it, once.
	Release()
}

// Watermarked is implemented by the chunks of a source that has a watermark of
// its own, in place of one that is worked out from the rows.
type Watermarked interface {
	// Watermark returns the source's once the chunk is consumed, or vector.NoTime.
	Watermark() int64
}

// Committed is implemented by the chunks of a source that has each commit whole before it gives any of it.
type Committed interface {
	// InCommit reports whether the chunk ends inside a commit, whose rest Read gives without waiting.
	InCommit() bool
}

// Snapshotting is implemented by a source whose producer may still be copying
// a table into it, so that its end says nothing of the table's. A dimension on
// such a source is not current while it is empty or in the middle of a snapshot.
type Snapshotting interface {
	MayBeSnapshotting() bool
}

// Sharing is implemented by a source whose bounded Start holds something that its positions do not name.
type Sharing interface {
	// StartWith is Start at the moment of another source of the same table, which has started and is not yet open.
	StartWith(ctx context.Context, first Source) ([]Partition, error)
}

// Holding is implemented by a source that keeps its log for each reader, and so
// must be told what it may let go of. Its readers' Commit is given the positions
// of the oldest retained checkpoint, and not those of the newest.
type Holding interface {
	// Drop removes what Start made for a reader that will never run again,
	// given any of its positions. Doing so twice is harmless.
	Drop(ctx context.Context, spec ReadSpec, positions []Partition) error
}

// Polling is implemented by a source whose ends are costly to ask for.
type Polling interface {
	// PollInterval returns the least time between two questions that nothing waits for.
	PollInterval() time.Duration
}

// Trimming is implemented by a source that keeps only part of its history.
type Trimming interface {
	// Horizon returns a time such that only versions superseded before it can
	// be missing, or vector.NoTime.
	Horizon() (int64, error)
}
