package scalar

import (
	"strconv"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Scope gives meaning to the column names in an expression.
type Scope interface {
	Resolve(ref *ast.ColumnRef) (Expr, error)
}

// Bind types e. A bare string or NULL stays a Const of kind Unknown, to which
// Assign, Condition or Resolved gives a type.
func Bind(e ast.Expr, scope Scope) (Expr, error) {
	if x, ok := scope.(Extension); ok {
		if bound, err := x.Extend(e); bound != nil || err != nil {
			return bound, err
		}
	}
	b := binder{scope}
	switch e := e.(type) {
	case *ast.Literal:
		return bindLiteral(e)
	case *ast.Parameter:
		return bindParameter(e)
	case *ast.ColumnRef:
		return b.column(e)
	case *ast.Unary:
		return b.apply(e.Op, e.Pos, e.Operand)
	case *ast.Binary:
		if q, ok := e.Right.(*ast.Quantifier); ok {
			return b.quantified(e.Op, false, e.Pos, e.Left, q)
		}
		return b.apply(e.Op, e.Pos, e.Left, e.Right)
	case *ast.Call:
		return b.call(e)
	case *ast.Cast:
		return b.cast(e)
	case *ast.Constructor:
		return b.construct(e)
	case *ast.JSONValue:
		return b.jsonValue(e)
	case *ast.Subscript:
		return b.subscript(e)
	case *ast.Field:
		row, err := Bind(e.Operand, scope)
		if err != nil {
			return nil, err
		}
		return field(row, e.Name)
	case *ast.Quantifier:
		return nil, sqlerr.New(sqlerr.SyntaxError, "ANY and ALL are not allowed in this context").
			At(e.Pos).Hint("Write one as the whole right side of a comparison: x = ANY (a).")
	case *ast.Logical:
		if e.Op == ast.Or {
			return b.logic(orForm, orForm.Name, e.Args...)
		}
		return b.logic(andForm, andForm.Name, e.Args...)
	case *ast.Not:
		return b.logic(notForm, notForm.Name, e.Operand)
	case *ast.Is:
		if row, ok := e.Operand.(*ast.Constructor); ok && row.Kind == record && e.Test == ast.IsNull && len(row.Items) > 0 {
			return b.eachIsNull(row, e)
		}
		return negateIf(e.Not)(b.is(e))
	case *ast.IsDistinct:
		return negateIf(e.Not)(b.distinct(e))
	case *ast.In:
		return negateIf(e.Not)(b.in(e))
	case *ast.Between:
		return negateIf(e.Not)(b.between(e))
	case *ast.Like:
		if q, ok := e.Pattern.(*ast.Quantifier); ok && e.Escape == nil && !e.Similar {
			return b.quantified(likeOperator(e), e.Not, e.Pos, e.Operand, q)
		}
		return negateIf(e.Not)(b.like(e))
	case *ast.Case:
		return b.choice(e)
	case *ast.SubqueryExpr:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "a subquery is not supported here").
			At(e.Pos).Hint("Use one in the select list or the WHERE of a query.")
	case *ast.Default:
		return nil, sqlerr.New(sqlerr.SyntaxError, "DEFAULT is not allowed in this context").
			At(e.Pos).Hint("DEFAULT stands for a whole value in INSERT or UPDATE.")
	case *ast.Star:
		return nil, sqlerr.New(sqlerr.SyntaxError, "* is not allowed in this context").
			At(e.Pos).Hint("Name a column.")
	}
	return nil, sqlerr.New(sqlerr.InternalError, "cannot bind an expression of type %T", e)
}

type binder struct{ scope Scope }

var boolType = types.Of(boolean)

func bindLiteral(e *ast.Literal) (Expr, error) {
	switch e.Kind {
	case ast.Null:
		return &Const{Value: types.Null}, nil
	case ast.Boolean:
		return readLiteral(&Const{Value: types.TextValue(e.Text)}, boolType, e.Pos)
	case ast.String:
		return readLiteral(&Const{Value: types.TextValue(e.Text)}, types.Of(types.Unknown), e.Pos)
	}
	n, err := strconv.ParseInt(e.Text, 10, 64)
	switch {
	case err != nil:
		return coerce(operand{&Const{Value: types.TextValue(e.Text)}, e.Pos}, numeric)
	case n == int64(int32(n)):
		return &Const{Value: types.Value{Int: n}, T: types.Of(int4)}, nil
	}
	return &Const{Value: types.Value{Int: n}, T: types.Of(int8)}, nil
}

func (b binder) operands(list ...ast.Expr) ([]operand, error) {
	out := make([]operand, len(list))
	for i, e := range list {
		bound, err := Bind(e, b.scope)
		if err != nil {
			return nil, err
		}
		out[i] = operand{bound, e.Position()}
	}
	return out, nil
}

func (b binder) apply(name string, pos sqlerr.Pos, list ...ast.Expr) (Expr, error) {
	args, err := b.operands(list...)
	if err != nil {
		return nil, err
	}
	return asExpr(apply(name, pos, args...))
}

// asExpr keeps a nil call from becoming an Expr that is not nil.
func asExpr(c *Call, err error) (Expr, error) {
	if err != nil {
		return nil, err
	}
	return c, nil
}

// logic binds a form whose arguments are all conditions.
func (b binder) logic(form *Function, clause string, list ...ast.Expr) (Expr, error) {
	args, err := b.operands(list...)
	if err != nil {
		return nil, err
	}
	c := form.call(boolType, make([]Expr, len(args))...)
	for i, arg := range args {
		if c.Args[i], err = Condition(arg.Expr, clause, arg.pos); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func negateIf(not bool) func(Expr, error) (Expr, error) {
	return func(e Expr, err error) (Expr, error) {
		if err != nil || !not {
			return e, err
		}
		return notForm.call(boolType, e), nil
	}
}

func (b binder) is(e *ast.Is) (Expr, error) {
	switch e.Test {
	case ast.IsTrue:
		return b.logic(isTrueForm, isTrueForm.Name, e.Operand)
	case ast.IsFalse:
		return b.logic(isFalseForm, isFalseForm.Name, e.Operand)
	case ast.IsUnknown:
		return b.logic(isNullForm, "IS UNKNOWN", e.Operand)
	}
	arg, err := Bind(e.Operand, b.scope)
	if err != nil {
		return nil, err
	}
	return isNullForm.call(boolType, Resolved(arg)), nil
}

// eachIsNull binds (a, b) IS [NOT] NULL, which tests every field.
func (b binder) eachIsNull(row *ast.Constructor, e *ast.Is) (Expr, error) {
	items, err := b.operands(row.Items...)
	if err != nil {
		return nil, err
	}
	tests := make([]Expr, len(items))
	for i, item := range items {
		if tests[i] = isNullForm.call(boolType, Resolved(item.Expr)); e.Not {
			tests[i] = notForm.call(boolType, tests[i])
		}
	}
	return And(tests), nil
}

func (b binder) distinct(e *ast.IsDistinct) (Expr, error) {
	args, err := b.operands(e.Left, e.Right)
	if err != nil {
		return nil, err
	}
	equal, err := apply("=", e.Pos, args...)
	if err != nil {
		return nil, err
	}
	return distinctForm.call(boolType, equal.Args...), nil
}

func (b binder) like(e *ast.Like) (Expr, error) {
	args, err := b.operands(e.Operand, e.Pattern)
	if err != nil {
		return nil, err
	}
	rewriter, parts := "like_escape", []operand{args[1]}
	if e.Similar {
		rewriter = "similar_to_escape"
	}
	if e.Escape != nil {
		escape, err := b.operands(e.Escape)
		if err != nil {
			return nil, err
		}
		parts = append(parts, escape[0])
	}
	if e.Similar || e.Escape != nil {
		if args[1].Expr, err = apply(rewriter, e.Pos, parts...); err != nil {
			return nil, err
		}
	}
	return asExpr(apply(likeOperator(e), e.Pos, args...))
}

func likeOperator(e *ast.Like) string {
	if e.Similar {
		return "~"
	}
	if e.IgnoreCase {
		return "~~*"
	}
	return "~~"
}
