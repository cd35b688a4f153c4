package planner

import (
	"fmt"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Planner plans statements. It keeps nothing between them.
type Planner struct {
	Catalog Catalog
	// Natives may be nil.
	Natives Natives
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
	return b.finish(result.project(), nil, "query")
}

// binder holds what one statement has gathered so far. Everything that a plan
// needs in order to be right is done here, and not by the rules.
type binder struct {
	Planner
	surroundings
	oneOff bool
	// onClose is set if a window's result is wanted once, when it is final.
	onClose   bool
	notices   []string
	relations []*Table

	ids                 map[string]int
	deferred            map[*scalar.Function]deferred
	subqueryNames       map[*ast.SubqueryExpr]string
	sizes               map[Node]int
	queries, parameters int
}

// surroundings is what the query being bound can see of those around it.
type surroundings struct {
	// outer has the columns that any clause can use, and lateral also those to the left in FROM. Either may be nil.
	outer, lateral *capture
	commonTables   []commonTable
	nested         bool
}

// id names the state of an operator by its role. Only a table that has one alias
// at two levels of subqueries needs a number.
func (b *binder) id(role string, t *Table, alias string) string {
	return b.unique(role + ":" + t.Name + ":" + alias)
}

// unique returns base, with a number if it has been taken.
func (b *binder) unique(base string) string {
	if b.ids == nil {
		b.ids = map[string]int{}
	}
	if b.ids[base]++; b.ids[base] == 1 {
		return base
	}
	return b.unique(fmt.Sprintf("%s:%d", base, b.ids[base]))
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
