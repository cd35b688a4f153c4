//go:build interop

package interop

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// everyType is a table with each type that asof and Postgres share, and some that
// asof reads as text. After its key, id, it has these columns.
var everyType = []struct {
	name, postgres string
	// declared is the column's type in asof, if that is another.
	declared string
	// usual and extreme are two values, as SQL.
	usual, extreme string
}{
	{"c_bool", "boolean", "", "true", "false"},
	{"c_int2", "smallint", "", "12", "-32768"},
	{"c_int4", "integer", "", "123456", "-2147483648"},
	{"c_int8", "bigint", "", "1234567890123", "-9223372036854775808"},
	{"c_float4", "real", "", "0.1", "'NaN'"},
	{"c_float8", "double precision", "", "2.25e-300", "'-Infinity'"},
	{"c_decimal", "numeric(12,2)", "", "123.40", "-9999999999.99"},
	{"c_wide", "numeric(38,10)", "", "0.0000000001", "-1234567890123456789012345678.0123456789"},
	{"c_numeric", "numeric", "", "3.14159", "-12345678901234567890123456789012345678901234.000000000000000000001"},
	{"c_text", "text", "", `E'Zoë "Z" \\ \t\n😀'`, "''"},
	{"c_varchar", "varchar(5)", "", "'héllo'", "'null'"},
	{"c_bytea", "bytea", "", `'\x00fbff10'`, "''"},
	{"c_date", "date", "", "'2026-01-02'", "'0001-01-01'"},
	{"c_time", "time", "", "'10:11:12.123456'", "'23:59:59.999999'"},
	{"c_time3", "time(3)", "", "'10:11:12.123'", "'00:00:00'"},
	{"c_timestamp", "timestamp", "", "'2026-01-02 10:11:12.123456'", "'9999-12-31 23:59:59.999999'"},
	{"c_timestamp3", "timestamp(3)", "", "'2026-01-02 10:11:12.123'", "'1969-12-31 23:59:59.999'"},
	{"c_timestamptz", "timestamptz", "", "'2026-01-02 10:11:12.123456+02'", "'1900-01-01 00:00:00+00'"},
	{"c_interval", "interval", "", "'1 year 2 months 3 days 04:05:06.789'", "'-1 day -00:00:01'"},
	{"c_uuid", "uuid", "", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", "'00000000-0000-0000-0000-000000000000'"},
	{"c_jsonb", "jsonb", "", `'{"b": [1, 2.50, null], "aa": {"é": "\n"}}'`, `'"text"'`},
	{"c_enum", "mood", "text", "'glad'", "'sad'"},
	{"c_inet", "inet", "text", "'192.0.2.1/24'", "'::1'"},
	{"c_ints", "integer[]", "", "'{1,NULL,-3}'", "'{}'"},
	{"c_texts", "text[]", "", `ARRAY['a b', NULL, '', 'NULL', '"\,{}']`, "'{}'"},
	{"c_decimals", "numeric(6,2)[]", "", "'{1.50,-0.01}'", "'{NULL}'"},
	{"c_dates", "date[]", "", "'{2026-01-02,1969-12-31}'", "'{}'"},
	{"c_timestamps", "timestamp[]", "", `'{"2026-01-02 10:11:12.123456"}'`, "'{}'"},
	{"c_uuids", "uuid[]", "", "'{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}'", "'{}'"},
}

// everyTypeColumns returns the columns and key for asof's CREATE TABLE.
func everyTypeColumns() string {
	columns := "id bigint"
	for _, c := range everyType {
		if c.declared == "" {
			c.declared = c.postgres
		}
		columns += ", " + c.name + " " + c.declared
	}
	return columns + ", PRIMARY KEY (id) NOT ENFORCED"
}

// everyTypeSetup returns a script that creates the table in Postgres, with three rows.
func everyTypeSetup(table string) string {
	columns := "id bigint PRIMARY KEY"
	for _, c := range everyType {
		columns += ", " + c.name + " " + c.postgres
	}
	script := `DO $$ BEGIN CREATE TYPE mood AS ENUM ('sad', 'glad'); EXCEPTION WHEN duplicate_object THEN END $$;
		CREATE TABLE ` + table + " (" + columns + ");"
	for _, name := range []string{"c_text", "c_bytea", "c_jsonb", "c_ints", "c_texts", "c_uuids"} {
		// Large values go out of line even if they would compress well.
		script += "ALTER TABLE " + table + " ALTER " + name + " SET STORAGE EXTERNAL;"
	}
	return script + insertEveryType(table, 1)
}

// insertEveryType inserts the usual values, the extreme ones and NULLs, with ids from first on.
func insertEveryType(table string, first int) string {
	var usual, extreme string
	for _, c := range everyType {
		usual, extreme = usual+", "+c.usual, extreme+", "+c.extreme
	}
	return fmt.Sprintf("INSERT INTO %s VALUES (%d%s), (%d%s); INSERT INTO %[1]s (id) VALUES (%[6]d);",
		table, first, usual, first+1, extreme, first+2)
}

// everyTypeSteps returns changes to the table that everyTypeSetup made. Each step
// is one transaction, after which a copy must equal the table.
func everyTypeSteps(table string) []struct{ name, script string } {
	steps := []struct{ name, script string }{
		{"inserts", insertEveryType(table, 11)},
		{"updates", `UPDATE TABLE SET c_text = 'updated', c_decimal = c_decimal / 2, c_uuid = NULL WHERE id IN (1, 12, 13)`},
		{"deletes", `DELETE FROM TABLE WHERE id IN (2, 11)`},
		{"a key change", `UPDATE TABLE SET id = 2 WHERE id = 1`},
		{"large values", `INSERT INTO TABLE (id, c_text, c_bytea, c_jsonb, c_ints, c_texts, c_uuids)
			SELECT 20, string_agg(md5(i::text), ''), string_agg(md5(i::text), '')::bytea, jsonb_agg(i),
			       array_agg(i), array_agg(md5(i::text)), array_agg(md5(i::text)::uuid) FROM generate_series(1, 1000) AS i`},
		{"updates that leave TOASTed values alone", `UPDATE TABLE SET c_int4 = 1 WHERE id = 20; UPDATE TABLE SET c_int4 = 2, c_text = 'small' WHERE id = 20`},
		{"a key change that leaves TOASTed values alone", `UPDATE TABLE SET id = 21 WHERE id = 20`},
		{"a truncate", `TRUNCATE TABLE`},
		{"inserts after it", insertEveryType(table, 2)},
	}
	for i := range steps {
		steps[i].script = strings.ReplaceAll(steps[i].script, "TABLE", table)
	}
	return steps
}

// textRows returns what a query gives on Postgres or on asof: for each row, the
// text of each column that is not NULL.
func textRows(ctx context.Context, addr, query string) ([]map[string]string, error) {
	conn, err := pgconn.Connect(ctx, "postgres://postgres@"+addr+"/postgres?sslmode=disable")
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, query).ReadAll()
	if err != nil {
		return nil, err
	}
	result, rows := results[len(results)-1], []map[string]string{}
	for _, values := range result.Rows {
		row := map[string]string{}
		for i, value := range values {
			if value != nil {
				row[result.FieldDescriptions[i].Name] = string(value)
			}
		}
		rows = append(rows, row)
	}
	return rows, nil
}
