package engine

import (
	"context"
	"fmt"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/engine/tables"
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/exec/view"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/state"
)

// changeLog is a stored table or a materialized view, for a reader that follows it.
type changeLog interface {
	// Source gives the present rows as inserts, and then the changes, in one partition.
	Source(dimension bool) connector.Source
	// Hold keeps what a reader needs to go on from a position, in place of its
	// earlier hold. A new reader holds the zero position before it calls Start.
	Hold(reader string, at connector.Partition)
	Unhold(reader string)
}

// changeLog returns nil for an object whose rows are not kept here.
func (e *Engine) changeLog(o *object) changeLog {
	switch {
	case o.stored != nil:
		return tableLog{e, o.stored}
	case o.kind == ast.MaterializedView:
		return viewLog{&o.job.feed, o.job}
	}
	return nil
}

type tableLog struct {
	engine *Engine
	table  *tables.Def
}

func (l tableLog) Source(bool) connector.Source { return l.engine.tables.Source(l.table) }

func (l tableLog) Hold(reader string, at connector.Partition) {
	l.engine.tables.Hold(reader, l.table.ID, at.Offset)
	l.engine.wantCompaction()
}

func (l tableLog) Unhold(reader string) {
	l.engine.tables.Unhold(reader)
	l.engine.wantCompaction()
}

type viewLog struct {
	*view.Feed
	job *job
}

func (l viewLog) Source(dimension bool) connector.Source {
	j := l.job
	source := &view.Source{Name: j.name, Layout: j.layout(), Feed: l.Feed}
	source.Snapshot = func(ctx context.Context) (*state.Snapshot, error) {
		snapshot, err := j.snapshot(ctx)
		if err == nil {
			if err = snapshot.Wait(); err != nil {
				snapshot.Release()
			}
		}
		return snapshot, l.outage(ctx, err)
	}
	if dimension {
		source.CatchUp = func(ctx context.Context) error {
			return l.outage(ctx, j.awaitChain(ctx, config.FlushTimeout.Get(j.settings.Load()), (*exec.Job).Cover))
		}
	}
	return source
}

// outage has a reader wait for whatever ails the view, unless that is gone.
func (l viewLog) outage(ctx context.Context, err error) error {
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case l.job.engine.catalog.Load().relation(l.job.name) != l.job.object:
		return sqlerr.New(sqlerr.UndefinedTable, "relation %q has been dropped", l.job.name)
	}
	return sqlerr.New(sqlerr.ConnectionFailure, "%s", sqlerr.OneLine(err))
}

func (j *job) layout() view.Layout { return view.LayoutOf(j.plan.Root.Props()) }

// loggedInput binds a scan of a job to a stored table or a materialized view.
func loggedInput(log changeLog, o *object, reader string, dimension bool) exec.Input {
	return exec.Input{
		Source: log.Source(dimension), Stored: true, Fingerprint: fmt.Sprint(o.table.Kind, " number ", o.id),
		Retain: func(oldest []connector.Partition) { log.Hold(reader, oldest[0]) },
	}
}
