package kafka

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/sql/sqlerr"
)

// producePadded writes a compressed batch for each id, of one record with that much white space.
func (f *fixture) producePadded(codec kgo.CompressionCodec, padding int, ids ...int) {
	client := f.newClient(kgo.ProducerBatchCompression(codec), kgo.ProducerBatchMaxBytes(256<<20), kgo.BrokerMaxWriteBytes(512<<20))
	value := bytes.Repeat([]byte(" "), padding+20)
	for _, id := range ids {
		copy(value, fmt.Sprintf(`{"id":%-10d}`, id))
		require.NoError(f, client.ProduceSync(f.ctx, &kgo.Record{Topic: "t", Value: value}).FirstErr())
	}
}

func TestOversizedAndDeepRecordsAreBadAndTheRestIsRead(t *testing.T) {
	f := newFixture(t)
	f.produceKeyed("", `{"x":`+strings.Repeat("[", 100_000))
	f.producePadded(kgo.ZstdCompression(), env.MaxRecordSize, 1)
	f.produceIDs(0, 2)
	s := f.scan(f.table(), readIDs)
	require.Equal(t, []string{"2"}, s.drain())
	require.Len(t, s.rejects, 2)
	require.True(t, strings.Contains(s.rejects[0], "limits.nesting-depth"))
	require.True(t, strings.Contains(s.rejects[1], "limits.record-size"))
}

func TestABatchThatDecompressesPastItsLimitStopsTheReader(t *testing.T) {
	f := newFixture(t)
	f.createTopic("t", 1)
	f.produceIDs(0, 1)
	f.producePadded(kgo.ZstdCompression(), env.MaxRecordSize+batchSlack, 2)
	s := f.scan(f.table(), readIDs)
	c, err := s.Read(f.ctx)
	if err == nil {
		require.Equal(t, int64(1), c.After().Offset)
		c.Release()
		_, err = s.Read(f.ctx)
	}
	requireCode(t, err, sqlerr.ProgramLimitExceeded, "t/0 offset 1", "limits.record-size")
}

func TestWhatIsPastTheBudgetOfAFetchComesWithTheNext(t *testing.T) {
	f := newFixture(t)
	f.createTopic("t", 2)
	f.producePadded(kgo.ZstdCompression(), fetchBudget/5, 1, 2, 3, 4, 5, 6)
	f.produceIDs(1, 7)
	s := f.scan(f.table(), readIDs)
	var rows []string
	for len(rows) < 7 {
		_, more := s.step()
		require.LessOrEqual(t, len(more), 5)
		rows = append(rows, more...)
	}
	require.ElementsMatch(t, strings.Fields("1 2 3 4 5 6 7"), rows)
}
