package wire

import (
	"context"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// resultWriter is the result.Copier of one message.
type resultWriter struct {
	*dialogue
	ctx context.Context
	// text is what the positions of errors are in.
	text string
	// describes is set in the simple protocol. In the extended one, the client asks.
	describes bool
	binaries  []bool
	completed bool

	copy       *copyReader
	copyingOut bool
}

func (w *resultWriter) Columns(columns []types.Column) error {
	if w.describes {
		w.out.send(rowDescription(columns, nil))
	}
	return w.out.offer()
}

func (w *resultWriter) Rows(b *vector.Batch) error {
	if err := w.ctx.Err(); err != nil {
		return err
	}
	if err := w.out.sendRows(b, w.binaries); err != nil {
		return err
	}
	return w.out.offer()
}

func (w *resultWriter) Complete(tag string) error {
	if w.copyingOut {
		w.out.send(&pgproto3.CopyDone{})
	}
	w.completed, w.copyingOut = true, false
	w.out.send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
	return w.out.offer()
}

func (w *resultWriter) Notice(notice *sqlerr.Error) {
	w.out.send(noticeResponse(notice, w.text))
	_ = w.out.flush() // The next call reports it.
}
