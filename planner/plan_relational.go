package planner

import (
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// The nodes here take append-only or retracting inputs, and in a one-off plan
// only append-only ones. Where an edge has a Key, no two rows that are live on it
// share one at any moment, so a row is taken back before its successor is given.

// Emit says when a node gives its rows.
type Emit uint8

// The ways to emit.
const (
	// EmitChanges keeps the output up to date with each batch of input.
	EmitChanges Emit = iota
	// EmitOnClose gives a group's rows once, when the watermark closes it or the
	// input ends, and frees the group. The input is append-only. A row of a
	// closed group is late: it is counted and dropped.
	EmitOnClose
	// EmitAtEnd gives the rows of a one-off plan, as inserts.
	EmitAtEnd
)

// Closing says when a group is complete: once the watermark, in microseconds,
// has reached its value in an input Column plus After. A NULL there is never
// reached, and its row is late.
type Closing struct {
	Column int
	After  int64
}

// Aggregate groups rows. Its columns are the Keys, and then one for each of Calls.
// NULL keys are equal. With no keys there is always exactly one row, even before any input.
type Aggregate struct {
	Properties
	ID    string
	Input Node
	Keys  []int
	Calls []AggregateCall
	Emit  Emit
	// Close is one of the Keys, under EmitOnClose.
	Close Closing
}

// AggregateCall is an aggregate function over columns of the input.
type AggregateCall struct {
	// Function is a name in the table of aggregate functions. count(*) has no Args.
	Function string
	Args     []int
	Distinct bool
	// Filter is a boolean column, or -1.
	Filter int
	Order  []SortKey
	Type   types.Type
}

// TimeWindows gives each row once for each window that its time is in, followed
// by window_start, window_end and window_time, which is a millisecond before the
// end. A row whose time is NULL is in none. Windows start at Offset past each
// multiple of Slide since 1970, and last Size. Lengths are in microseconds.
type TimeWindows struct {
	Properties
	Input               Node
	Time                int
	Size, Slide, Offset int64
	// Step, if not 0, makes each window a series that end at each multiple of it after their one start.
	Step int64
}

// Sessions is TimeWindows for the runs of a Partition's rows whose times are
// at most Gap apart. A session ends Gap after its last row, and closes as a
// window with that end does. Under EmitOnClose a row is late if it joins no open
// session, and the one that it would make is closed.
type Sessions struct {
	Properties
	ID        string
	Input     Node
	Partition []int
	Time      int
	Gap       int64
	Emit      Emit
}

// JoinKind says which rows a Join gives.
type JoinKind uint8

// The kinds of join. The first four give the left columns and then the right.
const (
	InnerJoin JoinKind = iota
	LeftJoin
	RightJoin
	FullJoin
	// SemiJoin gives the left rows that have a match, and AntiJoin those that have none.
	SemiJoin
	AntiJoin
	// MarkJoin gives each left row and a boolean, never NULL, that says whether it has a match.
	MarkJoin
)

// Join pairs the rows of two inputs. Both may be unbounded, and neither waits for the other.
type Join struct {
	Properties
	ID          string
	Left, Right Node
	Kind        JoinKind
	// Two rows match if their keys are equal and Condition is true. LeftKey is over
	// the left row and RightKey over the right. Each pair has one type, and there may be none.
	LeftKey, RightKey []scalar.Expr
	// NullsEqual says, for each pair, whether two NULLs are equal.
	NullsEqual []bool
	// Condition is over the left columns and then the right, or nil.
	Condition scalar.Expr
	// Emit is EmitOnClose exactly if Interval is set.
	Emit     Emit
	Interval *Interval

	// on holds the conditions that the fields above were made from.
	on []scalar.Expr
}

// Interval makes a join of two watermarked, append-only inputs forget its rows.
// Condition implies Lower <= right time - left time <= Upper, in microseconds. A
// row is freed, and given padded if its kind asks for that, once the watermarks
// rule out another match. One that arrives after that is late. The output is append-only, and its
// watermark stays behind both times of every row still to come.
type Interval struct {
	LeftTime, RightTime int
	Lower, Upper        int64
}

// Union gives the rows of all its inputs, which have its types.
type Union struct {
	Properties
	All []Node
}

// Expand gives the Pass columns of each row once for each result of a set-returning function,
// followed by that result's columns, and then with Ordinality by its number from 1.
// A NULL argument gives no results.
type Expand struct {
	Properties
	Input Node
	Pass  []int
	// Sets run side by side, and the shorter are padded with NULLs.
	Sets       []SetCall
	Ordinality bool
	// Outer gives a row that has no results once, padded with NULLs.
	Outer bool
}

// SetCall is a set-returning function over a row.
type SetCall struct {
	// Function is a name in the table of set-returning functions.
	Function string
	Args     []scalar.Expr
	// Type is that of a result. If Spread is set it is a row, whose fields are each a column.
	Type   types.Type
	Spread bool
}

// Rank keeps the rows of each partition whose rank is from First to Last, counting from 1.
type Rank struct {
	Properties
	ID        string
	Input     Node
	Partition []int
	Order     []SortKey
	// Function is row_number, rank or dense_rank.
	Function    string
	First, Last int64
	// NewestFirst puts the later of two rows that Order ties before the earlier. If
	// the input can change, ties are in an order that depends on the rows alone.
	NewestFirst bool
	// Numbered adds the rank as a bigint column.
	Numbered bool
	Emit     Emit
	// Close is, under EmitOnClose, one of Partition. Or it is the first of Order,
	// ascending, where Last is 1: a partition's first row is then given once the
	// watermark has reached it, and the partition is remembered as done.
	Close Closing
}

// Over adds a column for each window function to the rows of a one-off plan.
type Over struct {
	Properties
	Input     Node
	Partition []int
	Order     []SortKey
	Calls     []OverCall

	// byArrival is for the Rank that it may become, and pos for refusing it if it does not.
	byArrival bool
	pos       sqlerr.Pos
}

// OverCall is a window function, or an aggregate function over a frame.
type OverCall struct {
	// AggregateCall has no Distinct and no Order. Its Function may also be one in the table of window functions.
	AggregateCall
	Frame Frame
}

// Frame is as written, or the default: RANGE from UNBOUNDED PRECEDING to CURRENT ROW.
type Frame struct {
	Unit       FrameUnit
	Start, End FrameBound
}

// FrameUnit is what the offsets of a frame count.
type FrameUnit = ast.FrameUnit

// The units of frames, and the kinds of their bounds.
const (
	RangeFrame  = ast.RangeFrame
	RowsFrame   = ast.RowsFrame
	GroupsFrame = ast.GroupsFrame

	UnboundedPreceding = ast.UnboundedPreceding
	Preceding          = ast.Preceding
	CurrentRow         = ast.CurrentRow
	Following          = ast.Following
	UnboundedFollowing = ast.UnboundedFollowing
)

// FrameBound is one end of a frame.
type FrameBound struct {
	Kind ast.BoundKind
	// Offset is a count of rows or groups, not negative. For RANGE it is instead the
	// input column that has the sort key moved by the offset, which Key is compared with.
	Offset int64
	// Key is a column with the sort key as that column's type, for RANGE.
	Key int
}

// Inputs implements Node.
func (n *Aggregate) Inputs() []Node { return []Node{n.Input} }

// Inputs implements Node.
func (n *TimeWindows) Inputs() []Node { return []Node{n.Input} }

// Inputs implements Node.
func (n *Sessions) Inputs() []Node { return []Node{n.Input} }

// Inputs implements Node.
func (n *Join) Inputs() []Node { return []Node{n.Left, n.Right} }

// Inputs implements Node.
func (n *Union) Inputs() []Node { return n.All }

// Inputs implements Node.
func (n *Expand) Inputs() []Node { return []Node{n.Input} }

// Inputs implements Node.
func (n *Rank) Inputs() []Node { return []Node{n.Input} }

// Inputs implements Node.
func (n *Over) Inputs() []Node { return []Node{n.Input} }
