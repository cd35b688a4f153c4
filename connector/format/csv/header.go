package csv

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

const (
	// mostTitleRows is how far down a header is looked for.
	mostTitleRows = 64
	mostFields    = 1 << 14
)

// usualDelimiters are tried, in this order, when the table names none.
var usualDelimiters = []string{",", ";", "\t", "|"}

// sepLine is how a file tells Excel its delimiter.
var sepLine = regexp.MustCompile(`^"?(?i:sep)=([^\r\n"])"?[,;]*(?:\r\n|\r|\n)`)

func framing(spec format.Spec) (*format.Framing, error) {
	l, err := newLayout(spec)
	if err != nil {
		return nil, err
	}
	f := &format.Framing{Suffix: "\n", Inspect: func(head []byte, last bool) (*format.Layout, error) { return inspect(spec, *l, head, last) }}
	if l.header == "true" {
		e, err := newEncoder(spec)
		if err != nil {
			return nil, err
		}
		if f.Header, err = e.header(); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// inspect looks for a header among the rows above the first that is plainly data.
func inspect(spec format.Spec, base layout, head []byte, last bool) (*format.Layout, error) {
	var known bool
	if base.newline, known = format.NewlineOf(head, base.quote); !known && !last && bytes.IndexByte(head, '\n') < 0 {
		return nil, nil
	}
	if !known && last && bytes.HasSuffix(head, []byte("\r")) && bytes.IndexByte(head, '\n') < 0 {
		base.newline = '\r'
	}
	start, delimiters := 0, usualDelimiters
	_, given := spec.Options[fieldDelimiter.Key]
	if sep := sepLine.FindSubmatch(head); sep != nil && isDelimiter(string(sep[1])) {
		start, delimiters = len(sep[0]), []string{string(sep[1])}
	} else if given {
		delimiters = []string{base.delimiter}
	}
	for range base.skipRows {
		n := bytes.IndexByte(head[start:], base.newline) + 1
		if n == 0 && !last {
			return nil, nil
		} else if n == 0 {
			return nil, sqlerr.New(sqlerr.BadFileFormat, "%s is %d, and its start has fewer lines", named(skipRows), base.skipRows)
		}
		start += n
	}
	var surveys []*survey
	for _, delimiter := range delimiters {
		s := &survey{layout: base, data: len(head) + 1}
		if s.delimiter = delimiter; delimiter == ";" && !given {
			s.spelling = s.spelling.DoubtingPoints()
		}
		if delimiter[0] != s.quote && delimiter[0] != s.escape || len(delimiters) == 1 {
			s.run(spec, head, start, last)
			surveys = append(surveys, s)
		}
		if s.heading.matched == len(spec.Columns) && s.headerStart == start {
			break
		}
	}
	s := best(surveys, len(spec.Columns))
	if !s.settled && !last {
		return nil, nil
	}
	return s.conclude(spec, start)
}

// survey is what the start of a file looks like with one delimiter.
type survey struct {
	layout
	// heading is the best header, which lies from headerStart to headerEnd, if it has matched anything.
	heading                heading
	headerStart, headerEnd int
	firstName              string
	// padded is set if it has a space after each delimiter, and alsoData if it could be a row.
	padded, alsoData bool
	// data is where the first row starts that is plainly data.
	data       int
	paddedData bool
	// firstEnd is where the first row ends. It is nameless if it looks like a header, yet has no column's name.
	firstEnd int
	nameless bool
	// titled is set if that row is no data, and only its first field is filled.
	titled bool
	// settled is set if more of the file would be unlikely to change the findings.
	settled bool
}

func (s *survey) run(spec format.Spec, head []byte, at int, last bool) {
	spec.Read = nil
	for i := range spec.Columns {
		spec.Read = append(spec.Read, i)
	}
	trial := s.layout
	trial.header = "false"
	decoder, lenient := trial.newDecoder(spec), s.dialect
	lenient.trimLeft = true
	var (
		cut format.Cut
		f   fields
		b   vector.Batch
	)
	for row := range mostTitleRows {
		cut.Records = cut.Records[:0]
		if s.Split(&cut, head[at:], 1, last); len(cut.Records) == 0 {
			return
		}
		record, start := cut.Records[0].Value, at
		if at += cut.Used; row == 0 {
			s.firstEnd = at
		}
		if f.cut(&lenient, record, min(len(record)+1, mostFields)) != nil {
			continue
		}
		b.Reset()
		decoder.Decode(cut.Records, &b)
		filled, words := f.tally()
		isData := b.Len == 1 && 2*filled > len(spec.Columns)
		// A header that would be refused may be a title, with the real one still to come.
		s.settled = s.settled || filled > 0 && (b.Len == 1 || s.heading.matched > 0 && s.checkHeading(spec) == nil)
		if h := s.names.read(&f, len(spec.Columns)); s.header != "false" && h.matched > 0 && h.matched >= s.heading.matched {
			s.heading, s.headerStart, s.headerEnd, s.firstName, s.alsoData = h, start, at, string(f.at(0)), isData
			s.padded = h.width > 1 && bytes.Count(record, []byte(s.delimiter+" ")) >= h.width-1
			if h.matched >= min(2, len(spec.Columns)) {
				break
			}
		} else if row == 0 {
			s.nameless = b.Len == 0 && words == len(spec.Columns) && filled == words
			s.titled = b.Len == 0 && f.count() > 1 && filled == 1 && words == 1 && len(f.at(0)) > 0
		}
		if isData {
			s.data, s.paddedData = start, s.isPadded(spec, &f, record)
			break
		}
	}
	s.settled = true
}

// isPadded reports whether a row has a space after each delimiter, even before a
// value that a space cannot be part of.
func (s *survey) isPadded(spec format.Spec, f *fields, record []byte) (padded bool) {
	if f.cut(&s.dialect, record, len(spec.Columns)) != nil {
		return false
	}
	for i := 1; i < f.count(); i++ {
		text := f.at(i)
		if len(f.marks) > 0 && f.marks[i] == quoted || len(text) == 0 {
			continue
		}
		if text[0] != ' ' {
			return false
		}
		padded = padded || !canBeEmpty(spec.Columns[i].Type) && !format.IsBlank(text)
	}
	return padded
}

// tally counts the fields that hold something, and those of them that start with a letter.
func (f *fields) tally() (filled, words int) {
	for i := range f.count() {
		if text := bytes.TrimSpace(f.at(i)); len(text) > 0 {
			if filled++; text[0]|0x20-'a' < 26 || text[0] >= 0x80 {
				words++
			}
		}
	}
	return filled, words
}

// best takes the survey with the best header above any data, or else the one with the earliest data.
func best(surveys []*survey, columns int) *survey {
	chosen := slices.MinFunc(surveys, func(a, b *survey) int { return a.data - b.data })
	data := chosen.data
	for _, s := range surveys {
		if s.headerStart > data {
			s.heading = heading{}
		}
	}
	if s := slices.MaxFunc(surveys, func(a, b *survey) int { return a.heading.matched - b.heading.matched }); s.heading.matched > 0 {
		return s
	}
	if columns == 1 {
		return surveys[0] // Any delimiter that the file does not have would seem to fit.
	}
	return chosen
}

var errNameless = sqlerr.New(sqlerr.BadFileFormat, "the first row looks like a header, but has no column's name; to take the fields in the columns' order, set %s",
	named(ignoreFirstLine))

var errTitle = sqlerr.New(sqlerr.BadFileFormat, "the first row looks like a title, and no header follows it; set %s to the number of lines above the data",
	named(skipRows))

func (s *survey) conclude(spec format.Spec, start int) (*format.Layout, error) {
	l := &s.layout
	result := &format.Layout{
		Splitter: &l.dialect, Start: start, Newline: l.newline,
		Decoder: func(spec format.Spec) (format.Decoder, error) { return l.newDecoder(spec), nil },
	}
	switch h := s.heading; {
	case s.firstEnd == 0:
	case ignoreFirstLine.Get(spec.Options) == "true" && h.matched < len(spec.Columns):
		result.Start = s.firstEnd
	case h.matched > 0:
		if err := s.checkHeading(spec); err != nil {
			return nil, err
		}
		result.Start, l.fieldOf, l.width, l.matched, l.trimLeft = s.headerEnd, h.fieldOf, h.width, h.matched, l.trimLeft || s.padded
		l.sieve.add(s.firstName)
	case s.header == "true":
		return nil, sqlerr.New(sqlerr.BadFileFormat, "%s is set, and no row at its start has the name of a column", named(headerOption)).
			Hint("Name the columns as the header does, or check %s.", named(fieldDelimiter))
	case s.nameless && s.header == "auto":
		result.Start, result.Fault = s.firstEnd, errNameless
	case s.titled:
		result.Start, result.Fault = s.firstEnd, errTitle
	}
	l.trimLeft = l.trimLeft || l.matched == 0 && s.paddedData
	return result, nil
}

func (s *survey) checkHeading(spec format.Spec) error {
	h := s.heading
	if h.twice >= 0 {
		return sqlerr.New(sqlerr.AmbiguousColumn, "its header has two fields for column %q", spec.Columns[h.twice].Name).
			Hint("Rename one, or set %s and declare the columns in the file's order.", named(ignoreFirstLine))
	}
	if h.matched == 1 && len(spec.Columns) > 1 && s.alsoData && s.header == "auto" {
		return sqlerr.New(sqlerr.BadFileFormat, "its first row has the name of one column, and may be a header or data; set %s", named(headerOption))
	}
	for i, c := range spec.Columns {
		if h.fieldOf[i] >= 0 {
			continue
		}
		absent := sqlerr.New(sqlerr.UndefinedColumn, "its header has no field for column %q", c.Name)
		switch why := required(spec, i); {
		case why != "":
			absent.Message += ", which is " + why
			return absent
		case s.missing == "true":
			absent.Message += ", and " + named(failOnMissing) + " is set"
			return absent
		case s.missing == "" && h.unknown != "":
			absent.Message += ", and no column is named " + h.unknown
			return absent.Hint("Name the column as the header does. Or set %s to 'false' to read it as NULL, %s to take the fields in order, "+
				"or %s to 'false' if that row is data.", named(failOnMissing), named(ignoreFirstLine), named(headerOption))
		}
	}
	return nil
}
