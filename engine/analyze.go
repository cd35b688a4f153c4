package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/asofdb/asof/engine/result"
	"github.com/asofdb/asof/exec"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/planner"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/types"
)

// analyze runs a query, drops its rows, and shows its plan with what each node did.
func (s *Session) analyze(ctx context.Context, c *catalog, stmt *ast.Explain, w result.Writer) error {
	began := time.Now()
	plan, err := s.plan(c, stmt.Statement)
	if err != nil {
		return err
	}
	planning := time.Since(began)
	began = time.Now()
	var detail exec.Detail
	s.measured = &detail
	defer func() { s.measured = nil }()
	if err := s.runOnce(ctx, c, stmt.Statement, plan, rowless{w}); err != nil {
		return err
	}
	lines := append(plan.ExplainWith(func(n planner.Node) []string { return measurements(detail.Nodes[n]) }),
		"Planning Time: "+milliseconds(planning), "Execution Time: "+milliseconds(time.Since(began)))
	rows := make([][]types.Value, len(lines))
	for i, line := range lines {
		rows[i] = texts(line)
	}
	return writeRows(w, "EXPLAIN", columnsOf(types.Text, "QUERY PLAN"), rows)
}

// rowless drops a result, and passes on its notices.
type rowless struct{ result.Writer }

func (rowless) Columns([]types.Column) error { return nil }
func (rowless) Complete(string) error        { return nil }
func (rowless) Rows(*vector.Batch) error     { return nil }

func measurements(n exec.NodeDetail) []string {
	lines := []string{fmt.Sprintf("actual: rows %d, time %s", n.Rows, milliseconds(n.Time))}
	if j := n.Join; j != nil {
		lines = append(lines,
			fmt.Sprintf("probes: hits %d, null key %d, null time %d, no version %d, condition %d", j.Hits, j.NullKey, j.NullTime, j.NoVersion, j.FailedCondition),
			fmt.Sprintf("index: keys %d, resident %d, bytes %d", j.Keys, j.ResidentKeys, j.Bytes))
	}
	return lines
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.3f ms", d.Seconds()*1000) }
