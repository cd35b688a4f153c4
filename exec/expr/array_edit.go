package expr

import (
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var arrayBuilders = map[string]builder{
	"cardinality":     typed(cardinality),
	"array_contains":  typed(arrayContains),
	"array_overlaps":  typed(arrayOverlaps),
	"array_cat":       lenient(arrayCat),
	"array_length":    typed(arrayLength),
	"array_ndims":     typed(arrayDimensions),
	"array_position":  lenient(arrayPosition),
	"array_positions": lenient(arrayPositions),
	"array_has":       lenient(arrayHas),
	"array_replace":   lenient(arrayReplace),
	"array_to_string": lenient(arrayToString),
	"trim_array":      strict(toBytes(trimArray)),
	"map_side":        typed(mapSide),
}

// arrayCat joins arrays and elements. A NULL array is empty, unless both are NULL.
func arrayCat(c *scalar.Call) kernel {
	whole := [2]bool{c.Args[0].Type() == c.T, c.Args[1].Type() == c.T}
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		if whole[0] && whole[1] && args[0].null(i) && args[1].null(i) {
			return dst, errNull
		}
		for k, x := range args {
			if !whole[k] {
				dst = types.AppendItem(dst, c.T.Elem(), x.value(i))
			} else if !x.null(i) {
				dst = append(dst, x.bytes(i)...)
			}
		}
		return dst, nil
	})
}

// arrayLength measures an inner dimension by the first array in it. It also gives the bounds.
func arrayLength(c *scalar.Call) kernel {
	lower := c.Func.Name == "array_lower"
	return toSlot(func(args []operand, i int) (int64, error) {
		t, items, dimension := c.Args[0].Type(), args[0].items(i), args[1].int(i)
		for ; dimension > 1 && t.Elem().Kind == types.Array; dimension-- {
			t, items = t.Elem(), items.At(0, t.Elem()).Bytes
		}
		switch {
		case dimension != 1 || !items.More():
			return 0, errNull
		case lower:
			return 1, nil
		}
		return int64(items.Count()), nil
	})
}

func arrayDimensions(c *scalar.Call) kernel {
	var n int64
	for t := c.Args[0].Type(); t.Kind == types.Array; t = t.Elem() {
		n++
	}
	return toSlot(func(args []operand, i int) (int64, error) {
		if !args[0].items(i).More() {
			return 0, errNull
		}
		return n, nil
	})
}

// alike is IS NOT DISTINCT FROM.
func alike(t types.Type, x, y types.Value) bool {
	return x.Null == y.Null && (x.Null || types.Compare(t, x, y) == 0)
}

// placeOf returns the first place, from start on, of an element that is alike to x, or 0.
func placeOf(elem types.Type, items types.Items, x types.Value, start int64) int64 {
	for place := int64(1); items.More(); place++ {
		if y := items.Next(elem); place >= start && alike(elem, x, y) {
			return place
		}
	}
	return 0
}

var errNullStart = sqlerr.New(sqlerr.NullValueNotAllowed, "initial position must not be null")

func arrayPosition(c *scalar.Call) kernel {
	elem := c.Args[0].Type().Elem()
	return toSlot(func(args []operand, i int) (int64, error) {
		if args[0].null(i) || !args[0].items(i).More() {
			return 0, errNull
		}
		if len(args) > 2 && args[2].null(i) && (!args[1].null(i) || placeOf(elem, args[0].items(i), types.Null, 1) > 0) {
			return 0, errNullStart
		}
		if place := placeOf(elem, args[0].items(i), args[1].value(i), intOr(args, 2, i, 1)); place > 0 {
			return place, nil
		}
		return 0, errNull
	})
}

func arrayHas(c *scalar.Call) kernel {
	elem := c.Args[0].Type().Elem()
	return toSlot(func(args []operand, i int) (int64, error) {
		if args[0].null(i) {
			return 0, errNull
		}
		return truth(placeOf(elem, args[0].items(i), args[1].value(i), 1) > 0), nil
	})
}

// fromArray builds a function that is NULL if its first argument, an array, is.
func fromArray(c *scalar.Call, op func(dst []byte, elem types.Type, args []operand, i int) ([]byte, error)) kernel {
	elem := c.Args[0].Type().Elem()
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		if args[0].null(i) {
			return dst, errNull
		}
		return op(dst, elem, args, i)
	})
}

func arrayPositions(c *scalar.Call) kernel {
	return fromArray(c, func(dst []byte, elem types.Type, args []operand, i int) ([]byte, error) {
		for items, place := args[0].items(i), int64(1); items.More(); place++ {
			if alike(elem, items.Next(elem), args[1].value(i)) {
				dst = types.AppendIntItem(dst, place)
			}
		}
		return dst, nil
	})
}

// arrayReplace removes the elements that it finds, if it has no third argument.
func arrayReplace(c *scalar.Call) kernel {
	return fromArray(c, func(dst []byte, elem types.Type, args []operand, i int) ([]byte, error) {
		for items := args[0].items(i); items.More() && len(dst) <= mostBytes; {
			if x := items.Next(elem); !alike(elem, x, args[1].value(i)) {
				dst = types.AppendItem(dst, elem, x)
			} else if len(args) > 2 {
				dst = types.AppendItem(dst, elem, args[2].value(i))
			}
		}
		return dst, nil
	})
}

func arrayToString(c *scalar.Call) kernel {
	t := c.Args[0].Type()
	return fromArray(c, func(dst []byte, _ types.Type, args []operand, i int) ([]byte, error) {
		if args[1].null(i) {
			return dst, errNull
		}
		var separator []byte
		eachElement(t, args[0].items(i), func(x types.Value) bool {
			if !x.Null {
				dst, separator = types.AppendText(append(dst, separator...), t.Base(), x), args[1].bytes(i)
			} else if len(args) > 2 && !args[2].null(i) {
				dst, separator = append(append(dst, separator...), args[2].bytes(i)...), args[1].bytes(i)
			}
			return len(dst) <= mostBytes
		})
		return dst, nil
	})
}

func trimArray(dst []byte, args []operand, i int) ([]byte, error) {
	items, n := args[0].items(i), args[1].int(i)
	count := int64(items.Count())
	if n < 0 || n > count {
		return dst, sqlerr.New(sqlerr.ArraySubscriptError, "number of elements to trim must be between 0 and %d", count)
	}
	for range count - n {
		dst = append(dst, items.Raw()...)
	}
	return dst, nil
}

// mapSide gives the keys of a map, or its values.
func mapSide(c *scalar.Call) kernel {
	keys := c.Func.Name == "map_keys"
	return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
		for items, isKey := args[0].items(i), true; items.More(); isKey = !isKey {
			if raw := items.Raw(); isKey == keys {
				dst = append(dst, raw...)
			}
		}
		return dst, nil
	})
}
