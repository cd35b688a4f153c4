// Package planner turns statements into plans: trees of plain data that say
// what to run and carry what is known about each edge. It refuses what cannot
// run, before any state exists.
package planner

import (
	"strings"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

// Node is an operator of a plan.
type Node interface {
	// Props describes the node's output.
	Props() *Properties
	// Inputs returns the nodes that feed it, by port number.
	Inputs() []Node
}

// Properties describes an edge.
type Properties struct {
	Columns []Column
	Stream  types.Stream
	// Key lists columns whose values no two rows share, if any are known.
	Key []int
	// Single is set if there is at most one row.
	Single bool

	// spareKey is another key, for a projection that leaves out part of the first.
	spareKey []int
}

// Props implements Node.
func (p *Properties) Props() *Properties { return p }

// SpareKey lists other columns than Key whose values no two rows share, if any are known.
func (p *Properties) SpareKey() []int { return p.spareKey }

// Types returns the type of each column.
func (p *Properties) Types() []types.Type {
	all := make([]types.Type, len(p.Columns))
	for i, c := range p.Columns {
		all[i] = c.Type
	}
	return all
}

// Schema returns the names and types of the columns, as in "(id bigint, tier text)".
func (p *Properties) Schema() string {
	all := make([]string, len(p.Columns))
	for i, c := range p.Columns {
		all[i] = c.Name + " " + c.Type.String()
	}
	return "(" + strings.Join(all, ", ") + ")"
}

// Column is a column of an edge.
type Column struct {
	Name string
	Type types.Type
	// Watermarked is set if the edge's watermark is about this column.
	Watermarked bool

	// closes is set if the watermark closes the groups of this column, closesAfter their value.
	closes      bool
	closesAfter int64
}

// Scan reads a table. No two ports share one, so pausing it pauses one port.
type Scan struct {
	Properties
	// ID finds the scan's state in a checkpoint. It depends on the table's name
	// and alias and on the scan's role, not on its place in the plan.
	ID    string
	Table *Table
	// Alias is what the query calls the table.
	Alias string
	// Read lists the table's columns to decode, in rising order. None is computed.
	Read []int
	// Output and Watermark are over the columns of Read, in that order.
	// Watermark is nil if the table has none or nothing needs it.
	Output    []scalar.Expr
	Watermark scalar.Expr
	// Dimension is set if the scan feeds a dimension port, and History if that
	// join is by event time.
	Dimension, History bool
	// OnError is the table's policy with the default resolved.
	OnError OnError
	// Lookup, if set, has for each column of the table's key the only values that
	// are wanted in it. They read no column. Other rows may be left out.
	Lookup [][]scalar.Expr

	// declared holds, for each of Output, which of the table's columns it is.
	declared []int
}

// DecodedKey returns where the columns of the table's primary key are in Read, or nil if one is not there.
func (s *Scan) DecodedKey() []int { return positions(s.Table.Key, s.Read) }

// Values is a fixed list of rows, such as the one empty row under SELECT 1.
type Values struct {
	Properties
	ID string
	// Rows holds expressions that read no column.
	Rows [][]scalar.Expr
}

// Filter keeps the rows for which Condition is true.
type Filter struct {
	Properties
	Input     Node
	Condition scalar.Expr
}

// Project computes new columns.
type Project struct {
	Properties
	Input Node
	Exprs []scalar.Expr
}

// Normalize turns an upserting stream into a retracting one, by keeping each
// key's row, or a truncating one, by counting its rows. Its columns are its input's.
type Normalize struct {
	Properties
	ID    string
	Input Node
	// Final makes it emit only the rows that are left when its input has ended,
	// as inserts. The input may then be retracting too, with no key.
	Final bool
}

// The input ports of a TemporalJoin.
const (
	FactPort      = 0
	DimensionPort = 1
)

// TemporalJoin gives each fact a version of its key's row in a dimension.
type TemporalJoin struct {
	Properties
	ID string
	// Fact may be retracting. A retraction is then given what its row was.
	Fact Node
	// Dimension is a scan of every declared column of a table, whatever the query
	// uses, except those defined by PROCTIME(). For a plain view it is a query with no
	// temporal join in it. By event time that has only filters and projections over its scan.
	Dimension Node
	// Name is that of the dimension's table or view.
	Name   string
	Policy Policy
	Left   bool
	// FactKey is over the fact, and DimensionKey is columns of the dimension. Each pair
	// has one type. A fact whose value does not fit that type gets NULL, not an error.
	FactKey, DimensionKey []scalar.Expr
	// RowKey is nil if DimensionKey is the dimension's primary key, in its order.
	// Otherwise it lists that key's columns, and a fact may find several rows.
	RowKey []int
	// NullKeys is set if the primary key may hold NULL, as a view's can.
	NullKeys bool
	// Every is set in a one-off plan that has one fact with no columns, and no keys. It finds every row.
	Every bool
	// Time is the timestamp after AS OF, over the fact. It is nil for processing time.
	Time scalar.Expr
	// VersionTime is the dimension's watermark column, if Time is set.
	VersionTime int
	// StampedByChange is set if VersionTime is the change time from metadata,
	// which for a snapshot row only says when the snapshot ran.
	StampedByChange bool
	// Prunes is set if Time is the fact's watermarked column, so that history can be dropped.
	Prunes bool
	// Fetch lists the dimension's columns to read, in rising order. A joined
	// row is the fact's columns followed by these.
	Fetch []int
	// Condition is the rest of ON, over the joined row, or nil.
	Condition scalar.Expr
}

// Sort orders the rows of a one-off query.
type Sort struct {
	Properties
	Input Node
	Keys  []SortKey
	// Top is how many of the first rows are needed, or -1 for all.
	Top int64
}

// SortKey is one item of ORDER BY.
type SortKey struct {
	Column                 int
	Descending, NullsFirst bool
}

// Limit skips Offset rows of a one-off query and keeps Count, or all if that is -1.
type Limit struct {
	Properties
	Input         Node
	Offset, Count int64
}

// Inputs implements Node.
func (*Scan) Inputs() []Node { return nil }

// Inputs implements Node.
func (*Values) Inputs() []Node { return nil }

// Inputs implements Node.
func (n *Filter) Inputs() []Node { return []Node{n.Input} }

// Inputs implements Node.
func (n *Project) Inputs() []Node { return []Node{n.Input} }

// Inputs implements Node.
func (n *Normalize) Inputs() []Node { return []Node{n.Input} }

// Inputs implements Node.
func (n *TemporalJoin) Inputs() []Node { return []Node{n.Fact, n.Dimension} }

// Inputs implements Node.
func (n *Sort) Inputs() []Node { return []Node{n.Input} }

// Inputs implements Node.
func (n *Limit) Inputs() []Node { return []Node{n.Input} }

// Plan is a statement, ready to run.
type Plan struct {
	// Root gives the rows of the result, or those to write. Its stream is
	// append-only in a one-off plan, and never upserting.
	Root Node
	// Target is the table of an INSERT, UPDATE or DELETE. For an INSERT, Root
	// has its columns that are neither computed nor virtual, in order and of
	// their types. For a DELETE, Root has the RowID of each row. For an UPDATE
	// it has that, followed by the new values of the physical columns.
	Target *Table
	// OneOff is set if the plan runs once, over its inputs as they are now.
	OneOff bool
	// Notices are things to tell the user, such as a hint that has no effect.
	Notices []string
	// Relations are the tables and views that the statement names, or that its plain views do.
	Relations []*Table

	// action says, for Explain, what is done with the rows.
	action string
}

// Scans returns the plan's scans, from left to right. A table may have several.
func (p *Plan) Scans() []*Scan {
	var scans []*Scan
	walk(p.Root, func(n Node) {
		if scan, ok := n.(*Scan); ok {
			scans = append(scans, scan)
		}
	})
	return scans
}

// walk visits every node, after its inputs.
func walk(n Node, visit func(Node)) {
	for _, input := range n.Inputs() {
		walk(input, visit)
	}
	visit(n)
}
