package faults

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/asofdb/asof/checkpoint"
	"github.com/asofdb/asof/checkpoint/storage"
	"github.com/asofdb/asof/connector/kafka/broker"
)

const (
	checkpointDir = "/checkpoints"
	outputDir     = "/asof-output"
	topic         = "enriched"
)

// A site is what outlives a process: a disk, and perhaps a broker or S3.
type site struct {
	t    *testing.T
	disk *disk
	log  journal

	checkpoints string
	storage     storage.Options
	settings    []string

	sink   string         // its options
	broker *broker.Broker // nil if it is files
}

// newSite returns one that keeps checkpoints and output on a disk.
func newSite(t *testing.T, d *disk) *site {
	s := &site{
		t: t, disk: d, checkpoints: checkpointDir, storage: storage.Options{FS: d},
		sink: "'connector' = 'filesystem', 'path' = '" + outputDir + "'",
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the servers logged:\n" + s.log.String())
		}
	})
	return s
}

func (s *site) writeToKafka() {
	var err error
	s.broker, err = broker.Start(broker.Config{})
	require.NoError(s.t, err)
	s.t.Cleanup(s.broker.Close)
	require.NoError(s.t, s.broker.Cluster().CreateTopic(topic, 1, nil))
	s.sink = "'connector' = 'kafka', 'topic' = '" + topic + "', 'properties.bootstrap.servers' = '" + s.broker.Addr() + "'"
}

// published returns the output files that a reader sees.
func (s *site) published() map[string]string {
	files := s.disk.files(outputDir)
	maps.DeleteFunc(files, func(name, _ string) bool { return path.Base(name)[0] == '.' })
	return files
}

// committed returns the records that a read_committed consumer sees.
func (s *site) committed() (lines []string) {
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	client, err := kgo.NewClient(kgo.SeedBrokers(s.broker.Addr()), kgo.ConsumeTopics(topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.ProducerLinger(0))
	require.NoError(s.t, err)
	defer client.Close()
	require.NoError(s.t, client.ProduceSync(ctx, &kgo.Record{Topic: topic, Key: []byte("end")}).FirstErr())
	for {
		fetches := client.PollFetches(ctx)
		require.NoError(s.t, fetches.Err(), "a transaction is still open")
		for _, record := range fetches.Records() {
			if string(record.Key) == "end" {
				return lines
			}
			lines = append(lines, string(record.Value))
		}
	}
}

func (s *site) requireExactOutput() {
	var lines []string
	if s.broker != nil {
		lines = s.committed()
	}
	for _, content := range s.published() {
		lines = append(lines, strings.Fields(content)...)
	}
	require.ElementsMatch(s.t, wantOutput(), lines)
}

// orphans returns the files and folders that no retained checkpoint needs, in
// storage and in a machine's backup, and staged output. No server may be running.
func (s *site) orphans(machine string) (orphans []string) {
	ctx := s.t.Context()
	_, err := checkpoint.Verify(ctx, s.checkpoints, s.storage)
	require.NoError(s.t, err)
	retained, err := checkpoint.Inspect(ctx, s.checkpoints, s.storage)
	require.NoError(s.t, err)
	require.LessOrEqual(s.t, len(retained), 4, "the job and the tables each retain two checkpoints")

	store, err := storage.Open(s.checkpoints, s.storage)
	require.NoError(s.t, err)
	backup, needed := "/machines/"+machine+"/local-backup", map[string]bool{}
	need := func(name string) {
		for ; path.Dir(name) != name; name = path.Dir(name) {
			needed[name] = true
		}
	}
	last := map[string]checkpoint.Description{}
	for _, d := range retained {
		last[d.Series] = d
		for _, file := range d.Files {
			name := strings.TrimPrefix(file, s.checkpoints+"/")
			if need(name); path.Ext(name) == ".file" {
				need(path.Join(backup, d.Series, s.digest(store, name)))
			}
		}
	}
	for series, d := range last {
		need(path.Join(series, "data"))
		need(path.Join(series, "manifests", strings.TrimSuffix(path.Base(d.Location), ".manifest")+".seal"))
		need(path.Join(backup, series))
	}

	var walk func(folder string)
	walk = func(folder string) {
		names, err := store.List(ctx, folder)
		require.NoError(s.t, err)
		for _, name := range names {
			if name = path.Join(folder, name); !needed[name] {
				orphans = append(orphans, store.Locate(name))
			} else if path.Ext(name) == "" {
				walk(name)
			}
		}
	}
	walk("")
	for name := range s.disk.files(backup) {
		if !needed[path.Clean(name)] {
			orphans = append(orphans, name)
		}
	}
	published := s.published()
	for name := range s.disk.files(outputDir) {
		if _, ok := published[name]; !ok {
			orphans = append(orphans, name)
		}
	}
	slices.Sort(orphans)
	return orphans
}

// digest returns the one that ends a file, by which the backup names its copy.
func (s *site) digest(store storage.Storage, name string) string {
	r, size, err := store.Open(s.t.Context(), name)
	require.NoError(s.t, err)
	defer r.Close()
	data, err := io.ReadAll(r)
	require.NoError(s.t, err)
	return hex.EncodeToString(data[size-sha256.Size:])
}

// requireRestartCleansUp checks the end of a run in which a removal may have
// failed, or an old process may have written after the last start.
func (s *site) requireRestartCleansUp(machine string) {
	s.requireExactOutput()
	c := s.client(machine, nil)
	c.resume(len(script) - 2)
	c.runTo(len(script))
	require.Empty(s.t, s.orphans(machine))
	if s.broker == nil {
		s.requireExactOutput()
	}
}

// journal is the log of a site's servers.
type journal struct {
	mu   sync.Mutex
	text strings.Builder
}

func (j *journal) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(p)
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.String()
}
