package wire

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

func (d *dialogue) parse(ctx context.Context, f *fields) error {
	name, text, oids := f.string(), f.string(), f.list(4)
	if err := cmp.Or(f.end("Parse"), checkEncoding(text)); err != nil {
		return err
	}
	d.writer.text = text
	if err := d.session.Prepare(ctx, name, text, oids); err != nil {
		return err
	}
	d.out.send(&pgproto3.ParseComplete{})
	return nil
}

func (d *dialogue) bind(f *fields) error {
	portal, name, formats, values, resultFormats := f.string(), f.string(), f.list(2), f.values(), f.list(2)
	if err := f.end("Bind"); err != nil {
		return err
	}
	statement, err := d.session.Statement(name)
	if err != nil {
		return err
	}
	arguments, err := decodeArguments(statement, formats, values)
	if err != nil {
		return err
	}
	if !statement.Returns {
		resultFormats = nil
	}
	binaries, err := whichBinary(resultFormats, len(statement.Columns), "columns")
	if err != nil {
		return err
	}
	if err := d.session.Bind(portal, name, arguments, binaries); err != nil {
		return err
	}
	d.out.send(&pgproto3.BindComplete{})
	return nil
}

// whichBinary spells out a list of formats, in which one stands for all. It returns nil for none.
func whichBinary(formats []uint32, n int, what string) (binaries []bool, err error) {
	if len(formats) > 1 && len(formats) != n {
		return nil, sqlerr.New(sqlerr.ProtocolViolation, "bind message has %d formats for %d %s", len(formats), n, what)
	}
	for _, format := range formats {
		if format > pgproto3.BinaryFormat {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "unsupported format code: %d", int16(format))
		}
		binaries = append(binaries, format == pgproto3.BinaryFormat)
	}
	if len(binaries) == 1 {
		return slices.Repeat(binaries, n), nil
	}
	return binaries, nil
}

func decodeArguments(statement *result.Statement, formats []uint32, values [][]byte) ([]types.Value, error) {
	if len(values) != len(statement.Parameters) {
		return nil, sqlerr.New(sqlerr.ProtocolViolation, "bind message supplies %d parameters, but the prepared statement requires %d",
			len(values), len(statement.Parameters))
	}
	binaries, err := whichBinary(formats, len(values), "parameters")
	if err != nil {
		return nil, err
	}
	arguments, received, decoded := make([]types.Value, len(values)), 0, 0
	for i, value := range values {
		switch t := statement.Parameters[i]; {
		case value == nil:
			arguments[i] = types.Null
		case len(binaries) > 0 && binaries[i] && statement.OIDs[i] != types.JSONOID:
			arguments[i], err = types.ParseBinary(t, value)
		default:
			arguments[i], err = types.Parse(t, value)
		}
		received, decoded = received+len(value)+4, decoded+len(arguments[i].Bytes)
		if err = cmp.Or(err, types.CheckGrowth(decoded, 8*received)); err != nil {
			return nil, fmt.Errorf("parameter $%d: %w", i+1, err)
		}
	}
	return arguments, nil
}

// target reads the body of Describe or Close.
func target(f *fields, message string) (isStatement bool, name string, err error) {
	kind, name := f.number(1), f.string()
	if err = f.end(message); err == nil && kind != 'S' && kind != 'P' {
		err = sqlerr.New(sqlerr.ProtocolViolation, "invalid %s message subtype %d", message, kind)
	}
	return kind == 'S', name, err
}

func (d *dialogue) describe(f *fields) error {
	isStatement, name, err := target(f, "Describe")
	var p result.Portal
	switch {
	case err != nil:
	case isStatement:
		if p.Statement, err = d.session.Statement(name); err == nil {
			d.out.send(&pgproto3.ParameterDescription{ParameterOIDs: p.OIDs})
		}
	default:
		p, err = d.session.Portal(name)
	}
	switch {
	case err != nil:
	case p.Returns:
		d.out.send(rowDescription(p.Columns, p.Binary))
	default:
		d.out.send(&pgproto3.NoData{})
	}
	return err
}

func (d *dialogue) execute(ctx context.Context, f *fields) error {
	name, limit := f.string(), int32(f.number(4))
	if err := f.end("Execute"); err != nil {
		return err
	}
	portal, err := d.session.Portal(name)
	if err != nil {
		return err
	}
	// A statement that is alone before its Sync commits as it runs, and so never
	// conflicts with another. The client can expect no answer before it sends more.
	next, err := d.in.Peek(1)
	if err != nil {
		return fatalError{err}
	}
	d.writer.text, d.writer.binaries = portal.Text, portal.Binary
	last := next[0] == 'S'
	return d.statement(ctx, func(ctx context.Context) error {
		suspended, err := d.session.Run(ctx, name, int64(limit), last, &d.writer)
		if suspended {
			d.writer.completed = true
			d.out.send(&pgproto3.PortalSuspended{})
		}
		return err
	})
}

func (d *dialogue) close(f *fields) error {
	isStatement, name, err := target(f, "Close")
	switch {
	case err != nil:
		return err
	case isStatement:
		d.session.CloseStatement(name)
	default:
		d.session.ClosePortal(name)
	}
	d.out.send(&pgproto3.CloseComplete{})
	return nil
}
