package scalar

import (
	"slices"

	"github.com/asofdb/asof/sql/types"
)

// Function is a row in the table of functions and operators: one overload.
// Unless its line of the reference page says otherwise, a NULL argument gives NULL.
type Function struct {
	Name string
	// Args and Returns say Numeric for both kinds of exact number.
	Args    []types.Kind
	Returns types.Kind
	// Kernel names the code that evaluates it. Overloads may share one.
	Kernel string
	// Total is set if no arguments make it fail.
	Total bool
	// Volatile is set if its arguments do not settle its result.
	Volatile bool
	Class    Class
	// Native is set if the engine has supplied the function.
	Native *Native
	// Extra is set if Postgres lacks it. It is chosen only if none of Postgres's fits.
	Extra bool

	// variadic is set if the last parameter may be repeated.
	variadic bool
	// refine, if set, is given the call once its arguments have the declared
	// kinds, with Decimals still scaled. It may change the call and return true
	// to finish it; otherwise the Decimals become Numerics.
	refine func(c *Call) (bool, error)
}

// The kinds that stand only in a Function. Its array, row and map parameters all
// take one type, which is also that of such a result.
const (
	anyKind    = types.Unknown   // any type but an array, cast to text
	anyValue   = types.Kind(255) // any type, as it is
	anyElement = types.Kind(254) // the element of the function's array type
	textArray  = types.Kind(253)
	intArray   = types.Kind(252) // only as a result
)

func paramName(k types.Kind) string {
	switch k {
	case anyValue:
		return "any"
	case anyElement:
		return "element"
	case textArray:
		return "text[]"
	case intArray:
		return "int4[]"
	}
	return k.String()
}

func (f *Function) param(i int) types.Kind { return f.Args[min(i, len(f.Args)-1)] }

// resultType returns the type of a call whose nested arguments have the given type.
func (f *Function) resultType(nested types.Type) types.Type {
	switch f.Returns {
	case textArray:
		return textArrayType
	case intArray:
		return types.ArrayOf(types.Of(int4))
	case anyElement:
		return nested.Elem()
	case array, record, mapping:
		return nested
	}
	return types.Of(f.Returns)
}

// The special forms. They have syntax and typing rules of their own, take
// arguments of any type, and decide for themselves what a NULL means.
var (
	andForm = &Function{Name: "AND", Kernel: "and", Total: true}
	orForm  = &Function{Name: "OR", Kernel: "or", Total: true}
	notForm = &Function{Name: "NOT", Kernel: "not", Total: true}

	isNullForm   = &Function{Name: "IS NULL", Kernel: "is_null", Total: true}
	isTrueForm   = &Function{Name: "IS TRUE", Kernel: "is_true", Total: true}
	isFalseForm  = &Function{Name: "IS FALSE", Kernel: "is_false", Total: true}
	distinctForm = &Function{Name: "IS DISTINCT FROM", Kernel: "distinct", Total: true}

	// The arguments of caseForm are pairs of condition and result, then the ELSE.
	caseForm     = &Function{Name: "CASE", Kernel: "case", Total: true}
	coalesceForm = &Function{Name: "COALESCE", Kernel: "coalesce", Total: true}
	greatestForm = &Function{Name: "GREATEST", Kernel: "greatest", Total: true}
	leastForm    = &Function{Name: "LEAST", Kernel: "least", Total: true}
	// The arguments of raiseForm are two Consts: a SQLSTATE and a message.
	raiseForm = &Function{Name: "RAISE", Kernel: "raise"}
	// The arguments of jsonScalarForm are a jsonb, then the keys and indexes of a path.
	jsonScalarForm = &Function{Name: "JSON_VALUE", Kernel: "json_scalar", Total: true}
	// The arguments of inForm are a value, then Consts of its type.
	inForm = &Function{Name: "IN", Kernel: "in", Total: true}

	// withForm evaluates its first argument once, and returns its second, in
	// which subjectForm stands for the first.
	withForm    = &Function{Name: "WITH", Kernel: "with", Total: true}
	subjectForm = &Function{Name: "SUBJECT", Kernel: "subject", Total: true}

	arrayForm = &Function{Name: "ARRAY", Kernel: "construct", Total: true}
	rowForm   = &Function{Name: "ROW", Kernel: "construct", Total: true}
	mapForm   = &Function{Name: "MAP", Kernel: "construct", Total: true}
	// The second argument of fieldForm is a Const: the field's place, from 1.
	fieldForm     = &Function{Name: "FIELD", Kernel: "item", Total: true}
	elementForm   = &Function{Name: "ELEMENT", Kernel: "item", Total: true}
	sliceForm     = &Function{Name: "SLICE", Kernel: "slice", Total: true}
	lookupForm    = &Function{Name: "LOOKUP", Kernel: "lookup", Total: true}
	rowComparison = &Function{Name: "=", Kernel: "compare_rows", Total: true}

	// The arguments of anyForm and allForm are a value, an array and a test, in
	// which subjectForm stands for the value and eachForm for an element.
	anyForm  = &Function{Name: "ANY", Kernel: "any", Total: true}
	allForm  = &Function{Name: "ALL", Kernel: "all", Total: true}
	eachForm = &Function{Name: "EACH", Kernel: "each", Total: true}

	// Only an explicit cast cuts text short. A try cast gives NULL in place of an
	// error, and an exact cast also in place of a value that is not equal.
	implicitCast   = &Function{Name: "CAST", Kernel: "cast"}
	assignmentCast = &Function{Name: "CAST", Kernel: "cast"}
	explicitCast   = &Function{Name: "CAST", Kernel: "explicit_cast"}
	tryCast        = &Function{Name: "TRY_CAST", Kernel: "try_cast", Total: true}
	exactCast      = &Function{Name: "EXACT_CAST", Kernel: "exact_cast", Total: true}
)

// Functions returns every function that a Call in a plan can name.
func Functions() []*Function {
	return slices.Concat(FunctionsOf(Scalar), []*Function{
		decimalAdd, decimalSubtract, decimalMultiply, decimalModulo, decimalRound,
		andForm, orForm, notForm, isNullForm, isTrueForm, isFalseForm, distinctForm, caseForm, coalesceForm,
		inForm, withForm, subjectForm, implicitCast, assignmentCast, explicitCast, tryCast, exactCast,
		arrayForm, rowForm, mapForm, fieldForm, elementForm, sliceForm, lookupForm, rowComparison, anyForm, allForm, eachForm,
		greatestForm, leastForm, raiseForm, jsonScalarForm, nativeForm,
	})
}

var table = func() (rows []*Function) {
	for _, f := range families {
		for _, e := range f.entries {
			rows = append(rows, e.rows...)
		}
	}
	return rows
}()

var overloads = func() map[string][]*Function {
	byName := map[string][]*Function{}
	for _, f := range table {
		byName[f.Name] = append(byName[f.Name], f)
	}
	return byName
}()

func row(name, kernel string, returns types.Kind, args ...types.Kind) *Function {
	return &Function{Name: name, Kernel: kernel, Returns: returns, Args: args}
}

// optional returns f, and the overloads that lack up to n of its last parameters.
func (f *Function) optional(n int) (rows []*Function) {
	for ; n >= 0; n-- {
		shorter := *f
		shorter.Args = f.Args[:len(f.Args)-n]
		rows = append(rows, &shorter)
	}
	return rows
}

// each returns the rows that build makes for each item of a list.
func each[T any](list []T, build func(T) []*Function) (rows []*Function) {
	for _, item := range list {
		rows = append(rows, build(item)...)
	}
	return rows
}

// alias returns rows, and a copy of each under another name.
func alias(name string, rows ...*Function) []*Function {
	for _, f := range rows {
		other := *f
		other.Name = name
		rows = append(rows, &other)
	}
	return rows
}

func (f *Function) extra() *Function {
	f.Extra = true
	return f
}

func (f *Function) total() *Function {
	f.Total = true
	return f
}

func (f *Function) repeating() *Function {
	f.variadic = true
	return f
}

func (f *Function) volatile() *Function {
	f.Volatile = true
	return f
}

func (f *Function) refinedBy(refine func(*Call) (bool, error)) *Function {
	f.refine = refine
	return f
}

func (f *Function) call(t types.Type, args ...Expr) *Call { return &Call{Func: f, Args: args, T: t} }
