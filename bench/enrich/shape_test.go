package enrich

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// objects generates a data set and returns the records of each input.
func objects(t *testing.T, spec Spec) (map[string][]map[string]any, Answer) {
	texts := map[string]*bytes.Buffer{}
	answer, err := generate(spec, func(input string, partition int) io.Writer {
		texts[fmt.Sprint(input, partition)] = new(bytes.Buffer)
		return texts[fmt.Sprint(input, partition)]
	}, func(sale) {})
	require.NoError(t, err)
	records := map[string][]map[string]any{}
	for name, text := range texts {
		input := name[:len(name)-1]
		records[input] = append(records[input], decode[map[string]any](t, text)...)
	}
	return records, answer
}

func TestEveryVariantHasTheAnswerOfANaiveJoin(t *testing.T) {
	for _, spec := range []Spec{
		{Shape: StringKeys}, {Shape: CompositeKeys}, {Shape: Wide}, {Shape: Chained},
		{Zipf: true}, {latest: true}, {Keys: 700, Updates: 30},
	} {
		spec.Seed, spec.Orders = 5, 1000
		t.Run(spec.Name(), func(t *testing.T) {
			inputs, answer := objects(t, spec)
			var output []string
			for _, order := range inputs[orders] {
				at, err := time.Parse(time.RFC3339, order["order_time"].(string))
				require.NoError(t, err)
				find := func(table string, region, id any) (found map[string]any) {
					for _, change := range inputs[table] {
						if row := change["after"].(map[string]any); row["id"] == id && row["region"] == region {
							since, err := time.Parse(time.RFC3339, row["updated_at"].(string))
							require.NoError(t, err)
							if spec.latest || !since.After(at) {
								found = row
							}
						}
					}
					return found
				}
				customer := find(customers, order["customer_region"], order["customer_id"])
				account, branch := customer, customer
				if spec.Shape == Chained {
					account = find("accounts", nil, customer["account_id"])
					branch = find("branches", nil, account["branch_id"])
				}
				line, err := json.Marshal(map[string]any{
					"order_id": order["order_id"], "amount": order["amount"], "order_time": at.Format("2006-01-02 15:04:05.999Z"),
					"name": customer["name"], "tier": account["tier"], "country": branch["country"],
				})
				require.NoError(t, err)
				output = append(output, string(line))
			}
			assert.Equal(t, answer, sum(t, output...))
		})
	}
}

func TestWideOrdersHaveFortyFieldsInAnOrderOfTheirOwn(t *testing.T) {
	g := inMemory(t, Spec{Seed: 1, Orders: 40, Shape: Wide})
	for _, order := range decode[map[string]any](t, &g.orders[0]) {
		require.Len(t, order, 40)
	}
	firsts := map[string]bool{}
	for line := range bytes.Lines(g.orders[0].Bytes()) {
		name, _, _ := bytes.Cut(line, []byte(":"))
		firsts[string(name)] = true
	}
	assert.Greater(t, len(firsts), 10)
}

func TestZipfGivesMostOrdersToFewCustomers(t *testing.T) {
	topHundredth := func(zipf bool) (sum int) {
		placed := map[int64]int{}
		_, err := generate(Spec{Seed: 1, Orders: 20_000, Zipf: zipf}, func(string, int) io.Writer { return io.Discard },
			func(o sale) { placed[o.customer]++ })
		require.NoError(t, err)
		for _, n := range slices.Sorted(maps.Values(placed))[len(placed)-20:] {
			sum += n
		}
		return sum
	}
	assert.Greater(t, topHundredth(true), 8000)
	assert.Less(t, topHundredth(false), 800)
}

func TestDataSetsOverOneDimensionShareItsFile(t *testing.T) {
	t.Setenv("ASOF_PEER_CACHE", t.TempDir())
	few := Spec{Seed: 1, Orders: 100}.Pinned()
	many := few
	many.Orders, many.Zipf = 1000, true
	var files []os.FileInfo
	for _, spec := range []Spec{few, many} {
		data, err := Open(spec)
		require.NoError(t, err)
		g := inMemory(t, spec)
		assert.Equal(t, g.answer, data.Answer)
		text, err := os.ReadFile(data.file(customers, 0))
		require.NoError(t, err)
		assert.Equal(t, g.customers.Bytes(), text)
		info, err := os.Stat(data.file(customers, 0))
		require.NoError(t, err)
		files = append(files, info)
	}
	assert.True(t, os.SameFile(files[0], files[1]))
}
