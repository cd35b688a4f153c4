package postgres

import (
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// layout says where the declared columns are in some tuples. It is never changed.
type layout struct {
	source *remoteTable
	// names has the tuples' columns, and shape those that the table has.
	names []string
	shape []vector.Field
	// from has, for each declared column, its place in a tuple, or -1.
	from []int
	// order has the places of the columns by which a snapshot is sorted.
	order []int
	// identified is set if updates and deletes say enough of the old row: the
	// declared key, or without one, all of it.
	identified bool
}

func (t *table) newLayout(source *remoteTable, names []string, columns []remoteColumn) *layout {
	l := &layout{source: source, names: names}
	for _, c := range t.Columns {
		at := -1
		if c.Metadata == "" {
			at = match(names, c.Name)
		}
		l.from = append(l.from, at)
	}
	for _, c := range columns {
		if !c.generated {
			l.shape = append(l.shape, vector.Field{Name: c.name, Type: typeOf(c.typeOID, c.modifier)})
		}
	}
	return l
}

// relationLayout returns the layout of the changes that follow a relation in the log.
func (t *table) relationLayout(source *remoteTable, r relation) *layout {
	names := (&remoteTable{columns: r.columns}).names()
	if source.kind == partitionedTable {
		// Partitions may each have an order of their own, which is no change of shape.
		root := source.names()
		r.columns = slices.Clone(r.columns)
		slices.SortStableFunc(r.columns, func(a, b remoteColumn) int { return slices.Index(root, a.name) - slices.Index(root, b.name) })
	}
	l := t.newLayout(source, names, r.columns)
	l.identified = len(r.identity) == len(names)
	if len(t.Key) > 0 {
		l.identified = !slices.ContainsFunc(t.physicalKey(), func(c int) bool {
			return l.from[c] < 0 || !slices.Contains(r.identity, names[l.from[c]])
		})
	}
	return l
}

var kinds = []types.Kind{
	types.Bool, types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric, types.Text, types.Bytea,
	types.Date, types.Time, types.Timestamp, types.Timestamptz, types.Interval, types.JSONB, types.UUID,
}

// typeOf returns the engine's type for one of Postgres's, or Unknown if there is none.
func typeOf(oid uint32, modifier int32) types.Type {
	const header = 4
	switch oid {
	case pgtype.VarcharOID, pgtype.BPCharOID:
		return types.Type{Kind: types.Text, Precision: max(0, modifier-header)}
	case pgtype.VarcharArrayOID, pgtype.BPCharArrayOID:
		return types.ArrayOf(typeOf(pgtype.VarcharOID, modifier))
	}
	for _, k := range kinds {
		t := types.Of(k)
		switch precision, scale := int((modifier-header)>>16), int((modifier-header)&0xffff); {
		case oid == types.ArrayOf(t).OID():
			return types.ArrayOf(typeOf(t.OID(), modifier))
		case oid != t.OID():
			continue
		case modifier < 0:
		case k == types.Numeric && 0 < precision && precision <= types.MaxPrecision && scale <= precision:
			t = types.DecimalOf(precision, scale)
		case k == types.Time || t.IsTimestamp():
			t.Scale = min(modifier, t.Scale)
		}
		return t
	}
	return types.Type{}
}
