package planner

import (
	"slices"
	"strings"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
)

// dimension is a relation, bound for FOR SYSTEM_TIME AS OF.
type dimension struct {
	node Node
	// key and versionTime are columns of node. The latter is set only by event time.
	key         []int
	versionTime int
	policy      Policy
	// stamped is set if the version time is that of the change, and nullKeys if the key may hold NULL.
	stamped, nullKeys bool
	// values has each of the relation's columns, over those of node. A version is
	// one of the relation's rows only if it meets the conditions.
	values, conditions []scalar.Expr
}

// dimensionTable finds what ref names. A WITH query stands as a view with no Query.
func (b *binder) dimensionTable(ref *ast.TableRef) (*Table, error) {
	r, ok := b.commonTable(ref.Name)
	if !ok {
		return b.table(ref, asDimension)
	}
	t := &Table{Name: ref.Name.Name.Name, Kind: View, Policy: defaultPolicy}
	for _, named := range r.scope {
		t.Columns = append(t.Columns, TableColumn{Name: named.name, Spelling: named.name, Type: named.value.Type()})
	}
	return t, checkViewOptions(t, ref, asDimension)
}

// dimension binds all of a relation, whatever the query uses of it, with its past versions if history is set.
func (b *binder) dimension(t *Table, ref *ast.TableRef, history bool) (dimension, error) {
	if t.Kind == SystemView {
		return dimension{}, sqlerr.New(sqlerr.FeatureNotSupported, "%s %q cannot be read FOR SYSTEM_TIME AS OF", t.Kind, t.Name).At(ref.Pos).
			Hint("Leave that clause out.")
	}
	if t.Kind == StoredTable || t.Kind == ConnectorTable {
		return b.scannedDimension(t, ref, history)
	}
	// A materialized view has only the present rows, so the past ones come from its query.
	if t.Kind == MaterializedView && (!history || t.Watermark != nil) {
		return b.hintedDimension(t, ref, history)
	}
	r, err := b.definition(t, ref)
	switch {
	case err != nil:
		return dimension{}, err
	case history:
		return b.versionedView(t, r, ref)
	}
	return b.latestRows(t, r, ref)
}

// hintedDimension is scannedDimension for a table that has not yet been given the hint of ref.
func (b *binder) hintedDimension(t *Table, ref *ast.TableRef, history bool) (dimension, error) {
	t, err := b.withJoinOptions(t, ref)
	if err != nil {
		return dimension{}, err
	}
	return b.scannedDimension(t, ref, history)
}

func (b *binder) scannedDimension(t *Table, ref *ast.TableRef, history bool) (dimension, error) {
	switch {
	case len(t.Key) == 0 && t.Kind == MaterializedView:
		return dimension{}, errViewNeedsKey(t, ref)
	case len(t.Key) == 0:
		return dimension{}, sqlerr.New(sqlerr.InvalidTableDefinition, "temporal join on %q needs a primary key, and the table has none", t.Name).At(ref.Pos).
			Hint("Declare PRIMARY KEY (...) in the definition of %s, on the columns that ON equates.", t.Name)
	case history && t.Watermark == nil:
		return dimension{}, sqlerr.New(sqlerr.InvalidTableDefinition, "event-time join on %q needs a watermark, and the table has none", t.Name).At(ref.Pos).
			Hint("Declare WATERMARK FOR the column that says when a version of %s took effect, or join AS OF PROCTIME().", t.Name)
	}
	stream, err := b.Catalog.Stream(t)
	if err != nil {
		return dimension{}, sqlerr.From(err).At(ref.Pos)
	}
	alias := aliasOf(ref)
	blank := Scan{ID: b.id("dimension", t, alias), Table: t, Alias: alias, Dimension: true, History: history, OnError: b.onError(t, true)}
	blank.Stream = stream
	// A processing-time column is not in the state. It is the time of its use.
	scan := blank.reading(slices.DeleteFunc(upTo(len(t.Columns)), func(c int) bool { return scalar.IsProctime(t.value(c)) }), history)
	d := dimension{node: scan, key: scan.Key, policy: t.Policy, nullKeys: t.Kind == MaterializedView}
	for c := range t.Columns {
		value := t.value(c)
		if i := slices.Index(scan.declared, c); i >= 0 {
			value = scan.reference(i)
		}
		d.values = append(d.values, value)
	}
	if history {
		d.versionTime, d.stamped = slices.Index(scan.declared, t.Watermark.Column), stampedByChange(t)
	}
	return d, nil
}

func errViewNeedsKey(t *Table, ref *ast.TableRef) error {
	return sqlerr.New(sqlerr.InvalidTableDefinition, "temporal join on %q needs a primary key, and none follows from its query", t.Name).At(ref.Pos).
		Hint("Select all the columns of its GROUP BY, its DISTINCT ON, the PARTITION BY of its row_number() = 1, or its table's primary key.")
}

// definition binds the query of a view, with its windows updated in place, or finds a WITH query.
func (b *binder) definition(t *Table, ref *ast.TableRef) (r relation, err error) {
	if t.Query == nil {
		r, _ = b.commonTable(ref.Name)
	} else {
		saved := b.onClose
		b.onClose = false
		r, err = b.view(t, ref)
		if b.onClose = saved; err != nil {
			return r, err
		}
	}
	var reason string
	walk(r.node, func(n Node) {
		if _, ok := n.(*TemporalJoin); ok {
			reason = "has a FOR SYSTEM_TIME AS OF of its own"
		} else if slices.ContainsFunc(expressions(n), hasParameter) {
			reason = "uses a column of the query around it"
		}
	})
	if len((&Plan{Root: r.node}).Scans()) == 0 {
		reason = "reads no table"
	}
	if reason != "" {
		return r, sqlerr.New(sqlerr.FeatureNotSupported, "%q cannot be read FOR SYSTEM_TIME AS OF like this, because it %s", t.Name, reason).
			At(ref.Pos).Hint("Keep its rows in a materialized view, and join that AS OF PROCTIME().")
	}
	return r, nil
}

// latestRows makes a dimension of a query's rows as they change.
func (b *binder) latestRows(t *Table, r relation, ref *ast.TableRef) (dimension, error) {
	props := r.node.Props()
	if len(props.Key) == 0 {
		return dimension{}, errViewNeedsKey(t, ref)
	}
	node, policy, err := b.asDimension(withWatermarks(r.node, false), ref, false)
	return dimension{node: node, key: props.Key, policy: policy, nullKeys: true, values: props.references()}, err
}

// asDimension readies a query to feed a dimension port. The join takes the options of its first table.
func (b *binder) asDimension(n Node, ref *ast.TableRef, history bool) (_ Node, policy Policy, err error) {
	n = transform(n, func(n Node) Node {
		scan, ok := n.(*Scan)
		if !ok || err != nil {
			return n
		}
		marked := *scan
		marked.Dimension, marked.History = true, history
		if marked.Table, err = b.withJoinOptions(scan.Table, ref); err != nil {
			return n
		}
		return marked.reading(scan.declared, history || scan.Watermark != nil)
	})
	return b.improved(n), (&Plan{Root: n}).Scans()[0].Table.Policy, err
}

// checkViewOptions lets a hint give a view only the options of a join.
func checkViewOptions(t *Table, ref *ast.TableRef, u use) error {
	for _, o := range ref.Options {
		switch {
		case u != asDimension || t.Kind == SystemView:
			return sqlerr.New(sqlerr.WrongObjectType, "%s %q takes no options", t.Kind, t.Name).At(o.Pos)
		case !strings.HasPrefix(o.Key, "join.") || !slices.Contains(PolicyKeys, o.Key):
			return sqlerr.New(sqlerr.WrongObjectType, "%s %q takes only the options of a join, and not '%s'", t.Kind, t.Name, o.Key).At(o.Pos).
				Suggest(o.Key, PolicyKeys)
		}
	}
	return nil
}

// withJoinOptions gives the hint after a view's name to that view, or to a table in it.
func (b *binder) withJoinOptions(t *Table, ref *ast.TableRef) (*Table, error) {
	if len(ref.Options) == 0 {
		return t, nil
	}
	hinted := *t
	hinted.Key = []int{0} // The view has the key that the options need.
	notices, err := hinted.applyOptions(ref.Options)
	for _, notice := range notices {
		if !slices.Contains(b.notices, notice) {
			b.notices = append(b.notices, notice)
		}
	}
	hinted.Key = t.Key
	return &hinted, err
}

// scope names the dimension's columns in a joined row, where they start at first.
// What is computed from them is NULL, like them, for a fact that missed.
func (d dimension) scope(t *Table, alias string, first int) (scope, error) {
	witness := d.key[0]
	if d.nullKeys {
		witness = d.versionTime
	}
	names := tableScope(t, alias)
	for i, value := range d.values {
		names[i].value = shift(value, first)
		if _, stored := value.(*scalar.Column); stored {
			continue
		}
		o := operands{}
		hit, err := scalar.Bind(&ast.Is{Operand: o.add(shift(d.node.Props().reference(witness), first), 0), Not: true, Test: ast.IsNull}, o)
		if err != nil {
			return nil, err
		}
		names[i].value = scalar.If(hit, names[i].value, scalar.Null(value.Type()))
	}
	return names, nil
}
