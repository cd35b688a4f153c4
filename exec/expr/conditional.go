package expr

import (
	"math/bits"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
)

// connective builds AND, which the first false decides, or OR, which the first true does.
func connective(decisive int64) builder {
	return func(c *scalar.Call, args []node) node {
		return func(f *frame, skip vector.Bitmap) operand {
			out, decided := f.b.NewVector(c.T), f.rowSet(skip)
			dst := sized[int64](out, f.b.Len)
			for _, arg := range args {
				x := arg(f, decided)
				x.addNullsTo(&out.Nulls, len(dst))
				for w := range decided {
					decided[w] |= x.rowsHolding(decisive, w, len(dst))
				}
			}
			for w := range min(len(out.Nulls), len(decided)) {
				out.Nulls[w] &^= decided[w]
			}
			for i := range dst {
				dst[i] = int64(decided[i>>6]>>(i&63)&1) ^ decisive ^ 1
			}
			return perRow(out)
		}
	}
}

// rowsHolding returns word w of the set of rows, among n, in which a boolean has a value.
func (x operand) rowsHolding(value int64, w, n int) (word uint64) {
	for i := w << 6; i < min(w<<6+64, n); i++ {
		word |= uint64(truth(x.Ints[i&x.mask] == value)) << (i & 63)
	}
	return word &^ x.nullWord(w)
}

// nullWord returns word w of the set of NULL rows. It may go on past the last row.
func (x operand) nullWord(w int) uint64 {
	switch {
	case x.constant():
		return -uint64(truth(x.null(0)))
	case w < len(x.Nulls):
		return x.Nulls[w]
	}
	return 0
}

func (x operand) addNullsTo(set *vector.Bitmap, n int) {
	if set.Union(x.Nulls); x.constant() && x.null(0) {
		for i := range n {
			set.Set(i)
		}
	}
}

// test builds an IS test, which is never NULL.
func test(holds func(x operand, i int) bool) builder {
	return func(c *scalar.Call, args []node) node {
		return func(f *frame, skip vector.Bitmap) operand {
			x, out := args[0](f, skip), f.b.NewVector(c.T)
			dst := sized[int64](out, f.b.Len)
			for i := range dst {
				dst[i] = truth(holds(x, i))
			}
			return perRow(out)
		}
	}
}

// choose builds CASE.
func choose(c *scalar.Call, args []node) node {
	return func(f *frame, skip vector.Bitmap) operand {
		base, otherwise := len(f.stack), len(args)/2
		choice, decided, others := f.choices(otherwise), f.rowSet(skip), f.rowSet(nil)
		for branch := range otherwise {
			condition := args[2*branch](f, decided)
			for w := range decided {
				taken := condition.rowsHolding(1, w, len(choice)) &^ decided[w]
				assign(choice, w, taken, branch)
				decided[w] |= taken
				others[w] = ^taken
			}
			others.Truncate(len(choice))
			result := args[2*branch+1](f, others)
			f.stack = append(f.stack, result)
		}
		result := args[len(args)-1](f, decided)
		result = f.pick(c.T, choice, append(f.stack[base:], result), skip)
		f.stack = f.stack[:base]
		return result
	}
}

func coalesce(c *scalar.Call, args []node) node {
	return func(f *frame, skip vector.Bitmap) operand {
		x := args[0](f, skip)
		if len(x.Nulls) == 0 {
			return x
		}
		base := len(f.stack)
		choice, decided := f.choices(0), f.rowSet(skip)
		for branch := 1; branch < len(args); branch++ {
			for w := range decided {
				decided[w] |= ^x.nullWord(w)
				assign(choice, w, ^decided[w], branch)
			}
			decided.Truncate(len(choice))
			f.stack = append(f.stack, x)
			x = args[branch](f, decided)
		}
		x = f.pick(c.T, choice, append(f.stack[base:], x), skip)
		f.stack = f.stack[:base]
		return x
	}
}

// assign chooses a branch for the rows in word w of a set.
func assign(choice []int64, w int, rows uint64, branch int) {
	for ; rows != 0; rows &= rows - 1 {
		if i := w<<6 + bits.TrailingZeros64(rows); i < len(choice) {
			choice[i] = int64(branch)
		}
	}
}

func with(_ *scalar.Call, args []node) node {
	return func(f *frame, skip vector.Bitmap) operand {
		outer := f.subject
		f.subject = args[0](f, skip)
		result := args[1](f, skip)
		f.subject = outer
		return result
	}
}

func subject(*scalar.Call, []node) node {
	return func(f *frame, _ vector.Bitmap) operand { return f.subject }
}

func raise(c *scalar.Call, _ []node) node {
	code, message := c.Args[0].(*scalar.Const).Value.Bytes, c.Args[1].(*scalar.Const).Value.Bytes
	return failingNode(c.T, sqlerr.New(sqlerr.Code(code), "%s", message))
}
