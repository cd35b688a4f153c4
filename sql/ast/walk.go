package ast

// Walk calls visit for e and, if that returns true, walks each operand of e in
// the order that they were written. It does nothing with a nil e, and does not
// enter the query of a SubqueryExpr.
func Walk(e Expr, visit func(Expr) bool) {
	if e == nil || !visit(e) {
		return
	}
	walk := func(operands ...Expr) {
		for _, operand := range operands {
			Walk(operand, visit)
		}
	}
	switch e := e.(type) {
	case *Unary:
		walk(e.Operand)
	case *Binary:
		walk(e.Left, e.Right)
	case *Logical:
		walk(e.Args...)
	case *Not:
		walk(e.Operand)
	case *Is:
		walk(e.Operand)
	case *IsDistinct:
		walk(e.Left, e.Right)
	case *In:
		walk(e.Operand)
		walk(e.List...)
	case *Between:
		walk(e.Operand, e.Low, e.High)
	case *Like:
		walk(e.Operand, e.Pattern, e.Escape)
	case *Case:
		walk(e.Operand)
		for _, w := range e.Whens {
			walk(w.Cond, w.Result)
		}
		walk(e.Else)
	case *Cast:
		walk(e.Operand)
	case *Constructor:
		walk(e.Items...)
	case *Subscript:
		walk(e.Operand, e.Index, e.Upper)
	case *Field:
		walk(e.Operand)
	case *JSONValue:
		walk(e.Document)
		for _, f := range []*Fallback{e.OnEmpty, e.OnError} {
			if f != nil {
				walk(f.Default)
			}
		}
	case *Quantifier:
		walk(e.Array)
	case *SubqueryExpr:
		walk(e.Operand)
	case *Call:
		walk(e.Args...)
		walk(sortKeys(e.OrderBy)...)
		walk(e.Filter)
		if e.Over != nil {
			walk(e.Over.PartitionBy...)
			walk(sortKeys(e.Over.OrderBy)...)
			if f := e.Over.Frame; f != nil {
				walk(f.Start.Offset, f.End.Offset)
			}
		}
	}
}

func sortKeys(items []OrderItem) []Expr {
	keys := make([]Expr, len(items))
	for i, item := range items {
		keys[i] = item.Expr
	}
	return keys
}
