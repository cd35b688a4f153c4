package config

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var rewrite = flag.Bool("rewrite", false, "write docs/settings.md afresh")

const referenceHead = `# Settings

<!-- Generated from the table in config/ by: go test ./config -rewrite -->

A setting takes its value from the last of these that gives one:

1. its default;
2. the YAML file given to ´--config´, with nested or dotted keys;
3. ´--set key=value´;
4. ´SET key = value´ or ´SET 'key' = 'value'´, for the jobs and queries that the connection starts next.

´SHOW key´ and ´SHOW ALL´ print values, and ´RESET key´ goes back to the server's. An unknown key is an error.

A duration is a whole number and one of ´ms´, ´s´, ´min´, ´h´ or ´d´; a bare number is milliseconds. A size is a
whole number and one of ´B´, ´KB´, ´MB´, ´GB´ or ´TB´, in powers of 1024; a bare number is bytes.
A boolean is ´true´ or ´false´ (or ´on´, ´off´, ´yes´, ´no´, ´1´, ´0´). A secret that is set is shown as ´********´.
`

func reference() string {
	var b strings.Builder
	b.WriteString(referenceHead)
	section := func(title, note string, in func(reach) bool) {
		fmt.Fprintf(&b, "\n## %s\n\n%s\n\n| Key | Default | Values | Meaning |\n|---|---|---|---|\n", title, note)
		for _, row := range table {
			if !in(row.reach) {
				continue
			}
			value := "empty"
			if text := cmp.Or(row.defaultText, row.format(row.defaultValue)); text != "" {
				value = "´" + text + "´"
			}
			fmt.Fprintf(&b, "| ´%s´ | %s | %s | %s |\n", row.name, value, row.allowed, row.description)
		}
	}
	section("Jobs and queries", "A job keeps, across restarts, the values that its connection had ´SET´.",
		func(r reach) bool { return r == job })
	section("New jobs", "These apply once, as a job is created. After that the job restarts from its own checkpoints.",
		func(r reach) bool { return r == newJob })
	section("The process", "These are set at startup. ´SET´ refuses them.",
		func(r reach) bool { return r == process })
	section("Postgres clients", "These let drivers connect. None changes a result, and those that describe the server, such as ´server_version´, can only be shown.",
		func(r reach) bool { return r == client || r == fixed })

	b.WriteString("\n## Flink's other names\n\nThese work, with a notice.\n\n| Flink's name | Key |\n|---|---|\n")
	for _, row := range table {
		for _, alias := range row.aliases() {
			fmt.Fprintf(&b, "| ´%s´ | ´%s´ |\n", alias, row.name)
		}
	}
	b.WriteString("\n## Flink's keys that do nothing\n\nThese are accepted, with a notice. " +
		"A runtime mode other than ´streaming´ or a zone other than UTC is an error.\n\n| Key | Why |\n|---|---|\n")
	for _, inert := range inertKeys {
		fmt.Fprintf(&b, "| ´%s´ | %s |\n", inert.pattern, inert.why)
	}
	return strings.ReplaceAll(b.String(), "´", "`")
}

func TestTheReferencePageIsCurrent(t *testing.T) {
	const path = "../docs/settings.md"
	if *rewrite {
		require.NoError(t, os.WriteFile(path, []byte(reference()), 0o644))
	}
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, reference(), string(page), "run: go test ./config -rewrite")
}
