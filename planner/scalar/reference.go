package scalar

import (
	"fmt"
	"slices"
	"strings"
)

// entry is a line of the reference page, with the overloads that it describes.
type entry struct {
	usage, gives string
	rows         []*Function
}

func describe(usage, gives string, rows ...*Function) entry { return entry{usage, gives, rows} }

// syntax describes a form that the binder knows by itself.
func syntax(usage, gives string) entry { return entry{usage: usage, gives: gives} }

// family is a section of the reference page.
type family struct {
	title   string
	entries []entry
	// notes follows the section's table.
	notes string
}

const referenceHead = `# Functions and operators

<!-- Made from the tables in planner/scalar by: go test ./planner/scalar -run Reference -rewrite -->

Values, result types, column names and SQLSTATEs are those of Postgres 15, with the C collation in UTC. A NULL argument
gives NULL unless a line says otherwise. [Types](types.md) has the types, their casts, and the general differences from
Postgres and Flink.

A volatile function reads the clock or draws a random value. A job or a materialized view can use one only on rows that
never change (0A000 otherwise), since a delete must repeat the row that it takes back. Rows that are read again after
a restart get new values.
`

// Reference returns the page docs/functions.md.
func Reference() string {
	var b strings.Builder
	b.WriteString(referenceHead)
	escape := strings.NewReplacer("|", `\|`).Replace
	for _, f := range families {
		fmt.Fprintf(&b, "\n## %s\n\n| Written | Type | Gives |\n|---|---|---|\n", f.title)
		for _, e := range f.entries {
			fmt.Fprintf(&b, "| `%s` | %s | %s |\n", escape(e.usage), e.resultTypes(), escape(e.gives))
		}
		if f.notes != "" {
			b.WriteString("\n" + f.notes + "\n")
		}
	}
	return b.String()
}

func (e entry) resultTypes() string {
	var names []string
	for _, f := range e.rows {
		name := shortNames[f.Returns]
		if name == "" {
			name = paramName(f.Returns)
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) > 3 {
		return "varies"
	}
	return strings.Join(names, ", ")
}
