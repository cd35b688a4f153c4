package engine

import (
	"context"
	"fmt"
	"iter"
	"math"
	"strings"

	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// cursor is a statement that runs only as far as its rows are asked for. It is
// a coroutine, which rests inside a call of its writer.
type cursor struct {
	columns []types.Column
	// ended is set once the statement has, with tag or err.
	ended bool
	tag   string
	err   error

	resume func() (struct{}, bool)
	stop   func()
	cancel context.CancelCauseFunc
	yield  func(struct{}) bool
	// notices is the writer of the statement that has resumed it.
	notices result.Writer
	// batch is borrowed from the statement, and its rows from taken on are still to be fetched.
	batch *vector.Batch
	taken int
	part  vector.Batch
	// copies is set if the batches belong to another cursor, which may be closed first.
	copies bool
}

var errCursorClosed = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the cursor has failed or been closed")

// openCursor runs a statement until it has its columns. By then it has fixed what it reads.
func (s *Session) openCursor(ctx context.Context, stmt sql.Statement, w result.Writer) (*cursor, error) {
	// Parts of a query go on in the background while the session runs other statements.
	runner := s
	if _, isQuery := stmt.AST.(*ast.Select); isQuery {
		twin := *s
		twin.settings, runner = s.settings.Clone(), &twin
	}
	_, isFetch := stmt.AST.(*ast.Fetch)
	life, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	c := &cursor{cancel: cancel, copies: isFetch}
	c.resume, c.stop = iter.Pull(func(yield func(struct{}) bool) {
		c.yield = yield
		c.err = runner.execute(life, stmt, (*cursorWriter)(c))
	})
	if err := c.advance(ctx, w); err != nil {
		return nil, err
	}
	return c, nil
}

// advance lets the statement make one more call of its writer. If ctx ends, so does the cursor.
func (c *cursor) advance(ctx context.Context, w result.Writer) error {
	forget := context.AfterFunc(ctx, func() { c.cancel(context.Cause(ctx)) })
	c.notices, c.batch, c.taken = w, nil, 0
	_, more := c.resume()
	if !forget() {
		c.close()
		return ctx.Err()
	}
	if c.ended = !more; c.ended {
		c.cancel(nil)
	}
	return c.err
}

// fetch writes up to limit rows, or all if that is not positive. It stops short
// if it has written some and the statement, by an empty batch, says that more may be long in coming.
func (c *cursor) fetch(ctx context.Context, limit int64, w result.Writer) (n int64, err error) {
	if limit <= 0 {
		limit = math.MaxInt64
	}
	for err = c.err; err == nil && n < limit && !c.ended; {
		if c.batch == nil || c.taken == c.batch.Len {
			if err = c.advance(ctx, w); c.batch != nil && c.batch.Len == 0 && n > 0 {
				break
			}
			continue
		}
		b, count := c.batch, int(min(limit-n, int64(c.batch.Len-c.taken)))
		if count < b.Len {
			c.part.Reset()
			c.part.AppendRows(b, vector.Span(c.taken, c.taken+count))
			b = &c.part
		}
		c.taken, n, err = c.taken+count, n+int64(count), w.Rows(b)
	}
	if err != nil {
		failure := sqlerr.From(err)
		failure.Pos = 0 // It may be in a text that was sent earlier.
		return n, failure
	}
	return n, nil
}

// tagFor returns the statement's tag with the count of the last fetch, as Postgres gives it.
func (c *cursor) tagFor(n int64) string {
	if verb, _, _ := strings.Cut(c.tag, " "); verb == "SELECT" || verb == "FETCH" {
		return fmt.Sprint(verb, " ", n)
	}
	return c.tag
}

func (c *cursor) close() {
	c.notices = nil
	c.cancel(nil)
	c.stop()
	c.batch, c.err = nil, errCursorClosed
}

// cursorWriter is a cursor as its statement sees it.
type cursorWriter cursor

func (c *cursorWriter) rest() error {
	if !c.yield(struct{}{}) {
		return errCursorClosed
	}
	return nil
}

func (c *cursorWriter) Columns(columns []types.Column) error {
	c.columns = columns
	return c.rest()
}

func (c *cursorWriter) Rows(b *vector.Batch) error {
	if c.batch = b; c.copies {
		c.batch = copyOf(b)
	}
	return c.rest()
}

func (c *cursorWriter) Complete(tag string) error {
	c.tag = tag
	return nil
}

func (c *cursorWriter) Notice(notice *sqlerr.Error) {
	if c.notices != nil {
		c.notices.Notice(notice)
	}
}
