package vector

import "math"

// ChangeKind says what a row does to its table. The numbers are stored.
type ChangeKind uint8

// The kinds of change. An UpdateBefore is followed at once by its UpdateAfter,
// in the same batch. In an upserting stream an Insert replaces its key's row.
const (
	Insert       ChangeKind = 0
	UpdateBefore ChangeKind = 1
	UpdateAfter  ChangeKind = 2
	Delete       ChangeKind = 3
	Truncate     ChangeKind = 4 // deletes every row; its own columns are NULL
)

// Removes reports whether the change takes rows away.
func (k ChangeKind) Removes() bool { return k != Insert && k != UpdateAfter }

// Phase places a change relative to its producer's initial snapshot.
type Phase uint8

// The phases.
const (
	Live         Phase = iota // an ordinary change
	Snapshot                  // a snapshot row, with more to come
	SnapshotLast              // the table's last snapshot row
)

// NoTime is a time before all others: an unknown change time, or a watermark
// that has not started.
const NoTime int64 = math.MinInt64

// Change describes one row of a changing stream.
type Change struct {
	Kind  ChangeKind
	Phase Phase
	// Existed may be set on an Insert that its source made as an update of the key's row.
	Existed bool
	// Time is when the change was made at its source, in microseconds since
	// 1970, or NoTime.
	Time int64
	// Unchanged, if not nil, marks the columns of the decoded batch that an
	// update left out because they keep their value. They hold NULL until the
	// job carries that value forward, from the row under the key of the
	// UpdateBefore, if there is one, or else under the row's own.
	Unchanged *Bitmap
	// Rekey is set on a Delete and an Insert that are the halves of one change of key.
	Rekey *Rekey
}

// Rekey has the keys before and after a change, as AppendKey writes the table's
// primary key. Both are empty if the record does not show them.
type Rekey struct{ Old, New []byte }
