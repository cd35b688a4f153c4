package copydata

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Decoder reads rows.
type Decoder struct {
	Format
	columns             []types.Column
	neverNull, alsoNull []bool
	maxRow              int

	in *bufio.Reader
	// line counts the rows so far, with a header. column is the one being read, or -1.
	line, column int
	// data holds the fields of a row, without quotes or escapes.
	data   []byte
	fields []field
	raw    []byte
}

type field struct {
	start, end int
	null       bool
}

// NewDecoder returns a decoder of rows of at most maxRow bytes, which needs Open.
func NewDecoder(f Format, columns []types.Column, maxRow int) (*Decoder, error) {
	neverNull, err := marked(columns, f.forceNotNull)
	alsoNull, other := marked(columns, f.forceNull)
	return &Decoder{Format: f, columns: columns, neverNull: neverNull, alsoNull: alsoNull, maxRow: maxRow, column: -1}, cmp.Or(err, other)
}

// Open gives the decoder its input.
func (d *Decoder) Open(in io.Reader) { d.in = bufio.NewReaderSize(in, 64<<10) }

// Place says where the last call of Next was reading.
func (d *Decoder) Place() string {
	if d.column < 0 {
		return fmt.Sprint("line ", d.line)
	}
	return fmt.Sprint("line ", d.line, ", column ", d.columns[d.column].Name)
}

// Next fills values with a row. It returns io.EOF once the input has ended, after the last.
func (d *Decoder) Next(values []types.Value) error {
	if d.line == 0 && d.header {
		if err := d.skipHeader(); err != nil {
			return err
		}
	}
	if err := d.split(); err != nil {
		return err
	}
	if n := len(d.fields); n < len(d.columns) {
		return malformed("missing data for column %q", d.columns[n].Name)
	}
	parse := types.Parse
	if d.Binary {
		parse = types.ParseBinary
	}
	for i, f := range d.fields {
		if values[i] = types.Null; f.null {
			continue
		}
		var err error
		if values[i], err = parse(d.columns[i].Type, d.data[f.start:f.end]); err != nil {
			d.column = i
			return err
		}
	}
	return nil
}

func (d *Decoder) skipHeader() error {
	if !d.matchHeader {
		d.line++
		return d.readLine()
	}
	if err := d.split(); err != nil {
		return err
	}
	for i, c := range d.columns {
		if i == len(d.fields) || string(d.data[d.fields[i].start:d.fields[i].end]) != c.Name {
			return malformed("field %d of the header is not %q", i+1, c.Name)
		}
	}
	return nil
}

// split reads the fields of a row, which are no more than the columns.
func (d *Decoder) split() error {
	d.line++
	d.data, d.fields = d.data[:0], d.fields[:0]
	if d.Binary {
		return d.splitBinary()
	}
	if err := d.readLine(); err != nil {
		return err
	}
	take := d.takeText
	if d.csv {
		take = d.takeCSV
	}
	for rest := d.raw; ; rest = rest[1:] {
		if len(d.fields) == len(d.columns) {
			return malformed("extra data after last expected column")
		}
		if rest = take(rest); len(rest) == 0 {
			return nil
		}
	}
}

// finish is called at the marker that ends the data. Postgres would drop what follows it.
func (d *Decoder) finish() error {
	for {
		c, err := d.in.ReadByte()
		if err != nil {
			return err
		}
		if d.Binary || c != '\n' && c != '\r' {
			return malformed("there is more data after the end-of-copy marker")
		}
	}
}

func malformed(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.BadFileFormat, format, args...)
}

func (d *Decoder) tooLong() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "the row is longer than %s (%s)", config.FormatSize(int64(d.maxRow)), config.RecordSize.Name()).
		Hint("Look for a quote that is not closed, or start asof with a higher limit.")
}

func isEnd(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }
