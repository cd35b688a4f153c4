package querygen

import (
	"fmt"
	"slices"
	"strings"
)

const sampleRows = 12

// A domain is a set of values of one type. The sample table has two columns of
// its plain values, name_a and name_b, and if it has edges, name_e with those.
type domain struct {
	name, sqlType string
	plain, edges  []string
}

// typeDomains has a domain for each type.
var typeDomains = []domain{
	{"bool", "boolean", values("t;f"), nil},
	{"int2", "smallint", values("0;1;-1;2;3;7;-5;12;100"), values("32767;-32768;-1;0;255;181;-32767")},
	{"int4", "integer", values("0;1;-1;2;3;5;-7;10;31;1000"), values("2147483647;-2147483648;-1;0;65536;46341;-32769")},
	{"int8", "bigint", values("0;1;-1;2;4;9;-3;64;100000"), values("9223372036854775807;-9223372036854775808;-1;0;4294967296;3037000500;9007199254740993")},
	{"float4", "real", values("0;1;-1;0.5;2.5;-3.5;0.1;100.25;7"), values("NaN;Infinity;-Infinity;-0;3.4e38;1e-38;16777216;1e10")},
	{"float8", "double precision", values("0;1;-1;0.5;1.5;2.5;-0.25;0.1;12.75;100"), values("NaN;Infinity;-Infinity;-0;1.7e308;1e-300;1e15;2147483647.5;123456.789e3")},
	{"numeric", "numeric", values("0;1;-1;0.5;2.50;-2.5;3.14159;10;0.001;123.4500"), values("NaN;0.000;99999999999999999999.99;-0.00000000000000000001;9223372036854775807.5;1e25;9999.9995")},
	{"narrow", "numeric(10,2)", values("0;1;-1;0.05;2.5;-2.55;19.99;100"), values("99999999.99;-99999999.99;0.01;0;32767.5")},
	{"wide", "numeric(30,6)", values("0;1;-3;0.5;2.000001;-12.345678;250"), values("999999999999999999999999.999999;-0.000001;0;18446744073709.551616")},
	{"text", "text", values("a;b;ab;abc;abcabc;Hello World;a,b,,c;foo bar;A1b22;,; x "), values(`;é;naïve Ünï;日本語;😀a;it's;a\b;"q";%_;NULL;  ;{a};` + "l1\nl2\t")},
	{"bytea", "bytea", values(`a;abc;\x6162;\x00;hello;b`), values(`;\xff00fe;\x5c;\xc3a9;\x27;\x80`)},
	{"date", "date", values("2026-01-31;2024-02-29;2000-01-01;1999-12-31;2026-03-08;2021-01-03;1970-01-01"), values("1969-12-31;1900-02-28;1582-10-10;0900-06-15;5000-12-31;2038-01-19")},
	{"time", "time", values("00:00;12:00;01:02:03;13:45:30.5;08:15;18:00:00.25"), values("23:59:59.999999;00:00:00.000001;24:00;11:59:59.5")},
	{
		"timestamp", "timestamp", values("2026-01-31 10:00;2024-02-29 23:59:59.5;2000-01-01;2026-03-08 02:30;2025-10-26 02:30;2021-01-03 12:34:56.789"),
		values("1969-12-31 23:59:59.999999;1970-01-01;1901-12-13 20:45:52;2100-12-31 23:59:59.999999;1600-02-29 06:00;4000-07-01 00:00:00.000001"),
	},
	{
		"timestamptz", "timestamptz", values("2026-01-31 10:00+02;2024-02-29 23:59:59.5Z;2000-01-01;2026-03-08 07:00Z;2025-10-26 00:30Z;2026-07-01 12:00-05:30"),
		values("1969-12-31 23:59:59.999999Z;1970-01-01;1916-04-30 22:00Z;2100-12-31 23:59:59.999999-12;2038-01-19 03:14:08Z"),
	},
	{
		"interval", "interval", values("1 day;2 hours;1 month;90 seconds;-3 days;1 year 2 months 3 days 04:05:06;15 minutes;36 hours"),
		values("0;1 month -30 days;24 hours;0.000001 seconds;-1 year +5 days -00:00:01.5;100 years;45 days 100 hours"),
	},
	{
		"jsonb", "jsonb", values(`{"a": 1, "b": [1, 2, {"c": null}]};[1, 2, 3];{"a": {"b": "x"}};["a", "b"];{"a": 1};[[1], {"a": 2}];{"b": true, "abc": null}`),
		values(`null;{};[];1.50;"a";true;-7;"é\n\"";1e3;[null];{"": 0}`),
	},
	{"uuid", "uuid", values("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11;00000000-0000-0000-0000-000000000000;ffffffff-ffff-ffff-ffff-ffffffffffff"), nil},
	{"ints", "integer[]", values("{1,2,3};{1};{3,1,2,1};{2,3};{0,-7}"), values("{};{NULL};{1,NULL,3};{2147483647}")},
	{"texts", "text[]", values("{a,b};{a};{b,abc,a};{ab,ab}"), values(`{};{NULL,a};{"","a b","NULL"};{"é","q\"",","}`)},
}

// roleDomains has the values of arguments that are not just any of their type.
var roleDomains = []domain{
	{"small", "integer", values("0;1;2;3;-1;-2;5;8;20"), nil},
	{"ordinal", "integer", values("1;1;1;2;2;3;0"), nil},
	{"bit", "integer", values("0;0;1;1;2"), nil},
	{"exponent", "numeric", values("0;1;2;3;-1;-2;0.5;1.5;10"), nil},
	{"codepoint", "integer", values("65;97;233;26085;128512;32;0;55296;1114112"), nil},
	{"year", "integer", values("2024;2026;1970;1900;2000;1;9998"), nil},
	{"month", "integer", values("1;2;2;6;12;11;13"), nil},
	{"day", "integer", values("1;15;28;29;31;7;0"), nil},
	{"hour", "integer", values("0;1;2;12;23;24;9"), nil},
	{"minute", "integer", values("0;0;30;59;7;60"), nil},
	{"second", "double precision", values("0;0;1.5;59.999999;30;60;61"), nil},
	{"epoch", "double precision", values("0;1;-1.5;1767225600;1767225600.123456;951782400;-2208988800;NaN"), nil},
	{"factor", "double precision", values("0;1;-1;0.5;1.5;2;3;0.1;-7.25"), nil},
	{"dyadic", "double precision", values("0;1;-1;0.5;2.25;-7.75;100;3"), values("NaN;Infinity;-Infinity;1;2;4096")},
	{"unit", "text", values("microseconds;milliseconds;second;minute;hour;day;week;month;quarter;year;decade;century;millennium;DAY;hours;fortnight"), nil},
	{"field", "text", values("microseconds;milliseconds;second;minute;hour;day;week;month;quarter;year;decade;century;millennium;epoch;dow;isodow;doy;isoyear;timezone;nonsense"), nil},
	{"zone", "text", values("UTC;Europe/Berlin;America/New_York;Asia/Kolkata;Australia/Lord_Howe;PST;UTC+3;Nowhere/Land"), nil},
	{"offset", "interval", values("0;2 hours;-5 hours -30 minutes;45 minutes;1 month"), nil},
	{"like", "text", values(`%;a%;%c;_b%;%b%;A%;abc;;%\%%;_;%é%;a\_c;%o_W%`), nil},
	{"likebytes", "bytea", values(`%;a%;_b%;abc;_`), nil},
	{"escape", "text", values(`#;\;;a;ab`), nil},
	{"escapebytes", "bytea", values(`#;a;`), nil},
	{"similar", "text", values(`%;a%;(a|b)%;[a-c]+;_b?c*;(abc){2};%[0-9]%;a.c`), nil},
	{"regexp", "text", values(`a;^a;c$;b+;[a-c]+;(a)(b)?;\d+;\s;,;(\w+) (\w+);.;x*;a|b;[[:upper:]];l{2};[^a-z];(;é`), nil},
	{"flags", "text", values("i;;g;gi;c;n;z"), nil},
	{"replacement", "text", values(`X;;<\&>;\1;\2-\1;\\;é`), nil},
	{"encoding", "text", values("hex;base64;escape;HEX;rot13"), nil},
	{"encoded", "text", values(`6162;YWJj;;00ff;YQ==;a\000;abc;zz`), nil},
	{"charset", "text", values("UTF8;utf-8"), nil},
	{"template", "text", values("%s;plain;%L;<%5s>;%-5s|;%s and %s;%1$s%1$L;100%%;%z"), nil},
	{"datetext", "text", values("2026-01-31;20240229;31 Jan 2026;2026-02-30;2026-01-31 10:00;x"), nil},
	{"picture", "text", values("999;9999.99;FM990.00;0000;9,999,999;S999;999MI;999PR;FM9.999;999D9;$999"), nil},
	{"calendar", "text", values(`YYYY-MM-DD;HH24:MI:SS.US;Dy, DD Mon YY;FMMonth FMDDth;DAY;IYYY-IW-ID;HH12:MI AM;Q "q" DDD;MS TZ OF;J WW W D;CC Y,YYY AD`), nil},
	{"clock", "text", values(`HH24:MI:SS;DD "d" HH24;YYYY-MM;MI:SS.MS;HH12;FMHH24`), nil},
	{"stamp", "text", values("2026-01-31;2024-02-29 13:45:30;2026-02-30;1999-12-31 11:59:59.25;2026/7/4;20260131;2026-01-31 10:00:00+02;x"), nil},
	{"layout", "text", values("YYYY-MM-DD;YYYY-MM-DD HH24:MI:SS;YYYY-MM-DD HH24:MI:SS.MS;YYYY-DD-MM;YYYYMMDD;YYYY-MM-DD HH12:MI;YYYY;YYYY-DDD"), nil},
	{"key", "text", values("a;b;c;abc;0;1;-1;"), nil},
	{"path", "text[]", values("{a};{a,b};{b,2,c};{0};{};{b,-1};{1,a};{x,y}"), nil},
	{"spelled", "text", values(`1;-12; 42 ;1.5;1e3;70000;99999999999;t;no;NaN;abc;;2026-01-31;2026-01-31 10:20:30.5+02;10:20;1 day;{1,2};[1];"a";\x61`), nil},
}

var domains = func() map[string]domain {
	byName := map[string]domain{}
	for _, d := range slices.Concat(typeDomains, roleDomains) {
		byName[d.name] = d
	}
	return byName
}()

func domainOf(name string) domain {
	d, ok := domains[name]
	if !ok {
		panic("querygen: there are no values of " + name)
	}
	return d
}

// SampleTable returns the statement that makes the sample table.
func SampleTable() string {
	columns := []string{"id integer"}
	eachSampleColumn(func(name string, d domain, _ []string) { columns = append(columns, name+" "+d.sqlType) })
	return "CREATE TABLE sample (" + commas(columns) + ")"
}

func eachSampleColumn(visit func(name string, d domain, pool []string)) {
	for _, d := range slices.Concat(typeDomains, roleDomains) {
		visit(d.name+"_a", d, d.plain)
		visit(d.name+"_b", d, d.plain)
		if d.edges != nil {
			visit(d.name+"_e", d, d.edges)
		}
	}
}

func (g *generator) sampleTable() {
	rows := make([][]string, sampleRows)
	for i := range rows {
		rows[i] = []string{fmt.Sprint(i + 1)}
	}
	eachSampleColumn(func(name string, _ domain, pool []string) {
		g.reseed(name)
		// Each column has one NULL, and as many different values as fit.
		order, null := g.Perm(max(len(pool), sampleRows)), g.IntN(sampleRows)
		for i := range rows {
			value := quote(pool[order[i]%len(pool)])
			if i == null {
				value = "NULL"
			}
			rows[i] = append(rows[i], value)
		}
	})
	g.Setup = append(g.Setup, SampleTable(), insert("sample", rows))
}

func insert(table string, rows [][]string) string {
	lists := make([]string, len(rows))
	for i, row := range rows {
		lists[i] = "(" + commas(row) + ")"
	}
	return "INSERT INTO " + table + " VALUES " + commas(lists)
}

// column returns a column of the domain.
func (g *generator) column(name string) string {
	if domainOf(name).edges != nil && g.oneIn(3) {
		return name + "_e"
	}
	return name + g.pick("_a", "_b")
}

// constant returns a value of the domain that has its type.
func (g *generator) constant(name string) string {
	d := domainOf(name)
	value := pick(g, d.plain)
	if d.edges != nil && g.oneIn(3) {
		value = pick(g, d.edges)
	}
	if d.sqlType == "integer" || d.sqlType == "numeric" && strings.Contains(value, ".") {
		if strings.HasPrefix(value, "-") {
			return "(" + value + ")"
		}
		return value
	}
	return quote(value) + "::" + d.sqlType
}

// operand returns a column or a constant, which take different paths in asof.
func (g *generator) operand(name string) string {
	if g.oneIn(3) {
		return g.constant(name)
	}
	return g.column(name)
}
