// Package ast is the syntax tree of the SQL that asof accepts. It is plain
// data: nodes are used by pointer, and each has the position that an error
// about it should point at. The parser bounds the depth of every tree, so a
// pass may recurse.
package ast

import "github.com/asofdb/asof/sql/sqlerr"

// Node is any statement, table expression or expression.
type Node interface {
	Position() sqlerr.Pos
}

// Ident is a name. The zero value stands for a name that was left out.
type Ident struct {
	Pos sqlerr.Pos
	// Name is for lookup: folded to lower case unless it was quoted.
	Name string
	// Spelling is the name as it was written, without quotes.
	Spelling string
}

// TableName names a table or a view. Schema is zero unless it was written.
type TableName struct {
	Pos    sqlerr.Pos
	Schema Ident
	Name   Ident
}

// String returns the folded name, with its schema if it has one.
func (n TableName) String() string {
	if n.Schema.Name == "" {
		return n.Name.Name
	}
	return n.Schema.Name + "." + n.Name.Name
}

// Option is one key and value of a WITH clause or an OPTIONS hint. A quoted
// key keeps its case, a bare one is folded. No key occurs twice in one list.
type Option struct {
	Pos      sqlerr.Pos
	Key      string
	ValuePos sqlerr.Pos
	// ValueEnd is the position just past the value, quotes included.
	ValueEnd sqlerr.Pos
	Value    string
	// Env is the variable that env() names. Value is then that call, and never the variable's value.
	Env string
}

// Hint is a hint that has no effect, kept so that the user can be told.
type Hint struct {
	Pos sqlerr.Pos
	// Name is in upper case, such as LOOKUP.
	Name string
}
