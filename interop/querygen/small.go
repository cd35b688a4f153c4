package querygen

import "fmt"

// A class is a set of types whose values can be compared with each other, and
// of which no two equal values print differently. So it does not matter which
// of them a DISTINCT or a min keeps.
type class string

const (
	integers class = "int" // small ones, of any width
	extremes class = "big" // bigints that allow no arithmetic
	decimals class = "dec" // always of scale 2
	floats   class = "flt" // whose sums are exact
	texts    class = "txt"
	booleans class = "boo"
	instants class = "tim"
)

// classes has the common ones more than once.
var classes = []class{integers, integers, integers, texts, texts, decimals, extremes, floats, booleans, instants}

// smallColumns are those of every small table, after id.
var smallColumns = []struct {
	name, sqlType string
	class         class
	pool          []string
}{
	{"k", "integer", integers, values("1;1;2;2;3;4;0")},
	{"x", "smallint", integers, values("-3;0;1;2;5;10")},
	{"y", "bigint", integers, values("1;2;3;-1;20")},
	{"big", "bigint", extremes, values("9223372036854775807;-9223372036854775808;0;1;9223372036854775806")},
	{"d", "numeric(8,2)", decimals, values("0;1;2.5;-0.01;19.99;999999.99")},
	{"f", "double precision", floats, values("0;1;0.5;-2.25;1;8;NaN;Infinity")},
	{"s", "text", texts, values("a;a;b;B;;é;a ;ab")},
	{"b", "boolean", booleans, values("t;f")},
	{"ts", "timestamp", instants, values("2026-01-01;2026-01-01 00:00:01;2026-01-01 12:00;2026-01-02;1969-12-31 23:59:59.999999")},
}

var smallSizes = []struct {
	table string
	rows  int
}{{"p", 9}, {"q", 6}, {"r", 4}, {"one", 1}, {"nothing", 0}}

func (g *generator) smallTables() {
	g.reseed("small tables")
	for _, size := range smallSizes {
		columns := []string{"id integer"}
		if size.table == "q" {
			columns[0] += " PRIMARY KEY"
		}
		rows := make([][]string, size.rows)
		for i := range rows {
			rows[i] = []string{fmt.Sprint(i + 1)}
		}
		for _, c := range smallColumns {
			columns = append(columns, c.name+" "+c.sqlType)
			for i := range rows {
				value := quote(pick(g, c.pool))
				if g.oneIn(5) {
					value = "NULL"
				}
				rows[i] = append(rows[i], value)
			}
		}
		if g.Setup = append(g.Setup, "CREATE TABLE "+size.table+" ("+commas(columns)+")"); size.rows > 0 {
			g.Setup = append(g.Setup, insert(size.table, rows))
		}
	}
}
