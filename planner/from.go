package planner

import (
	"cmp"
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// commonTable is a query of a WITH clause. Each use of it becomes a copy.
type commonTable struct {
	name string
	relation
}

func (b *binder) from(e ast.TableExpr) (relation, error) {
	switch e := e.(type) {
	case *ast.TableRef:
		r, err := b.named(e)
		if err != nil {
			return relation{}, err
		}
		return r.renamed(aliasOf(e), e.Columns)
	case *ast.Subquery:
		outer := b.outer
		if e.Lateral {
			outer = b.lateral
		}
		return b.derived(e.Query, outer, e.Alias.Name, e.Columns)
	case *ast.Join:
		return b.join(e)
	case *ast.TableFunction:
		saved := b.outer
		defer func() { b.outer = saved }()
		b.outer = b.lateral
		return b.tableFunction(relation{node: b.unit()}, e, false)
	case *ast.TimeWindows:
		return b.timeWindows(e)
	}
	return relation{}, sqlerr.New(sqlerr.FeatureNotSupported, "this kind of FROM item is not supported").At(e.Position())
}

// named reads a table, a view or a query of a WITH clause.
func (b *binder) named(ref *ast.TableRef) (relation, error) {
	if ref.AsOf != nil {
		return b.timeTravel(ref)
	}
	if r, ok := b.commonTable(ref.Name); ok {
		if len(ref.Options) > 0 {
			return relation{}, sqlerr.New(sqlerr.FeatureNotSupported, "WITH query %q takes no options", ref.Name).
				At(ref.Pos).Hint("Put them on a table in it.")
		}
		r.scope = slices.Clone(r.scope)
		for i := range r.scope {
			r.scope[i].table, r.scope[i].relation = aliasOf(ref), ref.Name.Name.Name
		}
		return r, nil
	}
	t, err := b.table(ref, asSource)
	switch {
	case err != nil:
		return relation{}, err
	case t.Kind == View:
		return b.view(t, ref)
	}
	return b.source(t, ref)
}

func (b *binder) commonTable(name ast.TableName) (relation, bool) {
	for _, t := range slices.Backward(b.commonTables) {
		if name.Schema.Name == "" && t.name == name.Name.Name {
			return t.relation, true
		}
	}
	return relation{}, false
}

func (b *binder) with(tables []ast.CommonTable) error {
	for _, t := range tables {
		r, err := b.derived(t.Query, b.outer, t.Name.Name, t.Columns)
		if err != nil {
			return err
		}
		b.commonTables = append(slices.Clip(b.commonTables), commonTable{t.Name.Name, r})
	}
	return nil
}

// view binds a view's query in its place.
func (b *binder) view(t *Table, ref *ast.TableRef) (relation, error) {
	saved := b.commonTables
	defer func() { b.commonTables = saved }()
	b.commonTables = nil
	r, err := b.derived(t.Query, nil, aliasOf(ref), nil)
	if err != nil {
		// Its position is in the view's text, not the statement's.
		failure := *sqlerr.From(err)
		failure.Pos, failure.Message = ref.Pos, "in view "+t.Name+": "+failure.Message
		return relation{}, &failure
	}
	for i, named := range tableScope(t, aliasOf(ref)) {
		named.value, named.proctime = r.scope[i].value, r.scope[i].proctime
		r.scope[i] = named
	}
	return r, nil
}

// derived binds a query in FROM.
func (b *binder) derived(stmt *ast.Select, outer *capture, alias string, columns []ast.Ident) (relation, error) {
	result, err := b.inner(stmt, outer)
	if err != nil {
		return relation{}, err
	}
	r := relationOf(result.project(), alias)
	for i, it := range result.items {
		r.scope[i].proctime = it.proctime
	}
	return r.renamed(alias, columns)
}

// relationOf names the columns of a node as it does.
func relationOf(n Node, alias string) relation {
	names := make(scope, len(n.Props().Columns))
	for i, column := range n.Props().references() {
		names[i] = binding{table: alias, name: n.Props().Columns[i].Name, value: column}
	}
	return relation{n, names}
}

// renamed gives the first columns other names.
func (r relation) renamed(alias string, columns []ast.Ident) (relation, error) {
	if n := len(r.scope); len(columns) > n {
		return relation{}, sqlerr.New(sqlerr.InvalidColumnReference, "table %q has %d columns available but %d columns specified", alias, n, len(columns)).
			At(columns[n].Pos).Hint("Name no more columns than it has.")
	}
	for i, c := range columns {
		r.scope[i].name = c.Name
	}
	return r, nil
}

// flattened gives each name a column of its own, so that padding makes it NULL.
func (b *binder) flattened(r relation, pos sqlerr.Pos) (relation, error) {
	names := slices.Clone(r.scope)
	var computed []int
	var values []scalar.Expr
	for i, named := range names {
		if _, plain := named.value.(*scalar.Column); plain || named.refusal != nil {
			continue
		}
		if err := checkRepeatable(r.node, named.value, pos); err != nil {
			names[i].refusal = sqlerr.From(err)
		} else {
			computed, values = append(computed, i), append(values, named.value)
		}
	}
	node, columns, err := b.compute(r.node, values, pos)
	if err != nil {
		return relation{}, err
	}
	for i, at := range computed {
		names[at].value = node.Props().reference(columns[i])
	}
	return relation{node, names}, nil
}

func aliasOf(ref *ast.TableRef) string { return cmp.Or(ref.Alias.Name, ref.Name.Name.Name) }
