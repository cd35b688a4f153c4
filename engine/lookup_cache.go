package engine

import (
	"slices"
	"sync"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/types"
)

// lookupCache has the lookups of all sessions, for one catalog. Its key has the
// settings that bear on parsing and planning. Nothing else of a session goes into a
// lookup: the user's rights and the transaction are looked at each time that it runs.
type lookupCache struct {
	mu      sync.RWMutex
	catalog *catalog
	// byTemplate has lookups that differ in a literal or in their parameters' types. Its lists only grow.
	byTemplate map[lookupKey][]*lookup
	weight     int
}

type lookupKey struct {
	template string
	limits   sql.Limits
	columns  int
}

const (
	// mostVariants keeps a query whose select list has ever new literals from being planned to no purpose.
	mostVariants = 8
	// mostLookupWeight is about the memory at which the cache starts afresh.
	mostLookupWeight = 16 << 20
)

func (lc *lookupCache) get(c *catalog, key lookupKey) []*lookup {
	lc.mu.RLock()
	defer lc.mu.RUnlock()
	if lc.catalog != c {
		return nil
	}
	return lc.byTemplate[key]
}

func (lc *lookupCache) put(c *catalog, key lookupKey, l *lookup, weight int) {
	lc.mu.Lock()
	defer lc.mu.Unlock()
	if lc.catalog != c || lc.weight+weight > mostLookupWeight {
		lc.catalog, lc.byTemplate, lc.weight = c, map[lookupKey][]*lookup{}, 0
	}
	lc.byTemplate[key], lc.weight = append(lc.byTemplate[key], l), lc.weight+weight
}

// lookupWeight is about the memory of a lookup.
func lookupWeight(c *catalog, stmt sql.Statement, plan *planner.Plan) int {
	weight := 2<<10 + 64*len(stmt.Text)
	for _, o := range c.objectsOf(plan.Relations...) {
		weight += 64 * len(o.text)
	}
	return weight
}

func (s *Session) lookupKey(t *sql.Template) lookupKey {
	return lookupKey{t.Key, s.limits(), config.MaxColumns.Get(s.settings)}
}

// unparsed stands for the tree of a text that is known to be a lookup. That is a SELECT with no hints.
var unparsed ast.Statement = new(ast.Select)

// read is parse, but leaves a known lookup unparsed.
func (s *Session) read(text string) ([]sql.Statement, error) {
	skimmed, ok := sql.Skim(text)
	if !ok || len(skimmed.Text) > s.limits().StatementSize {
		return s.parse(text)
	}
	for _, l := range s.engine.lookups.get(s.engine.catalog.Load(), s.lookupKey(skimmed.Template)) {
		if l.point != nil && l.hasLiterals(skimmed.Template.Literals) {
			skimmed.AST = unparsed
			for range l.declared {
				skimmed.Arguments = append(skimmed.Arguments, &ast.Argument{Uses: 1})
			}
			return []sql.Statement{skimmed}, nil
		}
	}
	statements, err := s.parse(text)
	if err == nil {
		statements[0].Template = skimmed.Template
	}
	return statements, err
}

// parsed returns a statement with its own tree.
func (s *Session) parsed(stmt sql.Statement) (sql.Statement, error) {
	if stmt.AST != unparsed {
		return stmt, nil
	}
	return sql.Reparse(stmt, s.limits())
}

// variants returns the lookups for a statement's template, and which of them is for it, if one is.
// It reports false if the statement can have none.
func (s *Session) variants(c *catalog, stmt sql.Statement) (all []*lookup, own *lookup, ok bool) {
	if stmt.Template == nil || slices.ContainsFunc(stmt.Arguments, func(arg *ast.Argument) bool { return arg == nil || arg.State == ast.Absent }) {
		return nil, nil, false
	}
	all = s.engine.lookups.get(c, s.lookupKey(stmt.Template))
	for _, l := range all {
		if l.hasLiterals(stmt.Template.Literals) && l.takes(stmt.Arguments) {
			return all, l, true
		}
	}
	return all, nil, true
}

// findLookup returns nil if a statement has to be planned.
func (s *Session) findLookup(c *catalog, stmt sql.Statement) *lookup {
	if _, l, _ := s.variants(c, stmt); l != nil && l.point != nil {
		return l
	}
	return nil
}

// planAndKeep is plan. If that shows the statement to be a lookup, it also keeps one for the next time.
func (s *Session) planAndKeep(c *catalog, stmt sql.Statement) (*planner.Plan, error) {
	all, own, ok := s.variants(c, stmt)
	if !ok || own != nil || len(all) >= mostVariants {
		return s.plan(c, stmt.AST)
	}
	declared := make([]types.Type, len(stmt.Arguments))
	for i, arg := range stmt.Arguments {
		declared[i] = arg.Type
	}
	plan, err := s.plan(c, stmt.AST)
	if err != nil || !isLookup(plan.Root) {
		return plan, err
	}
	if weight := lookupWeight(c, stmt, plan); weight <= mostLookupWeight/4 && c == s.engine.catalog.Load() {
		s.engine.lookups.put(c, s.lookupKey(stmt.Template), s.planLookup(c, stmt, declared), weight)
	}
	return plan, nil
}
