package checkpoint

import (
	"encoding/binary"
	"math/rand/v2"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/asofdb/asof/checkpoint/storage"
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

// load writes a million keys in order and then a million versions of random
// ones, each of 25 + 50 bytes, with four checkpoints.
func load(b *testing.B, c Config) {
	const keys = 1_000_000
	s, _ := open(b, c)
	random := rand.New(rand.NewPCG(1, 2))
	var key, value []byte
	for i := range uint64(2 * keys) {
		id := i
		if i >= keys {
			id = random.Uint64N(keys)
		}
		key = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(append(key[:0], "dimension"...), id), i*21600)
		value = strconv.AppendUint(append(value[:0], "customer "...), id, 10)
		value = binary.LittleEndian.AppendUint64(append(value, " silver Netherlands"...), random.Uint64())
		value = binary.LittleEndian.AppendUint64(value, i*21600)
		s.State().Set(key, value)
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
