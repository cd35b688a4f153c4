package engine

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"
)

var viewSeeds = flag.String("view-seeds", "", "the seeds of the views' property test, as first-last")

// viewsPerSeed of viewQueries are stacked in each run, so that a few seeds in a row use them all.
const viewsPerSeed = 8

// trial is a server with a random stack of views. Each has a twin, a plain view
// over the twins of its inputs, which computes its rows from the tables alone.
type trial struct {
	*server
	t      *testing.T
	random *rand.Rand
	views  []stacked
	// resumes lists the jobs that stand still.
	resumes []string
	script  []string
	clock   int
	// compared counts the rows that were found equal.
	compared int
}

type stacked struct {
	name, twin   string
	depth        int
	materialized bool
}

func TestEveryViewEqualsItsQueryComputedFromScratch(t *testing.T) {
	first, last := 0, (3*len(viewQueries)-1)/viewsPerSeed
	if full := os.Getenv("ASOF_FULL"); full != "" && full != "0" {
		last = 150
	}
	if *viewSeeds != "" {
		_, err := fmt.Sscanf(*viewSeeds, "%d-%d", &first, &last)
		require.NoError(t, err)
	}
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { runTrial(t, seed) })
	}
}

func runTrial(t *testing.T, seed int) {
	r := &trial{t: t, random: rand.New(rand.NewPCG(uint64(seed), 5))}
	r.server = &server{t: t, config: Config{DataDir: "/data", FS: vfs.NewMem()}}
	defer func() {
		if r.close(); t.Failed() {
			t.Log(strings.Join(r.script, ";\n"))
		}
	}()
	r.reopen()
	r.do(viewTables)
	r.insert("keyed", 20)
	r.insert("keyless", 20)
	r.insert("appended", 10)
	for round := range viewsPerSeed + 2 {
		if round < viewsPerSeed {
			n := seed*viewsPerSeed + round
			order := rand.New(rand.NewPCG(uint64(n/len(viewQueries)), 0)).Perm(len(viewQueries))
			r.stack(viewQueries[order[n%len(order)]])
		}
		for range 8 {
			r.change()
		}
		if round%3 == 1 {
			r.restart()
			r.change()
		}
		if round%2 == 1 {
			r.check()
		}
	}
	t.Log(r.compared, "rows compared")
	require.Positive(t, r.compared)
}

func pickOne[T any](r *trial, from ...T) T { return from[r.random.IntN(len(from))] }

func (r *trial) do(text string) []string {
	r.script = append(r.script, text)
	return r.run("%s", text)
}

func (r *trial) reopen() {
	settings := []string{
		"execution.checkpointing.dir=/checkpoints",
		"execution.checkpointing.interval=" + pickOne(r, "5 ms", "1 h"),
		"execution.batch-size=" + pickOne(r, "1", "3", "2048"),
		"parallelism.default=" + pickOne(r, "1", "3"),
		"state.operator-cache-size=" + pickOne(r, "1 B", "2 KB", "512 MB"),
	}
	r.script = append(r.script, fmt.Sprint("-- open with ", settings))
	r.open(settings...)
}

func (r *trial) restart() {
	how := pickOne(r, "stop", "crash", "lose the data directory")
	switch r.script = append(r.script, "-- "+how); how {
	case "stop":
		r.close()
	case "crash":
		r.crash()
	default:
		r.crash()
		require.NoError(r.t, r.config.FS.RemoveAll(r.config.DataDir))
	}
	r.reopen()
	// The new session has written nothing, so it has nothing to wait for yet.
	r.do(`DELETE FROM keyed WHERE id < 0; DELETE FROM keyless WHERE g < -99; INSERT INTO appended SELECT 0, 0 WHERE false`)
}

// stack adds a view over tables and earlier views. A plain one gets a materialized one on top.
func (r *trial) stack(query string) {
	n := len(r.views)
	view := stacked{name: fmt.Sprint("view", n), twin: fmt.Sprint("twin", n), materialized: r.random.IntN(4) > 0}
	own, twin := query, query
	for _, mark := range []string{"$1", "$2"} {
		input := stacked{name: pickOne(r, viewInputs...)}
		input.twin = input.name
		if n > 0 && r.random.IntN(3) > 0 {
			if earlier := pickOne(r, r.views...); earlier.depth < 3 {
				input = earlier
			}
		}
		own, twin = strings.ReplaceAll(own, mark, input.name), strings.ReplaceAll(twin, mark, input.twin)
		view.depth = max(view.depth, input.depth+1)
	}
	const form = "CREATE %sVIEW %s AS SELECT g::int AS g, v::int AS v FROM (%s) AS q (g, v)"
	r.do(fmt.Sprintf(form, "", view.twin, twin))
	if view.materialized {
		r.do(fmt.Sprintf(form, "MATERIALIZED ", view.name, own))
		r.views = append(r.views, view)
		return
	}
	r.do(fmt.Sprintf(form, "", view.name, own))
	kept := stacked{name: "kept_" + view.name, twin: view.twin, depth: view.depth, materialized: true}
	r.do(fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS SELECT * FROM %s", kept.name, view.name))
	r.views = append(r.views, view, kept)
}

func (r *trial) value() string {
	if r.random.IntN(10) == 0 {
		return "NULL"
	}
	return fmt.Sprint(r.random.IntN(6))
}

func (r *trial) insert(table string, most int) {
	rows := make([]string, 1+r.random.IntN(most))
	for i := range rows {
		if rows[i] = r.value() + ", " + r.value(); table == "keyed" {
			rows[i] = fmt.Sprint(r.random.IntN(16), ", ", rows[i])
		}
	}
	r.do("INSERT INTO " + table + " VALUES (" + strings.Join(rows, "), (") + ")")
}

func (r *trial) change() {
	table, column := pickOne(r, "keyed", "keyless"), pickOne(r, "g", "v")
	switch r.random.IntN(14) {
	case 0, 1, 2:
		r.insert("keyed", 6)
	case 3, 4:
		r.insert("keyless", 6)
	case 5:
		r.insert("appended", 4)
	case 6, 7:
		r.do(fmt.Sprintf("UPDATE %s SET %s = %s WHERE g = %s OR v = %s", table, column, r.value(), r.value(), r.value()))
	case 8:
		r.do(pickOne(r, "UPDATE keyed SET id = 15 - id", "UPDATE keyless SET v = (SELECT max(v) FROM keyless k WHERE k.g < keyless.g)"))
	case 9, 10:
		r.do(fmt.Sprintf("DELETE FROM %s WHERE %s IS NOT DISTINCT FROM %s", table, column, r.value()))
	case 11:
		r.do(fmt.Sprintf("DELETE FROM %s WHERE %s", table, pickOne(r, "true", "g IN (SELECT v FROM keyed)")))
		if r.random.IntN(3) > 0 {
			r.insert(table, 20)
		}
	case 12:
		r.clock++
		r.do(fmt.Sprintf("INSERT INTO %s VALUES (%d, %s, DATE '2021-01-01' + %d)", pickOne(r, "versioned", "quotes"), r.random.IntN(6), r.value(), r.clock))
	default:
		if view := pickOne(r, r.views...); view.materialized {
			r.do(pickOne(r, "PAUSE", "STOP") + " JOB " + view.name)
			r.resumes = append(r.resumes, view.name)
		}
	}
}

// check reads each view with no FLUSH, the last first, so that the whole chain has to catch up.
func (r *trial) check() {
	for _, name := range r.resumes {
		r.do("RESUME JOB " + name)
	}
	r.resumes = nil
	for _, view := range slices.Backward(r.views) {
		if view.materialized {
			want := r.do("SELECT * FROM " + view.twin + " ORDER BY g, v")
			require.Equal(r.t, want, r.do("SELECT * FROM "+view.name+" ORDER BY g, v"), view.name)
			r.compared += len(want)
		}
	}
	for _, job := range r.engine.Jobs() {
		require.Zero(r.t, job.DeadLetters, job.Name)
		require.Empty(r.t, job.LastError, job.Name)
	}
}
