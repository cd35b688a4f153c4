package planner

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql"
	"github.com/asofdb/asof/sql/ast"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var rewrite = flag.Bool("rewrite", false, "write the expected output in testdata afresh")

// catalog holds the tables of testdata/schema.sql, and the view asof.jobs.
type catalog map[string]*Table

func (c catalog) Table(schema, name string) *Table {
	if schema == "" || schema == "public" {
		return c[name]
	}
	return c[schema+"."+name]
}

func (c catalog) Names() []string { return slices.Sorted(maps.Keys(c)) }

func (catalog) Stream(t *Table) (types.Stream, error) {
	switch {
	case t.Connector == "print":
		return 0, sqlerr.New(sqlerr.WrongObjectType, "table %q cannot be read", t.Name)
	case len(t.Key) > 0 && t.Kind == ConnectorTable:
		return types.Upserting, nil
	case t.Options["format"] == "debezium-json", (t.Kind == StoredTable || t.Kind == MaterializedView) && !t.AppendOnly:
		return types.Retracting, nil
	}
	return types.AppendOnly, nil
}

func (catalog) AcceptsChanges(t *Table) (bool, error) {
	if t.Options["format"] == "debezium-json" {
		return false, sqlerr.New(sqlerr.WrongObjectType, "table %q cannot be written", t.Name)
	}
	return t.Connector != "kafka", nil
}

func parse(text string) (statements []ast.Statement, err error) {
	parsed, err := sql.Parse(text, sql.Limits{})
	for _, s := range parsed {
		statements = append(statements, s.AST)
	}
	return statements, err
}

func newPlanner(t require.TestingT) Planner {
	tables := catalog{"asof.jobs": {Name: "jobs", Kind: SystemView, Columns: []TableColumn{{Name: "name", Type: types.Of(types.Text)}}}}
	p := Planner{Catalog: tables, MaxColumns: 24}
	schema, err := os.ReadFile("testdata/schema.sql")
	require.NoError(t, err)
	statements, err := parse(string(schema))
	require.NoError(t, err)
	for _, stmt := range statements {
		var table *Table
		if create, ok := stmt.(*ast.CreateTable); ok {
			table, _, err = p.Table(create)
		} else {
			_, table, err = p.View(stmt.(*ast.CreateMaterializedView))
		}
		require.NoError(t, err)
		tables[table.Name] = table
	}
	return p
}

func planStatement(p Planner, stmt ast.Statement) (plan *Plan, defined *Table, err error) {
	switch stmt := stmt.(type) {
	case *ast.CreateMaterializedView:
		return p.View(stmt)
	case *ast.Insert:
		plan, err = p.Insert(stmt)
	case *ast.Update:
		plan, err = p.Update(stmt)
	case *ast.Delete:
		plan, err = p.Delete(stmt)
	default:
		plan, err = p.Query(stmt.(*ast.Select))
	}
	return plan, nil, err
}

// TestStatements runs testdata/*.txt. A case is a statement, a line of "----"
// and what the planner makes of it. Every plan is also checked against the
// contract of plan.go, and against the plan that is made without rules.
func TestStatements(t *testing.T) {
	p := newPlanner(t)
	paths, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			content, err := os.ReadFile(path)
			require.NoError(t, err)
			var cases []string
			for _, block := range strings.Split(strings.TrimSpace(string(content)), "\n\n") {
				text, want, _ := strings.Cut(block, "\n----\n")
				got := strings.Join(run(t, p, text), "\n")
				if !*rewrite {
					assert.Equal(t, want, got, text)
				}
				cases = append(cases, text+"\n----\n"+got+"\n")
			}
			if *rewrite {
				require.NoError(t, os.WriteFile(path, []byte(strings.Join(cases, "\n")), 0o644))
			}
		})
	}
	assert.Equal(t, newPlanner(t).Catalog, p.Catalog, "planning changed the catalog")
}

func run(t *testing.T, p Planner, text string) []string {
	statements, err := parse(text)
	require.NoError(t, err, text)
	require.Len(t, statements, 1, text)
	if create, ok := statements[0].(*ast.CreateTable); ok {
		table, notices, err := p.Table(create)
		if err != nil {
			return describeError(t, text, err)
		}
		return append(describeTable(table), describeNotices(notices)...)
	}
	plan, view, err := planWithAndWithoutRules(t, p, statements[0], text)
	if err != nil {
		return describeError(t, text, err)
	}
	lines := plan.Explain()
	assert.NotContains(t, strings.Join(lines, "\n"), "hunter2")
	if view != nil && strings.Contains(view.Name, "shown") {
		lines = append(lines, describeTable(view)...)
	}
	return append(lines, describeNotices(plan.Notices)...)
}

func describeError(t *testing.T, text string, err error) []string {
	e := sqlerr.From(err)
	require.NotZero(t, e.Pos, "no position in %q for %s", e.Message, text)
	at, _, _ := strings.Cut(text[e.Pos-1:], "\n")
	lines := []string{fmt.Sprintf("error %s: %s", e.Code, e.Message), strings.TrimSpace("at: " + at[:min(len(at), 24)])}
	if e.HintText != "" {
		lines = append(lines, "hint: "+e.HintText)
	}
	return lines
}

func describeNotices(notices []string) (lines []string) {
	for _, n := range notices {
		lines = append(lines, "notice: "+n)
	}
	return lines
}

func describeTable(t *Table) []string {
	names := t.names(upTo(len(t.Columns)))
	lines := []string{fmt.Sprintf("%s %s", t.Kind, t.Name)}
	add := func(when bool, format string, args ...any) {
		if when {
			lines = append(lines, "  "+fmt.Sprintf(format, args...))
		}
	}
	for _, c := range t.Columns {
		add(true, "%s %s", c.Name, c.Type)
		add(c.Spelling != c.Name, "  spelled %s", c.Spelling)
		add(c.NotNull, "  not null")
		add(c.Metadata != "", "  metadata %s, virtual %t", c.Metadata, c.Virtual)
		if c.Computed != nil {
			add(true, "  as %s", scalar.Format(c.Computed, names))
		}
	}
	add(len(t.Key) > 0, "key: %s", commas(t.names(t.Key)))
	if w := t.Watermark; w != nil {
		add(true, "watermark for %s as %s", names[w.Column], scalar.Format(w.Expr, names))
	}
	add(t.AppendOnly, "append only")
	add(t.Connector != "", "connector %s: %v", t.Connector, t.Options)
	duration := func(name string, d, byDefault time.Duration) {
		add(d != byDefault && d == Forever, "%s forever", name)
		add(d != byDefault && d != Forever, "%s %s", name, config.FormatDuration(d))
	}
	duration("idle timeout", t.Policy.IdleTimeout, time.Minute)
	duration("max wait", t.Policy.MaxWait, 5*time.Second)
	duration("miss wait", t.Policy.MissWait, 0)
	duration("history", t.Policy.History, 24*time.Hour)
	duration("retention", t.Policy.Retention, Forever)
	add(t.Policy.JoinEmpty, "joins when empty")
	add(t.Policy.OnError != OnErrorDefault, "on error %s", t.Policy.OnError)
	return lines
}

func mustPlan(t *testing.T, p Planner, text string) *Plan {
	statements, err := parse(text)
	require.NoError(t, err)
	plan, _, err := planStatement(p, statements[0])
	require.NoError(t, err)
	return plan
}

func TestAHintReachesTheConnectorInACopy(t *testing.T) {
	p := newPlanner(t)
	plan := mustPlan(t, p, `INSERT INTO enriched /*+ OPTIONS('topic' = 'out') */
		SELECT order_id FROM orders /*+ OPTIONS('topic' = 'in', 'on-error' = 'fail') */`)
	assert.Equal(t, map[string]string{"format": "json", "topic": "out"}, plan.Target.Options)
	assert.Equal(t, map[string]string{"format": "json", "topic": "in", "properties.sasl.password": "hunter2"}, plan.Scans()[0].Table.Options)
	assert.NotContains(t, p.Catalog.Table("", "orders").Options, "topic")
}

func TestEditingAQueryKeepsItsScanIDsAndItsDimensions(t *testing.T) {
	p := newPlanner(t)
	const join = " JOIN customers FOR SYSTEM_TIME AS OF o.order_time c ON c.id = o.customer_id"
	before := mustPlan(t, p, "INSERT INTO enriched SELECT order_id, tier FROM orders o"+join).Scans()
	after := mustPlan(t, p, "INSERT INTO enriched SELECT 1, c.country FROM (SELECT * FROM orders o WHERE quantity > 1) o"+
		" JOIN prices FOR SYSTEM_TIME AS OF o.arrived p ON p.sku = o.sku"+join+" WHERE c.zone = 1").Scans()
	assert.Equal(t, before[0].ID, after[0].ID)
	assert.Equal(t, before[1], after[2])
}

func TestAnUpdateScansARowIDThatItsTargetDoesNotHave(t *testing.T) {
	p := newPlanner(t)
	plan := mustPlan(t, p, "UPDATE notes SET body = 'x'")
	scan := plan.Scans()[0]
	assert.Same(t, p.Catalog.Table("", "notes"), plan.Target)
	assert.Equal(t, []int{0, 2}, scan.Read)
	assert.Equal(t, RowID, scan.Table.Columns[2].Metadata)
	assert.Equal(t, []types.Type{types.Of(types.Int8), types.Of(types.Int4), types.Of(types.Text)}, plan.Root.Props().Types())
}

func TestAJoinedRowIsBounded(t *testing.T) {
	p := newPlanner(t)
	wide := &Table{Name: "wide", Key: []int{0}}
	for i := range maxJoinColumns {
		wide.Columns = append(wide.Columns, TableColumn{Name: fmt.Sprint("c", i), Type: types.Of(types.Int4)})
	}
	p.Catalog.(catalog)["wide"] = wide
	statements, err := parse("SELECT 1 FROM notes JOIN wide FOR SYSTEM_TIME AS OF PROCTIME() ON c0 = id")
	require.NoError(t, err)
	_, _, err = planStatement(p, statements[0])
	assert.ErrorContains(t, err, "joins can have at most 32767 columns")
}
