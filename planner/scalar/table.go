package scalar

import (
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

// The kinds, under their short names in Postgres, to keep a row on a line.
const (
	boolean     = types.Bool
	int2        = types.Int2
	int4        = types.Int4
	int8        = types.Int8
	float4      = types.Float4
	float8      = types.Float8
	numeric     = types.Numeric
	text        = types.Text
	bytea       = types.Bytea
	date        = types.Date
	time        = types.Time
	timestamp   = types.Timestamp
	timestamptz = types.Timestamptz
	interval    = types.Interval
	jsonb       = types.JSONB
	uuid        = types.UUID
	array       = types.Array
	record      = types.Row
	mapping     = types.Map
)

var (
	integers   = []types.Kind{int2, int4, int8}
	floats     = []types.Kind{float4, float8}
	strung     = []types.Kind{text, bytea}
	timestamps = []types.Kind{timestamp, timestamptz}
)

// families is the table of functions and operators, in the order of the reference page.
var families = []family{
	{"Comparisons and conditions", conditionEntries(), conditionNotes},
	{"Numbers", numberEntries(), numberNotes},
	{"Text", textEntries(), textNotes},
	{"Bytes and hashes", byteEntries(), ""},
	{"Patterns", patternEntries(), patternNotes},
	{"Dates and times", datetimeEntries(), datetimeNotes},
	{"Templates", templateEntries(), templateNotes},
	{"JSON", jsonEntries(), jsonNotes},
	{"Arrays, rows and maps", arrayEntries(), ""},
	{"More of Flink's functions", flinkEntries(), flinkNotes},
	{"Aggregate functions", aggregateEntries(), aggregateNotes},
	{"Window functions", windowEntries(), windowNotes},
	{"Set-returning functions", setEntries(), setNotes},
}

// swapped lets a commutative operator share the kernel of its mirror image.
func swapped(c *Call) (bool, error) {
	c.Args[0], c.Args[1] = c.Args[1], c.Args[0]
	return true, nil
}

func sameType(c *Call) (bool, error) {
	c.T = c.Args[0].Type()
	return true, nil
}

// constantText returns argument i, if there is one and it is a constant that is not NULL.
func constantText(c *Call, i int) (string, bool) {
	if i < len(c.Args) {
		if arg, ok := c.Args[i].(*Const); ok && !arg.Value.Null {
			return string(arg.Value.Bytes), true
		}
	}
	return "", false
}

// ifUnsupported returns err only if it says that a feature is lacking. That
// refuses a statement, where any other fault fails the rows that meet it.
func ifUnsupported(err error) error {
	if err != nil && sqlerr.From(err).Code == sqlerr.FeatureNotSupported {
		return err
	}
	return nil
}
