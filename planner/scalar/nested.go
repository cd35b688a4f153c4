package scalar

import (
	"fmt"
	"slices"
	"strings"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var constructors = map[types.Kind]*Function{array: arrayForm, record: rowForm, mapping: mapForm}

// constructorItems returns the arguments of e if it is a constructor.
func constructorItems(e Expr) ([]Expr, bool) {
	c, ok := e.(*Call)
	if !ok || c.Func != constructors[c.T.Kind] {
		return nil, false
	}
	return c.Args, true
}

// column binds a dotted name, whose last parts may be the fields of a row.
func (b binder) column(ref *ast.ColumnRef) (Expr, error) {
	e, err := b.scope.Resolve(ref)
	if err == nil || ref.Table.Name == "" {
		return e, err
	}
	if code := sqlerr.From(err).Code; code != sqlerr.UndefinedTable && code != sqlerr.UndefinedColumn {
		return nil, err
	}
	row, rowErr := b.column(&ast.ColumnRef{Pos: ref.Pos, Table: ref.Schema, Column: ref.Table})
	switch {
	case rowErr == nil && (row.Type().Kind == record || ref.Schema.Name != ""):
		return field(row, ref.Column)
	case rowErr != nil && sqlerr.From(rowErr).Code != sqlerr.UndefinedTable && (ref.Schema.Name != "" || sqlerr.From(rowErr).Code != sqlerr.UndefinedColumn):
		return nil, rowErr
	}
	return nil, err
}

// field finds a field by its spelling, or else ignoring case if that fits only one.
func field(row Expr, name ast.Ident) (Expr, error) {
	t := row.Type()
	if t.Kind != record {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "column notation .%s applied to type %s, which is not a composite type", name.Name, t).
			At(name.Pos).Hint("Write m['key'] for a map, and j -> 'key' for jsonb.")
	}
	var names []string
	var found []int
	for i, f := range t.Fields() {
		if names = append(names, f.Name); f.Name == name.Spelling {
			found = []int{i}
			break
		} else if strings.EqualFold(f.Name, name.Name) {
			found = append(found, i)
		}
	}
	if len(found) != 1 {
		return nil, sqlerr.New(sqlerr.UndefinedColumn, "could not identify column %q in record data type", name.Name).
			At(name.Pos).Hint("The fields are: %s.", strings.Join(names, ", ")).Suggest(name.Name, names)
	}
	return fieldForm.call(t.Item(found[0]), row, integer(int64(found[0]+1))), nil
}

func integer(n int64) *Const { return &Const{Value: types.Value{Int: n}, T: types.Of(int4)} }

func (b binder) construct(e *ast.Constructor) (Expr, error) {
	items, err := b.operands(e.Items...)
	switch {
	case err != nil:
		return nil, err
	case e.Kind == record:
		// A literal stays untyped, so that it can take the type of a field later.
		c, fields := rowForm.call(types.Type{}), []types.Column(nil)
		for i, item := range items {
			c.Args, fields = append(c.Args, item.Expr), append(fields, types.Column{Name: fmt.Sprint("f", i+1), Type: Resolved(item.Expr).Type()})
		}
		c.T = types.RowOf(fields...)
		return c, nil
	case len(items) == 0:
		return nil, sqlerr.New(sqlerr.IndeterminateDatatype, "cannot determine type of empty %s", e.Kind).
			At(e.Pos).Hint("Cast it, as in ARRAY[]::integer[] or CAST(MAP[] AS MAP<text, integer>).")
	case e.Kind == array:
		elements, err := unify("ARRAY", items)
		if err != nil {
			return nil, err
		}
		return arrayForm.call(types.ArrayOf(elements[0].Type()), elements...), nil
	}
	return constructMap(items, e.Pos)
}

func constructMap(items []operand, pos sqlerr.Pos) (Expr, error) {
	if len(items)%2 != 0 {
		return nil, sqlerr.New(sqlerr.SyntaxError, "MAP needs a value for each key").At(pos).Hint("Write MAP[key, value, key, value].")
	}
	args := make([]Expr, len(items))
	for side := range 2 {
		var list []operand
		for i := side; i < len(items); i += 2 {
			list = append(list, items[i])
		}
		unified, err := unify("MAP", list)
		if err != nil {
			return nil, err
		}
		for i, e := range unified {
			args[2*i+side] = e
		}
	}
	if err := types.CheckMapKey(args[0].Type()); err != nil {
		return nil, sqlerr.From(err).At(pos)
	}
	return mapForm.call(types.MapOf(args[0].Type(), args[1].Type()), args...), nil
}

// cast binds a CAST. That of a constructor is the cast of each item, which need
// have no type in common.
func (b binder) cast(e *ast.Cast) (_ Expr, err error) {
	if strings.HasPrefix(e.Name, "reg") {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "type %s is not supported here", e.Name).At(e.Pos).Hint("Use it in a query.")
	}
	list, ok := e.Operand.(*ast.Constructor)
	if !ok || e.Try || list.Kind != e.Type.Kind || list.Kind == record && len(list.Items) != len(e.Type.Fields()) || list.Kind == mapping && len(list.Items)%2 != 0 {
		args, err := b.operands(e.Operand)
		if err != nil {
			return nil, err
		}
		if value := Resolved(args[0].Expr); e.Try && castBetweenTypes(value.Type(), e.Type) != never {
			return attempt(value, e.Type), nil
		}
		return cast(args[0], e.Type, e.Pos)
	}
	c := constructors[list.Kind].call(e.Type, make([]Expr, len(list.Items))...)
	for i, item := range list.Items {
		if c.Args[i], err = b.cast(&ast.Cast{Pos: e.Pos, Operand: item, Type: e.Type.Item(i)}); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (b binder) subscript(e *ast.Subscript) (Expr, error) {
	bound := func(written ast.Expr, otherwise string) ast.Expr {
		if written == nil {
			return &ast.Literal{Pos: e.Pos, Kind: ast.Number, Text: otherwise}
		}
		return written
	}
	list := []ast.Expr{e.Operand, bound(e.Index, "1")}
	if e.Slice {
		list = append(list, bound(e.Upper, "2147483647"))
	}
	args, err := b.operands(list...)
	if err != nil {
		return nil, err
	}
	switch t := args[0].Type(); {
	case t.Kind == array:
		return arraySubscript(args)
	case e.Slice:
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "cannot take a slice of type %s", t).At(e.Pos).Hint("Only an array has slices.")
	case t.Kind == jsonb:
		return jsonSubscript(args[0], args[1])
	case t.Kind == mapping:
		// The key is converted as a join's is: one that has no equal is a miss.
		key, _, err := JoinKey(args[1].Expr, &Column{T: t.Key()})
		if err != nil {
			return nil, sqlerr.From(err).At(args[1].pos)
		}
		return lookupForm.call(t.Elem(), args[0].Expr, key), nil
	default:
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", t).
			At(e.Pos).Hint("Arrays, maps and jsonb have subscripts.")
	}
}

// jsonSubscript binds j[step] as a path of one step.
func jsonSubscript(j, step operand) (Expr, error) {
	if k := Resolved(step.Expr).Type().Kind; k != text && k != int2 && k != int4 {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "subscript type %s is not supported", k).At(step.pos).Hint("Cast it to integer or to text.")
	}
	name, err := cast(step, types.Of(text), step.pos)
	if err != nil {
		return nil, err
	}
	return asExpr(apply("#>", step.pos, j, operand{arrayForm.call(textArrayType, name), step.pos}))
}

func arraySubscript(args []operand) (Expr, error) {
	t := args[0].Type()
	c := elementForm.call(t.Elem(), args[0].Expr)
	if len(args) > 2 {
		if inner, ok := args[0].Expr.(*Call); ok && inner.Func == sliceForm && t.Elem().Kind == array {
			return nil, sqlerr.New(sqlerr.FeatureNotSupported, "a slice of several dimensions is not supported").
				At(args[1].pos).Hint("Take one inner array first, as in a[1][2:3].")
		}
		c.Func, c.T = sliceForm, t
	}
	for _, arg := range args[1:] {
		if castBetween(kindOf(arg.Type()), int4) > byAssignment {
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "array subscript must have type integer").At(arg.pos).Hint("The first element is [1].")
		}
		index, err := convertTo(assignmentCast, arg, types.Of(int4))
		if err != nil {
			return nil, err
		}
		c.Args = append(c.Args, index)
	}
	return c, nil
}

// commonNested chooses the type that nested values of one kind, and literals
// among them, all convert to. At least one is not a literal.
func commonNested(construct string, list []operand) (_ types.Type, err error) {
	typed := slices.DeleteFunc(slices.Clone(list), func(e operand) bool { return e.Type().Kind == types.Unknown })
	// The names of the fields are those of a value that was not built in place.
	model := typed[max(0, slices.IndexFunc(typed, func(e operand) bool { return !isRowConstructor(e.Expr) }))].Type()
	for _, e := range typed {
		if len(e.Type().Fields()) != len(model.Fields()) {
			return model, sqlerr.New(sqlerr.DatatypeMismatch, "%s types %s and %s cannot be matched", construct, model, e.Type()).
				At(e.pos).Hint("Give the rows the same number of fields.")
		}
	}
	t := model.Rebuild(func(i int, old types.Type) types.Type {
		parts := make([]operand, len(typed))
		for j, e := range typed {
			if parts[j] = (operand{&Column{T: e.Type().Item(i)}, e.pos}); isRowConstructor(e.Expr) {
				parts[j].Expr = e.Expr.(*Call).Args[i]
			}
		}
		unified, mismatch := unify(construct, parts)
		if mismatch != nil {
			cause := sqlerr.From(mismatch)
			if err = cause; cause.Code == sqlerr.DatatypeMismatch && model.Kind == array {
				cause.Code = sqlerr.CannotCoerce
			}
			return old
		}
		return unified[0].Type()
	})
	if slices.ContainsFunc(list, func(e operand) bool { return e.Type().Kind == types.Unknown && !isNullConst(e.Expr) }) {
		t = unmodified(t)
	}
	return t, err
}

func unifyNested(construct string, list []operand) ([]Expr, error) {
	t, err := commonNested(construct, list)
	out := make([]Expr, len(list))
	for i := 0; i < len(list) && err == nil; i++ {
		out[i], err = convertTo(implicitCast, list[i], t)
	}
	return out, err
}

func isRowConstructor(e Expr) bool {
	c, ok := e.(*Call)
	return ok && c.Func == rowForm
}

// unmodified returns t without the modifiers that would round or refuse a literal.
func unmodified(t types.Type) types.Type {
	if t.IsNested() {
		return t.Rebuild(func(_ int, part types.Type) types.Type { return unmodified(part) })
	}
	return types.Of(kindOf(t))
}

// alignNested converts the arguments for f's array, row, map and anyElement
// parameters to one type, and returns it.
func alignNested(f *Function, args []operand) (t types.Type, err error) {
	var list []operand
	known := false
	for i, arg := range args {
		if param := f.param(i); param == anyElement && arg.Type().Kind != types.Unknown {
			list, known = append(list, operand{&Column{T: types.ArrayOf(arg.Type())}, arg.pos}), true
		} else if param == anyElement || types.Of(param).IsNested() {
			list, known = append(list, arg), known || arg.Type().Kind != types.Unknown
		}
	}
	if len(list) == 0 {
		return t, nil
	} else if !known {
		return t, errUntyped(list[0].pos)
	}
	if t, err = commonNested(f.Name, list); err != nil {
		if code := sqlerr.From(err).Code; code == sqlerr.DatatypeMismatch || code == sqlerr.CannotCoerce {
			err = sqlerr.New(sqlerr.UndefinedFunction, "%w", err).Hint("Cast them to one type.")
		}
		return t, err
	}
	for i := 0; i < len(args) && err == nil; i++ {
		if param := f.param(i); param == anyElement {
			args[i].Expr, err = convertTo(implicitCast, args[i], t.Elem())
		} else if param == t.Kind {
			args[i].Expr, err = convertTo(implicitCast, args[i], t)
		}
	}
	return t, err
}

func errUntyped(pos sqlerr.Pos) error {
	return sqlerr.New(sqlerr.DatatypeMismatch, "could not determine polymorphic type because input has type unknown").
		At(pos).Hint("Cast the literal, as in '{1,2}'::integer[].")
}
