package planner

import (
	"strings"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Natives has the functions that read the catalog or the session.
type Natives interface {
	// Functions returns the overloads of a name, or none. It returns the same ones each time.
	Functions(name string) []*scalar.Function
}

// CastPrefix and the name of a type such as regclass are the name of its output function among the Natives.
const CastPrefix = "::"

// native binds the expressions of Postgres's catalog queries, and their operands in
// names. It returns nil and no error for any other.
func (c clause) native(e ast.Expr, names scalar.Scope) (scalar.Expr, error) {
	switch e := e.(type) {
	case *ast.Call:
		if e.Name.Name == "_pg_expandarray" {
			// It gives each element x with its place n.
			numbered, unnest := *e, *e
			numbered.Name.Name, unnest.Name.Name, unnest.Args = "_pg_numbered", "unnest", []ast.Expr{&numbered}
			return scalar.Bind(&unnest, names)
		}
		overloads, err := c.b.natives(e.Name.Name, e.Name.Name+"()", e.Pos)
		if overloads == nil {
			return nil, err
		}
		call, err := scalar.BindNative(e, overloads, names)
		name, finds := strings.CutPrefix(e.Name.Name, "to_")
		if err != nil || !finds {
			return call, err
		}
		// to_regclass and its like give an oid, which is to be of the type that they name.
		o := operands{}
		return scalar.BindObjectCast(&ast.Cast{Pos: e.Pos, Name: name, Operand: o.add(call, e.Pos)}, c.b.Natives.Functions(CastPrefix + name)[0], o)
	case *ast.Cast:
		if e.Name == "" {
			return nil, nil
		}
		output, err := c.b.natives(CastPrefix+e.Name, "type "+e.Name, e.Pos)
		if output == nil {
			return nil, err
		}
		return scalar.BindObjectCast(e, output[0], names)
	case *ast.Subscript:
		// Postgres counts these two vectors from 0.
		ref, ok := e.Operand.(*ast.ColumnRef)
		if !ok || e.Slice || ref.Column.Name != "indkey" && ref.Column.Name != "indoption" || !c.isOf(ref, "pg_index") {
			return nil, nil
		}
		o, next := operands{}, *e
		for _, part := range []*ast.Expr{&next.Operand, &next.Index} {
			value, err := scalar.Bind(*part, names)
			if err != nil {
				return nil, err
			}
			*part = o.add(value, e.Pos)
		}
		next.Index = &ast.Binary{Pos: e.Pos, Op: "+", Left: next.Index, Right: &ast.Literal{Pos: e.Pos, Kind: ast.Number, Text: "1"}}
		return scalar.Bind(&next, o)
	}
	return nil, nil
}

// isOf reports whether a column is one of a relation in pg_catalog, in this query or one around it.
func (c clause) isOf(ref *ast.ColumnRef, relation string) bool {
	found := c.names.matching(ref)
	for outer := c.b.outer; len(found) == 0 && outer != nil; outer = outer.parent {
		found = outer.names.matching(ref)
	}
	t := c.b.Catalog.Table("", relation)
	return len(found) == 1 && found[0].relation == relation && t != nil && t.Kind == SystemView
}

func (b *binder) natives(name, shown string, pos sqlerr.Pos) ([]*scalar.Function, error) {
	if b.Natives == nil {
		return nil, nil
	}
	overloads := b.Natives.Functions(name)
	if overloads != nil && !b.oneOff {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "a job cannot use %s, which depends on the connection or the catalog", shown).
			At(pos).Hint("Write its value into the query.")
	}
	return overloads, nil
}

// nativesOnly binds an expression that can have no node under it, and so no subquery.
type nativesOnly struct{ clause }

// Extend implements scalar.Extension.
func (n nativesOnly) Extend(e ast.Expr) (scalar.Expr, error) { return n.native(e, n) }
