package scalar

import (
	"fmt"
	"strings"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/types"
)

// Format writes e for a person to read, with names for its columns. It leaves
// out the casts that nobody wrote and that change no value.
func Format(e Expr, names []string) string { return formatter{names: names}.bare(e) }

type formatter struct {
	names []string
	// subject and each are the texts that subjectForm and eachForm stand for.
	subject, each string
}

// nested is bare, with parentheses around an operator.
func (f formatter) nested(e Expr) string {
	s, operator := f.format(e)
	if operator {
		return "(" + s + ")"
	}
	return s
}

func (f formatter) bare(e Expr) string {
	s, _ := f.format(e)
	return s
}

func join(list []Expr, format func(Expr) string, separator string) string {
	parts := make([]string, len(list))
	for i, e := range list {
		parts[i] = format(e)
	}
	return strings.Join(parts, separator)
}

func (f formatter) format(e Expr) (s string, operator bool) {
	switch e := e.(type) {
	case *Column:
		if e.Index < len(f.names) {
			return f.names[e.Index], false
		}
		return fmt.Sprintf("#%d", e.Index), false
	case *Const:
		return formatConst(e), false
	case *Call:
		return f.call(e)
	}
	return "", false
}

var likeWords = map[string]string{"~~": "LIKE", "~~*": "ILIKE"}

func (f formatter) call(c *Call) (s string, operator bool) {
	name, args := c.Func.Name, c.Args
	switch c.Func {
	case andForm, orForm, distinctForm:
		return join(args, f.nested, " "+name+" "), true
	case notForm:
		return "NOT " + f.nested(args[0]), true
	case isNullForm, isTrueForm, isFalseForm:
		return f.nested(args[0]) + " " + name, true
	case inForm:
		return f.nested(args[0]) + " IN (" + join(args[1:], f.bare, ", ") + ")", true
	case caseForm:
		var b strings.Builder
		for ; len(args) > 1; args = args[2:] {
			fmt.Fprintf(&b, " WHEN %s THEN %s", f.bare(args[0]), f.bare(args[1]))
		}
		return "CASE" + b.String() + " ELSE " + f.bare(args[0]) + " END", false
	case withForm:
		const longest = 200 // bounds the text of nested forms, which repeat it
		if f.subject = f.nested(args[0]); len(f.subject) > longest {
			f.subject = "(...)"
		}
		return f.format(args[1])
	case subjectForm:
		return f.subject, false
	case anyForm, allForm:
		f.subject, f.each = f.nested(args[0]), name+" ("+f.bare(args[1])+")"
		return f.format(args[2])
	case eachForm:
		return f.each, false
	case arrayForm, mapForm:
		return name + "[" + join(args, f.bare, ", ") + "]", false
	case fieldForm:
		return f.nested(args[0]) + "." + args[0].Type().Fields()[args[1].(*Const).Value.Int-1].Name, false
	case elementForm, lookupForm, sliceForm:
		return f.nested(args[0]) + "[" + join(args[1:], f.bare, ":") + "]", false
	case implicitCast, assignmentCast, explicitCast, tryCast, exactCast:
		if c.Func == implicitCast && lossless(args[0].Type(), c.T) {
			return f.format(args[0])
		}
		return fmt.Sprintf("%s(%s AS %s)", name, f.bare(args[0]), c.T), false
	}
	switch {
	case likeWords[name] != "":
		return join(args, f.nested, " "+likeWords[name]+" "), true
	case !isOperator(name):
		return name + "(" + join(args, f.bare, ", ") + ")", false
	case len(args) == 1:
		return name + f.nested(args[0]), true
	}
	return join(args, f.nested, " "+name+" "), true
}

func formatConst(c *Const) string {
	if c.Value.Null {
		return "NULL"
	}
	s := string(types.AppendText(nil, c.T, c.Value))
	switch category(c.T.Kind) {
	case booleans:
		return [...]string{"false", "true"}[c.Value.Int]
	case numbers:
		return s
	case datetimes, timespans:
		return strings.ToUpper(shortNames[c.T.Kind]) + " '" + s + "'"
	}
	return "'" + strings.ReplaceAll(s, "'", "''") + "'"
}

// shortNames has the names that the kinds have in Postgres's catalog.
var shortNames = map[types.Kind]string{
	boolean: "bool", int2: "int2", int4: "int4", int8: "int8", float4: "float4", float8: "float8",
	types.Decimal: "numeric", numeric: "numeric", text: "text", bytea: "bytea", date: "date", time: "time",
	timestamp: "timestamp", timestamptz: "timestamptz", interval: "interval", jsonb: "jsonb", uuid: "uuid",
	record: "row", mapping: "map",
}

// ColumnName returns the name that Postgres gives an output column with no alias.
// subqueries has the name of the column of each scalar subquery.
func ColumnName(e ast.Expr, subqueries map[*ast.SubqueryExpr]string) string {
	if name, ok := ownName(e, subqueries); ok {
		return name
	}
	switch e := e.(type) {
	case *ast.Case:
		return "case"
	case *ast.Cast:
		if e.Name != "" {
			return e.Name
		}
		if t := e.Type.Base(); t.Kind == text && t.Precision > 0 {
			return "varchar"
		}
		return shortNames[e.Type.Base().Kind]
	}
	return "?column?"
}

// ownName finds the name of a column or function, which outranks a type's.
func ownName(e ast.Expr, subqueries map[*ast.SubqueryExpr]string) (string, bool) {
	switch e := e.(type) {
	case *ast.ColumnRef:
		return e.Column.Name, true
	case *ast.Call:
		return e.Name.Name, true
	case *ast.JSONValue:
		return "json_value", true
	case *ast.Field:
		return e.Name.Name, true
	case *ast.Subscript:
		return ownName(e.Operand, subqueries)
	case *ast.Constructor:
		return strings.ToLower(constructors[e.Kind].Name), true
	case *ast.Cast:
		return ownName(e.Operand, subqueries)
	case *ast.Case:
		return ownName(e.Else, subqueries)
	case *ast.SubqueryExpr:
		switch e.Kind {
		case ast.ScalarSubquery:
			return subqueries[e], true
		case ast.ExistsSubquery:
			return "exists", true
		case ast.ArraySubquery:
			return "array", true
		}
	}
	return "", false
}
