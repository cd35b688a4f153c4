package sql

import (
	"strings"

	"github.com/asofdb/asof/sql/sqlerr"
)

type tokenKind uint8

const (
	endToken       tokenKind = iota // a semicolon, or the end of the text
	wordToken                       // a keyword or a bare name; text is folded
	operatorToken                   // != has the text <>
	symbolToken                     // ( ) [ ] , . : :: := =>
	quotedToken                     // a name in quotes; text is without them
	stringToken                     // text is the value
	numberToken                     // text is as written
	parameterToken                  // $1
	hintToken                       // /*+ ... */
)

type token struct {
	text  string
	start int
	size  int32
	kind  tokenKind
	// named is set by the parser on a word that it took as a name, whose
	// spelling therefore matters.
	named bool
	// opensQuery is set by the parser on a parenthesis that holds a query.
	opensQuery bool
	// wrapped is set on an operator that was written as OPERATOR(op).
	wrapped bool
	// secret is set by the parser on a user's password.
	secret bool
}

func (t token) pos() sqlerr.Pos { return sqlerr.Pos(t.start + 1) }

func (t token) end() int { return t.start + int(t.size) }

// syntax returns the text of a word, an operator or a symbol, and else "".
func (t token) syntax() string {
	if t.kind == wordToken || t.kind == operatorToken || t.kind == symbolToken {
		return t.text
	}
	return ""
}

// isName reports whether t can name a column or a table.
func (t token) isName() bool {
	return t.kind == quotedToken || t.kind == wordToken && !reserved[t.text] && !functionOnly[t.text]
}

// isLabel reports whether t can be a name after a dot, or after AS in a select list.
func (t token) isLabel() bool { return t.kind == quotedToken || t.kind == wordToken }

func (t token) canonical(src string) string {
	if t.secret {
		return "''"
	}
	if t.kind == wordToken && !t.named {
		return t.text
	}
	return src[t.start:t.end()]
}

// The classes of keyword that restrict names in Postgres 15.
var (
	reserved = wordSet(`all analyse analyze and any array as asc asymmetric both case cast check collate
		column constraint create current_catalog current_date current_role current_time current_timestamp
		current_user default deferrable desc distinct do else end except false fetch for foreign from grant
		group having in initially intersect into lateral leading limit localtime localtimestamp not null
		offset on only or order placing primary references returning select session_user some symmetric
		table then to trailing true union unique user using variadic when where window with`)
	// functionOnly words can name a function or a type, but not a column or a table.
	functionOnly = wordSet(`authorization binary collation concurrently cross current_schema freeze full
		ilike inner is isnull join left like natural notnull outer overlaps right similar tablesample verbose`)
	// needsAs words are an alias in a select list only after AS.
	needsAs = wordSet(`array as char character create day except fetch filter for from grant group having
		hour intersect into isnull limit minute month notnull offset on order over overlaps precision
		returning second to union varying where window with within without year`)
)

// Reserved reports whether a word in lower case needs quotes to name a table or a column.
func Reserved(word string) bool { return reserved[word] || functionOnly[word] }

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for w := range strings.FieldsSeq(words) {
		set[w] = true
	}
	return set
}

// fold lowers the ASCII letters of s and no others, as Postgres does in UTF-8.
func fold(s string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, s)
}
