package sqlerr

import "strings"

// Suggest returns a copy of e whose hint offers the candidate nearest to the
// name that the user wrote. With none near enough, it lists a short set of
// candidates whole, and otherwise returns e as it is.
func (e *Error) Suggest(name string, candidates []string) *Error {
	if best, ok := Nearest(name, candidates); ok {
		return e.Hint("Perhaps you meant %q.", best)
	}
	if n := len(candidates); n > 0 && n <= 12 && e.HintText == "" {
		return e.Hint("The choices are: %s.", strings.Join(candidates, ", "))
	}
	return e
}

// Nearest returns the candidate that takes the fewest edits to reach from
// name, if few enough that name could be a slip for it.
func Nearest(name string, candidates []string) (string, bool) {
	const longest = 256
	if len(name) > longest {
		return "", false
	}
	best, least := "", len(name)/3+2
	for _, c := range candidates {
		if d := distance(strings.ToLower(name), strings.ToLower(c)); d < least && d < len(name) {
			best, least = c, d
		}
	}
	return best, best != ""
}

func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
