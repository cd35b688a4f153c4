package sql

import (
	tiast "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/asofdb/asof/sql/ast"
)

func (c *converter) query(node tiast.Node) *ast.Select {
	n := known[tiast.SelectStmt](c, node, "SelectStmtOpts", "Fields", "From", "Where", "GroupBy", "Having")
	c.only(n.SelectStmtOpts, "SQLCache") // set unless the text says SQL_NO_CACHE
	s := note[*ast.Select](c)
	for _, field := range known[tiast.FieldList](c, n.Fields, "Fields").Fields {
		c.only(field, "Offset", "Expr", "AsName")
		item := note[*ast.SelectItem](c)
		item.Expr = c.expr(field.Expr)
		if field.AsName.O != "" {
			item.Alias = placeholder[ast.Ident](c, field.AsName.O)
		}
		s.Items = append(s.Items, *item)
	}
	if n.From != nil {
		s.From = c.from(n.From)
	}
	s.Where = c.optional(n.Where)
	if n.GroupBy != nil {
		c.only(n.GroupBy, "Items")
		for _, by := range n.GroupBy.Items {
			c.only(by, "Expr", "NullOrder") // NullOrder says that no direction was written
			s.GroupBy = append(s.GroupBy, c.expr(by.Expr))
		}
	}
	if n.Having != nil {
		c.only(n.Having, "Expr")
		s.Having = c.expr(n.Having.Expr)
	}
	return s
}

func (c *converter) from(n *tiast.TableRefsClause) ast.TableExpr {
	return c.table(known[tiast.TableRefsClause](c, n, "TableRefs").TableRefs)
}

func (c *converter) table(node tiast.ResultSetNode) ast.TableExpr {
	if join, ok := node.(*tiast.Join); ok {
		return c.join(join)
	}
	source := known[tiast.TableSource](c, node, "Source").Source
	n := known[tiast.TableName](c, source, "Name", "AsOf")
	if n.AsOf == nil {
		return placeholder[ast.TableExpr](c, n.Name.O)
	}
	table := placeholder[*ast.TableRef](c, n.Name.O)
	c.only(n.AsOf, "TsExpr")
	table.AsOf = c.expr(n.AsOf.TsExpr)
	return table
}

func (c *converter) join(n *tiast.Join) ast.TableExpr {
	if n.Right == nil { // TiDB wraps a lone table so.
		c.only(n, "Left", "ExplicitParens")
		return c.table(n.Left)
	}
	c.only(n, "Left", "Right", "Tp", "On", "Using", "ExplicitParens")
	if n.Tp != tiast.CrossJoin { // TiDB's name for a plain JOIN
		c.refuse("unknown kind of join")
	}
	left := c.table(n.Left)
	join := note[*ast.Join](c)
	join.Left, join.Right = left, c.table(n.Right)
	if n.On != nil {
		c.only(n.On, "Expr")
		join.On = c.expr(n.On.Expr)
	}
	if len(n.Using) > 0 {
		join.Using = column[[]ast.Ident](c, sole(c, n.Using))
	}
	return join
}
