// Package print is the connector 'print', which writes a line for each change
// to standard output, at once. After a restart it may repeat lines.
package print

import (
	"context"
	"io"
	"strconv"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/blackhole"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// Connector is the connector 'print'.
var Connector = connector.Connector{
	Name: "print",
	Check: func(t connector.Table, _ connector.Env) ([]string, error) {
		if err := blackhole.RefuseMetadata("print", t); err != nil {
			return nil, err
		}
		return t.Options.Check(options)
	},
	Sink: func(t connector.Table, env connector.Env) (connector.Sink, error) {
		s := &sink{out: env.Stdout}
		if name := identifier.Get(t.Options); name != "" {
			s.prefix = name + "> "
		}
		return s, nil
	},
}

var (
	identifier = connector.Option{Key: "print-identifier"}

	options = []connector.Option{
		identifier,
		{Key: "standard-error", Values: connector.Booleans, NoEffect: "rows always go to standard output"},
		{Key: "sink.parallelism", NoEffect: "rows are printed in order, by one writer"},
	}
)

var marks = [...]string{
	vector.Insert: "+I[", vector.UpdateBefore: "-U[", vector.UpdateAfter: "+U[", vector.Delete: "-D[", vector.Truncate: "-T[",
}

type sink struct {
	blackhole.Sink
	out    io.Writer
	prefix string
}

func (s *sink) Open(connector.WriteSpec) (connector.Writer, error) { return s, nil }

func (s *sink) Encode(b *vector.Batch) {
	lines := b.NewVector(types.Of(types.Bytea))
	for row := range b.Len {
		lines.Data = append(append(lines.Data, s.prefix...), marks[b.Kind(row)]...)
		if b.Kind(row) != vector.Truncate {
			lines.Data = appendRow(lines.Data, b.Cols, row)
		}
		lines.Data = append(lines.Data, "]\n"...)
		lines.EndBytes()
	}
	b.Cols = append(b.Cols[:0], lines)
}

func appendRow(dst []byte, cols []*vector.Vector, row int) []byte {
	for i, v := range cols {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		switch x := v.Value(row); {
		case x.Null:
			dst = append(dst, "null"...)
		case v.Type.Kind == types.Bool:
			dst = strconv.AppendBool(dst, x.Int != 0)
		default:
			dst = types.AppendText(dst, v.Type, x)
		}
	}
	return dst
}

// Write prints a batch in one call, so that jobs do not split each other's lines.
func (s *sink) Write(_ context.Context, b *vector.Batch) (held int, err error) {
	if b.Len == 0 {
		return 0, nil
	}
	if _, err := s.out.Write(b.Cols[0].Data[:b.Cols[0].Offsets[b.Len]]); err != nil {
		return 0, sqlerr.New(sqlerr.IOError, "could not print: %w", err)
	}
	return 0, nil
}
