package engine

import (
	"slices"
	"sync/atomic"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/engine/pgcatalog"
	"github.com/asofdb/asof/engine/tables"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/secret"
	"github.com/asofdb/asof/sql/types"
)

// catalog is the tables, views and jobs at one moment. It is never changed: a
// statement plans against one, and DDL puts another in its place.
type catalog struct {
	// objects are in the order of their creation, so each follows what it uses.
	objects []*object
	env     connector.Env
	secrets *secret.Set
	// restoring is set while the objects are being defined again from their records.
	restoring bool
	// everWritten is set if the table store held anything when it was opened.
	everWritten bool
}

// object is a table, a view, a job, or a materialized view, which is a table and a job.
type object struct {
	record
	// table is nil for a job, and stored for all but a stored table.
	table  *planner.Table
	stored *tables.Def
	// dropped is set, inside the transaction that drops it, so that no later one writes to it.
	dropped atomic.Bool
	// job is nil for a table and a plain view.
	job *job
	// uses lists the relations that the definition names, or that its plain views do.
	uses []*object
}

func (o *object) runs() bool { return o.kind == ast.Job || o.kind == ast.MaterializedView }

// objectsOf returns the objects of some relations. A system view has none.
func (c *catalog) objectsOf(relations ...*planner.Table) []*object {
	var all []*object
	for _, t := range relations {
		if t != nil && t.Kind != planner.SystemView && !slices.Contains(all, c.relation(t.Name)) {
			all = append(all, c.relation(t.Name))
		}
	}
	return all
}

func (c *catalog) find(is func(*object) bool) *object {
	if i := slices.IndexFunc(c.objects, is); i >= 0 {
		return c.objects[i]
	}
	return nil
}

// relation returns a table or a view, or nil.
func (c *catalog) relation(name string) *object {
	return c.find(func(o *object) bool { return o.kind != ast.Job && o.name == name })
}

// running returns a job or a materialized view, or nil.
func (c *catalog) running(name string) *object {
	return c.find(func(o *object) bool { return o.runs() && o.name == name })
}

func (c *catalog) names(of func(*object) bool) []string {
	var names []string
	for _, o := range c.objects {
		if of(o) {
			names = append(names, o.name)
		}
	}
	return names
}

func (c *catalog) jobs() []*job {
	var jobs []*job
	for _, o := range c.objects {
		if o.job != nil {
			jobs = append(jobs, o.job)
		}
	}
	return jobs
}

func (c *catalog) storedTables() []*tables.Def {
	var defs []*tables.Def
	for _, o := range c.objects {
		if o.stored != nil {
			defs = append(defs, o.stored)
		}
	}
	return defs
}

// after returns the catalog as a change leaves it.
func (c *catalog) after(ch change) *catalog {
	next := *c
	next.objects = slices.DeleteFunc(slices.Clone(c.objects), func(o *object) bool { return slices.Contains(ch.drop, o) })
	next.objects = append(next.objects, ch.add...)
	return &next
}

// Table implements planner.Catalog.
func (c *catalog) Table(schema, name string) *planner.Table {
	switch schema {
	case "", planner.UserSchema:
		if o := c.relation(name); o != nil {
			return o.table
		} else if schema == "" {
			return pgcatalog.Table(pgcatalog.Schema, name)
		}
	case pgcatalog.Schema, pgcatalog.InformationSchema:
		return pgcatalog.Table(schema, name)
	case planner.SystemSchema:
		if view, ok := systemViews[name]; ok {
			return view.table(name)
		}
	}
	return nil
}

// Names implements planner.Catalog.
func (c *catalog) Names() []string {
	names := c.names(func(o *object) bool { return o.table != nil })
	for name := range systemViews {
		names = append(names, planner.SystemSchema+"."+name)
	}
	slices.Sort(names)
	return names
}

// Stream implements planner.Catalog.
func (c *catalog) Stream(t *planner.Table) (types.Stream, error) {
	switch {
	case t.Kind == planner.ConnectorTable:
		source, err := c.openSource(t)
		if err != nil {
			return 0, err
		}
		return source.Stream(), nil
	case t.AppendOnly:
		return types.AppendOnly, nil
	}
	return types.Retracting, nil
}

// AcceptsChanges implements planner.Catalog.
func (c *catalog) AcceptsChanges(t *planner.Table) (bool, error) {
	sink, err := c.openSink(t)
	return err == nil && sink.AcceptsChanges(), err
}
