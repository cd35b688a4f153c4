package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/engine/copydata"
	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

func (s *Session) copy(ctx context.Context, stmt sql.Statement, n *ast.Copy, w result.Writer) error {
	if s.copier == nil {
		return errNeedsClient
	}
	format, err := copydata.NewFormat(n.Options, n.From)
	if err != nil {
		return err
	}
	c := s.engine.catalog.Load()
	if n.From {
		return s.copyFrom(ctx, c, n, format, w)
	}
	stmt.AST = copiedQuery(c, n)
	return s.execute(ctx, stmt, &copyWriter{Writer: w, to: s.copier, format: format})
}

// copiedQuery leaves out the computed columns of a whole stored table, so that its copy can be read back.
func copiedQuery(c *catalog, n *ast.Copy) ast.Statement {
	if n.Table == nil {
		return n.Query
	}
	t := c.Table(n.Table.Name.Schema.Name, n.Table.Name.Name.Name)
	if t == nil || t.Kind != planner.StoredTable {
		return n.Query
	}
	query := &ast.Select{Pos: n.Table.Pos, From: n.Table}
	for _, i := range t.Writable() {
		name := ast.Ident{Name: t.Columns[i].Name, Spelling: t.Columns[i].Spelling}
		query.Items = append(query.Items, ast.SelectItem{Expr: &ast.ColumnRef{Pos: n.Table.Pos, Column: name}})
	}
	return query
}

// copyFrom reads all the rows before it writes any, so that a slow client holds up no other writer.
func (s *Session) copyFrom(ctx context.Context, c *catalog, n *ast.Copy, format copydata.Format, w result.Writer) error {
	t, fields, err := s.planner(c).CopyFrom(n)
	if err != nil {
		return err
	}
	writable := t.Writable()
	columns := make([]types.Column, len(fields))
	for i, f := range fields {
		columns[i] = types.Column{Name: t.Columns[writable[f]].Name, Type: t.Columns[writable[f]].Type}
	}
	decoder, err := copydata.NewDecoder(format, columns, int(config.RecordSize.Get(s.settings)))
	if err != nil {
		return err
	}
	decoder.Open(s.copier.CopyIn(ctx, format.Binary, len(columns)))
	rows := heldRows{session: s}
	var b vector.Batch
	for values := make([]types.Value, len(columns)); err == nil; {
		b.Reset()
		for _, i := range writable {
			b.AddColumn(t.Columns[i].Type)
		}
		for b.Len < config.BatchSize.Get(s.settings) && (b.Len%16 != 0 || b.Size() < 4<<20) && err == nil {
			if err = decoder.Next(values); err == nil {
				err = appendCopied(&b, t, writable, fields, values)
			}
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("COPY %s, %s: %w", t.Name, decoder.Place(), err)
		}
		if err := rows.add(&b); err != nil {
			return err
		}
	}
	if err := rows.insert(ctx, c.relation(t.Name)); err != nil {
		return err
	}
	return w.Complete(fmt.Sprint("COPY ", rows.count))
}

func appendCopied(b *vector.Batch, t *planner.Table, writable, fields []int, values []types.Value) error {
	for i, f := range fields {
		b.Cols[f].Append(values[i])
	}
	for f, v := range b.Cols {
		if len(fields) < len(writable) && !slices.Contains(fields, f) {
			v.AppendNull()
		}
		if column := t.Columns[writable[f]]; column.NotNull && v.IsNull(b.Len) {
			return sqlerr.New(sqlerr.NotNullViolation, "null value in column %q of relation %q violates not-null constraint", column.Name, t.Name)
		}
	}
	b.Len++
	return nil
}

// copyWriter turns the result of a query into the data of COPY TO.
type copyWriter struct {
	result.Writer
	to      result.Copier
	format  copydata.Format
	encoder *copydata.Encoder
	rows    int
}

func (w *copyWriter) Columns(columns []types.Column) (err error) {
	if w.encoder, err = copydata.NewEncoder(w.format, columns, w.to.CopyData); err != nil {
		return err
	}
	if err := w.to.CopyOut(w.format.Binary, len(columns)); err != nil {
		return err
	}
	w.encoder.Begin()
	return w.Writer.Rows(new(vector.Batch))
}

func (w *copyWriter) Rows(b *vector.Batch) error {
	w.rows += b.Len
	if err := w.encoder.Encode(b); err != nil {
		return err
	}
	return w.Writer.Rows(new(vector.Batch))
}

func (w *copyWriter) Complete(string) error {
	w.encoder.End()
	return w.Writer.Complete(fmt.Sprint("COPY ", w.rows))
}
