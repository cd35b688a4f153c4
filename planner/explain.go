package planner

import (
	"fmt"
	"strings"
	"time"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

// Explain returns the plan as lines of text, each node above its inputs. It
// shows no option of a connector, since one may be a secret.
func (p *Plan) Explain() []string { return p.ExplainWith(nil) }

// ExplainWith is Explain with more lines under each node, unless more is nil.
func (p *Plan) ExplainWith(more func(Node) []string) []string {
	kind := "Continuous"
	if p.OneOff {
		kind = "One-off"
	}
	e := explainer{oneOff: p.OneOff, more: more}
	e.node(p.Root, "", "")
	return append([]string{kind + " " + p.action}, e.lines...)
}

type explainer struct {
	oneOff bool
	more   func(Node) []string
	lines  []string
}

func (e *explainer) node(n Node, indent, port string) {
	title, details := e.describe(n)
	if e.more != nil {
		details = append(details, e.more(n)...)
	}
	e.lines = append(e.lines, indent+"-> "+port+title+edge(n))
	for _, d := range details {
		e.lines = append(e.lines, indent+"     "+d)
	}
	ports := make([]string, len(n.Inputs()))
	switch n.(type) {
	case *Join:
		ports = []string{"left: ", "right: "}
	case *TemporalJoin:
		ports = []string{FactPort: "port 0 (fact): ", DimensionPort: "port 1 (dimension): "}
	}
	for i, input := range n.Inputs() {
		e.node(input, indent+"   ", ports[i])
	}
}

// edge describes a node's output, unless it is plain appended rows.
func edge(n Node) string {
	p := n.Props()
	switch {
	case p.Stream == types.AppendOnly:
		return ""
	case len(p.Key) == 0:
		return fmt.Sprintf(" (%s)", p.Stream)
	}
	return fmt.Sprintf(" (%s, key %s)", p.Stream, commas(pick(p.names(), p.Key)))
}

func (e *explainer) describe(n Node) (title string, details []string) {
	switch n := n.(type) {
	case *Scan:
		return fmt.Sprintf("Scan %s [%s]", n.Table.Name, n.ID), describeScan(n)
	case *Values:
		if len(n.Rows) == 1 {
			return "Values (" + commas(formatAll(n.Rows[0], nil)) + ")", nil
		}
		return fmt.Sprintf("Values, %d rows", len(n.Rows)), nil
	case *Filter:
		return "Filter " + scalar.Format(n.Condition, labels(n.Input)), nil
	case *Project:
		return "Project " + outputs(n.Exprs, n.Columns, n.Input.Props().names(), labels(n.Input)), nil
	case *Normalize:
		if n.Final {
			return fmt.Sprintf("Normalize to final rows [%s]", n.ID), nil
		}
		return fmt.Sprintf("Normalize [%s]", n.ID), nil
	case *TemporalJoin:
		if n.Every {
			return fmt.Sprintf("Time travel [%s]", n.ID), e.describeJoin(n)
		}
		if n.Left {
			return fmt.Sprintf("Left temporal join [%s]", n.ID), e.describeJoin(n)
		}
		return fmt.Sprintf("Inner temporal join [%s]", n.ID), e.describeJoin(n)
	case *Sort:
		return describeSort(n), nil
	case *Limit:
		if n.Count < 0 {
			return fmt.Sprintf("Limit all, offset %d", n.Offset), nil
		}
		return fmt.Sprintf("Limit %d, offset %d", n.Count, n.Offset), nil
	}
	return describeRelational(n)
}

func describeScan(n *Scan) []string {
	read := n.Table.names(n.Read)
	details := []string{"read: " + listOrNothing(read)}
	if output := outputs(n.Output, n.Columns, read, read); output != listOrNothing(read) {
		details = append(details, "output: "+output)
	}
	if n.Lookup != nil {
		details = append(details, "look up by key: "+commas(n.Table.names(n.Table.Key)))
	}
	if n.Watermark != nil {
		idle := "never idle"
		if d := n.Table.Policy.IdleTimeout; d != Forever {
			idle = "idle after " + config.FormatDuration(d)
		}
		details = append(details, "watermark: "+scalar.Format(n.Watermark, read)+", "+idle)
	}
	return append(details, "on error: "+n.OnError.String())
}

func (e *explainer) describeJoin(n *TemporalJoin) []string {
	fact, dimension := labels(n.Fact), labels(n.Dimension)
	keys := formatAll(n.FactKey, fact)
	for i, k := range n.DimensionKey {
		keys[i] += " = " + scalar.Format(k, dimension)
	}
	var details []string
	switch {
	case n.Every:
	case n.RowKey != nil:
		details = append(details, "key: "+commas(keys)+", which several rows may have")
	default:
		details = append(details, "key: "+commas(keys))
	}
	if n.Stream != types.AppendOnly {
		details = append(details, "changing facts: each is remembered with the version that it got")
	}
	if n.Condition != nil {
		details = append(details, "condition: "+scalar.Format(n.Condition, labels(n)))
	}
	details = append(details, "fetch: "+listOrNothing(pick(dimension, n.Fetch)))
	switch wait := n.Policy.MissWait; {
	case wait == 0 || e.oneOff:
	case wait == Forever:
		details = append(details, "absent key: the fact is parked, without limit")
	default:
		details = append(details, "absent key: the fact is parked for up to "+config.FormatDuration(wait))
	}
	if n.Time == nil {
		return append(details, "as of: processing time", "wait: until the dimension is current", "history: latest rows only")
	}
	version := dimension[n.VersionTime]
	if n.StampedByChange {
		version += ", the time of the change"
	}
	at := scalar.Format(n.Time, fact)
	policy := n.Policy
	return append(details, "as of: "+at+", against "+version, "wait: "+e.wait(policy.MaxWait), "history: "+e.history(n, at))
}

func (e *explainer) wait(most time.Duration) string {
	switch {
	case e.oneOff:
		return "until the dimension is read to its present end"
	case most == Forever:
		return "until the dimension is current and its watermark has passed, without limit"
	}
	return "until the dimension is current, and up to " + config.FormatDuration(most) + " for its watermark"
}

func (e *explainer) history(n *TemporalJoin, at string) string {
	switch kept := n.Policy.History; {
	case e.oneOff:
		return "kept until the query ends"
	case !n.Prunes:
		return "kept forever, because the facts have no watermark on " + at
	case kept == Forever:
		return "kept forever, by '" + historyKey + "'"
	default:
		return "kept " + config.FormatDuration(kept) + " behind the facts' watermark"
	}
}

func formatKeys(order []SortKey, names []string) []string {
	keys := make([]string, len(order))
	for i, k := range order {
		keys[i] = names[k.Column]
		if k.Descending {
			keys[i] += " DESC"
		}
		if k.NullsFirst && !k.Descending {
			keys[i] += " NULLS FIRST"
		} else if !k.NullsFirst && k.Descending {
			keys[i] += " NULLS LAST"
		}
	}
	return keys
}

func describeSort(n *Sort) string {
	keys := formatKeys(n.Keys, labels(n.Input))
	if n.Top >= 0 {
		return fmt.Sprintf("Sort %s (top %d)", commas(keys), n.Top)
	}
	return "Sort " + commas(keys)
}

// labels names a node's columns, with the alias of the table that each is still
// a column of.
func labels(n Node) []string {
	names := n.Props().names()
	switch n := n.(type) {
	case *Scan:
		for i := range names {
			names[i] = n.Alias + "." + names[i]
		}
	case *TemporalJoin:
		return append(labels(n.Fact), pick(labels(n.Dimension), n.Fetch)...)
	case *Project:
		below, plain := labels(n.Input), n.Input.Props().names()
		for i, e := range n.Exprs {
			if c, ok := e.(*scalar.Column); ok && plain[c.Index] == names[i] {
				names[i] = below[c.Index]
			}
		}
	case *Join:
		if copy(names, labels(n.Left)); n.Kind.Pairs() {
			copy(names[len(n.Left.Props().Columns):], labels(n.Right))
		}
	case *Aggregate:
		copy(names, pick(labels(n.Input), n.Keys))
	case *Expand:
		copy(names, pick(labels(n.Input), n.Pass))
	case *Values, *Union:
	default:
		copy(names, labels(n.Inputs()[0]))
	}
	return names
}

// outputs writes a select list over columns that have the given names and labels.
func outputs(exprs []scalar.Expr, columns []Column, names, labels []string) string {
	list := formatAll(exprs, labels)
	for i, e := range exprs {
		if scalar.Format(e, names) != columns[i].Name {
			list[i] += " AS " + columns[i].Name
		}
	}
	return listOrNothing(list)
}

func formatAll(exprs []scalar.Expr, names []string) []string {
	list := make([]string, len(exprs))
	for i, e := range exprs {
		list[i] = scalar.Format(e, names)
	}
	return list
}

func listOrNothing(names []string) string {
	if len(names) == 0 {
		return "nothing"
	}
	return commas(names)
}

func commas(names []string) string { return strings.Join(names, ", ") }
