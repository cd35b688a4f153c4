package json_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

const batchRows = 2048

var orders = Spec(Column("order_id", Int8), Column("customer_id", Int8), Column("sku", Text), Column("channel", Text),
	Column("quantity", Int4), Column("amount", types.DecimalOf(12, 2)), Column("order_time", Scaled(types.Timestamp, 3)))

func orderRecords(shuffle bool) []format.Record {
	random := rand.New(rand.NewPCG(1, 2))
	values := make([]string, batchRows)
	for i := range values {
		fields := []string{
			fmt.Sprintf(`"order_id":%d`, 5_000_000+i),
			fmt.Sprintf(`"customer_id":%d`, random.IntN(1e6)),
			fmt.Sprintf(`"sku":"SKU-%05d"`, random.IntN(1e5)),
			fmt.Sprintf(`"channel":%q`, []string{"web", "store", "mobile"}[random.IntN(3)]),
			fmt.Sprintf(`"quantity":%d`, 1+random.IntN(9)),
			fmt.Sprintf(`"amount":%d.%02d`, random.IntN(1000), random.IntN(100)),
			fmt.Sprintf(`"order_time":"2026-01-01 03:%02d:%02d.%03d"`, i/1000, random.IntN(60), random.IntN(1000)),
		}
		if shuffle {
			random.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
		}
		values[i] = "{" + strings.Join(fields, ",") + "}"
	}
	return Records(values...)
}

func BenchmarkDecode(b *testing.B) {
	pruned := orders
	pruned.Read = []int{0, 1, 5, 6}
	run := func(name string, spec format.Spec, records []format.Record) {
		b.Run(name, func(b *testing.B) {
			d, batch := newDecoder(b, spec), new(vector.Batch)
			PerRow(b, batchRows, func() {
				batch.Reset()
				d.Decode(records, batch)
			})
			require.Equal(b, batchRows, batch.Len)
		})
	}
	run("all", orders, orderRecords(false))
	run("pruned", pruned, orderRecords(false))
	run("shuffled", orders, orderRecords(true))
	wide, records := wideRecords()
	run("wide and shuffled", wide, records)
}

// wideRecords have 40 fields in any order. Many of their names start alike.
func wideRecords() (format.Spec, []format.Record) {
	random := rand.New(rand.NewPCG(1, 2))
	var columns []connector.Column
	for i := range 40 {
		name := fmt.Sprintf([]string{"n%d", "label_%d", "shipping_address_line_%d", "count_of_%d"}[i%4], i)
		columns = append(columns, Column(name, []types.Type{Int8, Text, Text, Int4}[i%4]))
	}
	values, fields := make([]string, batchRows), make([]string, len(columns))
	for i := range values {
		for at, c := range random.Perm(len(columns)) {
			form := `%q:%d`
			if columns[c].Type == Text {
				form = `%q:"text %d"`
			}
			fields[at] = fmt.Sprintf(form, columns[c].Name, random.IntN(1e5))
		}
		values[i] = "{" + strings.Join(fields, ",") + "}"
	}
	return Spec(columns...), Records(values...)
}

func TestManyFieldsInAnyOrderReachTheirColumns(t *testing.T) {
	spec, records := wideRecords()
	b := new(vector.Batch)
	newDecoder(t, spec).Decode(records[:200], b)
	e, err := json.Format.NewEncoder(spec)
	require.NoError(t, err)
	require.Equal(t, 200, b.Len)
	written := e.Encode(b, b.Cols, "")
	for row := range b.Len {
		require.JSONEq(t, string(records[row].Value), string(written.Bytes(row)))
	}
}

func BenchmarkEncode(b *testing.B) {
	in, out := new(vector.Batch), new(vector.Batch)
	newDecoder(b, orders).Decode(orderRecords(false), in)
	e, err := json.Format.NewEncoder(orders)
	require.NoError(b, err)
	PerRow(b, batchRows, func() {
		out.Reset()
		out.Len = in.Len
		e.Encode(out, in.Cols, "\n")
	})
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	var columns format.Spec
	var fields []string
	for i, c := range []struct {
		typ   types.Type
		value string
	}{
		{Bool, `true`}, {Int4, `"12"`}, {Int8, `1.0`}, {Int8, `null`}, {Float8, `0.25`}, {types.Of(types.Float4), `1e3`},
		{types.DecimalOf(12, 2), `"1.005"`}, {types.DecimalOf(38, 2), `1.5`}, {types.Of(types.Numeric), `1.5`},
		{Text, `"é\n"`}, {Text, `{"a":[1]}`}, {Bytea, `"AP8Q"`}, {types.Of(types.Date), `"2026-01-01"`},
		{types.Of(types.Time), `"10:00:00"`}, {types.Of(types.Timestamptz), `"2026-01-01T10:00:00+02:00"`},
		{types.Of(types.UUID), `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`}, {types.Of(types.JSONB), `{"b":[1.5,"\n"],"a":null}`},
		{basket, `{"lines":[{"sku":"a","qty":1},null],"tags":{"z":1,"a":null}}`},
	} {
		columns.Columns = append(columns.Columns, Column(fmt.Sprint("c", i), c.typ))
		fields = append(fields, fmt.Sprintf(`"C%d":%s`, i, c.value))
	}
	for _, c := range []struct {
		spec    format.Spec
		records []format.Record
	}{
		{orders, orderRecords(true)},
		{Spec(columns.Columns...), Records("{" + strings.Join(fields, ",") + `,"skipped":[{"a":"é"}]}`)},
	} {
		d, b := newDecoder(t, c.spec), new(vector.Batch)
		e, err := json.Format.NewEncoder(c.spec)
		require.NoError(t, err)
		assert.Zero(t, testing.AllocsPerRun(3, func() {
			b.Reset()
			d.Decode(c.records, b)
			e.Encode(b, b.Cols, "\n")
		}))
		assert.Equal(t, len(c.records), b.Len)
	}
}
