package enrich

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	hit  = `{"order_id":1,"amount":100.00,"order_time":"2026-01-01 10:00:00.25Z","name":"Ada","tier":"gold","country":"US"}`
	miss = `{"order_id":2,"amount":0.29,"order_time":"2026-01-01 10:00:01Z","name":null,"tier":null,"country":null}`
)

func sum(t *testing.T, rows ...string) Answer {
	var answer Answer
	for _, row := range rows {
		require.NoError(t, answer.Add([]byte(row)))
	}
	return answer
}

// edit replaces text that must be there.
func edit(t *testing.T, row, old, replacement string) string {
	require.Contains(t, row, old)
	return strings.Replace(row, old, replacement, 1)
}

func TestAnswerIgnoresOrderAndSpelling(t *testing.T) {
	respelled := `{ "country": "US", "tier": "gold", "name": "Ada", "order_time": "2026-01-01 10:00:00.250Z", "amount": 1E+2, "order_id": 1 }`
	assert.Equal(t, sum(t, hit, miss), sum(t, miss, respelled))
}

func TestAnswerDependsOnEveryValue(t *testing.T) {
	for old, replacement := range map[string]string{
		`:1,`:                 `:3,`,
		`100.00`:              `100.01`,
		`.25Z`:                `.251Z`,
		`"Ada"`:               `null`,
		`"gold"`:              `"basic"`,
		`"US"`:                `"DE"`,
		`"Ada","tier":"gold"`: `"Adag","tier":"old"`,
	} {
		assert.NotEqual(t, sum(t, hit), sum(t, edit(t, hit, old, replacement)), replacement)
	}
	assert.NotEqual(t, sum(t, miss), sum(t, edit(t, miss, "null", `""`)))
}

func TestRepeatedRowsDoNotCancelOut(t *testing.T) {
	assert.NotEqual(t, sum(t, hit, hit), sum(t, miss, miss))
}

func TestMalformedOutputIsRefused(t *testing.T) {
	for _, c := range []struct{ old, replacement, reason string }{
		{`}`, ``, "not an object"},
		{`,"country":"US"`, ``, "a column is missing"},
		{`"country"`, `"sku"`, "no such column"},
		{`}`, `,"tier":"gold"}`, "appears twice"},
		{`"gold"`, `7`, "not a string"},
		{`:1,`, `:null,`, `field "order_id"`},
		{`100.00`, `100.004`, "whole number of cents"},
		{`.25Z`, `.2501Z`, "whole number of milliseconds"},
		{`.25Z`, `.25`, `field "order_time"`},
	} {
		var answer Answer
		assert.ErrorContains(t, answer.Add([]byte(edit(t, hit, c.old, c.replacement))), c.reason)
		assert.Zero(t, answer)
	}
}
