package enrich

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type customerRecord struct {
	ID                  int64
	Name, Tier, Country string
	UpdatedAt           time.Time `json:"updated_at"`
}

type changeRecord struct {
	Before, After *customerRecord
	Op            string
	Source        struct{ Snapshot string }
}

type orderRecord struct {
	OrderID    int64 `json:"order_id"`
	CustomerID int64 `json:"customer_id"`
	Amount     json.Number
	OrderTime  time.Time `json:"order_time"`
}

type generated struct {
	customers bytes.Buffer
	orders    [Partitions]bytes.Buffer
	answer    Answer
}

func inMemory(t *testing.T, spec Spec) *generated {
	var g generated
	var err error
	g.answer, err = generate(spec, func(input string, partition int) io.Writer {
		if input == orders {
			return &g.orders[partition]
		}
		return &g.customers
	}, func(sale) {})
	require.NoError(t, err)
	return &g
}

func decode[T any](t *testing.T, lines *bytes.Buffer) []T {
	var records []T
	for line := range bytes.Lines(lines.Bytes()) {
		var record T
		require.NoError(t, json.Unmarshal(line, &record))
		records = append(records, record)
	}
	return records
}

// naiveJoin works out the output from the generated text alone.
func naiveJoin(t *testing.T, g *generated) []string {
	versions := map[int64][]*customerRecord{}
	for _, change := range decode[changeRecord](t, &g.customers) {
		versions[change.After.ID] = append(versions[change.After.ID], change.After)
	}
	var output []string
	for i := range g.orders {
		for _, order := range decode[orderRecord](t, &g.orders[i]) {
			joined := map[string]any{
				"order_id": order.OrderID, "amount": order.Amount,
				"order_time": order.OrderTime.Format("2006-01-02 15:04:05.999Z"),
				"name":       nil, "tier": nil, "country": nil,
			}
			for _, v := range versions[order.CustomerID] {
				if !v.UpdatedAt.After(order.OrderTime) {
					joined["name"], joined["tier"], joined["country"] = v.Name, v.Tier, v.Country
				}
			}
			line, err := json.Marshal(joined)
			require.NoError(t, err)
			output = append(output, string(line))
		}
	}
	return output
}

func TestAnswerIsThatOfANaiveJoin(t *testing.T) {
	for _, size := range []int{1, 17, 20_000} {
		g := inMemory(t, Spec{Seed: 7, Orders: size})
		assert.Equal(t, g.answer, sum(t, naiveJoin(t, g)...))
		assert.EqualValues(t, size, g.answer.Rows)
	}
}

func TestSeedDecidesTheData(t *testing.T) {
	first := inMemory(t, Spec{Seed: 1, Orders: 500})
	assert.Equal(t, first, inMemory(t, Spec{Seed: 1, Orders: 500}))
	assert.NotEqual(t, first.answer, inMemory(t, Spec{Seed: 2, Orders: 500}).answer)
}

func TestCustomersAreASnapshotAndThenUpdatesInTimeOrder(t *testing.T) {
	g := inMemory(t, Spec{Seed: 1, Orders: 5000})
	changes := decode[changeRecord](t, &g.customers)
	require.Len(t, changes, 1000)
	assert.Equal(t, "last", changes[499].Source.Snapshot)
	assert.True(t, slices.IsSortedFunc(changes, func(a, b changeRecord) int {
		return a.After.UpdatedAt.Compare(b.After.UpdatedAt)
	}))
	assert.WithinDuration(t, time.UnixMilli(start+span), changes[999].After.UpdatedAt, time.Minute)

	latest := map[int64]*customerRecord{}
	lines := bytes.Split(g.customers.Bytes(), []byte("\n"))
	for i, change := range changes {
		require.Equal(t, latest[change.After.ID], change.Before)
		if i < 500 {
			require.Equal(t, "r", change.Op)
		} else {
			require.Equal(t, "u", change.Op)
			require.NotEqual(t, change.Before.Tier, change.After.Tier)
		}
		require.Equal(t, `{"id":`+strconv.FormatInt(change.After.ID, 10)+`}`, string(customerKey(lines[i])))
		latest[change.After.ID] = change.After
	}
	assert.Len(t, latest, 500)
}

func TestOrdersAreSlightlyOutOfOrderAndSomeHaveNoCustomer(t *testing.T) {
	const size = 50_000
	g := inMemory(t, Spec{Seed: 1, Orders: size})
	var strangers, overtaken int
	for i := range g.orders {
		assert.InDelta(t, 145, g.orders[i].Len()/(size/Partitions), 5, "bytes to a record")
		var newest time.Time
		for _, order := range decode[orderRecord](t, &g.orders[i]) {
			if order.OrderTime.Before(newest) {
				overtaken++
				require.LessOrEqual(t, newest.Sub(order.OrderTime), 2*time.Second)
			} else {
				newest = order.OrderTime
			}
			if order.CustomerID > size/10 {
				strangers++
			}
		}
	}
	assert.Positive(t, overtaken)
	assert.InDelta(t, 0.02, float64(strangers)/size, 0.004)
}

func TestOnlyCommittedFilesWithTheAnswerPass(t *testing.T) {
	t.Setenv("ASOF_PEER_CACHE", t.TempDir())
	spec := Spec{Seed: 3, Orders: 300}
	data, err := Open(spec)
	require.NoError(t, err)
	g := inMemory(t, spec)
	cached, err := os.ReadFile(data.file(orders, 1))
	require.NoError(t, err)
	assert.Equal(t, g.orders[1].Bytes(), cached)

	rows, output := naiveJoin(t, g), t.TempDir()
	write := func(name string, rows []string) {
		require.NoError(t, os.WriteFile(filepath.Join(output, name), []byte(strings.Join(rows, "\n")), 0o644))
	}
	write("part-0", rows[:200])
	write(".part-1.inprogress", rows[200:])
	require.ErrorContains(t, data.CheckFiles(output), "it has 200 rows")
	write("part-1", rows[200:])
	require.NoError(t, data.CheckFiles(output))
	write("part-2", rows[:1])
	require.ErrorContains(t, data.CheckFiles(output), "it has 301 rows")
}
