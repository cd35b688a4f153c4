package csv

import (
	"bytes"
	"strings"
	"unicode"

	"github.com/asofdb/asof/connector"
)

// names finds the column that a field of a header stands for.
type names struct {
	// bySpelling has a map for each of spellings. A spelling that two columns share leads to -1.
	bySpelling [len(spellings)]map[string]int
}

// spellings lists the ways to compare names, the strictest first. By the last, "Order ID" is order_id.
var spellings = [...]func(string) string{
	func(name string) string { return name },
	strings.ToLower,
	func(name string) string {
		return strings.Map(func(r rune) rune {
			if unicode.IsSpace(r) || r == '_' || r == '-' {
				return -1
			}
			return unicode.ToLower(r)
		}, name)
	},
}

const byteOrderMark = "\ufeff"

func newNames(columns []connector.Column) *names {
	n := new(names)
	for level, spell := range spellings {
		n.bySpelling[level] = map[string]int{}
		for i, c := range columns {
			key := spell(c.Name)
			if _, shared := n.bySpelling[level][key]; shared || key == "" {
				i = -1
			}
			n.bySpelling[level][key] = i
		}
	}
	return n
}

// find returns a column and how loosely it matched, or -1.
func (n *names) find(field []byte) (column, level int) {
	name := string(bytes.TrimSpace(bytes.TrimPrefix(field, []byte(byteOrderMark))))
	for level, spell := range spellings {
		if column, ok := n.bySpelling[level][spell(name)]; ok {
			return column, level
		}
	}
	return -1, 0
}

// heading is a row read as a header.
type heading struct {
	// fieldOf gives each column's field, or -1.
	fieldOf []int
	// matched counts the columns that have one, and width the fields up to the last that has a name.
	matched, width int
	// unknown is the first name that is no column's, and twice a column that two fields match equally well.
	unknown string
	twice   int
}

func (n *names) read(f *fields, columns int) heading {
	h, levels := heading{fieldOf: make([]int, columns), twice: -1}, make([]int, columns)
	for i := range h.fieldOf {
		h.fieldOf[i] = -1
	}
	for i := range f.count() {
		name := bytes.TrimSpace(f.at(i))
		if len(name) == 0 {
			continue
		}
		h.width = i + 1
		switch c, level := n.find(name); {
		case c < 0:
			if h.unknown == "" {
				h.unknown = excerpt(name)
			}
		case h.fieldOf[c] < 0:
			h.fieldOf[c], levels[c], h.matched = i, level, h.matched+1
		case level == levels[c]:
			h.twice = c
		case level < levels[c]:
			if h.fieldOf[c], levels[c] = i, level; h.twice == c {
				h.twice = -1
			}
		}
	}
	return h
}

// sieve tells cheaply that a field is not the first of a header. For each first
// byte it has a bit for each length.
type sieve [256]uint64

func (s *sieve) add(name string) {
	if name != "" {
		s[name[0]|0x20] |= 1 << (len(name) & 63)
		s[byteOrderMark[0]] |= 1 << ((len(name) + len(byteOrderMark)) & 63)
	}
}

func (s *sieve) passes(field []byte) bool {
	return len(field) > 0 && s[field[0]|0x20]>>(len(field)&63)&1 != 0
}
