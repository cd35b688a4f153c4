package vector

import (
	"errors"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/asofdb/asof/sql/types"
)

var everyLayout = []types.Type{types.Of(types.Int8), types.Of(types.Text), types.Of(types.Float8), types.DecimalOf(30, 2)}

func batchOf(columns []types.Type, rows ...[]types.Value) *Batch {
	b := &Batch{Len: len(rows)}
	for c, t := range columns {
		v := b.AddColumn(t)
		for _, row := range rows {
			v.Append(row[c])
		}
	}
	return b
}

func TestRowsHaveAFixedStoredForm(t *testing.T) {
	b := batchOf(everyLayout,
		[]types.Value{{Int: -129}, types.TextValue("ab"), {Float: 2}, {Wide: types.Wide{Hi: 0, Lo: 1}}},
		[]types.Value{types.Null, types.TextValue(""), types.Null, types.Null})
	require.Equal(t, []byte{3, 1, 1, 3, 'a', 'b', 9, 0, 0, 0, 0, 0, 0, 0, 0x80, 1, 2, 2}, AppendRow(nil, b.Cols, 0))
	require.Equal(t, []byte{0, 1, 0, 0}, AppendRow(nil, b.Cols, 1))
	key, ok := AppendKey(nil, b.Cols[:2], 0)
	require.True(t, ok)
	require.Equal(t, []byte{0x7f, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f, 2, 'a', 'b'}, key)
}

func TestAnyColumnsOfAStoredRowComeBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		columns := rapid.SliceOfN(rapid.SampledFrom(everyLayout), 1, 6).Draw(t, "columns")
		rows := make([][]types.Value, rapid.IntRange(1, 70).Draw(t, "rows"))
		for i := range rows {
			for range columns {
				n := rapid.Int64().Draw(t, "number")
				rows[i] = append(rows[i], types.Value{
					Null: n%5 == 0, Int: n, Float: float64(n) / 3, Wide: types.Wide{Hi: n, Lo: uint64(-n)}, Bytes: make([]byte, n&255),
				})
			}
		}
		in, out := batchOf(columns, rows...), make([]*Vector, len(columns))
		stored := make([][]byte, in.Len)
		for i := range stored {
			row := AppendRow(nil, in.Cols, i)
			stored[i] = row[:len(row):len(row)]
		}
		for c, column := range columns {
			if rapid.Bool().Draw(t, "read") {
				out[c] = New(column)
			}
		}
		require.NoError(t, DecodeRows(stored, columns, out))
		for c, v := range out {
			for i := 0; v != nil && i < in.Len; i++ {
				require.Equal(t, AppendRow(nil, in.Cols[c:c+1], i), AppendRow(nil, out[c:c+1], i))
			}
		}
	})
}

func FuzzDecodeRows(f *testing.F) {
	f.Add([]byte{3, 1, 1, 3, 'a', 'b', 1, 1, 2, 2}, uint8(15))
	f.Add([]byte{200, 0x80}, uint8(8))
	f.Fuzz(func(t *testing.T, row []byte, read uint8) {
		out := make([]*Vector, len(everyLayout))
		for c, column := range everyLayout {
			if read>>c&1 != 0 {
				out[c] = New(column)
			}
		}
		if err := DecodeRows([][]byte{row}, everyLayout, out); err != nil {
			require.ErrorIs(t, err, ErrBadRow)
			return
		}
		for _, v := range out {
			require.True(t, v == nil || v.Len() == 1)
		}
	})
}

func TestKeysAreEqualExactlyWhenSQLSays(t *testing.T) {
	interval := func(months, days int32, hours int64) types.Value {
		return types.Value{Wide: types.IntervalValue{Months: months, Days: days, Micros: hours * 3600e6}.Wide()}
	}
	for _, c := range []struct {
		kind  types.Kind
		a, b  types.Value
		equal bool
	}{
		{types.Numeric, types.TextValue("1.50"), types.TextValue("1.5"), true},
		{types.Numeric, types.TextValue("10.0"), types.TextValue("10"), true},
		{types.Numeric, types.TextValue("10"), types.TextValue("1"), false},
		{types.Text, types.TextValue("1.50"), types.TextValue("1.5"), false},
		{types.Float8, types.Value{Float: 0}, types.Value{Float: math.Copysign(0, -1)}, true},
		{types.Float8, types.Value{Float: math.NaN()}, types.Value{Float: -math.NaN()}, true},
		{types.Interval, interval(1, 0, 0), interval(0, 29, 24), true},
		{types.Interval, interval(0, 1, -1), interval(0, 0, 23), true},
		{types.Interval, interval(0, 1, 0), interval(0, 0, 23), false},
	} {
		b := batchOf([]types.Type{types.Of(c.kind)}, []types.Value{c.a}, []types.Value{c.b}, []types.Value{types.Null})
		x, _ := AppendKey(nil, b.Cols, 0)
		y, _ := AppendKey(nil, b.Cols, 1)
		require.Equal(t, c.equal, string(x) == string(y), "%+v", c)
		rest, ok := AppendKey(x, b.Cols, 2)
		require.False(t, ok)
		require.Equal(t, x, rest)
	}
}

func TestAnUpdateThatLosesAHalfBecomesADeleteOrAnInsert(t *testing.T) {
	b := &Batch{Len: 6, Records: Span(10, 16)}
	b.AddColumn(types.Of(types.Int8)).Ints = []int64{0, 1, 2, 3, 4, 5}
	for range 3 {
		b.Changes = append(b.Changes, Change{Kind: UpdateBefore}, Change{Kind: UpdateAfter})
	}
	first, second := errors.New("first"), errors.New("second")
	b.Fail(2, first)
	b.Fail(1, second)
	b.Fail(2, second)
	b.DropFailed()
	require.Equal(t, []int64{0, 3, 4, 5}, b.Cols[0].Ints)
	require.Equal(t, []Change{{Kind: Delete}, {Kind: Insert}, {Kind: UpdateBefore}, {Kind: UpdateAfter}}, b.Changes)
	require.Equal(t, []int32{10, 13, 14, 15}, b.Records)
	require.Equal(t, []Reject{{Record: 11, Err: second}, {Record: 12, Err: first, Retraction: true}}, b.Rejects)
}
