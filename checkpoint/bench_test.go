package checkpoint

import (
	"encoding/binary"
	"fmt"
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

// BenchmarkFixedChangeRate takes a checkpoint after each 5,000 changes to random
// keys. A thousand of them span a materialization, which all-bytes includes.
func BenchmarkFixedChangeRate(b *testing.B) {
	for _, keys := range []uint64{1_000_000, 10_000_000} {
		b.Run(fmt.Sprintf("%dM", keys/1_000_000), func(b *testing.B) {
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
			var took time.Duration
			var written int64
			before := r.written.Load()
			for at := uint64(1); b.Loop(); at++ {
				for range 5000 {
					rows.put(s, random.Uint64N(keys), at, random)
				}
				commit(b, s, Contents{})
				took, written = took+last(s).Duration, written+last(s).BytesWritten
			}
			s.materializer.work.Wait()
			b.ReportMetric(took.Seconds()*1000/float64(b.N), "checkpoint-ms")
			b.ReportMetric(float64(written)/float64(b.N), "checkpoint-bytes")
			b.ReportMetric(float64(r.written.Load()-before)/float64(b.N), "all-bytes")
		})
	}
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
