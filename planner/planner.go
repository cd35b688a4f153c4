package planner

import (
	"fmt"
	"slices"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Planner plans statements. It keeps nothing between them.
type Planner struct {
	Catalog Catalog
	// MaxColumns bounds the columns of a table and of a select list. Zero is no bound.
	MaxColumns int
	// NoRules leaves plans as the binder made them. They give the same rows.
	NoRules bool
}

// Query plans a one-off query.
func (p Planner) Query(stmt *ast.Select) (*Plan, error) {
	b := &binder{Planner: p, oneOff: true}
	result, err := b.query(stmt)
	if err != nil {
		return nil, err
	}
	return b.finish(result.project(), nil, "query"), nil
}

// View plans the job that keeps a materialized view, and defines the view.
func (p Planner) View(stmt *ast.CreateMaterializedView) (*Plan, *Table, error) {
	if err := CheckSchema(stmt.Name); err != nil {
		return nil, nil, err
	}
	b := &binder{Planner: p}
	result, err := b.query(stmt.Query)
	if err != nil {
		return nil, nil, err
	}
	if n := len(result.items); len(stmt.Columns) > n {
		return nil, nil, sqlerr.New(sqlerr.SyntaxError, "too many column names were specified").At(stmt.Columns[n].Pos).
			Hint("Name no more columns than the query has.")
	}
	for i, name := range stmt.Columns {
		result.items[i].name, result.items[i].pos = name.Name, name.Pos
	}
	root := result.project()
	view := &Table{
		Name: stmt.Name.Name.Name, Kind: MaterializedView, Key: root.Key,
		AppendOnly: root.Stream == types.AppendOnly, Policy: defaultPolicy,
	}
	for i, c := range root.Columns {
		if view.column(c.Name) >= 0 {
			return nil, nil, duplicateColumn(c.Name, result.items[i].pos).Hint("Give it another name with AS.")
		}
		view.Columns = append(view.Columns, TableColumn{Name: c.Name, Spelling: c.Name, Type: c.Type})
	}
	return b.finish(root, nil, "materialized view "+view.Name), view, nil
}

// binder holds what one statement has gathered so far. Everything that a plan
// needs in order to be right is done here, and not by the rules.
type binder struct {
	Planner
	oneOff  bool
	ids     []string
	notices []string
	// prunes is set once a join drops history by the facts' watermark.
	prunes bool
}

func (b *binder) finish(root Node, target *Table, action string) *Plan {
	if !b.prunes {
		root = transform(root, func(n Node) Node {
			if scan, ok := n.(*Scan); ok {
				return scan.reading(scan.declared, false)
			}
			return n
		})
	}
	if !b.NoRules {
		for _, rule := range rules {
			root = rule(root)
		}
	}
	return &Plan{Root: root, Target: target, OneOff: b.oneOff, Notices: b.notices, action: action}
}

// id names the state of an operator by its role. Only a table that has one alias
// at two levels of subqueries needs a number.
func (b *binder) id(role string, t *Table, alias string) string {
	base := role + ":" + t.Name + ":" + alias
	id := base
	for n := 2; slices.Contains(b.ids, id); n++ {
		id = fmt.Sprintf("%s:%d", base, n)
	}
	b.ids = append(b.ids, id)
	return id
}

func (b *binder) noteHints(hints []ast.Hint) {
	for _, h := range hints {
		b.notices = append(b.notices, fmt.Sprintf("hint %s has no effect: only OPTIONS, after a table's name, has one", h.Name))
	}
}

func (p Planner) checkWidth(columns int, what string, pos sqlerr.Pos) error {
	if p.MaxColumns > 0 && columns > p.MaxColumns {
		return sqlerr.New(sqlerr.TooManyColumns, "%s can have at most %d columns (limits.columns)", what, p.MaxColumns).
			At(pos).Hint("Use fewer columns, or start asof with a higher limits.columns.")
	}
	return nil
}
