package planner

import (
	"slices"
	"strings"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// relation is a bound FROM clause: rows, and the names for what is in them.
type relation struct {
	node  Node
	scope scope
}

// use is what a statement does with a table.
type use uint8

const (
	asSource use = iota
	asDimension
	asTarget
)

// table finds the table that ref names, and applies its OPTIONS hint to a copy.
func (b *binder) table(ref *ast.TableRef, u use) (*Table, error) {
	name := ref.Name
	t := b.Catalog.Table(name.Schema.Name, name.Name.Name)
	if t == nil {
		like := name.String()
		if b.Catalog.Table(SystemSchema, like) != nil {
			like = SystemSchema + "." + like
		}
		return nil, sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", name.String()).At(name.Pos).
			Hint("SHOW TABLES lists the tables and views.").Suggest(like, b.Catalog.Names())
	}
	if u != asTarget && !slices.Contains(b.relations, t) {
		b.relations = append(b.relations, t)
	}
	if len(ref.Options) == 0 {
		return t, nil
	}
	if t.Kind != StoredTable && t.Kind != ConnectorTable {
		return t, checkViewOptions(t, ref, u)
	}
	for _, o := range ref.Options {
		if o.Key == connectorKey || o.Key == retentionKey {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "a hint cannot change option '%s'", o.Key).At(o.Pos).
				Hint("It is set by CREATE TABLE.")
		}
	}
	hinted := *t
	notices, err := hinted.applyOptions(ref.Options)
	if err != nil {
		return nil, err
	}
	b.notices = append(b.notices, notices...)
	for _, o := range ref.Options {
		switch {
		case u == asTarget && (slices.Contains(PolicyKeys, o.Key) || ignoredFormat(o.Key) != ""):
			b.notices = append(b.notices, noEffectNotice(o.Key, "it is about reading, and "+t.Name+" is written"))
		case u == asSource && strings.HasPrefix(o.Key, "join."):
			b.notices = append(b.notices, noEffectNotice(o.Key, t.Name+" is not a dimension here"))
		}
	}
	return &hinted, nil
}

// source reads a table that does not feed a dimension port.
func (b *binder) source(t *Table, ref *ast.TableRef) (relation, error) {
	if !b.oneOff && t.Kind == SystemView {
		return relation{}, sqlerr.New(sqlerr.FeatureNotSupported, "a job cannot read %s %q", t.Kind, t.Name).At(ref.Pos).
			Hint("Query it with a plain SELECT.")
	}
	alias := aliasOf(ref)
	scan := Scan{ID: b.id("source", t, alias), Table: t, Alias: alias}
	if !b.oneOff || t.Kind == ConnectorTable {
		var err error
		if scan.Stream, err = b.Catalog.Stream(t); err != nil {
			return relation{}, sqlerr.From(err).At(ref.Pos)
		}
	}
	scan.OnError = b.onError(t, scan.Stream != types.AppendOnly)
	// A one-off query keeps all history, so it has no use for a watermark.
	watermark := t.Watermark != nil && !b.oneOff && scan.Stream == types.AppendOnly
	declared := sourceColumns(t, scan.Stream, watermark)
	var node Node = scan.reading(declared, watermark)
	if scan.Stream == types.Upserting || scan.Stream == types.Truncating || scan.Stream == types.Retracting && b.oneOff {
		node = Normalize{ID: b.id("normalize", t, alias), Final: b.oneOff}.over(node)
	}
	return relation{node, sourceScope(t, alias, declared)}, nil
}

// sourceColumns lists the columns that a source's scan outputs. Any other computed
// column is worked out where it is used, so that it does not fail on a row that
// WHERE drops, nor see a delete that holds only a key.
func sourceColumns(t *Table, stream types.Stream, watermark bool) []int {
	return slices.DeleteFunc(upTo(len(t.Columns)), func(i int) bool {
		switch c := t.Columns[i]; {
		case c.Computed == nil:
			// A retraction comes with its own record's metadata, not its row's.
			return c.Metadata != "" && (stream == types.Retracting || stream == types.Truncating)
		case stream != types.AppendOnly:
			return true
		case watermark && i == t.Watermark.Column:
			return false
		default:
			return scalar.CanFail(c.Computed) && !scalar.Volatile(c.Computed)
		}
	})
}

// sourceScope names a table's columns over a scan that outputs the declared ones.
func sourceScope(t *Table, alias string, declared []int) scope {
	names := tableScope(t, alias)
	for i, c := range t.Columns {
		read := columnsOf(names[i].value)
		if at, ok := slices.BinarySearch(declared, i); ok {
			names[i].value = &scalar.Column{Index: at, T: c.Type}
		} else if len(positions(read, declared)) == len(read) {
			names[i].value = renumber(names[i].value, declared)
		} else {
			names[i].refusal = sqlerr.New(sqlerr.FeatureNotSupported, "column %q comes from metadata, and %q is change data with no primary key", c.Name, t.Name).
				Hint("Declare a PRIMARY KEY, so that a change can be matched with the row that it replaces.")
		}
	}
	return names
}

// onError resolves a table's policy. In a one-off plan there are no dead letters,
// and only a connector has records to skip.
func (b *binder) onError(t *Table, changes bool) OnError {
	switch policy := t.Policy.OnError; {
	case b.oneOff && (policy != OnErrorSkip || t.Kind != ConnectorTable):
		return OnErrorFail
	case policy != OnErrorDefault:
		return policy
	case changes:
		return OnErrorFail
	}
	return OnErrorDeadLetter
}
