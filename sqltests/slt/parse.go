package slt

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// syntax is the shape of one directive.
type syntax struct {
	header   func(r *record, args []string) error
	body     bool // lines must follow the header
	expected bool // a "----" block may end the record
}

var directives = map[string]syntax{
	"statement":  {header: statementHeader, body: true, expected: true},
	"query":      {header: queryHeader, body: true, expected: true},
	"connection": {header: targetWith()},
	"control":    {header: controlHeader},
	"include":    {header: targetWith()},
	"halt":       {header: bareHeader},
	"restart":    {header: bareHeader},
	"notice":     {header: noticeHeader},
	"topic":      {header: topicHeader},
	"produce":    {header: targetWith("partition", "keyed", "timestamp", "header", "schema", "key-schema"), body: true},
	"consume":    {header: targetWith("partition", "keyed", "headers", "hex", "avro", "sort", "retry"), expected: true},
	"schema":     {header: targetWith("id"), body: true},
	"write":      {header: targetWith(), body: true},
	"files":      {header: targetWith("sort", "retry"), expected: true},
}

// parse reads the lines of a file. Errors start with the file's name and the line.
func parse(name string, lines []string) ([]*record, error) {
	var records []*record
	for at := 0; at < len(lines); {
		words := strings.Fields(lines[at])
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			at++
			continue
		}
		r := &record{directive: words[0], line: at + 1, count: -1, partition: -1, attempts: 1}
		if err := r.parse(words[1:], lines); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, r.line, err)
		}
		records, at = append(records, r), r.to
	}
	return records, nil
}

func (r *record) parse(args, lines []string) error {
	syntax, ok := directives[r.directive]
	if !ok {
		return fmt.Errorf("unknown directive %q", r.directive)
	}
	if err := syntax.header(r, args); err != nil {
		return fmt.Errorf("%s: %w", r.directive, err)
	}
	blank := func(at int) bool { return at >= len(lines) || strings.TrimSpace(lines[at]) == "" }
	at := r.line
	for syntax.body && !blank(at) && lines[at] != separator {
		r.body = append(r.body, lines[at])
		at++
	}
	if syntax.body && len(r.body) == 0 {
		return fmt.Errorf("%s needs at least one line under it", r.directive)
	}
	r.from, r.to = at, at
	if blank(at) || lines[at] != separator {
		return nil
	}
	if !syntax.expected || r.directive == "statement" && r.failure == nil {
		return fmt.Errorf("this %s takes no %s block", r.directive, separator)
	}
	// An error's text may hold a blank line, so it takes two to end it.
	for at++; !blank(at) || r.failure != nil && !blank(at+1); at++ {
		r.expected = append(r.expected, lines[at])
	}
	r.to = at
	if r.failure != nil && r.failure.pattern != nil {
		return errors.New("an error has either a pattern or a text, not both")
	}
	return nil
}

func statementHeader(r *record, args []string) (err error) {
	switch {
	case len(args) >= 1 && args[0] == "ok":
		return r.options(args[1:], "retry")
	case len(args) >= 1 && args[0] == "error":
		return r.errorHeader(args[1:])
	case len(args) >= 2 && args[0] == "count":
		if r.count, err = number(args[1], 0); err != nil {
			return err
		}
		return r.options(args[2:], "retry")
	}
	return errors.New("want ok, count N or error")
}

var (
	columnTypes = regexp.MustCompile(`^[A-Z?]+$`)
	sqlState    = regexp.MustCompile(`^\([0-9A-Z]{5}\)$`)
)

func queryHeader(r *record, args []string) error {
	switch {
	case len(args) > 0 && args[0] == "error":
		return r.errorHeader(args[1:])
	case len(args) > 0 && columnTypes.MatchString(args[0]):
		r.columns = len(args[0])
		return r.options(args[1:], "sort", "retry")
	}
	return errors.New("want error, or a capital letter for each column")
}

// errorHeader reads [(SQLSTATE)], and then a retry clause or a pattern.
func (r *record) errorHeader(args []string) (err error) {
	r.failure = new(failure)
	if len(args) > 0 && sqlState.MatchString(args[0]) {
		r.failure.code, args = strings.Trim(args[0], "()"), args[1:]
	}
	if len(args) == 0 || len(args) == 4 && args[0] == "retry" && args[2] == "backoff" {
		return r.options(args, "retry")
	}
	r.failure.pattern, err = regexp.Compile(strings.Join(args, " "))
	return err
}

func controlHeader(r *record, args []string) error {
	if len(args) == 2 {
		r.target, r.value = args[0], args[1]
		if r.target == "substitution" && (r.value == "on" || r.value == "off") || r.target == "sortmode" && isSortMode(r.value) {
			return nil
		}
	}
	return errors.New("want substitution on|off, or sortmode nosort|rowsort|valuesort")
}

func bareHeader(r *record, args []string) error { return r.options(args) }

func noticeHeader(r *record, args []string) (err error) {
	if len(args) == 0 {
		return errors.New("want a pattern")
	}
	r.pattern, err = regexp.Compile(strings.Join(args, " "))
	return err
}

func topicHeader(r *record, args []string) (err error) {
	if len(args) != 2 {
		return errors.New("want a name and a number of partitions")
	}
	r.target = args[0]
	r.count, err = number(args[1], 1)
	return err
}

// targetWith reads a name, and then any of the allowed options.
func targetWith(allowed ...string) func(*record, []string) error {
	return func(r *record, args []string) error {
		if len(args) == 0 {
			return errors.New("want a name")
		}
		r.target = args[0]
		return r.options(args[1:], allowed...)
	}
}

func (r *record) options(args []string, allowed ...string) (err error) {
	for ; len(args) > 0 && err == nil; args = args[1:] {
		name, value, hasValue := strings.Cut(args[0], "=")
		if isSortMode(args[0]) {
			name = "sort"
		}
		var n int64
		switch ok := slices.Contains(allowed, name); {
		case ok && isSortMode(args[0]):
			r.sort = sortMode(args[0])
		case ok && name == "keyed" && !hasValue:
			r.keyed = true
		case ok && name == "headers" && !hasValue:
			r.showHeaders = true
		case ok && name == "hex" && !hasValue:
			r.hex = true
		case ok && name == "avro" && !hasValue:
			r.avro = true
		case ok && name == "header":
			r.headers = append(r.headers, value)
		case ok && (name == "schema" || name == "id"):
			n, err = number(value, 1)
			r.schemaID = int(n)
		case ok && name == "key-schema":
			n, err = number(value, 1)
			r.keySchemaID = int(n)
		case ok && name == "partition":
			n, err = number(value, 0)
			r.partition = int32(n)
		case ok && name == "timestamp":
			r.timestamp, err = time.Parse(time.RFC3339Nano, value)
		case ok && name == "retry":
			if len(args) < 4 || args[2] != "backoff" {
				return errors.New("want retry N backoff DURATION")
			}
			if n, err = number(args[1], 1); err == nil {
				r.attempts = int(n)
				r.backoff, err = time.ParseDuration(args[3])
			}
			args = args[3:]
		default:
			return fmt.Errorf("unexpected %q", args[0])
		}
	}
	return err
}

func number(text string, least int64) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < least {
		return 0, fmt.Errorf("%q is not a whole number of at least %d", text, least)
	}
	return n, nil
}
