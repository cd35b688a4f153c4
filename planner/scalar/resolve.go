package scalar

import (
	"maps"
	"slices"
	"strings"

	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// operand is a bound expression with the place where it was written.
type operand struct {
	Expr
	pos sqlerr.Pos
}

// typeCategory groups kinds as Postgres does to choose among overloads.
type typeCategory uint8

const (
	pseudo typeCategory = iota
	booleans
	numbers
	texts
	binaries // Postgres's "user-defined" types
	datetimes
	timespans
	arrays
	records
	mappings
)

var categories = map[types.Kind]typeCategory{
	boolean: booleans, text: texts, bytea: binaries, interval: timespans,
	jsonb: binaries, uuid: binaries, array: arrays, textArray: arrays, record: records, mapping: mappings,
	int2: numbers, int4: numbers, int8: numbers, float4: numbers, float8: numbers, numeric: numbers, types.Decimal: numbers,
	date: datetimes, time: datetimes, timestamp: datetimes, timestamptz: datetimes,
}

func category(k types.Kind) typeCategory { return categories[k] }

// preferred reports whether k wins a tie within its category.
func preferred(k types.Kind) bool {
	return k == boolean || k == float8 || k == text || k == timestamptz || k == interval
}

func isOperator(name string) bool { return strings.Trim(name, "+-*/<>=~!@#%^&|`?") == "" }

func isFunction(name string) bool { return !isOperator(name) }

// apply binds a call of the function or operator that has this name.
func apply(name string, pos sqlerr.Pos, args ...operand) (*Call, error) {
	args = slices.Clone(args)
	if isComparison(name) {
		if err := compareAsOIDs(args); err != nil {
			return nil, err
		}
	}
	f, err := resolve(name, pos, args)
	if err != nil {
		return nil, err
	}
	if f.Kernel == "to_json" && args[0].Type().Kind == types.Unknown {
		return nil, errUntyped(args[0].pos)
	}
	nested, err := alignNested(f, args)
	if err != nil {
		return nil, sqlerr.From(err).At(pos)
	}
	c := f.call(f.resultType(nested), make([]Expr, len(args))...)
	for i, arg := range args {
		if c.Args[i], err = pass(arg, f.param(i)); err != nil {
			return nil, err
		}
	}
	if f.refine != nil {
		if done, err := f.refine(c); err != nil {
			return nil, sqlerr.From(err).At(pos)
		} else if done {
			return c, nil
		}
	}
	for i, arg := range c.Args {
		if arg.Type().Kind == types.Decimal && f.param(i) == numeric {
			c.Args[i] = widen(arg, types.Of(numeric))
		}
	}
	return c, nil
}

// pass converts an argument for a parameter that accepts it.
func pass(arg operand, param types.Kind) (Expr, error) {
	switch param {
	case anyKind:
		return cast(arg, types.Of(text), arg.pos)
	case anyValue, anyElement:
		return Resolved(arg.Expr), nil
	case textArray:
		if castOf(arg.Expr, textArrayType) != implicitly {
			return nil, sqlerr.New(sqlerr.UndefinedFunction, "this argument must be of type text[], not %s", arg.Type()).At(arg.pos).Hint("Cast it to text[].")
		}
		return convertTo(implicitCast, arg, textArrayType)
	}
	return coerce(arg, param)
}

// resolve chooses an overload by the rules in the chapter "Type Conversion" of
// Postgres's manual.
func resolve(name string, pos sqlerr.Pos, args []operand) (*Function, error) {
	kinds := make([]types.Kind, len(args))
	for i, arg := range args {
		kinds[i] = kindOf(arg.Type())
	}
	// Postgres's to_timestamp takes a literal for seconds, and Flink's for a timestamp.
	if name == "to_timestamp" && len(args) == 1 && kinds[0] == types.Unknown && reads(args[0], timestamp) && !reads(args[0], float8) {
		kinds[0] = text
	}
	// Beside an operand that has a type, a literal is first tried as that type.
	exact := kinds
	if isOperator(name) && len(kinds) == 2 && slices.Contains(kinds, types.Unknown) {
		exact = assumeAlike(kinds)
	}
	var candidates []*Function
	for _, f := range overloads[name] {
		if slices.Equal(f.Args, exact) && !slices.Contains(exact, types.Unknown) {
			return f, nil
		}
		if f.accepts(kinds) {
			candidates = append(candidates, f)
		}
	}
	if len(candidates) == 0 {
		return nil, errUndefined(name, kinds).At(pos)
	}
	if slices.ContainsFunc(candidates, func(f *Function) bool { return !f.Extra }) {
		candidates = slices.DeleteFunc(candidates, func(f *Function) bool { return f.Extra })
	}
	candidates = keepBest(candidates, kinds, func(param, arg types.Kind) bool { return param == arg })
	candidates = keepBest(candidates, kinds, func(param, arg types.Kind) bool {
		return param == arg || preferred(param) && category(param) == category(arg)
	})
	candidates = guessLiterals(candidates, kinds)
	if len(candidates) > 1 {
		alike := assumeAlike(kinds)
		candidates = slices.DeleteFunc(candidates, func(f *Function) bool { return !f.accepts(alike) })
	}
	if len(candidates) == 1 {
		return candidates[0], nil
	}
	format := "function %s is not unique"
	if isOperator(name) {
		format = "operator is not unique: %s"
	}
	return nil, sqlerr.New(sqlerr.AmbiguousFunction, format, signature(name, kinds)).
		At(pos).Hint("Cast the arguments to say which one you mean.")
}

func reads(literal operand, k types.Kind) bool {
	if isUntypedParameter(literal.Expr) {
		return true // To try would give it the type.
	}
	_, err := coerce(literal, k)
	return err == nil
}

func (f *Function) accepts(kinds []types.Kind) bool {
	if len(kinds) != len(f.Args) && (!f.variadic || len(kinds) < len(f.Args)) {
		return false
	}
	for i, arg := range kinds {
		param := f.param(i)
		if param == textArray {
			param = array
		}
		if param != anyValue && param != anyElement && (param != anyKind || arg == array) && castBetween(arg, param) != implicitly {
			return false
		}
	}
	return true
}

// assumeAlike gives literals the kind of the other arguments, if those have only one.
func assumeAlike(kinds []types.Kind) []types.Kind {
	known := slices.Max(kinds)
	if slices.ContainsFunc(kinds, func(k types.Kind) bool { return k != known && k != types.Unknown }) {
		return kinds
	}
	return slices.Repeat([]types.Kind{known}, len(kinds))
}

// keepBest keeps the candidates that match the most arguments that have a type.
func keepBest(candidates []*Function, kinds []types.Kind, match func(param, arg types.Kind) bool) (best []*Function) {
	most := 0
	for _, f := range candidates {
		n := 0
		for i, k := range kinds {
			if k != types.Unknown && match(f.param(i), k) {
				n++
			}
		}
		if n > most {
			best, most = nil, n
		}
		if n == most {
			best = append(best, f)
		}
	}
	return best
}

// guessLiterals takes each literal as text if a candidate would, or else as the
// one category that they all want, and then favours that category's preferred kind.
func guessLiterals(candidates []*Function, kinds []types.Kind) []*Function {
	kept := slices.Clone(candidates)
	for i, k := range kinds {
		if k != types.Unknown {
			continue
		}
		some := func(test func(types.Kind) bool) bool {
			return slices.ContainsFunc(candidates, func(f *Function) bool { return test(f.param(i)) })
		}
		guess := category(candidates[0].param(i))
		if some(func(param types.Kind) bool { return param == text }) {
			guess = texts
		} else if some(func(param types.Kind) bool { return category(param) != guess }) {
			return candidates
		}
		picky := some(func(param types.Kind) bool { return category(param) == guess && preferred(param) })
		kept = slices.DeleteFunc(kept, func(f *Function) bool {
			return category(f.param(i)) != guess || picky && !preferred(f.param(i))
		})
	}
	if len(kept) == 0 {
		return candidates
	}
	return kept
}

func signature(name string, kinds []types.Kind) string {
	words := make([]string, len(kinds))
	for i, k := range kinds {
		words[i] = paramName(k)
	}
	if isOperator(name) && len(words) > 0 {
		return strings.Join(slices.Insert(words, len(words)-1, name), " ")
	}
	return name + "(" + strings.Join(words, ", ") + ")"
}

func errUndefined(name string, kinds []types.Kind) *sqlerr.Error {
	if isOperator(name) {
		err := sqlerr.New(sqlerr.UndefinedFunction, "operator does not exist: %s", signature(name, kinds))
		if len(overloads[name]) == 0 {
			return err.Hint("The operators are: %s.", strings.Join(slices.DeleteFunc(slices.Sorted(maps.Keys(overloads)), isFunction), " "))
		}
		return err.Hint("No operator matches the given name and argument types. You might need to add explicit type casts.")
	}
	err := sqlerr.New(sqlerr.UndefinedFunction, "function %s does not exist", signature(name, kinds))
	var choices []string
	for _, f := range overloads[name] {
		choices = append(choices, signature(name, f.Args))
	}
	if len(choices) > 0 {
		return err.Hint("There is %s. You might need to add explicit type casts.", strings.Join(choices, ", "))
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(calledForms)), maps.Keys(overloads))
	names = slices.DeleteFunc(names, isOperator)
	slices.Sort(names)
	return err.Hint("The page docs/functions.md lists the functions.").Suggest(name, names)
}

// commonKind chooses the kind that the branches of a construct such as CASE take.
func commonKind(construct string, list []operand) (types.Kind, error) {
	common := types.Unknown
	for _, e := range list {
		switch k := kindOf(e.Type()); {
		case k == types.Unknown:
		case common == types.Unknown || category(k) == category(common) && castBetween(common, k) == implicitly:
			common = k
		case category(k) != category(common):
			return 0, sqlerr.New(sqlerr.DatatypeMismatch, "%s types %s and %s cannot be matched", construct, common, k).
				At(e.pos).Hint("Cast them to one type.")
		case castBetween(k, common) != implicitly:
			return 0, sqlerr.New(sqlerr.CannotCoerce, "%s could not convert type %s to %s", construct, k, common).
				At(e.pos).Hint("Cast them to one type.")
		}
	}
	if common == types.Unknown {
		return text, nil
	}
	return common, nil
}

func coerceAll(list []operand, k types.Kind) (out []Expr, err error) {
	out = make([]Expr, len(list))
	for i, e := range list {
		if out[i], err = coerce(e, k); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// unify converts the branches of a construct to one type. Decimals of different
// scales become Numerics, so that each value keeps its own.
func unify(construct string, list []operand) ([]Expr, error) {
	k, err := commonKind(construct, list)
	if err != nil {
		return nil, err
	}
	if types.Of(k).IsNested() {
		return unifyNested(construct, list)
	}
	out, err := coerceAll(list, k)
	if err != nil {
		return nil, err
	}
	values := slices.DeleteFunc(slices.Clone(out), isNullConst)
	if len(values) == 0 {
		values = out
	}
	t := values[0].Type()
	if slices.ContainsFunc(values, func(e Expr) bool { return e.Type() != t }) {
		union, ok := decimalUnion(values, 0)
		if t = types.Of(k); ok && !slices.ContainsFunc(values, func(e Expr) bool { return e.Type().Scale != union.Scale }) {
			t = union
		}
	}
	widenAll(out, t)
	return out, nil
}

func isNullConst(e Expr) bool {
	c, ok := e.(*Const)
	return ok && c.Value.Null
}
