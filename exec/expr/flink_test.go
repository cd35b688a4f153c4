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
		`DATE_FORMAT(TIMESTAMP '2026-03-08 17:04:05.0678', 'yyyy-MM-dd''T''HH:mm:ss.SSSXXX')`:    "text: 2026-03-08T17:04:05.067Z",
		`DATE_FORMAT('2026-03-08 00:04:05', 'EEE, d MMM yy, h ''o''''clock'' a; EEEE MMMM D Z')`: "text: Sun, 8 Mar 26, 12 o'clock AM; Sunday March 67 +0000",

		"DATE_FORMAT(tz, 'yyyyMMddHH')":         "text: 2026013100 | NULL | 2024022910 | 2026033110 | 1969123123 | 2000010100",
		"DATE_FORMAT(s, 'yyyy')":                "text: NULL",
		"DATE_FORMAT(ts, 'YYYY-ww')":            "!0A000",
		"DATE_FORMAT(ts, '''')":                 "!22007",
		"FROM_UNIXTIME(44)":                     "text: 1970-01-01 00:00:44",
		"FROM_UNIXTIME(i8, 'yyyy')":             "text: 1970 | NULL | 2128 | !22008 | !22008 | 1969",
		"UNIX_TIMESTAMP('1970-01-01 08:00:01')": "int8: 28801",
		"UNIX_TIMESTAMP('1970-01-01 08:00:01.001 +0800', 'yyyy-MM-dd HH:mm:ss.SSS X')": "int8: 1",
		"UNIX_TIMESTAMP(s)": "int8: NULL",
		"UNIX_TIMESTAMP() - extract(epoch FROM now()) BETWEEN -1 AND 0":   "bool: t",
		"TO_TIMESTAMP('2026-01-02 03:04:05.678'::text)":                   "timestamp: 2026-01-02 03:04:05.678",
		"TO_TIMESTAMP('2026-01-02 03:04:05')":                             "timestamp: 2026-01-02 03:04:05",
		"TO_TIMESTAMP(s)":                                                 "timestamp: NULL",
		"TO_TIMESTAMP('20260102130405', 'yyyyMMddHHmmss')":                "timestamp: 2026-01-02 13:04:05",
		"TO_TIMESTAMP('2/1/26 1:04 PM', 'd/MM/yy h:mm a')":                "timestamp: 2026-01-02 13:04:00",
		"TO_TIMESTAMP('2026-02-30 00:00', 'yyyy-MM-dd HH:mm')":            "timestamp: NULL",
		"TO_TIMESTAMP('2026-02-03 00:00 x', 'yyyy-MM-dd HH:mm')":          "timestamp: NULL",
		"TO_DATE('03 Feb 2026', 'dd MMM yyyy')":                           "date: 2026-02-03",
		"TO_DATE('2026-02-03')":                                           "date: 2026-02-03",
		"CONVERT_TZ('1970-01-01 00:00:00', 'UTC', 'America/Los_Angeles')": "text: 1969-12-31 16:00:00",
		"CONVERT_TZ('1970-01-01 00:00:00', 'GMT-08:00', 'UTC')":           "text: 1970-01-01 08:00:00",

		"concat_ws(' ', YEAR(dt), QUARTER(dt), MONTH(dt), WEEK(dt), DAYOFYEAR(dt), DAYOFMONTH(dt), DAYOFWEEK(dt))": "text: 2026 1 1 5 31 31 7 | 1970 1 1 1 1 1 5 | 2024 1 2 9 60 29 5 | '' | 1969 4 12 1 365 31 4 | 1600 1 3 9 61 1 4",

		"HOUR(tz) + MINUTE(tz) + SECOND(tz)":                                             "int8: 0 | NULL | 10 | 10 | 141 | 0",
		"FLOOR(TIMESTAMP '2026-03-11 12:44:31' TO MINUTE)":                               "timestamp: 2026-03-11 12:44:00",
		"CEIL(TIMESTAMP '2026-03-11 12:44:31' TO HOUR)":                                  "timestamp: 2026-03-11 13:00:00",
		"FLOOR(DATE '2026-03-11' TO WEEK)":                                               "date: 2026-03-08",
		"CEILING(dt TO MONTH)":                                                           "date: 2026-02-01 | 1970-01-01 | 2024-03-01 | NULL | 1970-01-01 | 1600-03-01",
		"FLOOR(ts TO EON)":                                                               "!22023",
		"TIMESTAMPADD(WEEK, 1, DATE '2003-01-02')":                                       "date: 2003-01-09",
		"TIMESTAMPADD(HOUR, -1, DATE '2003-01-02')":                                      "timestamp: 2003-01-01 23:00:00",
		"TIMESTAMPADD(MONTH, i8, TIMESTAMP '2026-01-31')::date":                          "date: 2026-02-28 | NULL | !22008 | !22008 | !22008 | 2025-12-31",
		"TIMESTAMPDIFF(DAY, TIMESTAMP '2003-01-02 10:00', TIMESTAMP '2003-01-04 09:00')": "int4: 1",
		"TIMESTAMPDIFF(MONTH, dt, DATE '2026-02-28')":                                    "int4: 1 | 673 | 24 | NULL | 674 | 5111",
		"TIMESTAMPDIFF(YEAR, TIMESTAMP '2026-01-01', TIMESTAMP '2024-01-02')":            "int4: -1",

		"INSTR(s, 'e') + LOCATE('b', 'abcb', 3) + LOCATE('b', s)":               "int4: 6 | 4 | 4 | NULL | 9 | 4",
		"SPLIT_INDEX(s, '.', 1)":                                                "text: NULL | NULL | NULL | NULL | NULL | 5",
		"SPLIT_INDEX('a,,b', ',', i2)":                                          "text: '' | a | NULL | NULL | NULL | NULL",
		"REGEXP(s, '^\\d+\\b')":                                                 "bool: f | f | t | NULL | f | t",
		"REGEXP_EXTRACT('foothebar', 'foo(.*?)(bar)', i4)":                      "text: bar | foothebar | NULL | NULL | NULL | NULL",
		"REGEXP_EXTRACT('abc', 'a|ab')":                                         "text: a",
		"REGEXP(s, '(?=a)')":                                                    "!0A000",
		"FROM_BASE64(TO_BASE64(s)) = s":                                         "bool: t | t | t | NULL | t | t",
		"TO_BASE64('hello world')":                                              "text: aGVsbG8gd29ybGQ=",
		"FROM_BASE64('/w==')":                                                   "!22021",
		"SHA1('abc')":                                                           "text: a9993e364706816aba3e25717850c26c9cd0d89d",
		"SHA256(s) = encode(sha256(s::bytea), 'hex')":                           "bool: t | t | t | NULL | t | t",
		"TRUNCATE(42.324, 2) + floor(RAND())::int + length(UUID())":             "numeric: 78.32",
		"ARRAY_CONTAINS(ai, NULL) OR ARRAY_CONTAINS(ai, 3)":                     "bool: t | f | t | f | NULL | f",
		"ARRAY_JOIN(ARRAY['a', NULL], '+', '?')":                                "text: a+?",
		"MAP_KEYS(MAP['b', 1, 'a', 2]) || MAP_VALUES(MAP['b', 'x', 'a', NULL])": "text[]: {a,b,NULL,x}",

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
