package checkpoint

import (
	"encoding/binary"
	"flag"
	"math/rand/v2"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/config"
)

func diskConfig(b testing.TB) Config {
	return Config{Storage: storage.Local(nil, b.TempDir()), Name: "jobs/1", WorkDir: b.TempDir()}
}

// measure times fn, and reports the processor time of all threads as well.
func measure(b *testing.B, fn func()) {
	cpu := func() time.Duration {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := cpu()
	for b.Loop() {
		fn()
	}
	b.ReportMetric(float64(cpu()-before)/float64(b.N), "cpu-ns/op")
}

// customers writes versions of 25 + 50 bytes, as a dimension does.
type customers struct{ key, value []byte }

func (c *customers) put(s *Series, id, time uint64, random *rand.Rand) {
	c.key = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(append(c.key[:0], "dimension"...), id), time)
	c.value = strconv.AppendUint(append(c.value[:0], "customer "...), id, 10)
	c.value = binary.LittleEndian.AppendUint64(append(c.value, " silver Netherlands"...), random.Uint64())
	c.value = binary.LittleEndian.AppendUint64(c.value, time)
	s.State().Set(c.key, c.value)
}

// load writes a million keys in order and then a million versions of random
// ones, with four checkpoints.
func load(b *testing.B, c Config) {
	const keys = 1_000_000
	s, _ := open(b, c)
	random := rand.New(rand.NewPCG(1, 2))
	var rows customers
	for i := range uint64(2 * keys) {
		id := i
		if i >= keys {
			id = random.Uint64N(keys)
		}
		rows.put(s, id, i*21600, random)
		if (i+1)%(keys/2) == 0 {
			commit(b, s, Contents{})
		}
	}
	require.NoError(b, s.Close())
}

func BenchmarkLoad(b *testing.B) { measure(b, func() { load(b, diskConfig(b)) }) }

func BenchmarkRestore(b *testing.B) {
	c := diskConfig(b)
	load(b, c)
	measure(b, func() {
		s, _ := open(b, c)
		require.NoError(b, s.State().Scan(nil, nil, func(_, _ []byte) error { return nil }))
		require.NoError(b, s.Close())
	})
}

var benchKeys = flag.Uint64("keys", 1_000_000, "the smaller state of BenchmarkFixedChangeRate")

// steadyCost is what a checkpoint costs on average.
type steadyCost struct {
	millis, bytes float64
	// stored also has a share of what was materialized in the background.
	stored float64
}

// changeSteadily fills a series, and then takes a checkpoint after each 5,000
// changes to random keys. A thousand of those span one materialization.
func changeSteadily(b *testing.B, keys uint64) (mean steadyCost) {
	const checkpoints, changes = 1000, 5000
	c, r := remote(diskConfig(b))
	s, _ := open(b, with(c, config.MaterializeSize, 1))
	var rows customers
	random := rand.New(rand.NewPCG(1, 2))
	for id := range keys {
		rows.put(s, id, 0, random)
	}
	materialize(b, s)
	require.NoError(b, s.Close())

	s, _ = open(b, c)
	syscall.Sync()
	before := r.written.Load()
	for at := range uint64(checkpoints) {
		for range changes {
			rows.put(s, random.Uint64N(keys), at+1, random)
		}
		commit(b, s, Contents{})
		mean.millis += last(s).Duration.Seconds() * 1000 / checkpoints
		mean.bytes += float64(last(s).BytesWritten) / checkpoints
	}
	s.materializer.work.Wait()
	mean.stored = float64(r.written.Load()-before) / checkpoints
	require.NoError(b, s.Close())
	return mean
}

// BenchmarkFixedChangeRate compares checkpoints of a state with those of one ten times its size.
func BenchmarkFixedChangeRate(b *testing.B) {
	var small, large steadyCost
	for b.Loop() {
		small, large = changeSteadily(b, *benchKeys), changeSteadily(b, 10**benchKeys)
	}
	const line = "%d keys: %.2f ms and %.0f bytes a checkpoint, or %.0f with materialization"
	b.Logf(line, *benchKeys, small.millis, small.bytes, small.stored)
	b.Logf(line, 10**benchKeys, large.millis, large.bytes, large.stored)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(large.millis/small.millis, "time-ratio")
	b.ReportMetric(large.bytes/small.bytes, "bytes-ratio")
	b.ReportMetric(large.stored/small.stored, "stored-ratio")
}

func BenchmarkSmallCommit(b *testing.B) {
	s, _ := open(b, diskConfig(b))
	measure(b, func() {
		s.State().Set(binary.BigEndian.AppendUint64(nil, rand.Uint64()), filler(100))
		commit(b, s, Contents{})
	})
}

func BenchmarkOpenEmpty(b *testing.B) {
	c := diskConfig(b)
	measure(b, func() {
		s, _ := open(b, c)
		require.NoError(b, s.Close())
	})
}
