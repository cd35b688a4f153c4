package querygen

import (
	"maps"
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// ownForms are the special forms that no expression of Postgres 15 turns into, and
// the one for functions of the session and the catalog, whose values must differ.
var ownForms = []string{"TRY_CAST", "EXACT_CAST", "JSON_VALUE", "RAISE", "MAP", "LOOKUP", "NATIVE"}

// Unreached returns the functions, operators and special forms that asof shares
// with Postgres and that none of the queries calls. It asks asof's binder which
// overload a call is of.
func Unreached(queries []Query) []string {
	missing := map[string]bool{}
	for _, f := range slices.Concat(scalar.Functions(), shared(scalar.Aggregate), shared(scalar.Window), shared(scalar.Set)) {
		if !f.Extra && !slices.Contains(f.Args, types.Map) && !slices.Contains(ownForms, f.Name) {
			missing[identity(f)] = true
		}
	}
	var reach func(scalar.Expr)
	reach = func(e scalar.Expr) {
		if call, ok := e.(*scalar.Call); ok {
			delete(missing, identity(call.Func))
			delete(missing, call.Func.Kernel)
			for _, arg := range call.Args {
				reach(arg)
			}
		}
	}
	sample := sampleScope(parse(SampleTable()).(*ast.CreateTable).Columns)
	for _, q := range queries {
		query, _ := parse(q.SQL).(*ast.Select)
		if query != nil && q.Expr != "" {
			if e, err := scalar.Bind(query.Items[0].Expr, sample); err == nil {
				reach(e)
			}
		} else if query != nil {
			ast.Inspect(query, func(n ast.Node) bool {
				if call, ok := n.(*ast.Call); ok && scalar.ClassOf(call.Name.Name) != scalar.Scalar {
					if e, err := scalar.BindCall(call, sample); err == nil {
						reach(e)
					}
				}
				return true
			})
		}
	}
	return slices.Sorted(maps.Keys(missing))
}

// identity is the signature of f, or the kernel of a special form, which has none.
func identity(f *scalar.Function) string {
	if f.Returns == types.Unknown {
		return f.Kernel
	}
	return Signature(f)
}

// parse returns nil for a statement that asof refuses.
func parse(text string) ast.Statement {
	statements, err := sql.Parse(text, sql.Limits{})
	if err != nil {
		return nil
	}
	return statements[0].AST
}

type sampleScope []ast.ColumnDef

func (s sampleScope) Resolve(ref *ast.ColumnRef) (scalar.Expr, error) {
	i := slices.IndexFunc(s, func(c ast.ColumnDef) bool { return c.Name.Name == ref.Column.Name })
	if i < 0 {
		return nil, sqlerr.New(sqlerr.UndefinedColumn, "the sample has no column %s", ref.Column.Name)
	}
	return &scalar.Column{Index: i, T: s[i].Type}, nil
}
