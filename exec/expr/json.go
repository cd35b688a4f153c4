package expr

import (
	"bytes"
	"strconv"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var textType = types.Of(types.Text)

func (x operand) json(i int) types.JSON { return x.bytes(i) }

// fromJSON builds a function that finds a value inside a JSONB, or nil, and
// gives it as a JSONB or as text.
func fromJSON(c *scalar.Call, find func(args []operand, i int) types.JSON) kernel {
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		switch j := find(args, i); {
		case j == nil, c.T.Kind == types.Text && j.Kind() == types.JSONNull:
			return dst, errNull
		case c.T.Kind == types.Text:
			return j.AppendText(dst), nil
		default:
			return append(dst, j...), nil
		}
	})
}

func jsonStep(c *scalar.Call) kernel {
	if c.Args[1].Type().Kind == types.Text {
		return fromJSON(c, func(args []operand, i int) types.JSON { return args[0].json(i).Field(args[1].bytes(i)) })
	}
	return fromJSON(c, func(args []operand, i int) types.JSON {
		// As in Postgres, a scalar passes for an array of one element here.
		j, n := args[0].json(i), args[1].int(i)
		if j.Kind() < types.JSONArray && (n == 0 || n == -1) {
			return j
		}
		return jsonElement(j, n)
	})
}

// jsonElement returns element n of an array, counted from its end if n is negative.
func jsonElement(j types.JSON, n int64) types.JSON {
	if j.Kind() != types.JSONArray {
		return nil
	}
	rest := j.Inside()
	if n < 0 {
		n += int64(rest.Count())
	}
	for ; n >= 0 && rest.More(); n-- {
		if element := rest.Next(); n == 0 {
			return element
		}
	}
	return nil
}

// pathIndex reads a step of a path as the place of an element.
func pathIndex(step []byte) (int64, bool) {
	step = bytes.TrimLeft(step, " \t\n")
	if len(step) == 0 || len(bytes.TrimLeft(step, "+-0123456789")) > 0 {
		return 0, false // without the cost of an error
	}
	n, err := strconv.ParseInt(string(step), 10, 32)
	return n, err == nil
}

// jsonChild follows one step of a path, which may be NULL.
func jsonChild(j types.JSON, step types.Value) types.JSON {
	if j == nil || step.Null {
		return nil
	}
	if j.Kind() == types.JSONArray {
		if n, ok := pathIndex(step.Bytes); ok {
			return jsonElement(j, n)
		}
	}
	return j.Field(step.Bytes)
}

func jsonPath(c *scalar.Call) kernel {
	return fromJSON(c, func(args []operand, i int) types.JSON {
		j := args[0].json(i)
		for path := args[1].items(i); path.More(); {
			j = jsonChild(j, path.Next(textType))
		}
		return j
	})
}

// jsonScalar follows the keys and indexes in its arguments, and gives only a scalar.
func jsonScalar(c *scalar.Call) kernel {
	return fromJSON(c, func(args []operand, i int) types.JSON {
		j := args[0].json(i)
		for _, step := range args[1:] {
			if step.Type.Kind == types.Text {
				j = j.Field(step.bytes(i))
			} else {
				j = jsonElement(j, step.int(i))
			}
			if j == nil {
				return nil
			}
		}
		if j.Kind() >= types.JSONArray {
			return nil
		}
		return j
	})
}

func jsonContains(c *scalar.Call) kernel {
	container, part := containerFirst(c)
	return toSlot(func(args []operand, i int) (int64, error) {
		a, b := args[container].json(i), args[part].json(i)
		if a.Kind() == types.JSONArray && b.Kind() < types.JSONArray {
			return truth(someContains(a, b)), nil
		}
		return truth(contains(a, b)), nil
	})
}

func contains(a, b types.JSON) bool {
	switch kind := b.Kind(); {
	case a == nil || a.Kind() != kind:
		return false
	case kind < types.JSONArray:
		return types.CompareJSONB(a, b) == 0
	}
	for rest := b.Inside(); rest.More(); {
		if next := rest.Next(); b.Kind() == types.JSONArray && !someContains(a, next) ||
			b.Kind() == types.JSONObject && !contains(a.Field(next.Text()), rest.Next()) {
			return false
		}
	}
	return true
}

func someContains(array, b types.JSON) bool {
	for rest := array.Inside(); rest.More(); {
		if contains(rest.Next(), b) {
			return true
		}
	}
	return false
}

// castJSON casts a JSONB to a boolean, a number or a nested type.
func castJSON(to types.Type) kernel {
	if to.IsNested() {
		return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
			if args[0].json(i).Kind() == types.JSONNull {
				return dst, errNull
			}
			return types.AppendFromJSONB(dst, to, args[0].json(i))
		})
	}
	// A JSON number has the bytes of a Numeric, and a boolean those of its text.
	want, read := types.JSONNumber, fromText(to)
	if to.Kind == types.Bool {
		want = types.JSONBool
	} else if to.IsInteger() {
		read = numericToInteger(to)
	}
	return func(f *frame, args []operand, out *vector.Vector) {
		for i := range f.b.Len {
			if !out.IsNull(i) && args[0].json(i).Kind() != want {
				f.fail(out, i, sqlerr.New(sqlerr.InvalidParameterValue, "cannot cast jsonb %s to type %s", args[0].json(i).Kind(), to.Kind).
					Hint("Take the value as text with ->> and cast that."))
			}
		}
		read(f, args, out)
	}
}
