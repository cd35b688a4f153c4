package sql

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"sync"

	tidb "github.com/pingcap/tidb/pkg/parser"
	tiast "github.com/pingcap/tidb/pkg/parser/ast"
	// TiDB's parser needs a package that makes its literals, though it gets
	// none. This is the one that does not bring in the database.
	_ "github.com/pingcap/tidb/pkg/parser/test_driver"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// converter turns TiDB's tree into ours, with the bridge's notes. It refuses a
// node, a field or an order of notes that it does not expect, so a form that
// TiDB reads otherwise than the bridge meant is an error, never another query.
type converter struct {
	notes []any
	next  int
	pos   sqlerr.Pos // of the whole text being converted
}

func (c *converter) refuse(format string, args ...any) {
	fail(sqlerr.New(sqlerr.FeatureNotSupported, "this form of SQL is not supported: %s", fmt.Sprintf(format, args...)).
		At(c.pos).Hint("Try it with more parentheses, and please report it."))
}

var tidbParsers = sync.Pool{New: func() any { return tidb.New() }}

func (c *converter) parse(text string) tiast.StmtNode {
	p := tidbParsers.Get().(*tidb.Parser)
	defer tidbParsers.Put(p)
	statements, warnings, err := p.ParseSQL(text)
	if err != nil || len(warnings) > 0 || len(statements) != 1 {
		c.refuse("the query grammar does not take it")
	}
	return statements[0]
}

// known returns node as a T. It refuses any other type, and a node that has an
// exported field set besides those named.
func known[T any](c *converter, node any, fields ...string) *T {
	n, ok := node.(*T)
	if !ok || n == nil {
		c.refuse("unknown node %T", node)
	}
	c.only(n, fields...)
	return n
}

func (c *converter) only(node any, fields ...string) {
	v := reflect.ValueOf(node).Elem()
	for i := range v.NumField() {
		f := v.Field(i)
		if !f.CanInterface() || f.IsZero() || f.Kind() == reflect.Slice && f.Len() == 0 {
			continue
		}
		if name := v.Type().Field(i).Name; !slices.Contains(fields, name) {
			c.refuse("unknown field %s of %T", name, node)
		}
	}
}

// note takes the next note, which must be a T.
func note[T any](c *converter) T {
	if c.next == len(c.notes) {
		c.refuse("a part of it was read twice")
	}
	n, ok := c.notes[c.next].(T)
	if !ok {
		c.refuse("a %T was read as another part", c.notes[c.next])
	}
	c.next++
	return n
}

// placeholder takes the note of a placeholder, which must be the next one.
func placeholder[T any](c *converter, name string) T {
	if name != placeholderPrefix+strconv.Itoa(c.next) {
		c.refuse("its parts were read out of order")
	}
	return note[T](c)
}

// column takes the note of a placeholder that TiDB read as a column's name.
func column[T any](c *converter, name *tiast.ColumnName) T {
	return placeholder[T](c, known[tiast.ColumnName](c, name, "Name").Name.O)
}

// operand takes the note of a placeholder that TiDB read as an expression.
func operand[T any](c *converter, e tiast.ExprNode) T {
	return column[T](c, known[tiast.ColumnNameExpr](c, e, "Name").Name)
}

// sole returns the one element of a list.
func sole[T any](c *converter, list []T) T {
	if len(list) != 1 {
		c.refuse("a list has %d parts in place of one", len(list))
	}
	return list[0]
}

func (c *converter) exprText(text string) ast.Expr {
	return c.expr(sole(c, known[tiast.DoStmt](c, c.parse("do "+text), "Exprs").Exprs))
}

func (c *converter) queryText(text string) *ast.Select { return c.query(c.parse(text)) }

func (c *converter) insertText(text string) *ast.Insert {
	n := known[tiast.InsertStmt](c, c.parse(text), "Table", "Columns", "Lists")
	s := note[*ast.Insert](c)
	s.Table = c.target(n.Table)
	if len(n.Columns) > 0 {
		s.Columns = column[[]ast.Ident](c, sole(c, n.Columns))
	}
	inserted := operand[insertedNote](c, sole(c, sole(c, n.Lists)))
	s.Rows, s.Query = inserted.rows, inserted.query
	return s
}

func (c *converter) updateText(text string) *ast.Update {
	n := known[tiast.UpdateStmt](c, c.parse(text), "TableRefs", "List", "Where")
	s := note[*ast.Update](c)
	s.Table = c.target(n.TableRefs)
	for _, a := range n.List {
		c.only(a, "Column", "Expr")
		name := column[ast.Ident](c, a.Column)
		s.Set = append(s.Set, ast.Assignment{Pos: name.Pos, Column: name, Value: c.expr(a.Expr)})
	}
	s.Where = c.optional(n.Where)
	return s
}

func (c *converter) deleteText(text string) *ast.Delete {
	n := known[tiast.DeleteStmt](c, c.parse(text), "TableRefs", "Where")
	s := note[*ast.Delete](c)
	s.Table = c.target(n.TableRefs)
	s.Where = c.optional(n.Where)
	return s
}

func (c *converter) target(n *tiast.TableRefsClause) *ast.TableRef {
	table, ok := c.from(n).(*ast.TableRef)
	if !ok {
		c.refuse("its target is not a table")
	}
	return table
}
