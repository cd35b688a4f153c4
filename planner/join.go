package planner

import (
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// maxJoinColumns bounds a joined row, as in Postgres, and with it the work of
// planning a long chain of wide tables.
const maxJoinColumns = 32767

var joinKinds = [...]JoinKind{
	ast.InnerJoin: InnerJoin, ast.LeftJoin: LeftJoin, ast.RightJoin: RightJoin, ast.FullJoin: FullJoin, ast.CrossJoin: InnerJoin,
}

func (b *binder) join(e *ast.Join) (relation, error) {
	left, err := b.from(e.Left)
	if err != nil {
		return relation{}, err
	}
	kind := joinKinds[e.Kind]
	switch right := e.Right.(type) {
	case *ast.TableRef:
		if right.AsOf != nil && !b.travels(e, right) {
			return b.temporalJoin(e, left, right)
		}
	case *ast.TableFunction:
		if kind == InnerJoin || kind == LeftJoin && isTrue(e.On) {
			return b.joinFunction(e, left, right)
		}
	}
	lateral := &capture{b: b, names: left.scope, parent: b.lateral}
	b.lateral = lateral
	right, err := b.from(e.Right)
	b.lateral = lateral.parent
	if err != nil {
		return relation{}, err
	}
	if err := checkJoinable(e, left.scope, right.scope); err != nil {
		return relation{}, err
	}
	if !kind.keepsLeftWhole() {
		if len(lateral.params) > 0 {
			return relation{}, sqlerr.New(sqlerr.InvalidColumnReference, "the right side of a %s cannot use the columns of its left side", e.Kind).
				At(e.Right.Position()).Hint("Use JOIN or LEFT JOIN with LATERAL.")
		}
		if left, err = b.flattened(left, e.Pos); err != nil {
			return relation{}, err
		}
	}
	if !kind.keepsRightWhole() {
		if right, err = b.flattened(right, e.Pos); err != nil {
			return relation{}, err
		}
	}
	names, conditions, err := b.joinConditions(e, left.scope, right.scope.shifted(len(left.node.Props().Columns)))
	if err != nil {
		return relation{}, err
	}
	node, err := b.pair(e, left.node, right.node, lateral, conditions)
	if err != nil {
		return relation{}, err
	}
	return relation{node, names}, b.checkSize(node, e.Pos)
}

// pair returns the node of a join, which starts with the left columns and then the right.
func (b *binder) pair(e *ast.Join, left, right Node, lateral *capture, conditions []scalar.Expr) (n Node, err error) {
	kind := joinKinds[e.Kind]
	var on, after []scalar.Expr
	for _, c := range conditions {
		switch {
		case kind == InnerJoin && (scalar.Volatile(c) || len(lateral.params) > 0 || len(b.standIns(scalar.Scalar, c)) > 0):
			after = append(after, c)
		case !b.oneOff && scalar.Volatile(c):
			return nil, sqlerr.New(sqlerr.FeatureNotSupported, "a job cannot use a volatile value, such as the present time, in the ON of a %s", e.Kind).
				At(e.Pos).Hint("Two rows must match, or not, for as long as both are there.")
		default:
			on = append(on, c)
		}
	}
	if err := b.refuseSubqueries(on, "the ON of a "+e.Kind.String()); err != nil {
		return nil, err
	}
	if len(lateral.params) == 0 {
		n = b.newJoin(kind, left, right, on)
	} else if n, err = b.dependence(left, lateral.params, lateral.values, e.Pos).join(right, kind, on); err != nil {
		return nil, err
	}
	return b.filter(n, after, e.Pos)
}

func (b *binder) refuseSubqueries(conditions []scalar.Expr, place string) error {
	if found := b.standIns(scalar.Scalar, conditions...); len(found) > 0 {
		return sqlerr.New(sqlerr.FeatureNotSupported, "a subquery is not supported in %s", place).At(b.deferred[found[0].Func].pos).
			Hint("Select its value in a subquery in FROM, on one side of the join, or move the condition to WHERE.")
	}
	return nil
}

func isTrue(e ast.Expr) bool {
	literal, ok := e.(*ast.Literal)
	return ok && literal.Kind == ast.Boolean && literal.Text == "true"
}

func checkJoinable(e *ast.Join, left, right scope) error {
	for _, alias := range right.distinct(func(b binding) string { return b.table }) {
		if slices.ContainsFunc(left, func(b binding) bool { return b.table == alias }) {
			return sqlerr.New(sqlerr.DuplicateAlias, "table name %q specified more than once", alias).At(e.Right.Position()).
				Hint("Give one of them another alias.")
		}
	}
	if len(left)+len(right) > maxJoinColumns {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "joins can have at most %d columns", maxJoinColumns).At(e.Pos).
			Hint("Put the earlier joins in a subquery that selects only what is needed.")
	}
	return nil
}

// shifted restates the names for a row that has more columns before theirs.
func (s scope) shifted(by int) scope {
	s = slices.Clone(s)
	for i := range s {
		s[i].value = shift(s[i].value, by)
	}
	return s
}
