package wire

import (
	"io"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// flushSize is how much output is gathered before it is written. A client that
// does not read then blocks its statement, and costs no more memory.
const flushSize = 64 << 10

// output buffers whole messages. After its first failure it sends nothing more.
type output struct {
	// mu is for the watch, which flushes while a statement runs.
	mu  sync.Mutex
	to  io.Writer
	buf []byte
	err error
	// eager is set while a statement runs long. Its rows are then not held back for more.
	eager bool
}

func (o *output) send(m pgproto3.BackendMessage) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err != nil {
		return
	}
	if o.buf, o.err = m.Encode(o.buf); len(o.buf) >= flushSize {
		o.write()
	}
}

// ready asks for the first query.
func (o *output) ready() { o.send(&pgproto3.ReadyForQuery{TxStatus: byte(result.Idle)}) }

func (o *output) flush() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.write()
	return o.err
}

// offer flushes if the statement has run long, and returns the first failure.
func (o *output) offer() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.eager {
		o.write()
	}
	return o.err
}

func (o *output) setEager(eager bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.eager = eager
}

func (o *output) write() {
	if o.err == nil && len(o.buf) > 0 {
		_, o.err = o.to.Write(o.buf)
	}
	if o.buf = o.buf[:0]; cap(o.buf) > 4*flushSize {
		o.buf = nil
	}
}

// sendRows writes a DataRow for each row of b. A value that has no binary form is an error, and leaves whole rows.
func (o *output) sendRows(b *vector.Batch, binaries []bool) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for i := 0; i < b.Len && o.err == nil; i++ {
		start := len(o.buf)
		row := be.AppendUint16(append(o.buf, 'D', 0, 0, 0, 0), uint16(len(b.Cols)))
		for c, v := range b.Cols {
			var err error
			if value := v.Value(i); value.Null || len(binaries) > 0 && binaries[c] {
				row, err = types.AppendBinaryField(row, v.Type, value)
			} else {
				at := len(row)
				row = types.AppendText(append(row, 0, 0, 0, 0), v.Type, value)
				be.PutUint32(row[at:], uint32(len(row)-at-4))
			}
			if err == nil && len(row)-start > maxRowSize {
				err = sqlerr.New(sqlerr.ProgramLimitExceeded, "a row of the result is larger than 1 GB")
			}
			if err != nil {
				return err
			}
		}
		be.PutUint32(row[start+1:], uint32(len(row)-start-1))
		if o.buf = row; len(row) >= flushSize {
			o.write()
		}
	}
	return o.err
}

// maxRowSize is the largest message that Postgres's clients take.
const maxRowSize = 1<<30 - 1

func rowDescription(columns []types.Column, binaries []bool) *pgproto3.RowDescription {
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, c := range columns {
		fields[i] = pgproto3.FieldDescription{
			Name:         []byte(clean(c.Name)),
			DataTypeOID:  c.Type.OID(),
			DataTypeSize: c.Type.Size(),
			TypeModifier: c.Type.Modifier(),
		}
		if len(binaries) > 0 && binaries[i] {
			fields[i].Format = pgproto3.BinaryFormat
		}
	}
	return &pgproto3.RowDescription{Fields: fields}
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
