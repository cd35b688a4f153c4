// Package terminal presents results, errors and progress to a person.
package terminal

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/asofdb/asof/engine"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Source is a script and the name of its file.
type Source struct{ Name, Text string }

// ReadSource reads a script, less any byte order mark.
func ReadSource(path string) (Source, error) {
	text, err := os.ReadFile(path)
	return Source{Name: path, Text: strings.TrimPrefix(string(text), "\uFEFF")}, err
}

// CheckEncoding returns an error that points at the first byte that is not UTF-8, or is zero.
func (s Source) CheckEncoding() error {
	for at := 0; at < len(s.Text); {
		r, width := utf8.DecodeRuneInString(s.Text[at:])
		if r == 0 || r == utf8.RuneError && width == 1 {
			return s.Locate(sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, s.Text[at]).
				At(sqlerr.Pos(at + 1)).Hint("Save the script as UTF-8."))
		}
		at += width
	}
	return nil
}

// located is an error whose position is in a known source.
type located struct {
	error
	source Source
}

func (e located) Unwrap() error { return e.error }

// Locate marks the position in err, if there is one, as being in s. It passes nil through.
func (s Source) Locate(err error) error {
	if err == nil {
		return nil
	}
	return located{err, s}
}

// Error returns the lines that report err. If err went through Source.Locate
// they show its place.
func Error(err error) string {
	if !errors.As(err, new(*sqlerr.Error)) {
		return fmt.Sprintf("ERROR: %v\n", err)
	}
	var in located
	errors.As(err, &in)
	return in.source.report("ERROR", sqlerr.From(err))
}

func (s Source) report(severity string, e *sqlerr.Error) string {
	text := severity + ": " + e.Message
	if severity == "ERROR" {
		text += fmt.Sprintf(" (SQLSTATE %s)", e.Code)
	}
	text += "\n"
	if offset := int(e.Pos) - 1; s.Name != "" && offset >= 0 && offset <= len(s.Text) {
		place, excerpt := s.pointAt(offset)
		text = place + ": " + text + excerpt
	}
	if e.HintText != "" {
		text += "HINT: " + e.HintText + "\n"
	}
	return text
}

// pointAt returns file:line:column, and that line, less any secret, with a caret under it.
func (s Source) pointAt(offset int) (place, excerpt string) {
	const reach = 80 // characters shown on each side
	// An error at the end of the input belongs after the last thing written.
	offset = min(offset, len(strings.TrimRight(s.Text, " \t\r\n")))
	before, _ := lineAround(s.Text, offset)
	place = fmt.Sprintf("%s:%d:%d", s.Name, strings.Count(s.Text[:offset], "\n")+1, len(before)+1)
	before, after := lineAround(engine.MaskScript(s.Text, offset))
	if len(before) > reach {
		before = append([]rune("..."), before[len(before)-reach:]...)
	}
	if len(after) > reach {
		after = append(after[:reach], []rune("...")...)
	}
	left := Printable(string(before))
	return place, fmt.Sprintf("    %s%s\n    %s^\n", left, Printable(string(after)), strings.Repeat(" ", columns(left)))
}

// lineAround returns the two parts into which an offset cuts its line.
func lineAround(text string, offset int) (before, after []rune) {
	rest, _, _ := strings.Cut(text[offset:], "\n")
	return []rune(text[strings.LastIndexByte(text[:offset], '\n')+1 : offset]), []rune(strings.TrimSuffix(rest, "\r"))
}
