package expr_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/asofdb/asof/exec/expr"
	"github.com/asofdb/asof/planner/scalar"
	"github.com/asofdb/asof/sql/sqlerr"
)

// Postgres 15 lacks these functions. The results follow Flink's manual.
func TestFlinksFunctions(t *testing.T) {
	b := sampleBatch(t, sampleRows, inOrder)
	for text, want := range map[string]string{
		"IF(i4 <> 0, 10 / i4, -1)":                      "int4: 5 | -1 | -1 | 0 | 0 | -10",
		"IF(b, 1)":                                      "!42601",
		"IFNULL(i2, 1 / 0)":                             "int4: 1 | 0 | -7 | 32767 | -32768 | !22012",
		"TRY_CAST(s AS INT)":                            "int4: NULL | NULL | 12 | NULL | NULL | NULL",
		"TRY_CAST('x' AS DATE)":                         "date: NULL",
		"TRY_CAST(i8 AS INT)":                           "int4: 1 | NULL | NULL | NULL | NULL | -1",
		"TRY_CAST(at AS ARRAY<INT>)":                    "int4[]: NULL | NULL | {12,NULL} | {} | NULL | NULL",
		"TRY_CAST(j AS DOUBLE)":                         "float8: NULL | NULL | NULL | NULL | NULL | 2.5",
		"TRY_CAST(1 / i2 AS STRING)":                    "text: 1 | !22012 | 0 | 0 | 0 | NULL",
		"TRY_CAST(b AS DATE)":                           "!42846",
		"JSON_VALUE(j, '$.a.b[0]')":                     "text: 5 | NULL | NULL | NULL | NULL | NULL",
		"JSON_VALUE(j, '$')":                            "text: NULL | NULL | abc | NULL | NULL | 2.5",
		"JSON_VALUE(j::text, '$[1][-1]' RETURNING INT)": "int4: NULL | 3 | NULL | NULL | NULL | NULL",
		`JSON_VALUE('{"a b": true}', '$.[''a b'']' RETURNING BOOLEAN)`:                     "bool: t",
		"JSON_VALUE(s, '$' RETURNING INT DEFAULT -1 ON ERROR)":                             "int4: -1 | -1 | 12 | NULL | -1 | -1",
		"JSON_VALUE(j, 'lax $' RETURNING DOUBLE DEFAULT 0 ON EMPTY ERROR ON ERROR)":        "float8: 0 | 0 | !22000 | NULL | 0 | 2.5",
		"JSON_VALUE('{}', 'strict $.a' DEFAULT 'empty' ON EMPTY DEFAULT 'error' ON ERROR)": "text: error",
		"JSON_VALUE(j, '$.a[*]')": "!0A000",
		"JSON_VALUE(j, 'a')":      "!42601",
	} {
		assert.Equal(t, want, evaluate(t, text, b), text)
	}
}

func TestOnlyRowFailsForSeveral(t *testing.T) {
	v, err := expr.Constant(scalar.OnlyRow(mustBind(t, "1::int8"), mustBind(t, "7")))
	assert.NoError(t, err)
	assert.EqualValues(t, 7, v.Int)
	_, err = expr.Constant(scalar.OnlyRow(mustBind(t, "2::int8"), mustBind(t, "7")))
	assert.Equal(t, sqlerr.CardinalityViolation, sqlerr.From(err).Code)
}
