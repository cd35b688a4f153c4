package scalar

import (
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// castContext says how plainly a cast must be asked for.
type castContext uint8

const (
	implicitly castContext = iota
	byAssignment
	explicitly
	never
)

// kindOf returns the kind that Postgres would see.
func kindOf(t types.Type) types.Kind {
	if t.Kind == types.Decimal {
		return numeric
	}
	return t.Kind
}

// ladders has the kinds that cast implicitly up, and by assignment down.
var ladders = [][]types.Kind{
	{int2, int4, int8, numeric, float4, float8},
	{date, timestamp, timestamptz},
	{time, interval},
}

var castContexts = func() map[[2]types.Kind]castContext {
	contexts := map[[2]types.Kind]castContext{
		{boolean, int4}: explicitly, {int4, boolean}: explicitly,
		{timestamp, time}: byAssignment, {timestamptz, time}: byAssignment,
	}
	for _, k := range []types.Kind{boolean, int2, int4, int8, numeric, float4, float8, array, record, mapping} {
		contexts[[2]types.Kind{jsonb, k}] = explicitly
	}
	for _, ladder := range ladders {
		for i, low := range ladder {
			for _, high := range ladder[i+1:] {
				contexts[[2]types.Kind{low, high}], contexts[[2]types.Kind{high, low}] = implicitly, byAssignment
			}
		}
	}
	return contexts
}()

func castBetween(from, to types.Kind) castContext {
	switch context, listed := castContexts[[2]types.Kind{from, to}]; {
	case from == to || from == types.Unknown:
		return implicitly
	case listed:
		return context
	case to == text:
		return byAssignment
	case from == text:
		return explicitly
	}
	return never
}

// castBetweenTypes is castBetween, and looks inside nested types.
func castBetweenTypes(from, to types.Type) castContext {
	context := castBetween(kindOf(from), kindOf(to))
	if from.IsNested() && from.Kind == to.Kind {
		if len(from.Fields()) != len(to.Fields()) {
			return never
		}
		for i := range from.Fields() {
			context = max(context, castBetweenTypes(from.Item(i), to.Item(i)))
		}
	}
	return context
}

// itemsFor returns the items of e, if it is a constructor that can take the type to.
func itemsFor(e Expr, to types.Type) ([]Expr, bool) {
	items, ok := constructorItems(e)
	return items, ok && len(items) > 0 && e.Type().Kind == to.Kind && len(e.Type().Fields()) == len(to.Fields())
}

// castOf is castBetweenTypes for a value. Inside a constructor, NULL fits any type.
func castOf(e Expr, to types.Type) (context castContext) {
	items, ok := itemsFor(e, to)
	if !ok {
		return castBetweenTypes(e.Type(), to)
	}
	for i, item := range items {
		if !isNullConst(item) {
			context = max(context, castOf(item, to.Item(i)))
		}
	}
	return context
}

// convertTo applies a cast that castOf allows. A constructor's goes to its items.
func convertTo(f *Function, e operand, to types.Type) (_ Expr, err error) {
	items, ok := itemsFor(e.Expr, to)
	switch from := e.Type(); {
	case from == to:
		return e.Expr, nil
	case from.Kind == types.Unknown:
		return readLiteral(e.Expr, to, e.pos)
	case !ok:
		return convert(f, e.Expr, to), nil
	}
	c := constructors[to.Kind].call(to, make([]Expr, len(items))...)
	for i, item := range items {
		if c.Args[i], err = convertTo(f, operand{item, e.pos}, to.Item(i)); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// messageName names a type as Postgres's messages do: a scalar without its modifiers.
func messageName(t types.Type) string {
	if t.IsNested() {
		return t.String()
	}
	return t.Kind.String()
}

// Assign converts e for storing in a column of type to.
func Assign(e Expr, to types.Type, column string, pos sqlerr.Pos) (Expr, error) {
	from := e.Type()
	switch context := castOf(e, to); {
	case context <= byAssignment:
		return convertTo(assignmentCast, operand{e, pos}, to)
	default:
		err := sqlerr.New(sqlerr.DatatypeMismatch, "column %q is of type %s but expression is of type %s", column, messageName(to), messageName(from)).At(pos)
		if context == explicitly {
			return nil, err.Hint("Write CAST(... AS %s) to convert it.", to)
		}
		return nil, err.Hint("You will need to rewrite the expression, as there is no cast between these types.")
	}
}

// Condition checks that e, the argument of clause, is a boolean.
func Condition(e Expr, clause string, pos sqlerr.Pos) (Expr, error) {
	switch k := e.Type().Kind; k {
	case boolean:
		return e, nil
	case types.Unknown:
		return readLiteral(e, types.Of(boolean), pos)
	default:
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "argument of %s must be type boolean, not type %s", clause, k).
			At(pos).Hint("Compare the value with something, or test it with IS NOT NULL.")
	}
}

// Resolved returns e, as text if it is a literal that has no type yet.
func Resolved(e Expr) Expr {
	if c, ok := e.(*Const); ok && c.T.Kind == types.Unknown {
		return &Const{Value: c.Value, T: types.Of(text)}
	}
	return e
}

// cast converts an operand as CAST does.
func cast(e operand, to types.Type, pos sqlerr.Pos) (Expr, error) {
	if to.Kind == text && !isUntypedParameter(e.Expr) {
		e.Expr = Resolved(e.Expr)
	} else if to.IsInteger() {
		e.Expr = asOID(e.Expr)
	}
	if from := e.Type(); castOf(e.Expr, to) == never {
		return nil, sqlerr.New(sqlerr.CannotCoerce, "cannot cast type %s to %s", messageName(from), messageName(to)).
			At(pos).Hint("%s", castHint(from, to))
	}
	return convertTo(explicitCast, e, to)
}

// attempt applies a cast that gives NULL in place of an error.
func attempt(e Expr, to types.Type) Expr {
	if e.Type() == to {
		return e
	}
	return tryCast.call(to, e)
}

func castHint(from, to types.Type) string {
	if from.IsInteger() && to.IsTimestamp() {
		return "Use TO_TIMESTAMP_LTZ(n, 0) for seconds since 1970, or TO_TIMESTAMP_LTZ(n, 3) for milliseconds."
	}
	if to.Kind == jsonb {
		return "Use to_jsonb(x)."
	}
	return "If the one's text is valid input for the other, cast to text first."
}

// readLiteral gives a type to an expression of kind Unknown, which is a Const.
func readLiteral(e Expr, to types.Type, pos sqlerr.Pos) (Expr, error) {
	c, ok := e.(*Const)
	if !ok {
		return nil, sqlerr.New(sqlerr.InternalError, "an expression that is not a literal has no type").At(pos)
	}
	if c.untyped != nil {
		return c.infer(to), nil
	}
	if c.Value.Null {
		return &Const{Value: types.Null, T: to}, nil
	}
	v, err := types.Parse(to, c.Value.Bytes)
	if err != nil {
		return nil, sqlerr.From(err).At(pos)
	}
	return &Const{Value: v, T: to}, nil
}

// coerce converts an operand to a kind that it casts to implicitly. It adds no
// modifier that would change a value, and makes a Decimal for Numeric if it can.
func coerce(e operand, k types.Kind) (Expr, error) {
	from := e.Type()
	c, constant := e.Expr.(*Const)
	switch {
	case kindOf(from) == k:
		return e.Expr, nil
	case types.Of(k).IsNested():
		return nil, errUntyped(e.pos)
	case isUntypedParameter(e.Expr):
		return c.infer(types.Of(k)), nil
	case k == numeric && constant && c.Value.Null:
		return &Const{Value: types.Null, T: types.DecimalOf(1, 0)}, nil
	case k == numeric && constant:
		exact, err := exactNumber(types.AppendText(nil, from, c.Value))
		if err != nil {
			return nil, sqlerr.From(err).At(e.pos)
		}
		return exact, nil
	case from.Kind == types.Unknown:
		return readLiteral(e.Expr, types.Of(k), e.pos)
	case k == numeric:
		t, _ := decimalFor(from)
		return widen(e.Expr, t), nil
	}
	return widen(e.Expr, types.Of(k)), nil
}

// widen applies an implicit cast. Two in a row that lose nothing become one.
func widen(e Expr, to types.Type) Expr {
	if inner, ok := e.(*Call); ok && inner.Func == implicitCast && inner.T.Kind == types.Decimal &&
		to.Kind == types.Decimal && lossless(inner.Args[0].Type(), inner.T) {
		e = inner.Args[0]
	}
	if e.Type() == to {
		return e
	}
	return convert(implicitCast, e, to)
}

// convert applies a cast, at once if e is a Const whose text reads as the result.
func convert(f *Function, e Expr, to types.Type) Expr {
	c, ok := e.(*Const)
	if !ok {
		return f.call(to, e)
	}
	if c.Value.Null {
		return &Const{Value: types.Null, T: to}
	}
	if _, exact := decimalFor(c.T); exact && category(to.Kind) == numbers || c.T.Kind == text {
		if v, err := types.Parse(to, types.AppendText(nil, c.T, c.Value)); err == nil {
			return &Const{Value: v, T: to}
		}
	}
	return f.call(to, e)
}

// lossless reports whether every value of one type casts to an equal of the other.
func lossless(from, to types.Type) bool {
	source, scaled := decimalFor(from)
	switch {
	case from == to:
		return true
	case from.IsNested():
		return from.EachPart(to, lossless)
	case from.IsInteger() && to.IsInteger():
		return from.Kind <= to.Kind
	case scaled && to.Kind == types.Decimal:
		return source.Scale <= to.Scale && source.Precision-source.Scale <= to.Precision-to.Scale
	case to.Kind == numeric:
		return scaled
	case to.Kind == float8:
		return from.Kind == float4 || from.Kind == int2 || from.Kind == int4
	case from.Kind == text && to.Kind == text:
		return to.Precision == 0 || from.Precision > 0 && from.Precision <= to.Precision
	case from.IsTimestamp() && to.IsTimestamp(), from.Kind == time && to.Kind == time:
		return min(from.Scale, 6) <= to.Scale
	}
	return from.Kind == date && to.IsTimestamp() || from.Kind == time && to.Kind == interval
}

// castCanFail reports whether some value makes a cast fail.
func castCanFail(c *Call) bool {
	from, to := c.Args[0].Type(), c.T
	_, scaled := decimalFor(from)
	switch {
	case lossless(from, to):
		return false
	case to.Kind == text:
		return to.Precision > 0 && c.Func != explicitCast
	case from.Kind == text, from.Kind == jsonb, from.IsNested():
		return true
	case to.Kind == float4 || to.Kind == float8:
		return !scaled
	}
	return category(from.Kind) == numbers && to.Kind != boolean
}
