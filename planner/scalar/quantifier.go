package scalar

import (
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// quantified binds left op ANY (array), or ALL. With not, the operator is negated.
func (b binder) quantified(op string, not bool, pos sqlerr.Pos, left ast.Expr, q *ast.Quantifier) (Expr, error) {
	args, err := b.operands(left, q.Array)
	if err != nil {
		return nil, err
	}
	value, list := args[0], args[1]
	if list.Type().Kind == types.Unknown {
		if list.Expr, err = readLiteral(list.Expr, types.ArrayOf(unmodified(Resolved(value.Expr).Type())), list.pos); err != nil {
			return nil, err
		}
	}
	if list.Type().Kind != array {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "op ANY/ALL (array) requires array on right side").
			At(pos).Hint("Write ANY (ARRAY[a, b]), or IN (a, b).")
	}
	if items := knownElements(list); len(items) > 0 && (op == "=" && !q.All || op == "<>" && q.All) {
		if set := constantSet(value, items); set != nil {
			return negateIf(q.All)(set, nil)
		}
	}
	subject := value
	if _, constant := value.Expr.(*Const); !constant {
		subject.Expr = subjectForm.call(value.Type())
	}
	test, err := negateIf(not)(asExpr(apply(op, pos, subject, operand{eachForm.call(list.Type().Base()), list.pos})))
	if err != nil {
		return nil, err
	}
	if test.Type() != boolType {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "op ANY/ALL (array) requires operator to yield boolean").At(pos).Hint("Use a comparison.")
	}
	form := anyForm
	if q.All {
		form = allForm
	}
	return form.call(boolType, Resolved(value.Expr), list.Expr, test), nil
}

// knownElements returns the elements of a constant or a constructor.
func knownElements(list operand) (elements []operand) {
	items, _ := constructorItems(list.Expr)
	for _, item := range items {
		elements = append(elements, operand{item, list.pos})
	}
	if c, ok := list.Expr.(*Const); ok && !c.Value.Null {
		for rest := types.Items(c.Value.Bytes); rest.More(); {
			elements = append(elements, operand{&Const{Value: rest.Next(c.T.Elem()), T: c.T.Elem()}, list.pos})
		}
	}
	return elements
}
