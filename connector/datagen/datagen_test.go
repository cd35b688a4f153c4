package datagen

import (
	"context"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/connector"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/types"
)

// table takes options as key=value, with spaces between.
func table(options string, columns ...connector.Column) connector.Table {
	t := connector.Table{Name: "t", Columns: columns, Options: connector.Options{}}
	for option := range strings.FieldsSeq(options) {
		key, value, _ := strings.Cut(option, "=")
		t.Options[key] = value
	}
	return t
}

func start(t *testing.T, table connector.Table, spec connector.ReadSpec) connector.Partition {
	s, err := Connector.Source(table, connector.Env{})
	require.NoError(t, err)
	from, err := s.Start(t.Context(), spec)
	require.NoError(t, err)
	return from[0]
}

// read goes to the end with a new source and reader for each chunk.
func read(t *testing.T, table connector.Table, at connector.Partition, batchSize int, columns ...int) (rows []string) {
	for !at.Ended() {
		s, err := Connector.Source(table, connector.Env{})
		require.NoError(t, err)
		r, err := s.Open(connector.ReadSpec{Columns: columns, BatchSize: batchSize}, []connector.Partition{at})
		require.NoError(t, err)
		chunk, err := r.Read(t.Context())
		require.NoError(t, err)
		b := new(vector.Batch)
		chunk.Decode(b)
		rows, at = append(rows, Rows(b)...), chunk.After()
	}
	return rows
}

func all(t *testing.T, table connector.Table) []string {
	return read(t, table, start(t, table, connector.ReadSpec{Bounded: true}), 1000, All(len(table.Columns))...)
}

func TestRowsDependOnlyOnThePosition(t *testing.T) {
	columns := []connector.Column{Column("m", types.MapOf(Text, types.ArrayOf(types.RowOf(types.Column{Name: "d", Type: types.DecimalOf(38, 2)}))))}
	for kind := types.Bool; kind <= types.Interval; kind++ {
		if typ := types.Of(kind); kind != types.Decimal {
			columns = append(columns, Column("c"+strconv.Itoa(int(kind)), typ))
		}
	}
	columns = append(columns, Column("j", types.Of(types.JSONB)), Column("u", types.Of(types.UUID)))
	def := table("number-of-rows=20 fields.m.value.null-rate=0.3 fields.m.key.length=200 fields.c13.max-past=1h", columns...)
	at := start(t, def, connector.ReadSpec{Bounded: true})
	rows := read(t, def, at, 1000, All(len(columns))...)
	require.Len(t, rows, 20)
	assert.Equal(t, rows, read(t, def, at, 3, All(len(columns))...))
	assert.NotEqual(t, rows, all(t, def), "another start has another seed")
	for i, c := range columns {
		for row, text := range read(t, def, at, 7, i) {
			require.Equal(t, strings.Split(rows[row], "|")[i], text)
			_, err := types.Parse(c.Type, []byte(text))
			require.NoError(t, err)
		}
	}
	def = table("number-of-rows=5 seed=1", Column("n", Int8))
	assert.Equal(t, all(t, def), all(t, def))
}

func TestTheGeneratorIsSplitMix64(t *testing.T) {
	assert.Equal(t, uint64(0xe220a8397b1dcdaf), new(draw).bits())
}

func TestRandomValuesFillTheirRangeAndNoMore(t *testing.T) {
	for _, c := range []struct {
		typ           types.Type
		options, want string
	}{
		{Int2, "fields.v.min=-1 fields.v.max=1", "-1 0 1"},
		{Int8, "fields.v.min=9223372036854775806", "9223372036854775806 9223372036854775807"},
		{types.DecimalOf(4, 2), "fields.v.min=99.98 fields.v.null-rate=0.5", "99.98 99.99 NULL"},
		{types.DecimalOf(30, 1), "fields.v.min=-0.1 fields.v.max=0.1", "-0.1 0.0 0.1"},
		{Float8, "fields.v.min=0.1 fields.v.max=0.1", "0.1"},
		{types.Type{Kind: types.Text, Precision: 1}, "", "0 1 2 3 4 5 6 7 8 9 a b c d e f"},
		{types.ArrayOf(Bool), "fields.v.length=2", "{f,f} {f,t} {t,f} {t,t}"},
	} {
		want, got := map[string]bool{}, map[string]bool{}
		for value := range strings.FieldsSeq(c.want) {
			want[value] = true
		}
		for _, row := range all(t, table("seed=7 number-of-rows=300 "+c.options, Column("v", c.typ))) {
			got[row] = true
		}
		assert.Equal(t, want, got)
	}
	lengths := map[int]bool{}
	for _, row := range all(t, table("seed=7 number-of-rows=100 fields.v.length=3 fields.v.var-len=true", Column("v", Text))) {
		lengths[len(row)] = true
	}
	assert.Equal(t, map[int]bool{1: true, 2: true, 3: true}, lengths)
}

func TestTheShortestSequenceEndsTheTable(t *testing.T) {
	def := table("fields.a.kind=sequence fields.a.start=-1 fields.a.end=1 fields.b.kind=sequence fields.b.start=9 fields.b.end=99",
		Column("a", types.DecimalOf(3, 1)), Column("b", Text))
	def.Key = []int{0}
	assert.Equal(t, []string{"+I -1.0|9", "+I 0.0|10", "+I 1.0|11"}, all(t, def))
}

func TestRowsAreDueAtTheRate(t *testing.T) {
	s := schedule{first: 10, start: 5e6, rate: 4}
	assert.EqualValues(t, 5.75e6, s.timeOf(13))
	assert.Equal(t, []int64{10, 11, 13, 14}, []int64{s.dueAt(0), s.dueAt(5e6), s.dueAt(5.75e6 - 1), s.dueAt(5.75e6)})
	assert.Positive(t, schedule{rate: math.MaxInt64}.dueAt(1e15))

	def := table("rows-per-second=2", Column("at", Scaled(types.Timestamp, 3)))
	assert.Equal(t, []string{"1970-01-01 00:00:00.5", "1970-01-01 00:00:01"},
		read(t, def, connector.Partition{Offset: 1, Stop: 3, Identity: "1:0:0:0:2"}, 10, 0))

	// A reader whose first row is an hour off has none yet.
	source, err := Connector.Source(def, connector.Env{})
	require.NoError(t, err)
	at := start(t, def, connector.ReadSpec{})
	at.Identity = "1:0:0:" + strconv.FormatInt(time.Now().Add(time.Hour).UnixMicro(), 10) + ":2"
	r, err := source.Open(connector.ReadSpec{BatchSize: 10}, []connector.Partition{at})
	require.NoError(t, err)
	ends, err := r.Ends(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []connector.End{{Start: at}}, ends)
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	_, err = r.Read(ctx)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestBadOptionsAreRefused(t *testing.T) {
	for options, want := range map[string]string{
		"rows-per-second=0":      "invalid value '0' for option 'rows-per-second'",
		"fields.x.min=1":         "unknown option 'fields.x.min'",
		"fields.n.length=1":      "unknown option 'fields.n.length'",
		"fields.n.kind=counter":  "invalid value 'counter'",
		"fields.n.max=40000":     "invalid value '40000'",
		"fields.n.null-rate=NaN": "invalid value 'NaN'",
		"fields.n.null-rate=0.1": "cannot be NULL",
		"fields.n.kind=sequence": "needs the option 'fields.n.start'",
		"fields.s.length=5000":   "limits.record-size",

		"fields.n.min=2 fields.n.max=1":                          "is above",
		"fields.n.kind=sequence fields.n.start=2 fields.n.end=1": "invalid value '1' for option 'fields.n.end'",
	} {
		def := table(options, Column("n", Int2), Column("s", Text))
		def.Key = []int{0}
		_, err := Connector.Check(def, connector.Env{MaxRecordSize: 1000})
		assert.ErrorContains(t, err, want, options)
	}
}
