package scalar

import (
	"slices"
	"strings"

	"github.com/asofdb/asof/sql/pattern"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

const patternNotes = "Arguments after the pattern `p` and its `replacement` may be left out from the end. Patterns have Postgres's syntax and flags\n" +
	"(`i`, `g`, `n`, `x` and the others but `b` and `e`), and the longest match wins. A match takes time in proportion to the text.\n\n" +
	"These are refused (0A000): back references, lookahead, lookbehind, `\\m`, `\\M`, `[[.x.]]` and `[[=x=]]`. So is a pattern whose first\n" +
	"quantifier is lazy and that has a greedy one or `|` later, unless it ends with `$` or is only tested. Where the groups can\n" +
	"share one match in several ways, as in `(a|ab)(b?)` or `(a+b?)+`, the match is Postgres's but a group may differ."

func regexpRow(name, kernel string, returns types.Kind, more ...types.Kind) *Function {
	return row(name, kernel, returns, append([]types.Kind{text, text}, more...)...).refinedBy(supportedPattern)
}

func patternEntries() []entry {
	return []entry{
		describe("s LIKE p ESCAPE c, s ILIKE p, ~~, ~~*, !~~, !~~*", "Whether all of `s` matches; `%` is any text, and `_` any character",
			append(each(strung, func(k types.Kind) []*Function {
				return append(alias("!~~", row("~~", "like", boolean, k, k)), row("like_escape", "like_escape", k, k, k))
			}), alias("!~~*", row("~~*", "ilike", boolean, text, text))...)...),
		describe("s SIMILAR TO p ESCAPE c", "`LIKE` with `|`, `*`, `+`, `?`, `{m,n}`, `()` and `[]`. It is a test: `s ~ similar_to_escape(p, c)`",
			row("similar_to_escape", "similar_to_escape", text, text, text).optional(1)...),
		describe("s ~ p, s ~* p, s !~ p, s !~* p, regexp_like(s, p, flags)", "Whether `s` has a match; `*` ignores case, and `!` negates",
			append(each([]string{"~", "~*", "!~", "!~*"}, func(name string) []*Function { return []*Function{regexpRow(name, "regexp_like", boolean)} }),
				regexpRow("regexp_like", "regexp_like", boolean, text).optional(1)...)...),
		describe("substring(s FROM p)", "The first match, or its first group if it has one", regexpRow("substring", "regexp_substring", text)),
		describe("regexp_match(s, p, flags)", "The groups of the first match, or the match if it has none", regexpRow("regexp_match", "regexp_match", textArray, text).optional(1)...),
		describe("regexp_replace(s, p, replacement, flags), regexp_replace(s, p, replacement, start, n, flags)",
			"`s` with the first match replaced, or all with the flag `g` or an `n` of 0; `\\1` and `\\&` stand for a group and the match. Flink replaces all, and writes `$1`",
			append(regexpRow("regexp_replace", "regexp_replace", text, text, int4, int4, text).optional(3), regexpRow("regexp_replace", "regexp_replace", text, text, text))...),
		describe("regexp_substr(s, p, start, n, flags, group)", "Match `n`, or a group of it", regexpRow("regexp_substr", "regexp_substr", text, int4, int4, text, int4).optional(4)...),
		describe("regexp_instr(s, p, start, n, end, flags, group)", "Where it starts, or if `end` is 1 where the rest does; 0 if there is none",
			regexpRow("regexp_instr", "regexp_instr", int4, int4, int4, int4, text, int4).optional(5)...),
		describe("regexp_count(s, p, start, flags)", "How many matches", regexpRow("regexp_count", "regexp_count", int4, int4, text).optional(2)...),
		describe("regexp_split_to_array(s, p, flags)", "What lies between the matches", regexpRow("regexp_split_to_array", "regexp_split", textArray, text).optional(1)...),
	}
}

// FlagsArgument returns the place of the flags in a call that takes a regular
// expression, or the number of its arguments if it has none.
func FlagsArgument(c *Call) int {
	first := 2
	if c.Func.Kernel == "regexp_replace" {
		first++
	}
	if i := slices.Index(c.Func.Args[first:], text); i >= 0 {
		return first + i
	}
	return len(c.Args)
}

// CompilePattern reads a regular expression for the function that c calls.
func CompilePattern(c *Call, source, flags string) (*pattern.Pattern, error) {
	if c.Func.Extra {
		return pattern.CompileJava(source)
	}
	if strings.HasSuffix(c.Func.Name, "*") {
		flags = "i"
	}
	switch p, err := pattern.Compile(source, flags); {
	case err != nil:
		return nil, err
	case p.Global && c.Func.Kernel != "regexp_replace":
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `%s() does not support the "global" option`, c.Func.Name).Hint("Leave out the flag g.")
	case c.Func.Kernel == "regexp_like":
		return p, nil
	default:
		return p, p.CheckFind()
	}
}

func supportedPattern(c *Call) (bool, error) {
	source, known := constantText(c, 1)
	flags, fixed := constantText(c, FlagsArgument(c))
	if !known || !fixed && FlagsArgument(c) < len(c.Args) {
		return true, nil
	}
	_, err := CompilePattern(c, source, flags)
	return true, ifUnsupported(err)
}
