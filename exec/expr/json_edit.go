package expr

import (
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// jsonDelete drops the members that a key, a list of keys or an index names.
func jsonDelete(c *scalar.Call) kernel {
	t := c.Args[1].Type()
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		j, index := args[0].json(i), int64(0)
		switch {
		case j.Kind() < types.JSONArray:
			return dst, invalidJSON("cannot delete from scalar")
		case t.IsInteger() && j.Kind() == types.JSONObject:
			return dst, invalidJSON("cannot delete from object using integer index")
		case t.IsInteger():
			if index = args[1].int(i); index < 0 {
				index += int64(j.Inside().Count())
			}
		}
		dst = append(dst, j[0])
		for m := membersOf(j); m.rest.More(); index-- {
			key, value := m.next()
			name, keep := key, index != 0
			if key == nil {
				name = value
			}
			switch t.Kind {
			case types.Text:
				keep = !isString(name, args[1].bytes(i))
			case types.Array:
				keep = eachElement(t, args[1].items(i), func(x types.Value) bool { return x.Null || !isString(name, x.Bytes) })
			}
			if keep {
				dst = append(startMember(dst, key), value...)
			}
		}
		return append(dst, j[len(j)-1]), nil
	})
}

type editKind uint8

const (
	deleting editKind = iota
	setting
	inserting
)

// edit is a change to the member at the end of a path.
type edit struct {
	kind  editKind
	value types.JSON
	// flag lets a setting add a member, and puts an insertion after the one that it finds.
	flag bool
}

func editing(kind editKind) builder {
	return strict(toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		j, e := args[0].json(i), edit{kind, bytesOr(args, 2, i, nil), intOr(args, 3, i, truth(kind == setting)) == 1}
		if j.Kind() < types.JSONArray {
			return dst, invalidJSON("cannot change a path in a scalar")
		}
		if !j.Inside().More() && !e.adds() {
			return append(dst, j...), nil
		}
		start := len(dst)
		dst, err := e.apply(dst, j, args[1].items(i), 1)
		if err != nil {
			return dst, err
		}
		return normalize(dst, start)
	}))
}

func (e edit) adds() bool { return e.kind == inserting || e.flag }

// apply appends j as JSON text, with the edit made at the rest of a path.
func (e edit) apply(dst []byte, j types.JSON, path types.Items, depth int) (_ []byte, err error) {
	if !path.More() {
		return append(dst, j...), nil
	}
	step := path.Next(textType)
	if step.Null {
		return dst, sqlerr.New(sqlerr.NullValueNotAllowed, "path element at position %d is null", depth)
	}
	var index int64
	switch j.Kind() {
	case types.JSONObject:
	case types.JSONArray:
		var ok bool
		if index, ok = pathIndex(step.Bytes); !ok {
			return dst, sqlerr.New(sqlerr.InvalidTextRepresentation, "path element at position %d is not an integer: %q", depth, step.Bytes)
		}
		if index < 0 {
			index += int64(j.Inside().Count())
		}
	default:
		return append(dst, j...), nil
	}
	missing := !path.More() && e.adds()
	if dst = append(dst, j[0]); missing && index < 0 {
		dst, missing = append(dst, e.value...), false
	}
	for m := membersOf(j); m.rest.More() && err == nil; index-- {
		switch key, value := m.next(); {
		case key == nil && index != 0, key != nil && !isString(key, step.Bytes):
			dst = append(startMember(dst, key), value...)
		case path.More():
			dst, err = e.apply(startMember(dst, key), value, path, depth+1)
		default:
			dst, err = e.found(dst, key, value)
			missing = false
		}
	}
	if missing {
		if dst = separate(dst); j.Kind() == types.JSONObject {
			dst = append(types.AppendJSONString(dst, step.Bytes), ": "...)
		}
		dst = append(dst, e.value...)
	}
	return append(dst, j[len(j)-1]), err
}

// found appends what becomes of the member at the end of the path.
func (e edit) found(dst []byte, key, value types.JSON) ([]byte, error) {
	first, second := e.value, value
	switch {
	case e.kind == deleting:
		return dst, nil
	case e.kind == setting:
		return append(startMember(dst, key), e.value...), nil
	case key != nil:
		return dst, sqlerr.New(sqlerr.InvalidParameterValue, "cannot replace existing key").Hint("Use jsonb_set.")
	case e.flag:
		first, second = second, first
	}
	return append(separate(append(separate(dst), first...)), second...), nil
}
