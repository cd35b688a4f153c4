package sql

import (
	"regexp"
	"strings"

	"github.com/asofdb/asof/sql/sqlerr"
)

// qualifier is what follows an interval: SECOND, DAY TO SECOND(3).
type qualifier struct {
	pos sqlerr.Pos
	// first and last are units in the singular, the same if there is no TO.
	first, last string
	// digits is how many digits of a second are kept.
	digits int
}

const microsecondDigits = 6

var (
	postgresUnits = wordSet("year month day hour minute second")
	flinkUnits    = wordSet("years months days hours minutes seconds week weeks millisecond milliseconds")

	wholeNumber   = regexp.MustCompile(`^[+-]?\d+$`)
	decimalNumber = regexp.MustCompile(`^[+-]?(\d+\.\d*|\.\d+)$`)

	// intervalRanges has each range of units, with the standard's form for its
	// values and a way to write the same value without the range.
	intervalRanges = map[string]struct {
		form    *regexp.Regexp
		rewrite string
	}{
		"year to month":    {regexp.MustCompile(`^([+-]?)(\d+)-(0?\d|1[01])$`), "$1$2 year $1$3 month"},
		"day to hour":      {regexp.MustCompile(`^([+-]?\d+) +([+-]?\d+)$`), "$1 day $2 hour"},
		"day to minute":    {regexp.MustCompile(`^([+-]?\d+) +([+-]?\d+:\d+)$`), "$1 day $2:00"},
		"day to second":    {regexp.MustCompile(`^([+-]?\d+) +([+-]?\d+:\d+:\d+(\.\d+)?)$`), "$1 day $2"},
		"hour to minute":   {regexp.MustCompile(`^([+-]?\d+:\d+)$`), "$1:00"},
		"hour to second":   {regexp.MustCompile(`^([+-]?\d+:\d+:\d+(\.\d+)?)$`), "$1"},
		"minute to second": {regexp.MustCompile(`^([+-]?)(\d+:\d+(\.\d+)?)$`), "${1}00:$2"},
	}
)

// qualifier reads one if it comes next.
func (p *parser) qualifier() (qualifier, bool) {
	word := p.peek(0).syntax()
	if !postgresUnits[word] && !flinkUnits[word] {
		return qualifier{}, false
	}
	if flinkUnits[word] && p.couldBeAlias() {
		fail(p.unexpected("Postgres reads this word as an alias, and Flink as a unit. Put the unit in the string, or write AS before the alias."))
	}
	q := qualifier{pos: p.next().pos(), first: strings.TrimSuffix(word, "s"), digits: microsecondDigits}
	q.last = q.first
	if q.first != "second" && p.at("(") {
		// Flink needs this to allow more than two digits, which Postgres always does.
		p.modifier("precision of an interval's first field", 1, 10)
	}
	if p.accept("to") {
		q.last = p.peek(0).syntax()
		if _, ok := intervalRanges[q.first+" to "+q.last]; !ok {
			fail(p.expected("a smaller unit, as in YEAR TO MONTH or DAY TO SECOND"))
		}
		p.next()
	}
	if q.last == "second" && p.at("(") {
		q.digits = p.modifier("precision for type interval", 0, 9)
	}
	return q, true
}

// intervalType reads what follows INTERVAL in a type. A types.Type has no
// fields, so it takes only the qualifiers that change no value.
func (p *parser) intervalType() {
	pos, exact := p.pos(), true
	if p.at("(") {
		exact = p.modifier("precision for type interval", 0, 9) >= microsecondDigits
	} else if q, ok := p.qualifier(); ok {
		exact = q.last == "second" && q.first != "minute" && q.digits >= microsecondDigits
	}
	if !exact {
		fail(notSupported(pos, "an interval type that rounds its values", "Use INTERVAL without fields or a precision."))
	}
}

// apply returns a text that means, without the qualifier, what value means with
// it. It refuses a value that Postgres might cut down to fit the qualifier.
func (q qualifier) apply(value string) string {
	value = strings.TrimSpace(value)
	_, fraction, _ := strings.Cut(value, ".")
	r, isRange := intervalRanges[q.first+" to "+q.last]
	switch {
	case q.digits < microsecondDigits && len(strings.TrimRight(fraction, "0")) > q.digits:
	case wholeNumber.MatchString(value), q.last == "second" && decimalNumber.MatchString(value):
		return value + " " + q.last
	case isRange && r.form.MatchString(value):
		return r.form.ReplaceAllString(value, r.rewrite)
	}
	fail(notSupported(q.pos, "this interval value with this qualifier", "Put the units in the string, as in INTERVAL '1 day 12 hours'."))
	return ""
}
