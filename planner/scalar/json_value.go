package scalar

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var (
	pathStart = regexp.MustCompile(`(?i)^\s*(lax\s+|strict\s+)?\$`)
	pathStep  = regexp.MustCompile(`^(?:\."([^"\\]*)"|\.([^.\[\]\s"*?()]+)|\.?\[\s*(?:'([^'\\]*)'|"([^"\\]*)"|(-?\d{1,9}))\s*\])`)
)

// parsePath returns the keys and indexes of a path that leads to one value.
func parsePath(path string) (steps []Expr, lax bool, err *sqlerr.Error) {
	const hint = "Write a path of keys and indexes, such as '$.a[0].b' or 'lax $[''a b'']'."
	start := pathStart.FindString(path)
	if start == "" {
		return nil, false, sqlerr.New(sqlerr.SyntaxError, "JSON path %q does not start with $", path).Hint(hint)
	}
	for rest := strings.TrimSpace(path[len(start):]); rest != ""; {
		step := pathStep.FindStringSubmatch(rest)
		if step == nil {
			return nil, false, sqlerr.New(sqlerr.FeatureNotSupported, "%q in a JSON path is not supported", rest).Hint(hint)
		}
		if index, notIndex := strconv.ParseInt(step[5], 10, 32); notIndex == nil {
			steps = append(steps, integer(index))
		} else {
			steps = append(steps, textConst(strings.Join(step[1:5], "")))
		}
		rest = rest[len(step[0]):]
	}
	return steps, strings.Contains(strings.ToLower(start), "lax"), nil
}

func textConst(s string) *Const { return &Const{Value: types.TextValue(s), T: types.Of(text)} }

// jsonValue binds JSON_VALUE. As in Flink, finding no scalar is empty under a lax
// path, and otherwise an error.
func (b binder) jsonValue(e *ast.JSONValue) (Expr, error) {
	steps, lax, badPath := parsePath(e.Path)
	if badPath != nil {
		return nil, badPath.At(e.PathPos)
	}
	args, err := b.operands(e.Document)
	if err != nil {
		return nil, err
	}
	document := operand{Resolved(args[0].Expr), args[0].pos}
	if k := document.Type().Kind; k != text && k != jsonb {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "JSON_VALUE reads text or jsonb, not %s", document.Type()).At(document.pos).Hint("Use to_jsonb(x).")
	}
	onMiss, err := b.fallback(e, e.OnEmpty, "JSON_VALUE found no scalar at "+e.Path)
	if err == nil && !lax {
		onMiss, err = b.fallback(e, e.OnError, "JSON_VALUE found no scalar at "+e.Path)
	}
	if err != nil {
		return nil, err
	}
	onError, err := b.fallback(e, e.OnError, "JSON_VALUE found no "+e.Type.String()+" at "+e.Path)
	if err != nil {
		return nil, err
	}
	find := func(document Expr) Expr {
		return jsonScalarForm.call(types.Of(text), append([]Expr{attempt(document, types.Of(jsonb))}, steps...)...)
	}
	if isNullConst(onMiss) && isNullConst(onError) {
		return attempt(find(document.Expr), e.Type), nil
	}
	return share(document, func(document operand) (Expr, error) {
		result, err := share(operand{find(document.Expr), e.Pos}, func(found operand) (Expr, error) {
			return caseForm.call(e.Type, isNullForm.call(boolType, found.Expr), onMiss, coalesceForm.call(e.Type, attempt(found.Expr, e.Type), onError)), nil
		})
		return caseForm.call(e.Type, isNullForm.call(boolType, document.Expr), &Const{Value: types.Null, T: e.Type}, result), err
	})
}

func (b binder) fallback(e *ast.JSONValue, f *ast.Fallback, message string) (Expr, error) {
	switch {
	case f != nil && f.Error:
		return raise(e.Type, sqlerr.DataException, message), nil
	case f == nil || f.Default == nil:
		return &Const{Value: types.Null, T: e.Type}, nil
	}
	return b.cast(&ast.Cast{Pos: f.Default.Position(), Operand: f.Default, Type: e.Type})
}
