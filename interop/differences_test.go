//go:build interop

package interop

import (
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/interop/querygen"
)

// A difference is a way in which asof is known to answer otherwise than Postgres.
type difference struct {
	name string
	// page, under docs, has the words.
	page, words string
	explains    func(query string, ours, theirs answer) bool
}

var differences = []difference{
	{"years", "types.md", "A date outside the years 1 to 9999", func(_ string, ours, theirs answer) bool {
		return ours.code == "22008" && theirs.shows(farDate)
	}},
	{"NaN", "types.md", "`numeric(p,s)` cannot hold `NaN`", func(query string, ours, theirs answer) bool {
		return ours.code != "" && strings.Contains(query, "numeric(") && theirs.shows(notANumber)
	}},
	{"last digit", "functions.md", "may differ from Postgres's, which depends on its C library", func(query string, ours, theirs answer) bool {
		return slices.ContainsFunc(querygen.Approximate, func(name string) bool { return strings.Contains(query, name) }) &&
			ours.code == "" && slices.Equal(ours.columns, theirs.columns) && strings.HasSuffix(ours.columns[0], ":701") &&
			slices.EqualFunc(slices.Concat(ours.rows...), slices.Concat(theirs.rows...), nearlyEqual)
	}},
	{"two faults", "types.md", "Where a call has two bad arguments, either may be the one reported", func(_ string, ours, theirs answer) bool {
		return ours.code == "2201B" && theirs.code == "22023"
	}},
	{"bare literal", "types.md", "A bare literal may be taken where Postgres, which has more types, cannot choose", func(_ string, _, theirs answer) bool {
		return (theirs.code == "42725" || theirs.code == "42804") && strings.Contains(theirs.message, "unknown")
	}},
	{"jsonb to array", "types.md", "`jsonb` also casts to an array", func(_ string, _, theirs answer) bool {
		return theirs.code == "42846" && strings.HasPrefix(theirs.message, "cannot cast type jsonb to ") && strings.HasSuffix(theirs.message, "[]")
	}},
	{"ragged array", "types.md", "Its inner arrays may differ in length", func(_ string, ours, theirs answer) bool {
		return ours.code == "" && strings.HasPrefix(theirs.message, "cannot accumulate ")
	}},
	{"short date", "types.md", "two-digit years", func(_ string, ours, theirs answer) bool {
		return ours.code == "22007" && theirs.code == "22008" && strings.HasSuffix(ours.message, `" 42 "`)
	}},
	{"numeric gcd", "functions.md", "least common multiple of integers", func(_ string, ours, _ answer) bool {
		return ours.code == "42883" && numericDivisor.MatchString(ours.message)
	}},
	{"loose text", "types.md", "Postgres finds an interval in `'[1]'` and a zone in `'45 minutes'`", func(_ string, ours, theirs answer) bool {
		return (theirs.code == "" || theirs.code == "22015") && looseText.MatchString(ours.message)
	}},
	{"buckets", "functions.md", "It stays right where Postgres 15 rounds or overflows", func(query string, ours, theirs answer) bool {
		return strings.HasPrefix(query, "SELECT width_bucket(") && hugeOperand.MatchString(query) && ours.code == "" && theirs.code == ""
	}},
	{"number template", "functions.md", "A template for numbers has", refusal("in the template of a number is not supported")},
	{"row count", "queries.md", "Take a literal, and to count rows an integer", refusal("must be an integer constant")},
	{"row subquery", "queries.md", "comparing a row with a subquery", refusal("comparing a row with a subquery")},
	{"set in GROUP BY", "queries.md", "a set-returning function in `GROUP BY`", refusal("set-returning functions are not allowed in GROUP BY")},
}

var (
	farDate        = regexp.MustCompile(`^\d{5,}-\d\d-|^\d{4}-.* BC$|^-?infinity$`)
	notANumber     = regexp.MustCompile(`^NaN$`)
	hugeOperand    = regexp.MustCompile(`_e\b|\de\d|9{18}`)
	numericDivisor = regexp.MustCompile(`^function (gcd|lcm)\(.*numeric`)
	looseText      = regexp.MustCompile(`interval: "(\[1\]|\d{4}-\d\d-\d\d.*)"|time zone "[^"]*(minutes|hours|month)"`)
)

// refusal explains that asof says, in these words, that it lacks a feature.
func refusal(words string) func(string, answer, answer) bool {
	return func(_ string, ours, _ answer) bool {
		return ours.code == "0A000" && strings.Contains(ours.message, words)
	}
}

func (a answer) shows(cell *regexp.Regexp) bool {
	return slices.ContainsFunc(slices.Concat(a.rows...), cell.MatchString)
}

func nearlyEqual(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return a == b || errX == nil && errY == nil && math.Abs(x-y) <= 1e-15*math.Abs(y)
}

// excuseFor returns the name of the difference that explains two answers, if one does.
func excuseFor(query string, ours, theirs answer) string {
	for _, d := range differences {
		if d.explains(query, ours, theirs) {
			return d.name
		}
	}
	return ""
}

func TestKnownDifferencesAreInTheDocs(t *testing.T) {
	for _, d := range differences {
		page, err := os.ReadFile("../docs/" + d.page)
		require.NoError(t, err)
		assert.True(t, strings.Contains(strings.Join(strings.Fields(string(page)), " "), d.words), "%s lacks %q", d.page, d.words)
	}
}
