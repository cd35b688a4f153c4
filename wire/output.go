package wire

import (
	"context"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// flushSize is how much output is gathered before it is written. A client that
// does not read then blocks its statement, and costs no more memory.
const flushSize = 64 << 10

// output buffers whole messages. After its first failure it sends nothing more.
type output struct {
	to  io.Writer
	buf []byte
	err error
}

func (o *output) send(m pgproto3.BackendMessage) {
	if o.err != nil {
		return
	}
	if o.buf, o.err = m.Encode(o.buf); len(o.buf) >= flushSize {
		_ = o.flush() // The error is kept.
	}
}

// ready asks for the next query. There are no transactions, so the state is always idle.
func (o *output) ready() { o.send(&pgproto3.ReadyForQuery{TxStatus: 'I'}) }

func (o *output) flush() error {
	if o.err == nil && len(o.buf) > 0 {
		_, o.err = o.to.Write(o.buf)
	}
	if o.buf = o.buf[:0]; cap(o.buf) > 4*flushSize {
		o.buf = nil
	}
	return o.err
}

// resultWriter is the result.Writer of one query message.
type resultWriter struct {
	ctx       context.Context
	out       *output
	text      string
	completed bool

	row    pgproto3.DataRow
	values []byte // the memory of row; never nil, since a nil value is NULL
}

func (w *resultWriter) Columns(columns []types.Column) error {
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, c := range columns {
		fields[i] = pgproto3.FieldDescription{
			Name:         []byte(clean(c.Name)),
			DataTypeOID:  c.Type.OID(),
			DataTypeSize: c.Type.Size(),
			TypeModifier: c.Type.Modifier(),
			Format:       pgproto3.TextFormat,
		}
	}
	w.values = make([]byte, 0, 256)
	w.out.send(&pgproto3.RowDescription{Fields: fields})
	return w.out.err
}

// Rows writes all of b before it returns, since the next batch may be long in coming.
func (w *resultWriter) Rows(b *vector.Batch) error {
	if err := w.ctx.Err(); err != nil {
		return err
	}
	for i := 0; i < b.Len && w.out.err == nil; i++ {
		w.row.Values, w.values = w.row.Values[:0], w.values[:0]
		for _, v := range b.Cols {
			var value []byte
			if !v.IsNull(i) {
				start := len(w.values)
				w.values = types.AppendText(w.values, v.Type, v.Value(i))
				value = w.values[start:]
			}
			w.row.Values = append(w.row.Values, value)
		}
		w.out.send(&w.row)
	}
	return w.out.flush()
}

func (w *resultWriter) Complete(tag string) error {
	w.completed = true
	w.out.send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
	return w.out.err
}

func (w *resultWriter) Notice(notice *sqlerr.Error) {
	w.out.send(noticeResponse(notice, w.text))
	_ = w.out.flush() // The next call reports it.
}

// errorResponse presents e, whose position is in text.
func errorResponse(severity string, e *sqlerr.Error, text string) *pgproto3.ErrorResponse {
	r := &pgproto3.ErrorResponse{
		Severity:            severity,
		SeverityUnlocalized: severity,
		Code:                string(e.Code),
		Message:             clean(e.Message),
		Hint:                clean(e.HintText),
	}
	// The protocol counts characters, from 1.
	if offset := int(e.Pos) - 1; offset >= 0 && offset <= len(text) {
		r.Position = int32(utf8.RuneCountInString(text[:offset])) + 1
	}
	return r
}

func noticeResponse(e *sqlerr.Error, text string) *pgproto3.NoticeResponse {
	severity := "NOTICE"
	if e.Code == sqlerr.Warning {
		severity = "WARNING"
	}
	return (*pgproto3.NoticeResponse)(errorResponse(severity, e, text))
}

// clean makes s fit for a protocol string, which is UTF-8 and ends at a zero
// byte. A message may quote a record that is neither.
func clean(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}
