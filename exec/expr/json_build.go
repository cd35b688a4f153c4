package expr

import (
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var jsonBuilders = map[string]builder{
	"json_step":         typed(jsonStep),
	"json_scalar":       typed(jsonScalar),
	"json_path":         typed(jsonPath),
	"json_contains":     typed(jsonContains),
	"json_exists":       typed(jsonExists),
	"json_typeof":       strict(toBytes(jsonTypeOf)),
	"json_array_length": strict(toSlot(jsonArrayLength)),
	"to_json":           typed(toJSON),
	"json_array":        lenient(buildJSON("[]")),
	"json_object":       lenient(buildJSON("{}")),
	"json_concat":       strict(toBytes(jsonConcat)),
	"json_delete":       typed(jsonDelete),
	"json_delete_path":  editing(deleting),
	"json_set":          editing(setting),
	"json_insert":       editing(inserting),
	"json_strip_nulls":  strict(toBytes(func(dst []byte, args []operand, i int) ([]byte, error) { return stripNulls(dst, args[0].json(i)), nil })),
	"json_pretty": strict(toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		return appendPretty(dst, args[0].json(i), 0), nil
	})),
}

func invalidJSON(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

// isString reports whether j is the JSON string that holds s.
func isString(j types.JSON, s []byte) bool {
	return j.Kind() == types.JSONString && string(j.Text()) == string(s)
}

func hasKey(j types.JSON, key []byte) bool {
	if j.Kind() == types.JSONObject {
		return j.Field(key) != nil
	}
	for rest := j.Inside(); rest.More(); {
		if isString(rest.Next(), key) {
			return true
		}
	}
	return isString(j, key)
}

func jsonExists(c *scalar.Call) kernel {
	t, all := c.Args[1].Type(), c.Func.Name == "?&"
	return toSlot(func(args []operand, i int) (int64, error) {
		j := args[0].json(i)
		if t.Kind == types.Text {
			return truth(hasKey(j, args[1].bytes(i))), nil
		}
		return truth(all == eachElement(t, args[1].items(i), func(key types.Value) bool { return key.Null || hasKey(j, key.Bytes) == all })), nil
	})
}

func jsonTypeOf(dst []byte, args []operand, i int) ([]byte, error) {
	return append(dst, args[0].json(i).Kind().String()...), nil
}

func jsonArrayLength(args []operand, i int) (int64, error) {
	j := args[0].json(i)
	if j.Kind() != types.JSONArray {
		return 0, invalidJSON("cannot get array length of a JSON %s", j.Kind())
	}
	return int64(j.Inside().Count()), nil
}

func toJSON(c *scalar.Call) kernel {
	t := c.Args[0].Type()
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		return types.AppendAsJSONB(dst, t, args[0].value(i))
	})
}

// normalize turns dst[start:], which is JSON text, into a JSONB. That orders its
// keys and bounds its depth.
func normalize(dst []byte, start int) ([]byte, error) {
	end := len(dst)
	dst, err := types.AppendJSONB(dst, dst[start:end:end])
	return append(dst[:start], dst[end:]...), err
}

// separate puts a comma after the latest member of a container that is being written.
func separate(dst []byte) []byte {
	if last := dst[len(dst)-1]; last == '[' || last == '{' {
		return dst
	}
	return append(dst, ", "...)
}

// appendKey starts a member of an object.
func appendKey(dst []byte, key types.JSON) []byte {
	return append(append(separate(dst), key...), ": "...)
}

func buildJSON(brackets string) func(*scalar.Call) kernel {
	return func(c *scalar.Call) kernel {
		argTypes, object := argumentTypes(c), brackets == "{}"
		return toBytes(func(dst []byte, args []operand, i int) (_ []byte, err error) {
			if object && len(args)%2 != 0 {
				return dst, invalidJSON("argument list must have even number of elements")
			}
			start := len(dst)
			dst = append(dst, brackets[0])
			for k := 0; k < len(args) && err == nil; k++ {
				switch t, x := argTypes[k], args[k].value(i); {
				case !object:
					dst, err = types.AppendAsJSONB(separate(dst), t, x)
				case k%2 == 1:
					dst, err = types.AppendAsJSONB(append(dst, ": "...), t, x)
				case x.Null:
					err = invalidJSON("argument %d: key must not be null", k+1)
				case t.IsNested() || t.Kind == types.JSONB:
					err = invalidJSON("key value must be scalar, not array, composite, or json")
				default:
					dst = types.AppendJSONKey(separate(dst), t, x)
				}
			}
			if err != nil {
				return dst, err
			}
			return normalize(append(dst, brackets[1]), start)
		})
	}
}

// jsonConcat merges two objects. Otherwise it joins arrays, and takes any other value for an array of one.
func jsonConcat(dst []byte, args []operand, i int) ([]byte, error) {
	start, brackets, opened := len(dst), "[]", types.JSONArray
	if args[0].json(i).Kind() == types.JSONObject && args[1].json(i).Kind() == types.JSONObject {
		brackets, opened = "{}", types.JSONObject
	}
	dst = append(dst, brackets[0])
	for _, x := range args {
		j := x.json(i)
		if j.Kind() == opened {
			j = j[1 : len(j)-1]
		}
		if len(j) > 0 {
			dst = append(separate(dst), j...)
		}
	}
	return normalize(append(dst, brackets[1]), start)
}

// members reads the members of an array, whose keys are nil, or of an object.
type members struct {
	rest   types.JSONValues
	object bool
}

func membersOf(j types.JSON) members { return members{j.Inside(), j.Kind() == types.JSONObject} }

func (m *members) next() (key, value types.JSON) {
	if m.object {
		key = m.rest.Next()
	}
	return key, m.rest.Next()
}

// startMember writes what comes before the value of a member.
func startMember(dst []byte, key types.JSON) []byte {
	if key == nil {
		return separate(dst)
	}
	return appendKey(dst, key)
}

func stripNulls(dst []byte, j types.JSON) []byte {
	if j.Kind() < types.JSONArray {
		return append(dst, j...)
	}
	dst = append(dst, j[0])
	for m := membersOf(j); m.rest.More(); {
		if key, value := m.next(); key == nil || value.Kind() != types.JSONNull {
			dst = stripNulls(startMember(dst, key), value)
		}
	}
	return append(dst, j[len(j)-1])
}

func appendPretty(dst []byte, j types.JSON, indent int) []byte {
	if j.Kind() < types.JSONArray {
		return append(dst, j...)
	}
	dst = append(dst, j[0])
	for m := membersOf(j); m.rest.More() && len(dst) <= mostBytes; {
		dst = appendRepeated(append(dst, '\n'), ' ', indent+4)
		key, value := m.next()
		if key != nil {
			dst = append(append(dst, key...), ": "...)
		}
		if dst = appendPretty(dst, value, indent+4); m.rest.More() {
			dst = append(dst, ',')
		}
	}
	return append(appendRepeated(append(dst, '\n'), ' ', indent), j[len(j)-1])
}
