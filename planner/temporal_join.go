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
	t, err := b.dimensionTable(ref)
	if err != nil {
		return relation{}, err
	}
	if err := checkJoinable(e, fact.scope, tableScope(t, aliasOf(ref))); err != nil {
		return relation{}, err
	}
	time, err := asOf(ref, fact.scope, t)
	if err != nil {
		return relation{}, err
	}
	facts := fact.node.Props().Columns
	n, right, err := b.newTemporalJoin(t, ref, time, len(facts))
	if err != nil {
		return relation{}, err
	}
	column, ok := time.(*scalar.Column)
	n.Left, n.Prunes = e.Kind == ast.LeftJoin, ok && !isParameter(column.Index) && facts[column.Index].Watermarked
	names, conditions, err := b.joinConditions(e, fact.scope, right)
	if err != nil {
		return relation{}, err
	}
	if err := b.refuseSubqueries(conditions, "the ON of a temporal join"); err != nil {
		return relation{}, err
	}
	if err := n.takeKeys(conditions, len(facts), right, e); err != nil {
		return relation{}, err
	}
	if n.RowKey != nil {
		b.notices = append(b.notices, "ON does not equate the whole primary key of "+t.Name+", so a fact may get several rows")
	}
	joined := n.over(fact.node)
	for _, value := range expressions(joined) {
		if err := checkRepeatable(fact.node, value, e.Pos); err != nil {
			return relation{}, err
		}
	}
	return relation{joined, names}, b.checkSize(joined, e.Pos)
}

// newTemporalJoin returns a join that has its dimension, with the whole key as RowKey, and the
// dimension's names in a row where they follow some columns. The time is nil for processing time.
func (b *binder) newTemporalJoin(t *Table, ref *ast.TableRef, time scalar.Expr, first int) (TemporalJoin, scope, error) {
	alias := aliasOf(ref)
	n := TemporalJoin{ID: b.id("join", t, alias), Name: t.Name, Time: time}
	d, err := b.dimension(t, ref, time != nil)
	if err != nil {
		return n, nil, err
	}
	n.Dimension, n.Policy, n.RowKey, n.NullKeys, n.Fetch = d.node, d.policy, d.key, d.nullKeys, upTo(len(d.node.Props().Columns))
	n.VersionTime, n.StampedByChange = d.versionTime, d.stamped
	n.Condition = scalar.And(mapExprs(d.conditions, func(c scalar.Expr) scalar.Expr { return shift(c, first) }))
	names, err := d.scope(t, alias, first)
	if err == nil {
		_, err = relation{scope: names}.renamed(alias, ref.Columns)
	}
	return n, names, err
}

// timeTravel reads a relation as it was at one time.
func (b *binder) timeTravel(ref *ast.TableRef) (relation, error) {
	if !b.oneOff {
		return relation{}, sqlerr.New(sqlerr.FeatureNotSupported, "a job can use FOR SYSTEM_TIME AS OF only on the right side of a join").
			At(ref.AsOf.Position()).Hint("Write FROM facts JOIN %s FOR SYSTEM_TIME AS OF time ON condition, or run the query once.", ref.Name)
	}
	t, err := b.dimensionTable(ref)
	if err != nil {
		return relation{}, err
	}
	time, err := asOf(ref, nil, t)
	switch {
	case err != nil:
		return relation{}, err
	case time == nil:
		present := *ref
		present.AsOf = nil
		return b.named(&present)
	case t.Kind <= ConnectorTable && (len(t.Key) == 0 || t.Watermark == nil):
		return relation{}, sqlerr.New(sqlerr.InvalidTableDefinition, "%q has no history to read", t.Name).At(ref.Pos).
			Hint("That takes a PRIMARY KEY, and a WATERMARK FOR the column that says when a version took effect.")
	}
	n, names, err := b.newTemporalJoin(t, ref, time, 0)
	if err != nil {
		return relation{}, err
	}
	n.Every = true
	return relation{n.over(b.unit()), names}, nil
}

// travels reports whether the right side of a join is a relation at one time, in a join that cannot be temporal.
func (b *binder) travels(e *ast.Join, ref *ast.TableRef) bool {
	time, err := scalar.Bind(ref.AsOf, scope{})
	return b.oneOff && err == nil && !scalar.IsProctime(time) && e.Kind != ast.InnerJoin && e.Kind != ast.LeftJoin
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
	return at, nil
}

// stampedByChange reports whether a table's version time is made of nothing but
// the time of a change.
func stampedByChange(t *Table) bool {
	read := columnsOf(t.value(t.Watermark.Column))
	return len(read) > 0 && !slices.ContainsFunc(read, func(c int) bool { return !slices.Contains(changeTimeKeys, t.Columns[c].Metadata) })
}
