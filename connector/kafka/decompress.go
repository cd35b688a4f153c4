package kafka

import (
	"cmp"
	"errors"
	"math"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/config"
	"github.com/asofdb/asof/connector"
	"github.com/asofdb/asof/sql/sqlerr"
)

// A broker's limits count compressed bytes, and a megabyte of them can hold many
// gigabytes. So each batch has a limit once decompressed, and so has each fetch.
const (
	// batchSlack is by how much a batch may be larger than the largest record.
	batchSlack = 64 << 20
	// fetchBudget is how much of a fetch is decompressed before the rest is left for the next.
	fetchBudget = 64 << 20
)

// limitBatches is for the client of a reader.
func limitBatches(env connector.Env) kgo.Opt {
	return kgo.MaxDecompressBatchBytes(min(cmp.Or(env.MaxRecordSize, math.MaxInt32), math.MaxInt32-batchSlack) + batchSlack)
}

// decompressor implements kgo.Decompressor for one node. The first batch of a
// fetch is always within the budget, so each fetch makes progress.
type decompressor struct {
	bounded       kgo.Decompressor
	spent, budget int
}

func (c *cluster) newDecompressor() decompressor {
	return decompressor{bounded: c.client.OptValue(kgo.WithDecompressor).(kgo.Decompressor), budget: c.within(fetchBudget)}
}

var errBudgetSpent = errors.New("left for the next fetch")

func (d *decompressor) Decompress(src []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if d.spent >= d.budget {
		return nil, errBudgetSpent
	}
	data, err := d.bounded.Decompress(src, codec)
	d.spent += len(data)
	return data, err
}

// batchTooLarge stops the job, since a bad record could not stand for the others in the batch.
func (c *cluster) batchTooLarge(id partitionID, offset int64) error {
	limit := c.client.OptValue(kgo.MaxDecompressBatchBytes).(int)
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "the batch at %s offset %d decompresses to more than %s", id, offset, config.FormatSize(int64(limit))).
		Hint("Raise limits.record-size. A batch may be %s larger than that.", config.FormatSize(batchSlack))
}
