package terminal

import (
	"fmt"
	"io"
	"strings"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// pageRows is how many rows are held to work out the widths of columns. A
// longer result goes on page by page, and a later page may be wider.
const pageRows = 10000

// Results is a result.Writer that prints each query as psql's aligned table,
// and notices apart from them. Other statements print nothing.
type Results struct {
	Stdout, Stderr io.Writer
	// Source is what the positions in notices refer to.
	Source Source

	columns []types.Column
	widths  []int
	page    [][][]string // by row and column, the lines of a value
	printed int
	inQuery bool
}

// Columns starts a table.
func (r *Results) Columns(columns []types.Column) error {
	r.columns, r.widths = append(r.columns[:0], columns...), make([]int, len(columns))
	r.page, r.printed, r.inQuery = nil, 0, true
	for c := range r.columns {
		r.columns[c].Name = Printable(r.columns[c].Name)
		r.widen(c, r.columns[c].Name)
	}
	return nil
}

func (r *Results) widen(c int, text string) { r.widths[c] = max(r.widths[c], columns(text)) }

// Rows adds to the table. As in psql, NULL is blank.
func (r *Results) Rows(b *vector.Batch) error {
	var text []byte
	for i := range b.Len {
		row := make([][]string, len(b.Cols))
		for c, v := range b.Cols {
			if v.IsNull(i) {
				continue
			}
			text = types.AppendText(text[:0], v.Type, v.Value(i))
			for line := range strings.SplitSeq(string(text), "\n") {
				line = Printable(line)
				row[c] = append(row[c], line)
				r.widen(c, line)
			}
		}
		if r.page = append(r.page, row); len(r.page) == pageRows {
			if err := r.printPage(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Complete ends the table, if there is one.
func (r *Results) Complete(string) error {
	if !r.inQuery {
		return nil
	}
	r.inQuery = false
	if err := r.printPage(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(r.Stdout, "(%s)\n\n", Count(int64(r.printed), "row"))
	return err
}

// Notice prints a notice or a warning.
func (r *Results) Notice(notice *sqlerr.Error) {
	severity := "NOTICE"
	if notice.Code == sqlerr.Warning {
		severity = "WARNING"
	}
	fmt.Fprint(r.Stderr, r.Source.report(severity, notice))
}

// Count writes a number of things, such as "1 row" or "2 rows".
func Count(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (r *Results) printPage() error {
	var out strings.Builder
	cells := make([]string, len(r.columns))
	endLine := func(between string) { out.WriteString(strings.TrimRight(strings.Join(cells, between), " ") + "\n") }
	if r.printed == 0 {
		for c, column := range r.columns {
			cells[c] = r.pad(c, column.Name, (r.widths[c]-columns(column.Name))/2) + " "
		}
		endLine("|")
		for c, width := range r.widths {
			cells[c] = strings.Repeat("-", width+2)
		}
		endLine("+")
	}
	for _, row := range r.page {
		for line, more := 0, true; more; line++ {
			more = false
			for c, lines := range row {
				text, end, left := "", " ", 0
				if line < len(lines) {
					text = lines[line]
				}
				if line+1 < len(lines) {
					end, more = "+", true
				}
				if isNumber(r.columns[c].Type) {
					left = r.widths[c] - columns(text)
				}
				cells[c] = r.pad(c, text, left) + end
			}
			endLine("|")
		}
	}
	r.printed, r.page = r.printed+len(r.page), r.page[:0]
	_, err := io.WriteString(r.Stdout, out.String())
	return err
}

// pad fills column c with text that has the given number of spaces before it.
func (r *Results) pad(c int, text string, left int) string {
	return strings.Repeat(" ", 1+left) + text + strings.Repeat(" ", r.widths[c]-left-columns(text))
}

func isNumber(t types.Type) bool {
	return t.IsInteger() || t.Layout() == types.FloatLayout || t.Kind == types.Decimal || t.Kind == types.Numeric
}
