package file

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/sql/sqlerr"
)

// jsonFraming is the framing of every format whose records are JSON objects.
// If their fields are a table's columns, it is given those.
func jsonFraming(columns []connector.Column) *format.Framing {
	return &format.Framing{Suffix: "\n", Inspect: func(head []byte, last bool) (*format.Layout, error) {
		newline, _ := format.NewlineOf(head, 0)
		lines := &format.Layout{Splitter: format.Lines{Newline: newline}, Newline: newline, Whole: isObject}
		found := firstValue.FindSubmatchIndex(head)
		if found == nil {
			if last {
				return lines, nil
			}
			return nil, nil
		}
		start := found[2]
		first := start + max(bytes.IndexByte(head[start:found[3]], '{'), 0)
		spread := objects{newline: newline, indent: first - bytes.LastIndexByte(head[:first], newline) - 1}
		oneToALine, known := spread.areLines(head[start:])
		field, sure := wrapperField(head[start:], columns)
		if (!known || !sure) && !last {
			return nil, nil
		}
		if field != "" {
			return nil, sqlerr.New(sqlerr.BadFileFormat, "its rows are inside the field %q of one JSON object", field).
				Hint("Take them out with jq -c '.[%q][]', or declare that field as a column of type ARRAY<ROW<...>>.", field)
		}
		if oneToALine {
			return lines, nil
		}
		return &format.Layout{Splitter: spread, Newline: newline}, nil
	}}
}

// firstValue finds the first line that starts an object or an array of them.
var firstValue = regexp.MustCompile(`(?:^|[\r\n])[ \t]*(\{|\[\s*[{\]])`)

func isObject(text []byte) bool {
	return bytes.HasSuffix(bytes.TrimRight(text, jsonSpace), []byte("}")) && json.Valid(text)
}

// areLines reports whether text, which starts with a value, has one on each line.
// Such text is split faster, and a damaged record in it never takes another along.
func (o objects) areLines(text []byte) (lines, known bool) {
	if text[0] == '[' {
		return false, true
	}
	line, rest, whole := bytes.Cut(text, []byte{o.newline})
	var s objectScanner
	switch end := s.scan(o, line); {
	case s.phase == between:
		after := bytes.TrimLeft(line[end:], jsonSpace)
		return whole && (len(after) == 0 || after[0] != '{' && after[0] != ','), true
	case !whole:
		return true, false
	case s.phase != inObject:
		return true, true
	}
	// The first line leaves an object open. It is damaged if the next starts another.
	rest = bytes.TrimLeft(rest, "\r\n")
	return len(rest) == 0 || rest[0] == '{', len(rest) > 0
}

// wrapperField returns the field that holds the rows, if text starts with an
// object that has none of the columns itself, as the answer of a web API does.
// It is not sure if text ends first.
func wrapperField(text []byte, columns []connector.Column) (field string, sure bool) {
	isColumn := func(key string) bool {
		return slices.ContainsFunc(columns, func(c connector.Column) bool { return strings.EqualFold(c.Name, key) })
	}
	if len(columns) == 0 || text[0] != '{' {
		return "", true
	}
	// path has the open brackets, and key the last string read just inside the first.
	var path []byte
	var key string
	for d := json.NewDecoder(bytes.NewReader(text)); len(path) < 100; {
		token, err := d.Token()
		if err != nil {
			return field, !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF)
		}
		switch token := token.(type) {
		case json.Delim:
			if token == '{' || token == '[' {
				path = append(path, byte(token))
			} else if path = path[:len(path)-1]; len(path) == 0 {
				return field, true
			}
		case string:
			if !bytes.HasPrefix(bytes.TrimLeft(text[d.InputOffset():], jsonSpace), []byte(":")) {
				continue
			}
			if len(path) == 1 {
				if key = token; isColumn(key) {
					return "", true
				}
			} else if string(path) == "{[{" && field == "" && isColumn(token) {
				field = key
			}
		}
	}
	return field, true
}
