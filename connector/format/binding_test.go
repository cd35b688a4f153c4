package format_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/debezium"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/connector/format/json"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
	"github.com/asofdb/asof/sql/types"
)

var host = format.Host{Metadata: []format.MetadataKey{
	{Key: "offset", Type: Int8},
	{Key: "timestamp", Type: types.Of(types.Timestamptz), Writable: true},
}}

// numbers gives each record one number, for every key.
type numbers []int64

func (n numbers) Metadata(_ int, record int32) types.Value { return types.Value{Int: n[record]} }

func bind(f format.Format, h format.Host, key []int, columns ...connector.Column) (*format.Binding, error) {
	return format.Bind(f, connector.Table{Columns: columns, Key: key}, connector.Env{}, h)
}

func decode(t *testing.T, binding *format.Binding, read []int, meta numbers, records []format.Record) *vector.Batch {
	d, err := binding.NewDecoder(read)
	require.NoError(t, err)
	b := new(vector.Batch)
	d.Decode(records, meta, b)
	return b
}

func TestAnUnknownFormatGetsTheNearestName(t *testing.T) {
	set := format.Set{json.Format, debezium.JSON}
	f, err := set.Find("debezium-json")
	require.NoError(t, err)
	assert.True(t, f.Changes)
	_, err = set.Find("debezium_json")
	assert.Contains(t, sqlerr.From(err).HintText, `"debezium-json"`)
}

func TestMetadataTakesItsDeclaredTypeAndPlace(t *testing.T) {
	binding, err := bind(json.Format, host, nil, Metadata("offset", Int2), Column("unread", Int4), Column("v", Text),
		Metadata("timestamp", Scaled(types.Timestamp, 3)), Metadata("offset", Text))
	require.NoError(t, err)
	assert.Equal(t, types.AppendOnly, binding.Stream())
	b := decode(t, binding, []int{0, 2, 3, 4}, numbers{1999, 40000, 0, -1}, Records(`{"v":"a"}`, `[{},{}]`, `bad`, `{"v":"d"}`))
	assert.Equal(t, []string{"1999|a|1970-01-01 00:00:00.001|1999", "-1|d|1969-12-31 23:59:59.999|-1"}, Rows(b))
	require.Len(t, b.Rejects, 2)
	assert.ErrorContains(t, b.Rejects[0].Err, "metadata 'offset' is 40000, out of range")
	assert.EqualValues(t, 2, b.Rejects[1].Record)
}

func TestAChangingTableNeedNotReadItsKey(t *testing.T) {
	binding, err := bind(debezium.JSON, host, []int{1}, Metadata("offset", Int8), Column("id", Int4), Metadata("value.source.table", Text))
	require.NoError(t, err)
	b := decode(t, binding, []int{0, 2}, numbers{7, 8}, Records(`{"op":"c","after":{"id":1},"source":{"table":"t"}}`, `{"op":"t"}`))
	assert.Equal(t, []string{"+I 7|t", "-T NULL|NULL"}, Rows(b))
}

func TestPlainRowsOfAKeyedTableAreUpsertsAtTheirRecordsTimes(t *testing.T) {
	h := host
	h.Omit = []int{0}
	binding, err := bind(json.Format, h, []int{0}, Column("id", Int4), Column("v", Int4))
	require.NoError(t, err)
	assert.Equal(t, types.Upserting, binding.Stream())
	b := decode(t, binding, All(2), nil, []format.Record{{}, {Value: []byte(`{"id":1,"v":2}`), Time: 5}})
	assert.Equal(t, []string{"+I NULL|2"}, Rows(b))
	assert.Equal(t, []vector.Change{{Time: 5}}, b.Changes)
}

func TestBadMetadataColumnsAreRefused(t *testing.T) {
	_, err := bind(debezium.JSON, host, nil, Metadata("value.source.timestmp", Int8))
	assert.Contains(t, sqlerr.From(err).HintText, `"value.source.timestamp"`)
	_, err = bind(json.Format, host, nil, Metadata("timestamp", Int8))
	assert.Equal(t, sqlerr.DatatypeMismatch, sqlerr.From(err).Code)

	offset := Metadata("offset", Int8)
	offset.Virtual = false
	binding, err := bind(json.Format, host, nil, offset)
	require.NoError(t, err)
	_, err = binding.NewEncoder()
	assert.ErrorContains(t, err, "cannot be written")
}

func TestOnlyTheValuesColumnsAreEncoded(t *testing.T) {
	h, stamp := host, Metadata("timestamp", types.Of(types.Timestamp))
	h.Omit, stamp.Virtual = []int{1}, false
	columns := []connector.Column{Metadata("offset", Int8), Column("id", Int4), stamp, Column("v", Text)}
	binding, err := bind(json.Format, h, nil, columns...)
	require.NoError(t, err)
	e, err := binding.NewEncoder()
	require.NoError(t, err)
	b := Batch(columns[1:], []string{"1", "NULL", "x"})
	assert.Equal(t, `{"v":"x"}`, string(e.Encode(b, "").Bytes(0)))
	assert.Equal(t, []string{"1|NULL|x"}, Rows(b))
}

// toasted decodes each record as an update that leaves out its last column.
type toasted struct{ spec format.Spec }

func (d toasted) Decode(records []format.Record, b *vector.Batch) {
	unchanged := new(vector.Bitmap)
	unchanged.Set(len(d.spec.Read) - 1)
	for _, c := range d.spec.Read {
		v := b.AddColumn(d.spec.Columns[c].Type)
		for range records {
			v.AppendNull()
		}
	}
	for i := range records {
		b.Len, b.Records = i+1, append(b.Records, int32(i))
		b.Changes = append(b.Changes, vector.Change{Unchanged: unchanged})
	}
	b.Shapes = []vector.Shape{{Record: 1}}
}

func TestUnchangedColumnsAreNumberedAsInTheBatch(t *testing.T) {
	h := host
	h.Topic, h.IsKey = "orders", true
	f := format.Format{Changes: true, NewDecoder: func(s format.Spec) (format.Decoder, error) {
		assert.Equal(t, "orders", s.Topic)
		assert.True(t, s.IsKey)
		return toasted{s}, nil
	}}
	binding, err := bind(f, h, []int{1}, Metadata("offset", Int8), Column("id", Int4), Column("note", Text))
	require.NoError(t, err)
	for want, read := range [][]int{{2}, {1, 2}, {0, 1, 2}} {
		b := decode(t, binding, read, numbers{7, 8}, Records("", ""))
		for _, c := range b.Changes {
			assert.Equal(t, &vector.Bitmap{1 << want}, c.Unchanged)
		}
		assert.Equal(t, []vector.Shape{{Record: 1}}, b.Shapes)
	}
	assert.Nil(t, decode(t, binding, []int{0}, numbers{7}, Records("")).Changes[0].Unchanged)
}

func TestTheLastHeaderOfAKeyWins(t *testing.T) {
	headers := &format.Headers{{Key: []byte("a"), Value: []byte("1")}, {Key: []byte("a"), Value: []byte("2")}}
	value, ok := headers.Get("a")
	assert.True(t, ok)
	assert.Equal(t, "2", string(value))
	_, ok = format.Record{}.Headers.Get("a")
	assert.False(t, ok)
}
