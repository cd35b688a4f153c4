package engine

import (
	"context"
	"strings"

	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// writeRows sends a whole result.
func writeRows(w result.Writer, tag string, columns []types.Column, rows [][]types.Value) error {
	if err := w.Columns(columns); err != nil {
		return err
	}
	var b vector.Batch
	for _, row := range rows {
		oneRow(&b, columns, row)
		if err := w.Rows(&b); err != nil {
			return err
		}
	}
	return w.Complete(tag)
}

func (s *Session) show(stmt *ast.Show, w result.Writer) error {
	if stmt.Key != "" {
		value, err := s.postgresCatalog(s.engine.catalog.Load()).Setting(stmt.Key)
		if err != nil {
			return sqlerr.From(err).At(stmt.KeyPos)
		}
		return writeRows(w, "SHOW", columnsOf(types.Text, stmt.Key), [][]types.Value{{types.TextValue(value)}})
	}
	var rows [][]types.Value
	for _, e := range s.settings.All() {
		rows = append(rows, []types.Value{types.TextValue(e.Name), types.TextValue(e.Value), types.TextValue(e.Description)})
	}
	return writeRows(w, "SHOW", columnsOf(types.Text, "name", "setting", "description"), rows)
}

func showTables(c *catalog, stmt *ast.ShowTables, w result.Writer) error {
	var rows [][]types.Value
	for _, o := range c.objects {
		if o.table != nil && (!stmt.Views || o.kind != ast.Table) {
			rows = append(rows, texts(o.name, strings.ToLower(o.kind.String()), o.table.Connector))
		}
	}
	return writeRows(w, "SHOW", columnsOf(types.Text, "name", "kind", "connector"), rows)
}

func (s *Session) showJobs(ctx context.Context, c *catalog, w result.Writer) error {
	var rows [][]types.Value
	err := jobRows(ctx, s, c, func(row ...types.Value) error {
		rows = append(rows, row)
		return nil
	})
	if err != nil {
		return err
	}
	return writeRows(w, "SHOW", systemViews["jobs"].columns, rows)
}

func showCreate(c *catalog, stmt *ast.ShowCreate, w result.Writer) error {
	o, err := c.lookUp(stmt.Kind, stmt.Name)
	if err != nil {
		return err
	}
	text, parseErr := o.shown()
	if parseErr != nil {
		return parseErr
	}
	return writeRows(w, "SHOW", columnsOf(types.Text, "statement"), [][]types.Value{texts(text)})
}

func (s *Session) explain(c *catalog, stmt *ast.Explain, w result.Writer) error {
	plans, err := s.explained(c, stmt.Statement)
	if err != nil {
		return err
	}
	var rows [][]types.Value
	for _, plan := range plans {
		notify(w, c.notices(plan)...)
		for _, line := range plan.Explain() {
			rows = append(rows, texts(line))
		}
	}
	return writeRows(w, "EXPLAIN", columnsOf(types.Text, "QUERY PLAN"), rows)
}

func (s *Session) explained(c *catalog, stmt ast.Statement) (plans []*planner.Plan, err error) {
	var plan *planner.Plan
	switch n := stmt.(type) {
	case *ast.StatementSet:
		if n.Open {
			return nil, errOpenSet
		}
		for _, insert := range n.Inserts {
			if plan, err = planJob(s.planner(c), insert); err != nil {
				return nil, err
			}
			plans = append(plans, plan)
		}
		return plans, nil
	case *ast.CreateMaterializedView:
		plan, _, err = s.planner(c).View(n)
	case *ast.CreateJob:
		plan, err = planJob(s.planner(c), n.Insert)
	default:
		plan, err = s.plan(c, n)
	}
	return []*planner.Plan{plan}, err
}
