package kafka

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/asofdb/asof/connector"
)

// lastCommitWait is the longest that closing a reader waits to commit.
const lastCommitWait = time.Second

// committer copies checkpointed positions to the consumer group, for tools that
// watch its lag. Positions that are overtaken before they are sent are dropped.
type committer struct {
	cluster *cluster
	log     *slog.Logger
	wake    chan struct{}
	cancel  context.CancelFunc
	done    sync.WaitGroup

	mu     sync.Mutex
	unsent *kadm.Offsets

	failing bool // so that an outage is logged once
}

func startCommitter(c *cluster, log *slog.Logger) *committer {
	ctx, cancel := context.WithCancel(context.Background())
	m := &committer{cluster: c, log: log, wake: make(chan struct{}, 1), cancel: cancel}
	m.done.Go(func() {
		for {
			select {
			case <-m.wake:
				m.send(ctx, c.patience)
			case <-ctx.Done():
				return
			}
		}
	})
	return m
}

func (m *committer) offer(positions []connector.Partition) {
	var offsets kadm.Offsets
	for _, p := range positions {
		if id, err := parsePartitionID(p.Name); err == nil {
			offsets.AddOffset(id.topic, id.number, p.Offset, -1)
		}
	}
	m.mu.Lock()
	m.unsent = &offsets
	m.mu.Unlock()
	signal(m.wake)
}

func (m *committer) send(ctx context.Context, patience time.Duration) {
	m.mu.Lock()
	offsets := m.unsent
	m.mu.Unlock()
	if offsets == nil || len(*offsets) == 0 {
		return
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := kadm.NewClient(m.cluster.client).CommitAllOffsets(limited, m.cluster.group, *offsets)
	if err != nil && ctx.Err() == nil && !m.failing {
		m.log.Warn("could not commit offsets to the consumer group", "group", m.cluster.group, "error", err)
	}
	m.failing = err != nil
	m.mu.Lock()
	defer m.mu.Unlock()
	if err == nil && m.unsent == offsets {
		m.unsent = nil
	}
}

func (m *committer) close() {
	m.cancel()
	m.done.Wait()
	m.send(context.Background(), lastCommitWait)
}

// signal wakes the one receiver of c, which has room for one value.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
