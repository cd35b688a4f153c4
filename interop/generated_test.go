//go:build interop

package interop

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/interop/peers"
	"github.com/asofdb/asof/interop/querygen"
	"github.com/asofdb/asof/sqltests/process"
)

var querySeed = flag.Uint64("query-seed", 1, "the first seed of the generated queries")

const (
	leastQueries = 5000
	// excusedShare is how many of the queries may meet a known difference.
	excusedShare = 0.01
)

func TestGeneratedQueriesAgreeWithPostgres(t *testing.T) {
	seeds := uint64(1)
	if runsLongTests() {
		seeds = 3
	}
	for seed := *querySeed; seed < *querySeed+seeds; seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { compareSuite(t, querygen.Generate(seed)) })
	}
}

func compareSuite(t *testing.T, suite querygen.Suite) {
	// Postgres takes small tables that it has not analyzed for large ones, and would compile the queries.
	postgres, err := peers.StartPostgres(t.Context(), "jit=off", "max_parallel_workers_per_gather=0")
	require.NoError(t, err)
	t.Cleanup(postgres.Stop)
	ours, theirs := connectTo(t, process.Serve(t, t.TempDir()).Addr), connectTo(t, postgres.Addr())
	if version := theirs.ParameterStatus("server_version"); !strings.HasPrefix(version, "15.") {
		t.Skipf("asof follows Postgres 15, and this is %s, whose functions and errors differ", version)
	}
	for _, statement := range suite.Setup {
		a, b := pair{t, ours, theirs}.ask(statement, true)
		require.Empty(t, a.message+b.message, statement)
	}
	families := map[string][]querygen.Query{}
	for _, q := range suite.Queries {
		families[q.Family] = append(families[q.Family], q)
	}
	var verdicts []verdict
	for _, family := range slices.Sorted(maps.Keys(families)) {
		t.Run(family, func(t *testing.T) {
			for _, q := range families[family] {
				v := pair{t, ours, theirs}.compare(q)
				if verdicts = append(verdicts, v); v.mismatch != "" {
					t.Errorf("%s: %s", family, v.mismatch)
				}
			}
		})
	}
	// With -run, only some families may have been compared.
	if len(verdicts) == len(suite.Queries) {
		checkTotals(t, verdicts)
	}
}

func checkTotals(t *testing.T, verdicts []verdict) {
	var productive []querygen.Query
	var refused, excused int
	excuses := map[string]int{}
	for _, v := range verdicts {
		if v.excuse != "" {
			excuses[v.excuse]++
			excused++
		}
		if v.gaveValue {
			productive = append(productive, v.query)
		}
		if v.refused {
			refused++
		}
	}
	t.Logf("%d different queries: %d gave values on both, %d were errors in Postgres, %d met a known difference %v",
		len(verdicts), len(productive), refused, excused, excuses)
	assert.GreaterOrEqual(t, len(productive), leastQueries)
	assert.LessOrEqual(t, float64(excused), excusedShare*float64(len(verdicts)), "known differences excuse too many queries")
	assert.Empty(t, querygen.Unreached(productive), "no query with these gave the same value on both")
}

func connectTo(t *testing.T, addr string) *pgconn.PgConn {
	conn, err := pgconn.Connect(t.Context(), "postgres://postgres@"+addr+"/postgres?sslmode=disable")
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(t.Context()) }) // The server is about to be stopped.
	return conn
}

// An answer is an error, or columns and rows.
type answer struct {
	code, message string
	// columns has each name with the OID of its type.
	columns []string
	rows    [][]string
}

// nullCell is no value's text, since text holds no NUL.
const nullCell = "\x00"

func (a answer) equal(b answer) bool {
	return a.code == b.code && slices.Equal(a.columns, b.columns) && slices.EqualFunc(a.rows, b.rows, slices.Equal)
}

func (a answer) hasValue() bool {
	return slices.ContainsFunc(slices.Concat(a.rows...), func(cell string) bool { return cell != nullCell })
}

func (a answer) String() string {
	if a.code != "" {
		return a.code + " " + a.message
	}
	return fmt.Sprintf("%v %.600s", a.columns, strings.ReplaceAll(fmt.Sprintf("%q", a.rows), `"\x00"`, "NULL"))
}

// A pair is a connection to each server.
type pair struct {
	t              *testing.T
	asof, postgres *pgconn.PgConn
}

func (p pair) ask(text string, ordered bool) (ours, theirs answer) {
	// Both have the query before either is waited for.
	first, second := p.asof.Exec(p.t.Context(), text), p.postgres.Exec(p.t.Context(), text)
	return p.read(first, text, ordered), p.read(second, text, ordered)
}

func (p pair) read(results *pgconn.MultiResultReader, text string, ordered bool) (a answer) {
	for results.NextResult() {
		result := results.ResultReader()
		for _, f := range result.FieldDescriptions() {
			a.columns = append(a.columns, fmt.Sprint(f.Name, ":", f.DataTypeOID))
		}
		for result.NextRow() {
			row := slices.Repeat([]string{nullCell}, len(a.columns))
			for i, value := range result.Values() {
				if value != nil {
					row[i] = string(value)
				}
			}
			a.rows = append(a.rows, row)
		}
	}
	err := results.Close()
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return answer{code: failure.Code, message: failure.Message}
	}
	require.NoError(p.t, err, text)
	if !ordered {
		slices.SortFunc(a.rows, slices.Compare)
	}
	return a
}

// A verdict is what came of a query.
type verdict struct {
	query              querygen.Query
	mismatch, excuse   string
	gaveValue, refused bool
}

func (v *verdict) judge(text string, ours, theirs answer) {
	if ours.equal(theirs) {
		v.gaveValue = v.gaveValue || ours.hasValue()
	} else if excuse := excuseFor(text, ours, theirs); excuse != "" {
		v.excuse = excuse
	} else if v.mismatch == "" {
		v.mismatch = fmt.Sprintf("%s\n    asof: %s\nPostgres: %s", text, ours, theirs)
	}
}

func (p pair) compare(q querygen.Query) verdict {
	ours, theirs := p.ask(q.SQL, q.Ordered)
	v := verdict{query: q, refused: theirs.code != ""}
	if q.Expr == "" || ours.equal(theirs) && (theirs.code == "" || strings.HasPrefix(theirs.code, "42")) {
		v.judge(q.SQL, ours, theirs)
		return v
	}
	// SQL leaves open which of several bad rows is reported, so each is asked for
	// alone, and asof's answer for all has to follow from its answers for each.
	var whole answer
	var codes []string
	for _, text := range q.ByRow() {
		ourRow, theirRow := p.ask(text, true)
		if v.judge(text, ourRow, theirRow); ourRow.code != "" {
			codes = append(codes, ourRow.code)
		}
		whole.columns, whole.rows = ourRow.columns, append(whole.rows, ourRow.rows...)
	}
	if follows := slices.Contains(codes, ours.code) || codes == nil && ours.equal(whole); !follows {
		v.mismatch = fmt.Sprintf("%s\n    asof: %s\n  by row: %s %v", q.SQL, ours, whole, codes)
	}
	return v
}
