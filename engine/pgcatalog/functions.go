package pgcatalog

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// function is a row of the table of functions. What eval returns is an error, or goes through value.
type function struct {
	returns types.Type
	params  []types.Type
	// optional is how many of the last parameters may be left out.
	optional   int
	takesNulls bool
	eval       func(c *Catalog, args []types.Value) any
}

func takes(params ...types.Type) []types.Type { return params }

func ofSession(eval func(*Catalog) string) function {
	return function{returns: text, eval: func(c *Catalog, _ []types.Value) any { return eval(c) }}
}

// ofClass is a function whose first argument is a relation's oid. It gives NULL if there is no such relation.
func ofClass(returns types.Type, optional int, more []types.Type, eval func(c *Catalog, k *class, more []types.Value) any) function {
	return function{returns: returns, params: append(takes(oid), more...), optional: optional, eval: func(c *Catalog, args []types.Value) any {
		if k := c.byOID[args[0].Int]; k != nil {
			return eval(c, k, args[1:])
		}
		return nil
	}}
}

var (
	currentUser     = ofSession(func(c *Catalog) string { return c.server.User.Name })
	currentDatabase = ofSession(func(*Catalog) string { return Database })
	// absent is for what asof has no objects of, or does not measure.
	absent   = func(*Catalog, []types.Value) any { return nil }
	numbered = types.RowOf(types.Column{Name: "x", Type: int2}, types.Column{Name: "n", Type: int4})
)

var functions = map[string]function{
	"current_user": currentUser, "current_role": currentUser, "session_user": currentUser, "user": currentUser,
	"current_database": currentDatabase, "current_catalog": currentDatabase,
	"current_schema": ofSession(func(*Catalog) string { return planner.UserSchema }),
	"version": ofSession(func(c *Catalog) string {
		version, _ := c.server.Settings.Show("server_version") // It exists.
		return fmt.Sprintf("PostgreSQL %s (asof) on %s-%s", version, runtime.GOARCH, runtime.GOOS)
	}),
	"current_schemas": {returns: types.ArrayOf(text), params: takes(boolean), eval: func(_ *Catalog, args []types.Value) any {
		return []string{Schema, planner.UserSchema}[1-args[0].Int:]
	}},
	"current_setting": {returns: text, params: takes(text, boolean), optional: 1, eval: func(c *Catalog, args []types.Value) any {
		setting, err := c.Setting(string(args[0].Bytes))
		return choose(err == nil, setting, choose(len(args) > 1 && args[1].Int == 1, nil, err))
	}},
	"pg_encoding_to_char": {returns: text, params: takes(int4), eval: func(_ *Catalog, args []types.Value) any {
		return choose(args[0].Int == utf8Encoding, "UTF8", "")
	}},
	"pg_get_userbyid": {returns: text, params: takes(oid), eval: func(c *Catalog, args []types.Value) any {
		name := c.roleName(args[0].Int)
		return choose(name != "", name, fmt.Sprintf("unknown (OID=%d)", args[0].Int))
	}},
	"quote_ident": {returns: text, params: takes(text), eval: func(_ *Catalog, args []types.Value) any { return quote(string(args[0].Bytes)) }},
	"format_type": {returns: text, params: takes(oid, int4), takesNulls: true, eval: func(_ *Catalog, args []types.Value) any {
		switch t := typeByOID(args[0].Int); {
		case args[0].Null:
			return nil
		case t == nil:
			return choose(args[0].Int == 0, "-", "???")
		case args[1].Null:
			return t.standard
		default:
			return t.format(args[1].Int)
		}
	}},
	"pg_type_is_visible": {returns: boolean, params: takes(oid), eval: func(_ *Catalog, args []types.Value) any {
		return choose(typeByOID(args[0].Int) != nil, true, nil)
	}},
	"pg_table_is_visible":        ofClass(boolean, 0, nil, func(c *Catalog, k *class, _ []types.Value) any { return c.visible(k) }),
	"pg_relation_is_publishable": ofClass(boolean, 0, nil, func(*Catalog, *class, []types.Value) any { return false }),
	"pg_get_viewdef":             ofClass(text, 1, takes(boolean), func(_ *Catalog, k *class, _ []types.Value) any { return k.definition() }),
	"pg_get_indexdef":            ofClass(text, 2, takes(int4, boolean), indexDefinition),
	"pg_get_constraintdef": {returns: text, params: takes(oid, boolean), optional: 1, eval: func(c *Catalog, args []types.Value) any {
		if i := slices.IndexFunc(c.classes, func(k *class) bool { return k.index != nil && k.constraintOID() == args[0].Int }); i >= 0 {
			return "PRIMARY KEY " + c.classes[i].index.columnList()
		}
		return nil
	}},
	// The catalog holds an expression as its text.
	"pg_get_expr": {returns: text, params: takes(text, oid, boolean), optional: 1, eval: func(_ *Catalog, args []types.Value) any { return args[0] }},
	"obj_description": ofClass(text, 1, takes(text), func(_ *Catalog, k *class, catalog []types.Value) any {
		return choose(len(catalog) == 0 || string(catalog[0].Bytes) == "pg_class", unlessEmpty(k.Comment), nil)
	}),
	"col_description": ofClass(text, 0, takes(int4), func(_ *Catalog, k *class, column []types.Value) any {
		if n := column[0].Int; 1 <= n && n <= int64(len(k.Columns)) {
			return unlessEmpty(k.Columns[n-1].Comment)
		}
		return nil
	}),
	"pg_get_ruledef":                  {returns: text, params: takes(oid, boolean), optional: 1, eval: absent},
	"pg_get_statisticsobjdef_columns": {returns: text, params: takes(oid), eval: absent},
	"shobj_description":               {returns: text, params: takes(oid, text), eval: absent},
	"pg_table_size":                   {returns: int8, params: takes(oid), eval: absent},
	"pg_size_pretty":                  {returns: text, params: takes(int8), eval: prettySize},
	"_pg_numbered": {returns: types.ArrayOf(numbered), params: takes(types.ArrayOf(int2)), eval: func(_ *Catalog, args []types.Value) any {
		var rows []byte
		for items, n := types.Items(args[0].Bytes), int64(1); items.More(); n++ {
			rows = types.AppendBytesItem(rows, types.AppendIntItem(types.AppendItem(nil, int2, items.Next(int2)), n))
		}
		return types.Value{Bytes: rows}
	}},
	// pg_type holds a function as its name.
	planner.CastPrefix + "regproc": {returns: text, params: takes(text), eval: func(_ *Catalog, args []types.Value) any {
		return strings.TrimPrefix(string(args[0].Bytes), Schema+".")
	}},
}

// Setting returns what SHOW does for a key.
func (c *Catalog) Setting(key string) (string, error) {
	switch c.load(); strings.ToLower(key) {
	case "is_superuser":
		return choose(c.server.User.Admin, "on", "off").(string), nil
	case "session_authorization":
		return c.server.User.Name, nil
	}
	return c.server.Settings.Show(key)
}

func (k *class) columnList() string {
	names := make([]string, len(k.Columns))
	for i, column := range k.Columns {
		names[i] = quote(column.Name)
	}
	return "(" + strings.Join(names, ", ") + ")"
}

func indexDefinition(_ *Catalog, k *class, more []types.Value) any {
	switch {
	case k.indexed == nil:
		return nil
	case len(more) == 0 || more[0].Int == 0:
		table := quote(k.indexed.name)
		if pretty := len(more) > 1 && more[1].Int == 1; !pretty {
			table = k.schema + "." + table
		}
		return fmt.Sprintf("CREATE UNIQUE INDEX %s ON %s USING btree %s", quote(k.name), table, k.columnList())
	case more[0].Int < 0 || more[0].Int > int64(len(k.Columns)):
		return ""
	}
	return quote(k.Columns[more[0].Int-1].Name)
}

// prettySize uses the smallest unit in which the size, rounded, is under 10240.
func prettySize(_ *Catalog, args []types.Value) any {
	const limit = 10 << 10
	n := args[0].Int
	if -limit < n && n < limit {
		return fmt.Sprint(n, " bytes")
	}
	units := []string{"kB", "MB", "GB", "TB", "PB"}
	for halves := n / 512; ; halves, units = halves/1024, units[1:] {
		if rounded := halves/2 + halves%2; -limit < rounded && rounded < limit || len(units) == 1 {
			return fmt.Sprint(rounded, " ", units[0])
		}
	}
}

// Functions implements planner.Natives. It does not yet describe the server.
func (c *Catalog) Functions(name string) []*scalar.Function {
	c.mu.Lock()
	defer c.mu.Unlock()
	overloads, ok := c.functions[name]
	if !ok {
		if overloads = c.bind(name); overloads != nil {
			if c.functions == nil {
				c.functions = map[string][]*scalar.Function{}
			}
			c.functions[name] = overloads
		}
	}
	return overloads
}

func (c *Catalog) bind(name string) (overloads []*scalar.Function) {
	if f, ok := functions[name]; ok {
		for n := len(f.params) - f.optional; n <= len(f.params); n++ {
			g := f
			g.params = f.params[:n]
			overloads = append(overloads, c.native(strings.TrimPrefix(name, planner.CastPrefix), g, nil))
		}
		return overloads
	}
	typeName, lenient := strings.CutPrefix(name, "to_")
	t, ok := objectTypes[strings.TrimPrefix(typeName, planner.CastPrefix)]
	if !ok || lenient == strings.HasPrefix(typeName, planner.CastPrefix) {
		return nil
	}
	name = strings.TrimPrefix(name, planner.CastPrefix)
	if lenient {
		return []*scalar.Function{c.native(name, function{returns: oid, params: takes(text), eval: func(c *Catalog, args []types.Value) any {
			found := t.find(c, string(args[0].Bytes))
			return choose(found != 0, found, nil)
		}}, nil)}
	}
	read := c.native(name+"in", function{returns: oid, params: takes(text), eval: func(c *Catalog, args []types.Value) any {
		found, err := t.read(c, string(args[0].Bytes))
		return choose(err == nil, found, err)
	}}, nil)
	return []*scalar.Function{c.native(name, function{returns: text, params: takes(oid), eval: func(c *Catalog, args []types.Value) any {
		return t.write(c, args[0].Int)
	}}, read)}
}

func (c *Catalog) native(name string, f function, reads *scalar.Function) *scalar.Function {
	return scalar.NewNative(name, scalar.Native{
		Params: f.params, Returns: f.returns, TakesNulls: f.takesNulls, Reads: reads,
		Eval: func(args []types.Value) (types.Value, error) {
			result := f.eval(c.load(), args)
			if err, failed := result.(error); failed {
				return types.Null, sqlerr.From(err)
			}
			return value(result), nil
		},
	})
}
