package expr

import (
	"bytes"
	"slices"

	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/pattern"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var patternBuilders = map[string]builder{
	"like":              typed(like(false)),
	"ilike":             typed(like(true)),
	"like_escape":       typed(likeEscape),
	"similar_to_escape": strict(toBytes(similarToEscape)),
	"regexp_like":       typed(regexpLike),
	"regexp_count":      searchToInt(regexpCount),
	"regexp_instr":      searchToInt(regexpInstr),
	"regexp_substr":     searchToBytes(regexpSubstr),
	"regexp_substring":  searchToBytes(regexpSubstring),
	"regexp_match":      searchToBytes(regexpMatch),
	"regexp_replace":    searchToBytes(regexpReplace),
	"regexp_split":      searchToBytes(regexpSplit),
}

func similarToEscape(dst []byte, args []operand, i int) ([]byte, error) {
	escape := bytesOr(args, 1, i, []byte(`\`))
	if characters.count(escape) > 1 {
		return dst, errEscapeString
	}
	return pattern.AppendSimilar(dst, args[0].bytes(i), escape)
}

// patternsOf returns a function that gives the pattern of a row, which is its second argument.
func patternsOf(c *scalar.Call) func(args []operand, i int) (*pattern.Pattern, error) {
	patterns := &memo[*pattern.Pattern]{read: func(text, flags string) (*pattern.Pattern, error) {
		return scalar.CompilePattern(c, text, flags)
	}}
	flags := scalar.FlagsArgument(c)
	return func(args []operand, i int) (*pattern.Pattern, error) {
		return patterns.getWith(args[1].bytes(i), bytesOr(args, flags, i, nil))
	}
}

func regexpLike(c *scalar.Call) kernel {
	patternOf, negated := patternsOf(c), c.Func.Name[0] == '!'
	return toSlot(func(args []operand, i int) (int64, error) {
		p, err := patternOf(args, i)
		return truth(err == nil && p.Matches(args[0].bytes(i)) != negated), err
	})
}

// search is a pattern, and the row of a call that it is to search.
type search struct {
	*pattern.Pattern
	text []byte
	args []operand
	i    int
}

func searchesOf(c *scalar.Call) func(args []operand, i int) (search, error) {
	patternOf := patternsOf(c)
	return func(args []operand, i int) (search, error) {
		p, err := patternOf(args, i)
		return search{p, args[0].bytes(i), args, i}, err
	}
}

func searchToInt(op func(search) (int64, error)) builder {
	return typed(func(c *scalar.Call) kernel {
		searchOf := searchesOf(c)
		return toSlot(func(args []operand, i int) (int64, error) {
			s, err := searchOf(args, i)
			if err != nil {
				return 0, err
			}
			return op(s)
		})
	})
}

func searchToBytes(op func([]byte, search) ([]byte, error)) builder {
	return typed(func(c *scalar.Call) kernel {
		searchOf := searchesOf(c)
		return toBytes(func(dst []byte, args []operand, i int) ([]byte, error) {
			s, err := searchOf(args, i)
			if err != nil {
				return dst, err
			}
			return op(dst, s)
		})
	})
}

// setting returns integer argument n, or otherwise if there is none. It must be at least least.
func (s search) setting(n int, name string, least, otherwise int64) (int64, error) {
	if n >= len(s.args) || s.args[n].Type.Layout() != types.IntLayout {
		return otherwise, nil
	}
	if value := s.args[n].int(s.i); value >= least {
		return value, nil
	}
	return 0, errSetting(name, s.args[n].int(s.i))
}

func errSetting(name string, value int64) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for parameter %q: %d", name, value)
}

// nth returns a match, counting from 1 and from the character that argument start names.
func (s search) nth(start int, n int64) (pattern.Match, error) {
	first, err := s.setting(start, "start", 1, 1)
	if err != nil || first > 1 && first > characters.count(s.text)+1 {
		return nil, err
	}
	m := s.Find(s.text, characters.skip(s.text, first-1))
	for ; n > 1 && m != nil; n-- {
		m = s.Next(s.text, m)
	}
	return m, nil
}

// chosen returns the ends of the match or group that regexp_instr or regexp_substr asks for, or nil.
func (s search) chosen(groupArgument int) ([]int, error) {
	n, err := s.setting(3, "n", 1, 1)
	if err != nil {
		return nil, err
	}
	group, err := s.setting(groupArgument, "subexpr", 0, 0)
	if err != nil {
		return nil, err
	}
	if group == 1 && s.Groups() == 0 {
		group = 0
	}
	m, err := s.nth(2, n)
	if _, ok := m.Group(s.text, int(group)); !ok {
		return nil, err
	}
	return m[2*group:], nil
}

func regexpCount(s search) (n int64, _ error) {
	m, err := s.nth(2, 1)
	for ; m != nil; m = s.Next(s.text, m) {
		n++
	}
	return n, err
}

func regexpInstr(s search) (int64, error) {
	end := intOr(s.args, 4, s.i, 0)
	if end != 0 && end != 1 {
		return 0, errSetting("endoption", end)
	}
	ends, err := s.chosen(6)
	if ends == nil {
		return 0, err
	}
	return characters.count(s.text[:ends[end]]) + 1, nil
}

func regexpSubstr(dst []byte, s search) ([]byte, error) {
	ends, err := s.chosen(5)
	if err != nil {
		return dst, err
	}
	return appendGroup(dst, s.text, ends, 0)
}

func appendGroup(dst, text []byte, m pattern.Match, n int) ([]byte, error) {
	if part, ok := m.Group(text, n); ok {
		return append(dst, part...), nil
	}
	return dst, errNull
}

func regexpSubstring(dst []byte, s search) ([]byte, error) {
	return appendGroup(dst, s.text, s.Find(s.text, 0), min(s.Groups(), 1))
}

func regexpMatch(dst []byte, s search) ([]byte, error) {
	m := s.Find(s.text, 0)
	if m == nil {
		return dst, errNull
	}
	for n := min(s.Groups(), 1); n <= s.Groups(); n++ {
		if part, ok := m.Group(s.text, n); ok {
			dst = types.AppendBytesItem(dst, part)
		} else {
			dst = types.AppendNullItem(dst)
		}
	}
	return dst, nil
}

func regexpReplace(dst []byte, s search) ([]byte, error) {
	n, err := s.setting(4, "n", 0, truth(!s.Global)) // 0 is every match.
	if err != nil {
		return dst, err
	}
	m, err := s.nth(3, n)
	done := 0
	for ; m != nil && len(dst) <= mostBytes; m = s.Next(s.text, m) {
		dst = appendReplacement(append(dst, s.text[done:m[0]]...), s.args[2].bytes(s.i), s.text, m)
		if done = m[1]; n > 0 {
			break
		}
	}
	return append(dst, s.text[done:]...), err
}

// appendReplacement fills in \1 to \9, \& and \\.
func appendReplacement(dst, replacement, text []byte, m pattern.Match) []byte {
	for len(dst) <= mostBytes {
		at := bytes.IndexByte(replacement, '\\')
		if at < 0 || at == len(replacement)-1 {
			break
		}
		dst = append(dst, replacement[:at]...)
		if c := replacement[at+1]; c == '\\' {
			dst = append(dst, c)
		} else if group := slices.Index([]byte("&123456789"), c); group >= 0 {
			part, _ := m.Group(text, group)
			dst = append(dst, part...)
		} else {
			dst = append(dst, '\\', c)
		}
		replacement = replacement[at+2:]
	}
	return append(dst, replacement...)
}

// regexpSplit ignores an empty match at either end of the text, or right after another match.
func regexpSplit(dst []byte, s search) ([]byte, error) {
	done := 0
	for m := s.Find(s.text, 0); m != nil; m = s.Next(s.text, m) {
		if m[0] < len(s.text) && m[1] > done {
			dst, done = types.AppendBytesItem(dst, s.text[done:m[0]]), m[1]
		}
	}
	return types.AppendBytesItem(dst, s.text[done:]), nil
}
