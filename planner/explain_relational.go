package planner

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/types"
)

// Lineage describes how the rows of n are made. State that is built from rows which can be
// taken back is right only while this stays the same.
func Lineage(n Node) string {
	var e explainer
	e.node(n, "", "")
	return strings.Join(e.lines, "\n")
}

// Fingerprint describes what the state of a relational node depends on: what it does, the
// columns of its inputs and their definitions, and the lineage of those that can take rows back.
//
// Checkpoints store it, and a restore refuses another. So the words of EXPLAIN that go
// into it, a Lineage or Definitions are a stored format, which sqltests/upgrade holds still.
func Fingerprint(n Node) string {
	title, details := describeRelational(n)
	parts := append([]string{title}, details...)
	for _, input := range n.Inputs() {
		if parts = append(parts, "input: "+input.Props().Schema()); input.Props().Stream != types.AppendOnly {
			parts = append(parts, Lineage(input))
		} else {
			parts = append(parts, "defined as "+commas(Definitions(input)))
		}
	}
	return strings.Join(parts, "; ")
}

// String returns the kind as EXPLAIN names it.
func (k JoinKind) String() string {
	return [...]string{"Inner", "Left", "Right", "Full", "Semi", "Anti", "Mark"}[k]
}

func describeRelational(n Node) (title string, details []string) {
	names := labels(n.Inputs()[0])
	list := func(label string, items []string) {
		if len(items) > 0 {
			details = append(details, label+": "+commas(items))
		}
	}
	closing := func(emit Emit, c Closing) {
		if emit == EmitOnClose {
			details = append(details, "emit: once, when the watermark reaches "+names[c.Column]+offset(c.After))
		}
	}
	switch n := n.(type) {
	case *Aggregate:
		title = fmt.Sprintf("Aggregate [%s]", n.ID)
		list("group", pick(names, n.Keys))
		for _, call := range n.Calls {
			list("compute", []string{call.format(names)})
		}
		closing(n.Emit, n.Close)
	case *TimeWindows:
		title = fmt.Sprintf("Windows of %s by %s, every %s%s", length(n.Size), names[n.Time], length(n.Slide), offset(n.Offset))
		if n.Step > 0 {
			title += ", growing by " + length(n.Step)
		}
	case *Sessions:
		title = fmt.Sprintf("Sessions by %s, with gaps up to %s [%s]", names[n.Time], length(n.Gap), n.ID)
		list("partition", pick(names, n.Partition))
		if n.Emit == EmitOnClose {
			details = append(details, "emit: once, when the watermark reaches window_end")
		}
	case *Join:
		return describePairs(n, names, labels(n.Right))
	case *Union:
		title = "Union all"
	case *Expand:
		title = describeExpand(n, names)
	case *Rank:
		title = fmt.Sprintf("Keep %s %d to %d [%s]", n.Function, n.First, n.Last, n.ID)
		if n.Last == math.MaxInt64 {
			title = fmt.Sprintf("Keep %s from %d [%s]", n.Function, n.First, n.ID)
		}
		list("partition", pick(names, n.Partition))
		order := formatKeys(n.Order, names)
		if n.NewestFirst {
			order = append(order, "newest first")
		}
		list("order", order)
		closing(n.Emit, n.Close)
	case *Over:
		title = "Window functions " + commas(n.names()[len(names):])
		list("partition", pick(names, n.Partition))
		list("order", formatKeys(n.Order, names))
	}
	return title, details
}

func describePairs(n *Join, left, right []string) (title string, details []string) {
	keys := formatAll(n.LeftKey, left)
	for i, k := range n.RightKey {
		op := " = "
		if n.NullsEqual[i] {
			op = " IS NOT DISTINCT FROM "
		}
		keys[i] += op + scalar.Format(k, right)
	}
	details = []string{"key: " + listOrNothing(keys)}
	if n.Condition != nil {
		details = append(details, "condition: "+scalar.Format(n.Condition, append(left[:len(left):len(left)], right...)))
	}
	if in := n.Interval; in != nil {
		at := left[in.LeftTime]
		details = append(details, fmt.Sprintf("state: freed by the watermarks, as %s is from %s%s to %s%s",
			right[in.RightTime], at, offset(in.Lower), at, offset(in.Upper)))
	} else if n.Emit == EmitChanges {
		details = append(details, "state: all rows of both sides")
	}
	return fmt.Sprintf("%s join [%s]", n.Kind, n.ID), details
}

func describeExpand(n *Expand, names []string) string {
	calls := make([]string, len(n.Sets))
	for i, set := range n.Sets {
		calls[i] = set.Function + "(" + commas(formatAll(set.Args, names)) + ")"
	}
	title := "Expand " + commas(calls)
	if n.Ordinality {
		title += " with ordinality"
	}
	if n.Outer {
		title += ", or NULLs"
	}
	return title
}

func (c AggregateCall) format(names []string) string {
	args := commas(pick(names, c.Args))
	switch {
	case c.Distinct:
		args = "DISTINCT " + args
	case args == "" && c.Function == "count":
		args = "*"
	}
	if len(c.Order) > 0 {
		args += " ORDER BY " + commas(formatKeys(c.Order, names))
	}
	if c.Filter >= 0 {
		return c.Function + "(" + args + ") FILTER (WHERE " + names[c.Filter] + ")"
	}
	return c.Function + "(" + args + ")"
}

func length(micros int64) string {
	const longest = math.MaxInt64 / int64(time.Microsecond)
	if micros > longest {
		return fmt.Sprintf("%d s", micros/1e6)
	}
	return config.FormatDuration(time.Duration(micros) * time.Microsecond)
}

func offset(micros int64) string {
	switch {
	case micros > 0:
		return " + " + length(micros)
	case micros < 0:
		return " - " + length(-micros)
	}
	return ""
}
