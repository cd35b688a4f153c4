package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// describe finds the columns of a statement's result, nil if it has none, and
// changes nothing. On the way, planning gives types to its parameters.
func (s *Session) describe(ctx context.Context, stmt sql.Statement) ([]types.Column, error) {
	c := s.engine.catalog.Load()
	switch n := stmt.AST.(type) {
	case *ast.Select, *ast.Insert, *ast.Update, *ast.Delete:
		if err := s.permit(n); err != nil {
			return nil, err
		}
		plan, err := s.planToDescribe(c, stmt)
		if err != nil || plan.Target != nil {
			return nil, err
		}
		if len(stmt.Arguments) == 0 {
			return resultColumns(plan), nil
		}
		return withoutComputedScales(resultColumns(plan), plan), nil
	case *ast.Subscribe:
		_, _, columns, err := s.subscribed(c, n)
		return columns, err
	case *ast.Declare:
		stmt.AST = n.Query
		_, err := s.describe(ctx, stmt)
		return nil, err
	case *ast.Copy:
		if stmt.AST = n.Query; n.From {
			return nil, nil
		}
		_, err := s.describe(ctx, stmt)
		return nil, err
	case *ast.Explain:
		if stmt.AST = n.Statement; takesParameters(n.Statement) {
			if _, err := s.describe(ctx, stmt); err != nil {
				return nil, err
			}
		}
		return columnsOf(types.Text, "QUERY PLAN"), nil
	case *ast.Fetch:
		if p := s.portals[n.Cursor.Name]; p != nil && !n.Move {
			return p.Columns, nil
		}
	case *ast.CreateSavepoint:
		return columnsOf(types.Text, "path"), nil
	case *ast.StopJob:
		if n.WithSavepoint {
			return columnsOf(types.Text, "path"), nil
		}
	case *ast.Show, *ast.ShowCreate, *ast.ShowTables, *ast.ShowJobs:
		var d describer
		if err := s.execute(ctx, stmt, &d); !errors.Is(err, errDescribed) {
			return nil, err
		}
		return d.columns, nil
	}
	return nil, nil
}

func (s *Session) planToDescribe(c *catalog, stmt sql.Statement) (*planner.Plan, error) {
	if known := s.findLookup(c, stmt); known != nil {
		for i, arg := range stmt.Arguments {
			arg.Type = known.arguments[i]
		}
		return known.plan, nil
	}
	stmt, err := s.parsed(stmt)
	if err != nil {
		return nil, err
	}
	return s.planAndKeep(c, stmt)
}

// takesParameters is false for the statements whose text is kept, and planned again after a restart.
func takesParameters(stmt ast.Statement) bool {
	switch n := stmt.(type) {
	case *ast.Select, *ast.Insert, *ast.Update, *ast.Delete, *ast.Declare, *ast.Copy:
		return true
	case *ast.Explain:
		return takesParameters(n.Statement)
	}
	return false
}

var errKeptParameter = sqlerr.New(sqlerr.FeatureNotSupported, "a table, a view or a job cannot be defined with parameters").
	Hint("Write the values into the statement.")

func resultColumns(plan *planner.Plan) []types.Column {
	root := plan.Root.Props().Columns
	columns := make([]types.Column, len(root))
	for i, c := range root {
		columns[i] = types.Column{Name: c.Name, Type: c.Type}
	}
	return columns
}

// withoutComputedScales calls a decimal plain numeric unless it is a table's
// column. Its precision and scale may depend on the arguments.
func withoutComputedScales(columns []types.Column, plan *planner.Plan) []types.Column {
	for i, c := range columns {
		declares := func(t *planner.Table) bool {
			return slices.ContainsFunc(t.Columns, func(d planner.TableColumn) bool { return d.Name == c.Name && d.Type == c.Type })
		}
		if c.Type.Kind == types.Decimal && !slices.ContainsFunc(plan.Relations, declares) {
			columns[i].Type = types.Of(types.Numeric)
		}
	}
	return columns
}

// describer stops a statement at its columns.
type describer struct{ columns []types.Column }

var errDescribed = errors.New("the statement has been described")

func (d *describer) Columns(columns []types.Column) error {
	d.columns = columns
	return errDescribed
}

func (*describer) Rows(*vector.Batch) error { return nil }
func (*describer) Complete(string) error    { return nil }
func (*describer) Notice(*sqlerr.Error)     {}

// promised holds a statement to the columns that the client was told of.
type promised struct {
	result.Writer
	statement *result.Statement
}

func (w promised) Columns(columns []types.Column) error {
	same := func(a, b types.Column) bool { return a.Name == b.Name && a.Type.OID() == b.Type.OID() }
	if !w.statement.Returns || !slices.EqualFunc(columns, w.statement.Columns, same) {
		return sqlerr.New(sqlerr.FeatureNotSupported, "cached plan must not change result type").
			Hint("A table or view has changed since the statement was prepared. Prepare it again.")
	}
	return w.Writer.Columns(columns)
}
