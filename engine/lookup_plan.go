package engine

import (
	"context"
	"slices"
	"strconv"

	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/types"
)

// lookup is a query for the row with one key, planned once for all the values that
// its WHERE compares columns with. It never changes, and belongs to no session.
//
// Nowhere else may a value vary, since there it could shape the plan or the type of
// a result. A value that planning would refuse, or that makes the key fail, is left
// to the planner, so a lookup need not know how to word an error.
type lookup struct {
	// literals are those of the text that was planned. The ones that varying lists
	// may be others, and are arguments that follow the parameters.
	literals []ast.Literal
	varying  []int
	// declared has the parameters' types as the client gave them, some perhaps unknown.
	declared []types.Type

	// point is nil if the query has turned out to need a plan for each set of values.
	*point
	plan   *planner.Plan
	scans  []*planner.Scan
	result []types.Column
}

// planLookup parses a statement again, for a tree that it may change.
func (s *Session) planLookup(c *catalog, stmt sql.Statement, declared []types.Type) *lookup {
	l := &lookup{literals: stmt.Template.Literals, declared: declared}
	stmt.Arguments = nil
	stmt, err := sql.Reparse(stmt, s.limits())
	if err != nil {
		return l
	}
	query := stmt.AST.(*ast.Select)
	arguments, ok := l.vary(query, stmt.Arguments)
	if !ok {
		return l
	}
	// The first plan infers the types.
	p := s.planner(c)
	natives := &watchedNatives{Natives: p.Natives}
	p.Natives = natives
	if _, err := p.Query(query); err != nil || natives.used {
		return l
	}
	var settled []types.Type
	for _, arg := range arguments {
		if arg.Type.Kind == types.Unknown || arg.Type.IsNested() {
			return l
		}
		arg.State, settled = ast.Deferred, append(settled, arg.Type)
	}
	plan, err := p.Query(query)
	if err != nil || len(c.notices(plan)) > 0 || !isLookup(plan.Root) {
		return l
	}
	l.point, l.plan, l.scans, l.result = compilePoint(plan, settled), plan, plan.Scans(), resultColumns(plan)
	return l
}

// vary makes a parameter of each literal that a column is compared with, and returns
// all the arguments. It reports false if one of the query's own is used in another way.
func (l *lookup) vary(query *ast.Select, parameters []*ast.Argument) (arguments []*ast.Argument, ok bool) {
	arguments, compared := slices.Clone(parameters), 0
	for _, place := range comparedValues(query.Where) {
		cast, _ := (*place).(*ast.Cast)
		if cast != nil {
			place = &cast.Operand
		}
		switch value := (*place).(type) {
		case *ast.Parameter:
			value.Argument.State, value.Argument.Type = ast.Awaited, l.declared[value.Number-1]
			if value.Argument.Uses == 1 && castsAlike(value.Argument.Type, cast) {
				compared++
			}
		case *ast.Literal:
			if i := slices.Index(l.literals, *value); i >= 0 && castsAlike(literalType(value), cast) {
				arg := &ast.Argument{State: ast.Awaited, Type: literalType(value), Uses: 1}
				arguments, l.varying = append(arguments, arg), append(l.varying, i)
				*place = &ast.Parameter{Pos: value.Pos, Number: len(arguments), Argument: arg}
			}
		}
	}
	return arguments, compared == len(parameters)
}

// comparedValues returns the places of what a condition, or those that it joins with AND, compares a column with.
func comparedValues(condition ast.Expr) (places []*ast.Expr) {
	switch e := condition.(type) {
	case *ast.Logical:
		for i := 0; i < len(e.Args) && e.Op == ast.And; i++ {
			places = append(places, comparedValues(e.Args[i])...)
		}
	case *ast.Binary:
		if !slices.Contains([]string{"=", "<>", "<", "<=", ">", ">="}, e.Op) {
			return nil
		}
		if _, ok := e.Left.(*ast.ColumnRef); ok {
			return []*ast.Expr{&e.Right}
		}
		if _, ok := e.Right.(*ast.ColumnRef); ok {
			return []*ast.Expr{&e.Left}
		}
	}
	return places
}

// castsAlike reports whether a cast, which may be nil, does to a column of a type just
// what the planner does to a constant. The parser rewrites the text of an interval.
func castsAlike(from types.Type, cast *ast.Cast) bool {
	if cast == nil {
		return true
	}
	to := cast.Type
	return cast.Name == "" && !cast.Try && to == types.Of(to.Kind) && to.Kind != types.Interval &&
		(from.Kind == types.Unknown || from.Kind == types.Text || from.IsInteger() && to.IsInteger() || from == to)
}

// literalType is the same for all the literals that have one place in a template.
func literalType(l *ast.Literal) types.Type {
	if l.Kind == ast.String {
		return types.Of(types.Unknown)
	}
	switch n, err := strconv.ParseInt(l.Text, 10, 64); {
	case err != nil:
		return types.Of(types.Numeric)
	case n == int64(int32(n)):
		return types.Of(types.Int4)
	}
	return types.Of(types.Int8)
}

// watchedNatives notes whether a plan depends on its session.
type watchedNatives struct {
	planner.Natives
	used bool
}

func (w *watchedNatives) Functions(name string) []*scalar.Function {
	overloads := w.Natives.Functions(name)
	w.used = w.used || overloads != nil
	return overloads
}

// isLookup reports whether a plan only filters and projects the rows of one key.
func isLookup(node planner.Node) bool {
	switch n := node.(type) {
	case *planner.Scan:
		return readsOneKey(n)
	case *planner.Project, *planner.Filter, *planner.Limit:
		return isLookup(n.Inputs()[0])
	}
	return false
}

// hasLiterals reports whether a text with the lookup's template is the same query.
func (l *lookup) hasLiterals(literals []ast.Literal) bool {
	for i, literal := range literals {
		if literal.Text != l.literals[i].Text && !slices.Contains(l.varying, i) {
			return false
		}
	}
	return true
}

// takes reports whether parameters have the types that the lookup was planned with, or that this inferred.
func (l *lookup) takes(parameters []*ast.Argument) bool {
	are := func(list []types.Type) bool {
		return slices.EqualFunc(parameters, list, func(arg *ast.Argument, t types.Type) bool { return arg.Type == t })
	}
	return are(l.declared) || l.point != nil && are(l.arguments[:len(l.declared)])
}

// values returns the arguments of a statement, or false if a literal is not of its type.
func (l *lookup) values(stmt sql.Statement) ([]types.Value, bool) {
	values := make([]types.Value, 0, len(l.arguments))
	for _, arg := range stmt.Arguments {
		values = append(values, arg.Value)
	}
	for _, i := range l.varying {
		value, err := types.Parse(l.arguments[len(values)], []byte(stmt.Template.Literals[i].Text))
		if err != nil {
			return nil, false
		}
		values = append(values, value)
	}
	return values, true
}

// lookUp runs a statement by its lookup. If it reports false, it has done nothing.
func (s *Session) lookUp(ctx context.Context, c *catalog, l *lookup, stmt sql.Statement, w result.Writer) (ran bool, err error) {
	values, ok := l.values(stmt)
	if !ok {
		return false, nil
	}
	key, ok := l.key(values)
	if !ok {
		return false, nil
	}
	defer key.Release()
	if l.scan.Table.Kind == planner.MaterializedView {
		if err := s.awaitViews(ctx, c, l.plan, w); err != nil {
			return true, err
		}
	}
	cut := s.newCut(c, l.scans, s.stored())
	defer cut.release()
	n, err := selectRows(l.result, w, func(rows func(*vector.Batch) error) (int64, error) { return l.run(ctx, cut, key, values, rows) })
	if err != nil {
		return true, err
	}
	return true, w.Complete("SELECT " + strconv.FormatInt(n, 10))
}
