package terminal

import (
	"fmt"
	"strings"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// DeadLettersQuery is the query whose result DeadLetters takes.
const DeadLettersQuery = `SELECT job, source, "position", reason, payload FROM asof.dead_letters`

const (
	lettersShown = 5
	payloadShown = 200 // columns
)

// DeadLetters is a result.Writer that counts dead letters and keeps the first few.
type DeadLetters struct {
	Count int64
	first []string
}

// Rows takes rows of DeadLettersQuery.
func (d *DeadLetters) Rows(b *vector.Batch) error {
	d.Count += int64(b.Len)
	for i := 0; i < b.Len && len(d.first) < lettersShown; i++ {
		field := func(c int) string {
			switch v := b.Cols[c]; {
			case v.IsNull(i):
				return ""
			case v.Type.Kind == types.Bytea:
				return Printable(string(v.Bytes(i)))
			default:
				return Printable(string(types.AppendText(nil, v.Type, v.Value(i))))
			}
		}
		payload := field(4)
		if short := clip(payload, payloadShown); short != payload {
			payload = short + "..."
		}
		d.first = append(d.first, fmt.Sprintf("  job %s, %s at %s: %s\n    %s\n", field(0), field(1), field(2), field(3), payload))
	}
	return nil
}

// Columns does nothing: the query settles them.
func (*DeadLetters) Columns([]types.Column) error { return nil }

// Complete does nothing.
func (*DeadLetters) Complete(string) error { return nil }

// Notice does nothing.
func (*DeadLetters) Notice(*sqlerr.Error) {}

// String returns the lines that report the dead letters.
func (d *DeadLetters) String() string {
	text := Count(d.Count, "dead letter") + ":\n" + strings.Join(d.first, "")
	if rest := d.Count - int64(len(d.first)); rest > 0 {
		text += fmt.Sprintf("  and %d more, in asof.dead_letters\n", rest)
	}
	return text
}
