package avro_test

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/asofdb/asof/connector/format"
	"github.com/asofdb/asof/connector/format/avro"
	. "github.com/asofdb/asof/connector/format/formattest"
	"github.com/asofdb/asof/exec/vector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// count counts the registry's requests, and answers them with a status unless that is 0.
func (s *site) count(status int) *atomic.Int32 {
	requests := new(atomic.Int32)
	s.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		if requests.Add(1); status != 0 {
			w.WriteHeader(status)
		}
		return status != 0
	})
	return requests
}

func TestManyWorkersAskForASchemaOnce(t *testing.T) {
	s := newSite(t)
	record, requests := s.register(recordOf("R", "a", `"int"`)).raw(1), s.count(0)
	spec := s.spec(Column("a", Int4))
	d, err := avro.Confluent.NewDecoder(spec)
	require.NoError(t, err)
	e, err := avro.Confluent.NewEncoder(spec)
	require.NoError(t, err)
	require.Zero(t, requests.Load())
	var workers sync.WaitGroup
	for range 16 {
		workers.Go(func() {
			b := new(vector.Batch)
			d.Decode([]format.Record{record}, b)
			assert.Equal(t, []string{"1"}, Rows(b))
			assert.Len(t, e.Encode(b, b.Cols, "").Bytes(0), 7)
		})
	}
	workers.Wait()
	assert.EqualValues(t, 2, requests.Load(), "one to read and one to register")
}

func TestAnUnknownIdIsABadRecordUntilItIsRegistered(t *testing.T) {
	s := newSite(t)
	record, requests := registered{prefix: []byte{0, 0, 0, 0, 9}}.raw(1), s.count(0)
	d, err := avro.Confluent.NewDecoder(s.spec(Column("a", Int4)))
	require.NoError(t, err)
	b := new(vector.Batch)
	d.Decode([]format.Record{record, record}, b)
	expect(t, b, "error: does not know schema 9", "error: does not know schema 9")
	assert.False(t, sqlerr.Transient(b.Rejects[0].Err) || sqlerr.NeedsPerson(b.Rejects[0].Err))
	assert.EqualValues(t, 1, requests.Load())

	s.SeedSchema("late", 1, 9, sr.Schema{Schema: recordOf("R", "a", `"int"`)})
	b.Reset()
	d.Decode([]format.Record{record}, b)
	expect(t, b, "1")
}

func TestAFaultOfTheRegistryIsNoRecordsFault(t *testing.T) {
	for status, is := range map[int]func(error) bool{http.StatusBadGateway: sqlerr.Transient, http.StatusUnauthorized: sqlerr.NeedsPerson} {
		s := newSite(t)
		first, second := s.register(envelopeOf(customer...)).event("m", `null`, `null`), s.register(`"int"`).raw(1)
		records := []format.Record{first, second, first, {Key: second.Value}}
		requests := s.count(status)
		for _, f := range []format.Format{avro.Confluent, avro.Debezium} {
			requests.Store(0)
			b := decodeAs(t, f, s.customers(), records...)
			require.GreaterOrEqual(t, len(b.Rejects), 3)
			for _, r := range b.Rejects {
				assert.True(t, is(r.Err), r.Err)
			}
			assert.EqualValues(t, 1, requests.Load())

			in := Batch(s.customers().Columns, []string{"1", "a"}, []string{"2", "b"})
			encode(t, f, s.customers(), in)
			require.Len(t, in.Failures, 2)
			assert.True(t, is(in.Failures[0].Err), in.Failures[0].Err)
		}
	}
}
