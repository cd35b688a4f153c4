// Package copydata reads and writes the data of COPY, in Postgres's text, CSV and binary formats.
package copydata

import (
	"slices"
	"strings"

	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Format is the options of one COPY.
type Format struct {
	Binary bool

	csv, header, matchHeader            bool
	delimiter, quote, escape            byte
	null                                string
	forceQuote, forceNotNull, forceNull []string
}

const binarySignature = "PGCOPY\n\xff\r\n\x00"

var optionNames = []string{"format", "delimiter", "null", "header", "quote", "escape", "force_quote", "force_not_null", "force_null", "encoding"}

// NewFormat checks the options of a COPY FROM, or else of a COPY TO.
func NewFormat(options []ast.CopyOption, from bool) (Format, error) {
	f := Format{delimiter: '\t', null: `\N`}
	given := map[string]ast.CopyOption{}
	for _, o := range options {
		if _, twice := given[o.Name]; twice {
			return f, sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options").At(o.Pos)
		}
		given[o.Name] = o
	}
	switch o, ok := given["format"]; {
	case !ok || strings.EqualFold(o.Value, "text"):
	case strings.EqualFold(o.Value, "csv"):
		f = Format{csv: true, delimiter: ',', quote: '"'}
	case strings.EqualFold(o.Value, "binary"):
		f.Binary = true
	default:
		return f, sqlerr.New(sqlerr.InvalidParameterValue, "COPY format %q not recognized", o.Value).At(o.Pos).Hint("The formats are text, csv and binary.")
	}
	for _, o := range options {
		if err := f.set(o, from); err != nil {
			return f, err.At(o.Pos)
		}
	}
	if _, ok := given["escape"]; !ok {
		f.escape = f.quote
	}
	return f, f.check()
}

func (f *Format) set(o ast.CopyOption, from bool) *sqlerr.Error {
	forces := strings.HasPrefix(o.Name, "force_")
	switch {
	case o.Name == "freeze":
		return sqlerr.New(sqlerr.FeatureNotSupported, "COPY FREEZE is not supported").Hint("Leave it out.")
	case !slices.Contains(optionNames, o.Name):
		return sqlerr.New(sqlerr.SyntaxError, "option %q not recognized", o.Name).Hint("The options are: %s.", strings.Join(optionNames, ", "))
	case forces != (o.Columns != nil):
		return sqlerr.New(sqlerr.SyntaxError, "option %q has the wrong kind of value", o.Name).Hint("The force options, and only they, take a list of columns.")
	case f.Binary && o.Name != "format" && o.Name != "encoding":
		return sqlerr.New(sqlerr.SyntaxError, "cannot specify %s in BINARY mode", strings.ToUpper(o.Name))
	case !f.csv && (forces || o.Name == "quote" || o.Name == "escape"):
		return sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s is available only in CSV mode", o.Name).Hint("Add FORMAT csv.")
	case forces && from == (o.Name == "force_quote"):
		return sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s is not available in this direction", o.Name).
			Hint("force_quote is for COPY TO, and the others for COPY FROM.")
	}
	if to := map[string]*byte{"delimiter": &f.delimiter, "quote": &f.quote, "escape": &f.escape}[o.Name]; to != nil {
		if len(o.Value) != 1 || o.Value == "\n" || o.Value == "\r" {
			return sqlerr.New(sqlerr.InvalidParameterValue, "COPY %s must be a single one-byte character, and no line break", o.Name)
		}
		*to = o.Value[0]
	}
	switch o.Name {
	case "null":
		f.null = o.Value
	case "header":
		f.matchHeader = from && strings.EqualFold(o.Value, "match")
		on, err := types.Parse(types.Of(types.Bool), []byte(o.Value))
		if f.header = on.Int == 1 || f.matchHeader; err != nil && !f.matchHeader {
			return sqlerr.New(sqlerr.SyntaxError, `header requires a Boolean value, or "match" in COPY FROM`)
		}
	case "force_quote":
		f.forceQuote = o.Columns
	case "force_not_null":
		f.forceNotNull = o.Columns
	case "force_null":
		f.forceNull = o.Columns
	case "encoding":
		if !strings.EqualFold(strings.ReplaceAll(o.Value, "-", ""), "utf8") {
			return sqlerr.New(sqlerr.FeatureNotSupported, "encoding %q is not supported", o.Value).Hint("Convert the data to UTF8.")
		}
	}
	return nil
}

// check refuses options under which data could be read in two ways.
func (f *Format) check() error {
	var fault string
	switch {
	case !f.csv && strings.IndexByte(`\.abcdefghijklmnopqrstuvwxyzN0123456789`, f.delimiter) >= 0:
		fault = "COPY delimiter cannot be a character that has a meaning after a backslash"
	case f.csv && f.delimiter == f.quote:
		fault = "COPY delimiter and quote must be different"
	case strings.ContainsAny(f.null, "\r\n"+string(f.delimiter)) || f.csv && strings.IndexByte(f.null, f.quote) >= 0:
		fault = "COPY null representation cannot contain a line break, the delimiter or the quote"
	default:
		return nil
	}
	return sqlerr.New(sqlerr.InvalidParameterValue, "%s", fault)
}

// marked says for each column whether a force option names it.
func marked(columns []types.Column, names []string) ([]bool, error) {
	marks := make([]bool, len(columns))
	for _, name := range names {
		for i, c := range columns {
			marks[i] = marks[i] || c.Name == name || name == "*"
		}
		if name != "*" && !slices.ContainsFunc(columns, func(c types.Column) bool { return c.Name == name }) {
			return nil, sqlerr.New(sqlerr.InvalidColumnReference, "column %q is not among those that are copied", name)
		}
	}
	return marks, nil
}
