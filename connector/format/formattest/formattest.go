// Package formattest writes columns and rows as text, for the tests of formats
// and connectors.
package formattest

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// Types that tests often declare.
var (
	Bool   = types.Of(types.Bool)
	Int2   = types.Of(types.Int2)
	Int4   = types.Of(types.Int4)
	Int8   = types.Of(types.Int8)
	Float8 = types.Of(types.Float8)
	Text   = types.Of(types.Text)
	Bytea  = types.Of(types.Bytea)
)

// Scaled returns a time or timestamp type with the given digits in its seconds.
func Scaled(k types.Kind, scale int32) types.Type { return types.Type{Kind: k, Scale: scale} }

// Column returns a physical column that may be NULL.
func Column(name string, t types.Type) connector.Column { return connector.Column{Name: name, Type: t} }

// Metadata returns a virtual metadata column.
func Metadata(key string, t types.Type) connector.Column {
	return connector.Column{Name: key, Type: t, Metadata: key, Virtual: true}
}

// All returns the indexes of n columns.
func All(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// Spec returns a spec that reads all of the columns.
func Spec(columns ...connector.Column) format.Spec {
	return format.Spec{Columns: columns, Read: All(len(columns)), Env: connector.Env{MaxNesting: 200, MaxRecordSize: 16 << 20}}
}

// Records returns records with the given values, and no key or time.
func Records(values ...string) []format.Record {
	records := make([]format.Record, len(values))
	for i, v := range values {
		records[i] = format.Record{Value: []byte(v), Time: vector.NoTime}
	}
	return records
}

// Batch returns rows given in Postgres's text, where "NULL" is NULL. It panics
// on text that is not of its column's type.
func Batch(columns []connector.Column, rows ...[]string) *vector.Batch {
	b := &vector.Batch{Len: len(rows)}
	for i, c := range columns {
		v := b.AddColumn(c.Type)
		for _, row := range rows {
			x, err := types.Null, error(nil)
			if row[i] != "NULL" {
				x, err = types.Parse(c.Type, []byte(row[i]))
			}
			if err != nil {
				panic(err)
			}
			v.Append(x)
		}
	}
	return b
}

// Rows returns the rows of b in Postgres's text with "|" between columns, each
// after its kind of change if b has Changes. It panics if the parts of b differ in length.
func Rows(b *vector.Batch) []string {
	if n := len(b.Changes); n != 0 && n != b.Len || len(b.Records) != 0 && len(b.Records) != b.Len {
		panic("formattest: Changes or Records does not match the batch's length")
	}
	for _, v := range b.Cols {
		if v.Len() != b.Len {
			panic("formattest: a column does not match the batch's length")
		}
	}
	var rows []string
	for row := range b.Len {
		cells := make([]string, len(b.Cols))
		for i, v := range b.Cols {
			if cells[i] = "NULL"; !v.IsNull(row) {
				cells[i] = string(types.AppendText(nil, v.Type, v.Value(row)))
			}
		}
		kind := ""
		if len(b.Changes) > 0 {
			kind = [...]string{"+I ", "-U ", "+U ", "-D ", "-T "}[b.Kind(row)]
		}
		rows = append(rows, kind+strings.Join(cells, "|"))
	}
	return rows
}

// PerRow benchmarks a function that handles so many rows. Beside the mean it
// reports the fastest call, which a busy machine disturbs less.
func PerRow(b *testing.B, rows int, batch func()) {
	best := time.Duration(math.MaxInt64)
	for b.Loop() {
		start := time.Now()
		batch()
		best = min(best, time.Since(start))
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
	b.ReportMetric(float64(best)/float64(rows), "best-ns/row")
}
