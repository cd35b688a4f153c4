package file

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/formattest"
)

// FuzzObjects checks the splitter's contract on any text, and its records against
// encoding/json on an array of objects.
func FuzzObjects(f *testing.F) {
	for _, text := range []string{`[{"a":"}\"\\"},{"b":[{},[{}]]}]`, "[\n {\"a\":\n {}},\n {}\n]", "{}{}\n{\n", "x\n{}]", "[{},", "[ ]"} {
		f.Add([]byte(text), uint8(3))
	}
	f.Fuzz(func(t *testing.T, text []byte, window uint8) {
		records := formattest.Split(t, objects{newline: '\n', indent: 1}, text, int(window))
		var elements []json.RawMessage
		if json.Unmarshal(text, &elements) != nil || elements == nil {
			return
		}
		for _, element := range elements {
			if element[0] != '{' {
				return
			}
		}
		require.Len(t, records, len(elements))
		for i, element := range elements {
			require.Equal(t, string(element), records[i])
		}
	})
}

func FuzzLines(f *testing.F) {
	f.Add([]byte("a\r\n\n \nb"), uint8(1))
	f.Fuzz(func(t *testing.T, text []byte, window uint8) {
		var want []string
		for line := range bytes.Lines(text) {
			want = append(want, string(bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))))
		}
		require.Equal(t, want, formattest.Split(t, format.Lines{Newline: '\n', KeepBlank: true}, text, int(window)))
	})
}
