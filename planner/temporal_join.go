package planner

import (
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// changeTimeKeys are the metadata keys that say when a change was made or logged.
var changeTimeKeys = []string{
	"value.source.timestamp", "source.timestamp", "value.event-timestamp", "event-timestamp", "op_ts",
	"value.ingestion-timestamp", "ingestion-timestamp", "timestamp",
}

func (b *binder) temporalJoin(e *ast.Join, fact relation, ref *ast.TableRef) (relation, error) {
	if e.Kind != ast.InnerJoin && e.Kind != ast.LeftJoin {
		return relation{}, sqlerr.New(sqlerr.FeatureNotSupported, "a temporal join cannot be a %s", e.Kind).At(e.Pos).
			Hint("Use JOIN or LEFT JOIN, with the primary key of %s in ON.", ref.Name)
	}
	if _, ok := b.commonTable(ref.Name); ok {
		return relation{}, sqlerr.New(sqlerr.FeatureNotSupported, "WITH query %q cannot be the dimension of a temporal join", ref.Name).At(ref.Pos).
			Hint("Make it a materialized view, and join that.")
	}
	t, err := b.table(ref, asDimension)
	if err != nil {
		return relation{}, err
	}
	if err := checkSides(e, fact, t, ref); err != nil {
		return relation{}, err
	}
	n := TemporalJoin{ID: b.id("join", t, aliasOf(ref)), Left: e.Kind == ast.LeftJoin}
	if n.Time, err = asOf(ref, fact.scope, t); err != nil {
		return relation{}, err
	}
	if n.Dimension, err = b.dimension(t, ref, n.Time != nil); err != nil {
		return relation{}, err
	}
	n.Fetch = upTo(len(n.Dimension.Columns))
	facts := fact.node.Props().Columns
	if n.Time != nil {
		n.VersionTime = slices.Index(n.Dimension.declared, t.Watermark.Column)
		n.StampedByChange = stampedByChange(t)
		column, ok := n.Time.(*scalar.Column)
		n.Prunes = ok && facts[column.Index].Watermarked
	}
	right, err := dimensionScope(n.Dimension, len(facts))
	if err != nil {
		return relation{}, err
	}
	if _, err := (relation{scope: right}).renamed(aliasOf(ref), ref.Columns); err != nil {
		return relation{}, err
	}
	names, conditions, err := b.joinConditions(e, fact.scope, right)
	if err != nil {
		return relation{}, err
	}
	if err := b.refuseSubqueries(conditions, "the ON of a temporal join"); err != nil {
		return relation{}, err
	}
	if err := n.takeKeys(conditions, len(facts), e); err != nil {
		return relation{}, err
	}
	return relation{n.over(fact.node), names}, nil
}

func checkSides(e *ast.Join, fact relation, t *Table, ref *ast.TableRef) error {
	if err := checkJoinable(e, fact.scope, tableScope(t, aliasOf(ref))); err != nil {
		return err
	}
	switch {
	case t.Kind != StoredTable && t.Kind != ConnectorTable:
		return sqlerr.New(sqlerr.FeatureNotSupported, "%s %q cannot be the dimension of a temporal join", t.Kind, t.Name).At(ref.Pos).
			Hint("Join a stored table or a connector table.")
	case len(t.Key) == 0:
		return sqlerr.New(sqlerr.InvalidTableDefinition, "temporal join on %q needs a primary key, and the table has none", t.Name).At(ref.Pos).
			Hint("Declare PRIMARY KEY (...) in the definition of %s, on the columns that ON equates.", t.Name)
	case fact.node.Props().Stream == types.AppendOnly:
		return nil
	}
	scans := (&Plan{Root: fact.node}).Scans()
	if len(scans) != 1 || scans[0].Stream == types.AppendOnly {
		return sqlerr.New(sqlerr.FeatureNotSupported, "the facts of a temporal join must be append-only, and these can change").
			At(e.Left.Position()).Hint("Join the dimension first, and then group or join the result.")
	}
	source := scans[0].Table
	hint := "Declare %s APPEND ONLY, after its columns."
	if source.Kind == ConnectorTable {
		hint = "Declare %s with no primary key and a format of plain rows, such as 'json'."
	}
	return sqlerr.New(sqlerr.FeatureNotSupported, "the facts of a temporal join must be append-only, and rows of %q can change", source.Name).
		At(e.Left.Position()).Hint(hint, source.Name)
}

// asOf binds the time of a join. It returns nil for processing time.
func asOf(ref *ast.TableRef, facts scope, t *Table) (scalar.Expr, error) {
	pos := ref.AsOf.Position()
	at, err := scalar.Bind(ref.AsOf, facts)
	if err != nil {
		if _, wider := scalar.Bind(ref.AsOf, slices.Concat(facts, tableScope(t, aliasOf(ref)))); wider == nil {
			return nil, sqlerr.New(sqlerr.InvalidColumnReference, "FOR SYSTEM_TIME AS OF cannot use a column of the dimension %q", t.Name).
				At(sqlerr.From(err).Pos).Hint("Give the time of the fact. The dimension's own time is its WATERMARK column.")
		}
		return nil, err
	}
	if facts.isProctime(ref.AsOf, at) {
		return nil, nil
	}
	if kind := at.Type().Kind; kind == types.Unknown || kind == types.Date {
		if at, err = scalar.Assign(at, types.Of(types.Timestamptz), "AS OF", pos); err != nil {
			return nil, err
		}
	}
	if !at.Type().IsTimestamp() {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "FOR SYSTEM_TIME AS OF needs a timestamp, not type %s", at.Type().Kind).At(pos).
			Hint("Give a time column of the facts, or PROCTIME().")
	}
	if t.Watermark == nil {
		return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "event-time join on %q needs a watermark, and the table has none", t.Name).At(ref.Pos).
			Hint("Declare WATERMARK FOR the column that says when a version of %s took effect, or join AS OF PROCTIME().", t.Name)
	}
	return at, nil
}

// stampedByChange reports whether a table's version time is made of nothing but
// the time of a change.
func stampedByChange(t *Table) bool {
	read := columnsOf(t.value(t.Watermark.Column))
	return len(read) > 0 && !slices.ContainsFunc(read, func(c int) bool { return !slices.Contains(changeTimeKeys, t.Columns[c].Metadata) })
}

// dimensionScope names a dimension's columns in a joined row, where they start at first.
func dimensionScope(scan *Scan, first int) (scope, error) {
	names := tableScope(scan.Table, scan.Alias)
	for i, c := range scan.declared {
		names[c].value = &scalar.Column{Index: first + i, T: scan.Columns[i].Type}
	}
	// A processing-time column is not in the state. It is the time of its use,
	// and NULL, like the key, for a fact that missed.
	for i, b := range names {
		if !b.proctime {
			continue
		}
		o := operands{}
		hit := &ast.Is{Operand: o.add(names[scan.Table.Key[0]].value, 0), Not: true, Test: ast.IsNull}
		var err error
		if names[i].value, err = scalar.Bind(&ast.Case{Whens: []ast.When{{Cond: hit, Result: o.add(b.value, 0)}}}, o); err != nil {
			return nil, err
		}
	}
	return names, nil
}
