// Package pgcatalog describes a server as Postgres would: it has the relations of
// pg_catalog and information_schema, and the functions that read them or the session.
package pgcatalog

import (
	"slices"
	"sync"

	"github.com/asofdb/asof/auth"
	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/planner/scalar"
)

// The one database, and the schemas that are described here.
const (
	Database          = "asof"
	Schema            = "pg_catalog"
	InformationSchema = "information_schema"
)

// Server is what there is to describe. Nothing in it may change.
type Server struct {
	// Relations are the users' tables and views, and the system views of the schema asof.
	Relations []Relation
	// Users are in the order of their creation. User is the session's.
	Users    []auth.User
	User     auth.User
	Settings *config.Settings
}

// Relation is a table or a view.
type Relation struct {
	// ID is unique among relations and users, and lasts as long as the relation. A system view's is 0.
	ID uint64
	*planner.Table
	// Definition returns the query of a view, without secrets. It is nil for anything else.
	Definition func() string
}

// Catalog is one statement's view of a server. It is safe for concurrent use.
type Catalog struct {
	describe func() Server
	once     sync.Once
	server   Server
	// classes are the rows of pg_class.
	classes []*class
	byOID   map[int64]*class
	roles   []role
	// owner owns everything.
	owner role

	mu        sync.Mutex
	functions map[string][]*scalar.Function
}

// New returns a catalog that calls describe once, when it is first needed.
func New(describe func() Server) *Catalog { return &Catalog{describe: describe} }

// class is a relation, or the index of its primary key.
type class struct {
	Relation
	oid          int64
	schema, name string
	kind         string
	// index is that of a relation with a key, and indexed the relation of an index.
	index, indexed *class
}

type role struct {
	auth.User
	oid int64
}

// As in Postgres, the oids of what users make start at firstUserOID. Each ID has
// three: for a relation or user, for the index of its key, and for the constraint.
const (
	trustedOID     = 10
	databaseOID    = 5
	firstSystemOID = 12000
	firstUserOID   = 16384
)

func oidOf(id uint64) int64 { return firstUserOID + 3*int64(id) }

var namespaces = map[string]int64{Schema: 11, planner.UserSchema: 2200, InformationSchema: 11000, planner.SystemSchema: 11001}

// knownClasses have the oids that Postgres gives them, since clients write those out.
var knownClasses = map[string]int64{
	"pg_type": 1247, "pg_attribute": 1249, "pg_proc": 1255, "pg_class": 1259, "pg_database": 1262, "pg_constraint": 2606, "pg_namespace": 2615,
}

func (c *Catalog) load() *Catalog {
	c.once.Do(func() {
		c.server, c.byOID = c.describe(), map[int64]*class{}
		for _, r := range relations() {
			c.add(Relation{Table: r.table})
		}
		for _, r := range c.server.Relations {
			c.add(r)
		}
		for _, user := range c.server.Users {
			c.roles = append(c.roles, role{user, oidOf(user.ID)})
		}
		if _, ok := c.role(c.server.User.Name); !ok {
			c.roles = append(c.roles, role{c.server.User, trustedOID})
		}
		c.owner = c.roles[max(0, slices.IndexFunc(c.roles, func(r role) bool { return r.Admin }))]
	})
	return c
}

func (c *Catalog) add(r Relation) {
	k := &class{Relation: r, oid: oidOf(r.ID), schema: r.SchemaName(), name: r.Name, kind: "r"}
	switch {
	case r.Kind == planner.MaterializedView:
		k.kind = "m"
	case r.Kind == planner.View || r.Kind == planner.SystemView && k.schema != Schema:
		k.kind = "v"
	}
	if r.Kind == planner.SystemView {
		if k.oid = knownClasses[r.Name]; k.oid == 0 {
			k.oid = firstSystemOID + int64(len(c.classes))
		}
	}
	c.classes, c.byOID[k.oid] = append(c.classes, k), k
	if k.kind != "r" || len(r.Key) == 0 {
		return
	}
	key := &planner.Table{}
	for _, i := range r.Key {
		key.Columns = append(key.Columns, planner.TableColumn{Name: r.Columns[i].Name, Type: r.Columns[i].Type})
	}
	name := r.Name + "_pkey"
	for slices.ContainsFunc(c.server.Relations, func(other Relation) bool { return other.Name == name }) {
		name += "1"
	}
	k.index = &class{Relation: Relation{Table: key}, oid: k.oid + 1, schema: k.schema, name: name, kind: "i", indexed: k}
	c.classes, c.byOID[k.index.oid] = append(c.classes, k.index), k.index
}

func (k *class) constraintOID() int64 { return k.oid + 2 }

// notNull reports whether a table's column refuses NULL.
func (k *class) notNull(column int) bool {
	return k.kind == "r" && (k.Columns[column].NotNull || slices.Contains(k.Key, column))
}

// expression returns the text of a computed column, or "".
func (k *class) expression(column int) string {
	if k.Columns[column].Computed == nil {
		return ""
	}
	names := make([]string, len(k.Columns))
	for i, c := range k.Columns {
		names[i] = quote(c.Name)
	}
	return scalar.Format(k.Columns[column].Computed, names)
}

// class finds a relation. Without a schema, it is the one that a query would find.
func (c *Catalog) class(schema, name string) *class {
	path := []string{schema}
	if schema == "" {
		path = []string{planner.UserSchema, Schema}
	}
	for _, schema := range path {
		if i := slices.IndexFunc(c.classes, func(k *class) bool { return k.name == name && k.schema == schema }); i >= 0 {
			return c.classes[i]
		}
	}
	return nil
}

func (c *Catalog) visible(k *class) bool {
	return k.schema == planner.UserSchema || k.schema == Schema && c.class("", k.name) == k
}

func (c *Catalog) role(name string) (role, bool) {
	if i := slices.IndexFunc(c.roles, func(r role) bool { return r.Name == name }); i >= 0 {
		return c.roles[i], true
	}
	return role{}, false
}
