package scalar

import (
	"slices"
	"strings"

	"github.com/asofdb/asof/sql/types"
)

const jsonNotes = "Since `json` is another name for `jsonb`, so is `json_typeof` for `jsonb_typeof`, `to_json` for `to_jsonb`, and so on."

// withJSONNames returns rows, and a copy of each with json for jsonb in its name.
func withJSONNames(rows ...*Function) []*Function {
	return each(rows, func(f *Function) []*Function {
		both := alias(strings.Replace(f.Name, "jsonb", "json", 1), f)
		both[1].extra()
		return both
	})
}

func jsonEntries() []entry {
	return []entry{
		describe("j -> key, j -> n, j[key], j[n]", "A field of an object, or an element of an array counted from 0, or from the end if negative; NULL if there is none",
			row("->", "json_step", jsonb, jsonb, text).total(), row("->", "json_step", jsonb, jsonb, int4).total()),
		describe("j ->> key, j ->> n", "The same as text, with JSON's null as NULL",
			row("->>", "json_step", text, jsonb, text).total(), row("->>", "json_step", text, jsonb, int4).total()),
		describe("j #> path, j #>> path", "The value at a path such as `'{a,0,b}'`",
			row("#>", "json_path", jsonb, jsonb, textArray).total(), row("#>>", "json_path", text, jsonb, textArray).total()),
		syntax("JSON_VALUE(j, '$.a[0]' RETURNING t DEFAULT x ON EMPTY ERROR ON ERROR)", "Flink: the scalar at a path of keys and indexes, "+
			"in `jsonb` or text. Without the clauses it is text, or NULL. Finding none is an error, and under a `'lax $...'` path it is empty"),
		describe("a @> b, b <@ a", "Whether `a` contains `b`",
			row("@>", "json_contains", boolean, jsonb, jsonb).total(), row("<@", "json_contains", boolean, jsonb, jsonb).total()),
		describe("j ? key, j ?| keys, j ?& keys", "Whether `j` has the key or string, any of them, or all",
			row("?", "json_exists", boolean, jsonb, text).total(),
			row("?|", "json_exists", boolean, jsonb, textArray).total(), row("?&", "json_exists", boolean, jsonb, textArray).total()),
		describe("jsonb_extract_path(j, step, ...), jsonb_extract_path_text(j, step, ...)", "`#>` and `#>>`", withJSONNames(
			row("jsonb_extract_path", "json_path", jsonb, jsonb, text).repeating().total().refinedBy(stepsAsPath),
			row("jsonb_extract_path_text", "json_path", text, jsonb, text).repeating().total().refinedBy(stepsAsPath))...),
		describe("jsonb_typeof(j)", "`object`, `array`, `string`, `number`, `boolean` or `null`", withJSONNames(row("jsonb_typeof", "json_typeof", text, jsonb).total())...),
		describe("jsonb_array_length(j)", "How many elements", withJSONNames(row("jsonb_array_length", "json_array_length", int4, jsonb))...),
		describe("to_jsonb(x)", "Any value as JSON; a row or a map is an object", withJSONNames(row("to_jsonb", "to_json", jsonb, anyValue))...),
		describe("jsonb_build_object(key, value, ...), jsonb_build_array(value, ...)", "An object or an array, with `null` for NULL", withJSONNames(slices.Concat(
			[]*Function{row("jsonb_build_object", "json_object", jsonb), row("jsonb_build_object", "json_object", jsonb, anyValue).repeating()},
			[]*Function{row("jsonb_build_array", "json_array", jsonb), row("jsonb_build_array", "json_array", jsonb, anyValue).repeating()})...)...),
		describe("a || b", "Two objects merged, where `b` wins; anything else joined as arrays", row("||", "json_concat", jsonb, jsonb, jsonb)),
		describe("j - key, j - keys, j - n, j #- path", "`j` without those members",
			row("-", "json_delete", jsonb, jsonb, text), row("-", "json_delete", jsonb, jsonb, textArray), row("-", "json_delete", jsonb, jsonb, int4),
			row("#-", "json_delete_path", jsonb, jsonb, textArray)),
		describe("jsonb_set(j, path, value, create)", "`j` with a member replaced, or added unless `create` is given and false",
			row("jsonb_set", "json_set", jsonb, jsonb, textArray, jsonb, boolean).optional(1)...),
		describe("jsonb_insert(j, path, value, after)", "`j` with a new member, before the one at `path` unless `after` is given and true",
			row("jsonb_insert", "json_insert", jsonb, jsonb, textArray, jsonb, boolean).optional(1)...),
		describe("jsonb_strip_nulls(j)", "`j` without the fields that are `null`, at any depth", withJSONNames(row("jsonb_strip_nulls", "json_strip_nulls", jsonb, jsonb).total())...),
		describe("jsonb_pretty(j)", "`j` in indented lines", row("jsonb_pretty", "json_pretty", text, jsonb)),
	}
}

func arrayEntries() []entry {
	return []entry{
		syntax("ARRAY[a, b]", "An array"),
		syntax("a[i], a[i:j]", "An element, counted from 1, or NULL; the elements from `i` to `j`"),
		syntax("x = ANY (a), x = ALL (a)", "Whether a comparison, `LIKE` or another test holds for some element, or for all"),
		describe("a @> b, b <@ a", "Whether `a` has every element of `b`",
			row("@>", "array_contains", boolean, array, array).total(), row("<@", "array_contains", boolean, array, array).total()),
		describe("a && b", "Whether they share an element", row("&&", "array_overlaps", boolean, array, array).total()),
		describe("cardinality(a)", "How many elements an array has in all its dimensions, or how many entries a map has",
			row("cardinality", "cardinality", int4, array).total(), row("cardinality", "cardinality", int4, mapping).total()),
		describe("a || b, a || x, x || a, array_cat(a, b), array_append(a, x), array_prepend(x, a)", "Arrays and elements joined; a NULL array is taken as empty",
			slices.Concat(alias("||", row("array_cat", "array_cat", array, array, array).total()),
				alias("||", row("array_append", "array_cat", array, array, anyElement).total()),
				alias("||", row("array_prepend", "array_cat", array, anyElement, array).total()))...),
		describe("array_length(a, dimension), array_lower(a, dimension), array_upper(a, dimension), array_ndims(a)", "Its size, bounds and depth; NULL if it is empty",
			append(each([]string{"array_length", "array_lower", "array_upper"}, func(name string) []*Function {
				return []*Function{row(name, "array_length", int4, array, int4).total()}
			}), row("array_ndims", "array_ndims", int4, array).total())...),
		describe("array_position(a, x, start), array_positions(a, x)", "The first place of `x`, which may be NULL, or all its places; `start` is optional",
			append(row("array_position", "array_position", int4, array, anyElement, int4).optional(1), row("array_positions", "array_positions", intArray, array, anyElement).total())...),
		describe("array_remove(a, x), array_replace(a, x, y)", "`a` without each `x`, or with `y` for it",
			row("array_remove", "array_replace", array, array, anyElement).total(), row("array_replace", "array_replace", array, array, anyElement, anyElement)),
		describe("trim_array(a, n)", "`a` without its last `n` elements", row("trim_array", "trim_array", array, array, int4)),
		describe("array_to_string(a, separator, null_text)", "The elements joined; NULLs are left out unless `null_text` is given",
			row("array_to_string", "array_to_string", text, array, text, text).optional(1)...),
		syntax("ROW(a, b), (a, b)", "A row, with fields named `f1`, `f2`"),
		syntax("r.name, (r).name", "A field of a row"),
		syntax("MAP[k, v, k, v]", "A map; of equal keys the last wins"),
		syntax("m[key]", "The value of a key, or NULL"),
	}
}

func stepsAsPath(c *Call) (bool, error) {
	c.Args = []Expr{c.Args[0], arrayForm.call(textArrayType, c.Args[1:]...)}
	return true, nil
}

// threeValuedRows makes a comparison of two row constructors NULL where the
// comparison of their fields is. Inside other nested values, NULL equals NULL.
func threeValuedRows(c *Call) (bool, error) {
	left, ok := asWritten(c.Args[0]).(*Call)
	if ok && (left.Func == rowForm || left.Func == subjectForm) && isRowConstructor(c.Args[1]) {
		f := *c.Func
		f.Kernel, c.Func = rowComparison.Kernel, &f
	}
	return true, nil
}

var textArrayType = types.ArrayOf(types.Of(text))
