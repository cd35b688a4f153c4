package scalar

import "github.com/asofdb/asof/sql/types"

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
		syntax("ROW(a, b), (a, b)", "A row, with fields named `f1`, `f2`"),
		syntax("r.name, (r).name", "A field of a row"),
		syntax("MAP[k, v, k, v]", "A map; of equal keys the last wins"),
		syntax("m[key]", "The value of a key, or NULL"),
	}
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
