package engine

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/sql/sqlerr"
)

func TestExplainAnalyzeCountsTheRowsOfEachNode(t *testing.T) {
	s := newServer(t, t.TempDir())
	defer s.close()
	s.run(`CREATE TABLE orders (id INT, customer INT) APPEND ONLY; CREATE TABLE customers (id INT PRIMARY KEY, tier TEXT);
		INSERT INTO customers VALUES (1, 'gold'), (2, 'tin');
		INSERT INTO orders VALUES (1, 1), (2, 1), (3, 2), (4, 9), (5, NULL), (6, 1), (7, 1)`)
	const query = `SELECT o.id FROM orders o JOIN customers FOR SYSTEM_TIME AS OF PROCTIME() c ON o.customer = c.id AND c.tier = 'gold'
		WHERE o.id < 7 ORDER BY 1 LIMIT 2`
	for _, explain := range []string{"EXPLAIN ANALYZE", "EXPLAIN (ANALYZE)", "EXPLAIN (ANALYSE TRUE)"} {
		plan := strings.Join(s.run("%s %s", explain, query), "\n")
		for node, rows := range map[string]string{
			"Scan orders": "7", "Scan customers": "2", `Filter \(?o.id < 7`: "6", "Inner temporal join": "3", "Limit": "2",
		} {
			found := regexp.MustCompile(`(?s)` + node + `.*?actual: rows (\d+), time \d+\.\d{3} ms`).FindStringSubmatch(plan)
			require.NotNil(t, found, "%s in\n%s", node, plan)
			require.Equal(t, rows, found[1], "%s in\n%s", node, plan)
		}
		require.Contains(t, plan, "probes: hits 3, null key 1, null time 0, no version 1, condition 1")
		require.Contains(t, plan, "index: keys 2,")
		require.Regexp(t, `\nPlanning Time: [\d.]+ ms\nExecution Time: [\d.]+ ms$`, plan)
	}
	require.NotContains(t, strings.Join(s.run("EXPLAIN %s", query), "\n"), "actual")
	require.Contains(t, strings.Join(s.run("EXPLAIN ANALYZE SELECT tier FROM customers WHERE id = 2"), "\n"), "actual: rows 1,")

	_, err := s.try("EXPLAIN ANALYZE SELECT 1 / (id - 3) FROM orders")
	require.Equal(t, sqlerr.DivisionByZero, sqlerr.From(err).Code)
}
