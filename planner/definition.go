package planner

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/asofdb/asof/planner/scalar"
)

// Definitions says how each column of a node is computed from the columns of tables,
// whatever it is called on the way. It leaves out which rows there are.
func Definitions(n Node) []string {
	d := definer{scans: map[string]int{}}
	walk(n, func(n Node) {
		if scan, ok := n.(*Scan); ok {
			d.scans[scan.Table.Name]++
		}
	})
	return d.columns(n)
}

// definer counts the scans of each table, since only an alias tells several apart.
type definer struct{ scans map[string]int }

// longestDefinition bounds one, which could double in length with each subquery.
const longestDefinition = 400

func (d definer) columns(n Node) []string {
	all := d.spelled(n)
	for i, text := range all {
		if len(text) > longestDefinition {
			all[i] = fmt.Sprintf("<expression %.8x>", sha256.Sum256([]byte(text)))
		}
	}
	return all
}

func (d definer) spelled(n Node) []string {
	all := n.Props().names()
	switch n := n.(type) {
	case *Values:
	case *Scan:
		table, read := n.Table.Name, make([]string, len(n.Read))
		if d.scans[table] > 1 {
			table = n.Alias
		}
		for i, c := range n.Read {
			read[i] = table + "." + n.Table.Columns[c].Name
		}
		for i, e := range n.Output {
			all[i] = define(e, read)
		}
	case *Project:
		below := d.columns(n.Input)
		for i, e := range n.Exprs {
			all[i] = define(e, below)
		}
	case *TemporalJoin:
		return append(d.columns(n.Fact), pick(d.columns(n.Dimension), n.Fetch)...)
	case *Join:
		if copy(all, d.columns(n.Left)); n.Kind.Pairs() {
			copy(all[len(n.Left.Props().Columns):], d.columns(n.Right))
		}
	case *Aggregate:
		below := d.columns(n.Input)
		all = pick(below, n.Keys)
		for _, call := range n.Calls {
			all = append(all, call.format(below))
		}
	case *Expand:
		below := d.columns(n.Input)
		for i := copy(all, pick(below, n.Pass)); i < len(all); i++ {
			all[i] = fmt.Sprintf("result %d of %s", i-len(n.Pass)+1, describeExpand(n, below))
		}
	case *Union:
		branches := make([][]string, len(all))
		for _, input := range n.Inputs() {
			for i, text := range d.columns(input) {
				branches[i] = append(branches[i], text)
			}
		}
		for i := range all {
			slices.Sort(branches[i])
			all[i] = "{" + strings.Join(slices.Compact(branches[i]), " | ") + "}"
		}
	case *TimeWindows:
		d.windowed(all, n.Input, n.Time)
	case *Sessions:
		d.windowed(all, n.Input, n.Time)
	default:
		copy(all, d.columns(n.Inputs()[0]))
	}
	return all
}

// define writes an expression so that it can be the operand of another.
func define(e scalar.Expr, columns []string) string {
	if _, ok := e.(*scalar.Call); ok {
		return "(" + scalar.Format(e, columns) + ")"
	}
	return scalar.Format(e, columns)
}

// windowed defines the columns of an input, and those of the window that follow them.
func (d definer) windowed(all []string, input Node, time int) {
	below := d.columns(input)
	for i := copy(all, below); i < len(all); i++ {
		all[i] += " by " + below[time]
	}
}
