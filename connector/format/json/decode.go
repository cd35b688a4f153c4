package json

import (
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/json/scan"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

type decoder struct {
	spec   format.Spec
	states format.Pool[decoding]
}

// decoding is the state of one call of Decode.
type decoding struct {
	scanner *scan.Scanner
	rows    *RowReader
}

func newDecoder(spec format.Spec) (format.Decoder, error) {
	rules, err := newRules(spec)
	if err != nil {
		return nil, err
	}
	d := &decoder{spec: spec}
	d.states.New = func() *decoding {
		return &decoding{scanner: scan.New(spec.Env), rows: rules.rowReader(spec.Columns, spec.Read, spec.Key)}
	}
	return d, nil
}

func (d *decoder) Decode(records []format.Record, b *vector.Batch) {
	state := d.states.Get()
	for _, c := range d.spec.Read {
		state.rows.Into(c, b.AddColumn(d.spec.Columns[c].Type))
	}
	for r := range records {
		if records[r].Value == nil {
			continue
		}
		n, err := state.record(records[r].Value, b.Len)
		if err != nil {
			b.RejectRecord(r, err)
		} else {
			b.AcceptRecord(r, n)
		}
	}
	state.scanner.Shrink()
	d.states.Put(state)
}

// record appends the rows of a record after the first row ones, and counts them.
func (d *decoding) record(text []byte, row int) (n int, err error) {
	s := d.scanner
	i := s.Start(text)
	switch s.Buf[i] {
	case '{':
		n = 1
		i, err = d.rows.Read(s, i, 0, row)
	case '[':
		i, n, err = d.array(i, row)
	default:
		i, err = d.notAnObject(i, 0)
	}
	if syntax := s.Finish(i); syntax != nil {
		return 0, syntax
	}
	return n, err
}

// array reads an array of objects, a row from each.
func (d *decoding) array(i, row int) (end, n int, first error) {
	s := d.scanner
	if i = s.Space(i + 1); s.Buf[i] == ']' {
		return i + 1, 0, nil
	}
	for from, before := i, d.rows.size(); ; i = s.Space(i + 1) {
		switch {
		case first != nil:
			i = s.Skip(i, 1)
		case s.Buf[i] == '{':
			if i, first = d.rows.Read(s, i, 1, row+n); first == nil {
				first = types.CheckGrowth(d.rows.size()-before, i-from)
			}
		default:
			i, first = d.notAnObject(i, 1)
		}
		n++
		if i = s.Space(i); s.Buf[i] == ']' {
			return i + 1, n, first
		}
		if s.Buf[i] != ',' {
			return s.Expected(i, "',' or ']'"), n, first
		}
	}
}

func (d *decoding) notAnObject(i, depth int) (int, error) {
	x, end := d.scanner.Value(i, depth)
	return end, sqlerr.New(sqlerr.InvalidTextRepresentation, "a row must be a JSON object, but this is %s", x.Kind)
}
