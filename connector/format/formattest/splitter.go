package formattest

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector/format"
)

// Split returns the records of text. It checks that they are the same when text
// comes window bytes at a time, and that Skip then ends where it does at once.
func Split(t *testing.T, s format.Splitter, text []byte, window int) []string {
	window = max(window, 1)
	split := func(step, most int) (records []string) {
		for used, end, lines := 0, min(step, len(text)), 0; used < len(text); {
			var cut format.Cut
			s.Split(&cut, text[used:end], most, end == len(text))
			require.True(t, cut.Used > 0 || end < len(text), "the last text is not used")
			require.LessOrEqual(t, len(cut.Records), most)
			for _, r := range cut.Records {
				records = append(records, string(r.Value))
			}
			used, end, lines = used+cut.Used, min(end+step, len(text)), lines+cut.Lines
			require.Equal(t, bytes.Count(text[:used], []byte("\n")), lines)
		}
		return records
	}
	records := split(len(text), 1000)
	require.Equal(t, records, split(window, 1))

	want, wantState := s.Skip(text, 0)
	used, state := s.Skip(text[:min(want, max(window, len(text)-len(bytes.TrimLeft(text, " \t\r\n[],"))+1))], 0)
	for n := 0; state != 0 && used < len(text); used += n {
		n, state = s.Skip(text[used:min(used+window, len(text))], state)
	}
	require.Equal(t, want, used)
	require.Equal(t, wantState, state)
	return records
}
