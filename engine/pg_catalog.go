package engine

import (
	"context"
	"maps"
	"regexp"
	"slices"

	"github.com/asofdb/asof/engine/pgcatalog"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/types"
)

// postgresCatalog describes c and the session to one statement.
func (s *Session) postgresCatalog(c *catalog) *pgcatalog.Catalog {
	// SET replaces the settings, so a cursor that runs later goes on with these.
	settings, login := s.settings, s.user
	return pgcatalog.New(func() pgcatalog.Server {
		server := pgcatalog.Server{User: login, Settings: settings}
		for _, account := range s.engine.Users().All() {
			if server.Users = append(server.Users, account.User); account.ID == login.ID {
				server.User = account.User
			}
		}
		for _, name := range slices.Sorted(maps.Keys(systemViews)) {
			server.Relations = append(server.Relations, pgcatalog.Relation{Table: systemViews[name].table(name)})
		}
		for _, o := range c.objects {
			switch o.kind {
			case ast.Table:
				server.Relations = append(server.Relations, pgcatalog.Relation{ID: o.id, Table: o.table})
			case ast.View, ast.MaterializedView:
				server.Relations = append(server.Relations, pgcatalog.Relation{ID: o.id, Table: o.table, Definition: o.query})
			}
		}
		return server
	})
}

// viewHead matches CREATE VIEW up to its first AS that is in no quotes and no comment.
var viewHead = regexp.MustCompile("(?is)^(?:\"[^\"]*\"|`[^`]*`|'[^']*'|--[^\\n]*\\n|/\\*.*?\\*/|[^\"`'])*?\\bas\\b\\s*")

// query returns the text of a view's query, without its secrets.
func (o *object) query() string {
	text, _ := o.shown() // It has been parsed before.
	return text[len(viewHead.FindString(text)):]
}

// systemScanner reads a relation of any of the system's schemas.
func (s *Session) systemScanner(c *catalog, t *planner.Table) scanner {
	if t.SchemaName() == planner.SystemSchema {
		return systemViews[t.Name].scanner(s, c)
	}
	described := s.postgresCatalog(c)
	view := systemView{rows: func(_ context.Context, _ *Session, _ *catalog, emit func(...types.Value) error) error {
		return described.Scan(t, emit)
	}}
	for _, column := range t.Columns {
		view.columns = append(view.columns, types.Column{Name: column.Name, Type: column.Type})
	}
	return view.scanner(s, c)
}
