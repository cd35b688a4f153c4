package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/engine/tables"
	"github.com/asofdb/asof/exec/expr"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// change is what a DDL statement does to the catalog. Working it out does no
// I/O, so a script can be checked without running it.
type change struct {
	add []*object
	// drop has each object after those that use it. With add, it is the job that is replaced.
	drop     []*object
	tag      string
	notices  []string
	warnings []string
}

// warn has the user told of an error that does not fail the statement, if there is one.
func (ch *change) warn(err error) {
	if err != nil {
		ch.warnings = append(ch.warnings, sqlerr.OneLine(err))
	}
}

// create works out a CREATE, or an INSERT that starts a job.
func (s *Session) create(c *catalog, stmt sql.Statement) (change, error) {
	o := &object{record: record{text: stmt.Text, asked: asked{settings: s.settings.Changed(s.engine.config.Settings)}}}
	o.streams = map[string]types.Stream{}
	var name ast.TableName
	var ifNotExists bool
	var ch change
	switch n := stmt.AST.(type) {
	case *ast.CreateTable:
		o.kind, name, ifNotExists, o.settings = ast.Table, n.Name, n.IfNotExists, nil
	case *ast.CreateView:
		o.kind, name, ifNotExists, o.settings = ast.View, n.Name, n.IfNotExists, nil
	case *ast.CreateMaterializedView:
		o.kind, name, ifNotExists = ast.MaterializedView, n.Name, n.IfNotExists
	case *ast.CreateJob:
		o.kind, name.Name, ifNotExists = ast.Job, n.Name, n.IfNotExists
		if old := c.running(n.Name.Name); n.OrReplace && old != nil && old.kind == ast.Job {
			ch.drop = []*object{old}
			c = c.after(ch)
		}
	case *ast.Insert:
		o.kind, name.Name.Name = ast.Job, s.nameJob(c, n)
		ch.notices = []string{fmt.Sprintf("this INSERT runs as the job %q", name.Name.Name)}
		if twin := c.find(func(other *object) bool { return other.text == stmt.Text && other.job.now().live() }); twin != nil {
			ch.warn(fmt.Errorf("%s is running the same INSERT, so each row will be written twice", twin))
		}
	}
	o.name = name.Name.Name
	ch.tag = "CREATE " + o.kind.String()
	if err := planner.CheckSchema(name); err != nil {
		return ch, err
	}
	if taken := c.conflict(o); taken != nil {
		if ifNotExists {
			ch.notices = []string{taken.Message + ", skipping"}
			return ch, nil
		}
		return ch, taken.At(name.Name.Pos)
	}
	notices, err := s.engine.define(o, s.planner(c), c, stmt.AST, s.settings.Clone())
	if err == nil && o.job != nil {
		err = o.job.checkGroup()
	}
	ch.add, ch.notices = []*object{o}, append(notices, ch.notices...)
	return ch, err
}

func (c *catalog) conflict(o *object) *sqlerr.Error {
	switch {
	case o.kind != ast.Job && c.relation(o.name) != nil:
		return sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists", o.name).Hint("Choose another name, or drop the other first.")
	case o.runs() && c.running(o.name) != nil:
		return sqlerr.New(sqlerr.DuplicateObject, "job %q already exists", o.name).
			Hint("Choose another name, drop the other first, or keep its state with CREATE OR REPLACE JOB.")
	}
	return nil
}

// nameJob names the job of a bare INSERT, with a number after the name if that is taken.
func (s *Session) nameJob(c *catalog, insert *ast.Insert) string {
	base := config.PipelineName.Get(s.settings)
	if base == "" {
		base = insert.Table.Name.Name.Name
	}
	name := base
	for n := 2; c.running(name) != nil; n++ {
		name = fmt.Sprintf("%s_%d", base, n)
	}
	return name
}

// define fills in an object, whose record is set, from its statement.
func (e *Engine) define(o *object, p planner.Planner, c *catalog, stmt ast.Statement, settings *config.Settings) ([]string, error) {
	var plan *planner.Plan
	var err error
	p.Catalog = secretFreeCatalog{c, o}
	switch n := stmt.(type) {
	case *ast.CreateTable:
		return defineTable(o, p, c, n)
	case *ast.CreateView:
		return defineView(o, p, c, n)
	case *ast.CreateMaterializedView:
		plan, o.table, err = p.View(n)
	case *ast.CreateJob:
		plan, err = planJob(p, n.Insert)
	case *ast.Insert:
		plan, err = planJob(p, n)
	default:
		err = fmt.Errorf("a %T defines nothing", stmt)
	}
	if err != nil {
		return nil, err
	}
	o.uses, o.job = c.objectsOf(append(slices.Clip(plan.Relations), plan.Target)...), newJob(e, o, c, plan, settings)
	return c.notices(plan), nil
}

func planJob(p planner.Planner, insert *ast.Insert) (*planner.Plan, error) {
	plan, err := p.Insert(insert)
	if err == nil && plan.OneOff {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "a job reads from a table and writes to a table with a connector").
			At(insert.Pos).Hint("Run this INSERT on its own, or keep a result up to date with CREATE MATERIALIZED VIEW.")
	}
	return plan, err
}

func defineView(o *object, p planner.Planner, c *catalog, stmt *ast.CreateView) (notices []string, err error) {
	var named []*planner.Table
	if o.table, named, err = p.PlainView(stmt); err != nil {
		return nil, err
	}
	if o.uses = c.objectsOf(named...); stmt.Temporary {
		notices = append(notices, "TEMPORARY has no effect: the view is kept until it is dropped")
	}
	return notices, nil
}

func defineTable(o *object, p planner.Planner, c *catalog, stmt *ast.CreateTable) (notices []string, err error) {
	if o.table, notices, err = p.Table(stmt); err != nil {
		return nil, err
	}
	if stmt.Temporary {
		notices = append(notices, "TEMPORARY has no effect: the table is kept until it is dropped")
	}
	if o.table.Kind == planner.StoredTable {
		o.stored, err = storedDef(o.table)
		return notices, err
	}
	_, _, more, err := c.checkConnector(o.table)
	// A variable that has gone or gone bad fails only what uses the table.
	if err != nil && (!c.restoring || len(o.table.Variables) == 0) {
		return nil, atOption(err, stmt.Options)
	}
	return append(notices, more...), nil
}

// atOption points a connector's error, which knows no SQL, at the option that it quotes.
func atOption(err error, options []ast.Option) error {
	e := sqlerr.From(err)
	for _, quoted := range []func(ast.Option) string{
		func(o ast.Option) string { return o.Key },
		func(o ast.Option) string { return o.Value },
	} {
		for _, o := range options {
			if !strings.Contains(e.Message, "'"+quoted(o)+"'") {
				continue
			}
			if strings.HasPrefix(e.Message, "unknown option") {
				if key, ok := sqlerr.Nearest(o.Key, planner.PolicyKeys); ok {
					e = e.Hint("Perhaps you meant %q.", key)
				}
			}
			return e.At(o.Pos)
		}
	}
	return e
}

// storedDef describes a table to the store, which holds only its physical columns.
func storedDef(t *planner.Table) (*tables.Def, error) {
	def := &tables.Def{Name: t.Name, AppendOnly: t.AppendOnly, Retention: t.Policy.Retention}
	physical := t.Physical()
	for _, c := range physical {
		def.Types = append(def.Types, t.Columns[c].Type)
	}
	for _, k := range t.Key {
		def.Key = append(def.Key, slices.Index(physical, k))
	}
	if t.Watermark == nil || len(t.Key) == 0 {
		return def, nil
	}
	column := t.Columns[t.Watermark.Column]
	version := column.Computed
	if version == nil {
		version = &scalar.Column{Index: t.Watermark.Column, T: column.Type}
	}
	program, err := expr.Compile(scalar.Substitute(version, func(c *scalar.Column) scalar.Expr {
		return &scalar.Column{Index: slices.Index(physical, c.Index), T: c.T}
	}))
	def.VersionTime = func(b *vector.Batch) *vector.Vector { return program.Eval(b) }
	return def, err
}

// drop works out a DROP.
func (c *catalog) drop(stmt *ast.Drop) (change, error) {
	ch := change{tag: "DROP " + stmt.Kind.String()}
	o, err := c.lookUp(stmt.Kind, stmt.Name)
	if err != nil {
		if stmt.IfExists && (err.Code == sqlerr.UndefinedTable || err.Code == sqlerr.UndefinedObject) {
			ch.notices = []string{err.Message + ", skipping"}
			return ch, nil
		}
		return ch, err
	}
	var users []string
	ch.drop = []*object{o}
	for _, other := range c.objects {
		if slices.ContainsFunc(other.uses, func(used *object) bool { return slices.Contains(ch.drop, used) }) {
			ch.drop, users = append(ch.drop, other), append(users, other.String())
			ch.notices = append(ch.notices, "drop cascades to "+other.String())
		}
	}
	if len(users) > 0 && !stmt.Cascade {
		return ch, sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop %s because it is used by %s", o, strings.Join(users, ", ")).
			At(stmt.Name.Name.Pos).Hint("Use DROP ... CASCADE to drop the dependent objects too.")
	}
	slices.Reverse(ch.drop)
	return ch, nil
}

func (o *object) String() string {
	return fmt.Sprintf("%s %q", strings.ToLower(o.kind.String()), o.name)
}

// lookUp finds the object that a statement names with its kind.
func (c *catalog) lookUp(kind ast.ObjectKind, name ast.TableName) (*object, *sqlerr.Error) {
	if err := planner.CheckSchema(name); err != nil {
		return nil, sqlerr.From(err)
	}
	o, code := c.relation(name.Name.Name), sqlerr.UndefinedTable
	if kind == ast.Job {
		o, code = c.running(name.Name.Name), sqlerr.UndefinedObject
	}
	noun := strings.ToLower(kind.String())
	switch {
	case o == nil:
		return nil, sqlerr.New(code, "%s %q does not exist", noun, name.Name.Name).At(name.Name.Pos).
			Suggest(name.Name.Name, c.names(func(o *object) bool { return o.kind == kind }))
	case o.kind != kind:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is not a %s", o.name, noun).At(name.Name.Pos).
			Hint("It is a %s, so write %s before its name.", strings.ToLower(o.kind.String()), o.kind)
	}
	return o, nil
}

// job finds a job or a view's job by name.
func (c *catalog) job(name ast.Ident) (*job, error) {
	if o := c.running(name.Name); o != nil {
		return o.job, nil
	}
	return nil, sqlerr.New(sqlerr.UndefinedObject, "job %q does not exist", name.Name).At(name.Pos).
		Hint("SHOW JOBS lists them.").Suggest(name.Name, c.names(func(o *object) bool { return o.job != nil }))
}
