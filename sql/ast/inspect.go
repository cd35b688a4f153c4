package ast

// Inspect calls visit for n and, if that returns true, inspects each statement,
// query, table and expression in n. Unlike Walk, it enters subqueries. It does
// nothing with a nil n.
func Inspect(n Node, visit func(Node) bool) { inspector(visit).node(n) }

type inspector func(Node) bool

func (visit inspector) node(n Node) {
	if e, ok := n.(Expr); ok {
		visit.expr(e)
		return
	}
	if n == nil || !visit(n) {
		return
	}
	switch n := n.(type) {
	case *Select:
		visit.query(n)
	case *TableRef:
		visit.exprs(n.AsOf)
	case *Subquery:
		visit.node(n.Query)
	case *Join:
		visit.node(n.Left)
		visit.node(n.Right)
		visit.exprs(n.On)
	case *TableFunction:
		visit.node(n.Call)
	case *TimeWindows:
		visit.node(n.Input)
		visit.exprs(n.Args...)
	default:
		visit.statement(n)
	}
}

func (visit inspector) exprs(list ...Expr) {
	for _, e := range list {
		visit.expr(e)
	}
}

func (visit inspector) expr(e Expr) {
	Walk(e, func(e Expr) bool {
		enter := visit(e)
		if sub, ok := e.(*SubqueryExpr); ok && enter {
			visit.expr(sub.Operand)
			visit.node(sub.Query)
			return false
		}
		return enter
	})
}

func (visit inspector) query(s *Select) {
	for _, table := range s.With {
		visit.node(table.Query)
	}
	if s.Set != nil {
		visit.node(s.Set.Left)
		visit.node(s.Set.Right)
	}
	for _, row := range s.Values {
		visit.exprs(row...)
	}
	visit.exprs(s.DistinctOn...)
	for _, item := range s.Items {
		visit.expr(item.Expr)
	}
	visit.node(s.From)
	visit.exprs(s.Where)
	visit.exprs(s.GroupBy...)
	visit.exprs(s.Having)
	visit.exprs(sortKeys(s.OrderBy)...)
	visit.exprs(s.Limit, s.Offset)
}

func (visit inspector) statement(n Node) {
	switch n := n.(type) {
	case *Insert:
		visit.node(n.Table)
		for _, row := range n.Rows {
			visit.exprs(row...)
		}
		if n.Query != nil {
			visit.node(n.Query)
		}
	case *Update:
		visit.node(n.Table)
		for _, a := range n.Set {
			visit.expr(a.Value)
		}
		visit.expr(n.Where)
	case *Delete:
		visit.node(n.Table)
		visit.expr(n.Where)
	case *CreateTable:
		for _, column := range n.Columns {
			visit.expr(column.Computed)
		}
		if n.Watermark != nil {
			visit.expr(n.Watermark.Expr)
		}
	case *CreateView:
		visit.node(n.Query)
	case *CreateMaterializedView:
		visit.node(n.Query)
	case *CreateJob:
		visit.node(n.Insert)
	case *StatementSet:
		for _, insert := range n.Inserts {
			visit.node(insert)
		}
	case *Subscribe:
		visit.node(n.Table)
	case *Declare:
		visit.node(n.Query)
	case *Copy:
		if n.From {
			visit.node(n.Table)
		}
		visit.node(n.Query)
	case *Explain:
		visit.node(n.Statement)
	}
}
