package avro_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/avro"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

const batchRows = 2048

var orderColumns = []connector.Column{
	Column("order_id", Int8), Column("customer_id", Int8), Column("sku", Text), Column("channel", Text),
	Column("quantity", Int4), Column("amount", types.DecimalOf(12, 2)), Column("order_time", Scaled(types.Timestamptz, 3)),
}

func orders() *vector.Batch {
	random := rand.New(rand.NewPCG(1, 2))
	rows := make([][]string, batchRows)
	for i := range rows {
		rows[i] = []string{
			fmt.Sprint(5_000_000 + i), fmt.Sprint(random.IntN(1e6)), fmt.Sprintf("SKU-%05d", random.IntN(1e5)),
			[]string{"web", "store", "mobile"}[random.IntN(3)], fmt.Sprint(1 + random.IntN(9)),
			fmt.Sprintf("%d.%02d", random.IntN(1000), random.IntN(100)),
			fmt.Sprintf("2026-01-01 03:%02d:%02d.%03d", i/1000, random.IntN(60), random.IntN(1000)),
		}
	}
	return Batch(orderColumns, rows...)
}

// BenchmarkDecode reads the same rows as JSON and as Avro, where every field is optional.
func BenchmarkDecode(b *testing.B) {
	s, in := newSite(b), orders()
	for _, read := range [][]int{All(len(orderColumns)), {0, 1, 5, 6}} {
		for _, f := range []format.Format{json.Format, avro.Confluent} {
			b.Run(fmt.Sprintf("%d-columns/%s", len(read), f.Name), func(b *testing.B) {
				spec := s.spec(orderColumns...)
				records, out, want := encode(b, f, spec, in), new(vector.Batch), &vector.Batch{Len: in.Len}
				spec.Read = read
				d, err := f.NewDecoder(spec)
				require.NoError(b, err)
				PerRow(b, batchRows, func() {
					out.Reset()
					d.Decode(records, out)
				})
				for _, c := range read {
					want.Cols = append(want.Cols, in.Cols[c])
				}
				require.Equal(b, Rows(want), Rows(out))
			})
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	s, in := newSite(b), orders()
	for _, f := range []format.Format{json.Format, avro.Confluent} {
		b.Run(f.Name, func(b *testing.B) {
			e, err := f.NewEncoder(s.spec(orderColumns...))
			require.NoError(b, err)
			out := new(vector.Batch)
			PerRow(b, batchRows, func() {
				out.Reset()
				out.Len = in.Len
				e.Encode(out, in.Cols, "")
			})
			require.Empty(b, out.Failures)
		})
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	s := newSite(t)
	columns, rows := everyType()
	// Package types allocates for the text of an interval.
	span := slices.IndexFunc(columns, func(c connector.Column) bool { return c.Type == interval })
	rows[0][span], rows[1][span] = "NULL", "NULL"
	for _, f := range []format.Format{avro.Confluent, avro.Debezium} {
		spec := s.spec(columns...)
		records, b := encode(t, f, spec, Batch(columns, rows...)), new(vector.Batch)
		d, err := f.NewDecoder(spec)
		require.NoError(t, err)
		e, err := f.NewEncoder(spec)
		require.NoError(t, err)
		assert.Zero(t, testing.AllocsPerRun(20, func() {
			b.Reset()
			d.Decode(records, b)
			e.Encode(b, b.Cols, "")
		}), f.Name)
		assert.Equal(t, len(rows), b.Len)
	}
}
