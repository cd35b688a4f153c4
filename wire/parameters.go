package wire

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/sql/sqlerr"
)

// applyParameters runs a SET for each setting in the startup message, those in
// "options" first. One that fails gets a warning: drivers send some, such as
// their time zone, that their users have not asked for.
func (c *conn) applyParameters(ctx context.Context, session Session, parameters map[string]string) {
	warn := func(name, why string) {
		c.out.send(noticeResponse(sqlerr.New(sqlerr.Warning, "connection parameter %q has no effect", name).Hint("%s", why), ""))
	}
	settings, ok := splitOptions(parameters["options"])
	if !ok {
		warn("options", "Write each setting as -c key=value.")
	}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if name != "user" && name != "database" && name != "options" && !strings.HasPrefix(name, "_pq_.") {
			settings = append(settings, [2]string{name, parameters[name]})
		}
	}
	quoted := func(s string) string { return "'" + strings.ReplaceAll(clean(s), "'", "''") + "'" }
	for _, setting := range settings {
		name, value := setting[0], setting[1]
		if slices.ContainsFunc(serverParameters, func(p pgproto3.ParameterStatus) bool {
			return strings.EqualFold(p.Name, name) && strings.EqualFold(p.Value, value)
		}) {
			continue
		}
		if err := session.Execute(ctx, "SET "+quoted(name)+" = "+quoted(value), noticeWriter{out: &c.out}); err != nil {
			warn(name, sqlerr.OneLine(err))
		}
	}
}

var (
	optionWord   = regexp.MustCompile(`(?s)(?:\\.|[^\s\\])+`)
	optionEscape = regexp.MustCompile(`(?s)\\(.)`)
)

// splitOptions reads words of the forms -c key=value, -ckey=value and --key=value. A
// backslash escapes the next character. If a word is of no such form, it returns none.
func splitOptions(options string) (settings [][2]string, ok bool) {
	for words := optionWord.FindAllString(options, -1); len(words) > 0; words = words[1:] {
		word := words[0]
		if word == "-c" && len(words) > 1 {
			words = words[1:]
			word += words[0]
		}
		key, value, assigns := strings.Cut(optionEscape.ReplaceAllString(word, "$1"), "=")
		if !assigns || !strings.HasPrefix(key, "-c") && !strings.HasPrefix(key, "--") {
			return nil, false
		}
		// As in Postgres a hyphen stands for an underscore, but not in asof's own, dotted keys.
		if key = key[2:]; !strings.Contains(key, ".") {
			key = strings.ReplaceAll(key, "-", "_")
		}
		settings = append(settings, [2]string{key, value})
	}
	return settings, true
}

// noticeWriter is the writer of a SET that the client has not sent, and passes on only its notices.
type noticeWriter struct {
	result.Writer // nil, since a SET has no rows
	out           *output
}

func (noticeWriter) Complete(string) error { return nil }

func (w noticeWriter) Notice(notice *sqlerr.Error) { w.out.send(noticeResponse(notice, "")) }
