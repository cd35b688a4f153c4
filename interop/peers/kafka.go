package peers

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Kafka is one Apache Kafka process, both broker and KRaft controller. Its
// methods are for one goroutine.
type Kafka struct {
	// Addr is the bootstrap address. It stays the same across Restart.
	Addr string

	dir       string
	classPath string
	settings  string
	daemon    *daemon
}

// StartKafka starts an empty broker with its data and log in dir, and returns
// once it serves requests. The caller must call Kill.
func StartKafka(ctx context.Context, dir string) (*Kafka, error) {
	return startKafka(ctx, dir, func(map[string]string) {})
}

// startKafka lets adjust change the broker's settings.
func startKafka(ctx context.Context, dir string, adjust func(settings map[string]string)) (*Kafka, error) {
	libs, err := classPath(ctx, "kafka.xml")
	if err != nil {
		return nil, err
	}
	ports, err := freePorts(2)
	if err != nil {
		return nil, err
	}
	broker, controller := address(ports[0]), address(ports[1])
	k := &Kafka{Addr: broker, dir: dir, classPath: libs}
	settings := map[string]string{
		"process.roles":             "broker,controller",
		"node.id":                   "1",
		"controller.quorum.voters":  "1@" + controller,
		"controller.listener.names": "CONTROLLER",
		"listeners":                 "PLAINTEXT://" + broker + ",CONTROLLER://" + controller,
		"advertised.listeners":      "PLAINTEXT://" + broker + ",CONTROLLER://" + controller,
		"log.dirs":                  filepath.Join(dir, "kafka-data"),
		// Records may carry old timestamps, and must not expire for that.
		"log.retention.ms": "-1",

		"offsets.topic.replication.factor":         "1",
		"offsets.topic.num.partitions":             "1",
		"transaction.state.log.replication.factor": "1",
		"transaction.state.log.min.isr":            "1",
		"transaction.state.log.num.partitions":     "1",
		"group.initial.rebalance.delay.ms":         "0",
		// A transaction that has timed out is aborted within a second, not ten.
		"transaction.abort.timed.out.transaction.cleanup.interval.ms": "1000",
	}
	adjust(settings)
	if k.settings, err = writeProperties(dir, "kafka.properties", settings); err != nil {
		return nil, err
	}
	format, err := javaCommand(ctx, libs, quickStart, "kafka.tools.StorageTool",
		"format", "--config", k.settings, "--cluster-id", "YXNvZi1pbnRlcm9wLWtmaw")
	if err != nil {
		return nil, err
	}
	if _, err := output(format); err != nil {
		return nil, err
	}
	if err := k.Restart(ctx); err != nil {
		return nil, err
	}
	return k, nil
}

// Kill ends the broker with SIGKILL. Killing it twice is harmless.
func (k *Kafka) Kill() { k.daemon.stop(syscall.SIGKILL) }

// Restart starts a killed broker on its old data and address, and returns once
// every partition has a leader.
func (k *Kafka) Restart(ctx context.Context) error {
	cmd, err := javaCommand(context.WithoutCancel(ctx), k.classPath, "-Xmx1g", "kafka.Kafka", k.settings)
	if err != nil {
		return err
	}
	started, err := startDaemon(cmd, filepath.Join(k.dir, "kafka.log"))
	if err != nil {
		return err
	}
	k.daemon = started
	err = k.daemon.await(ctx, "Kafka to start", func(ctx context.Context) error {
		return k.admin(func(admin *kadm.Client) error {
			brokers, err := admin.ListBrokers(ctx)
			if err != nil {
				return err
			}
			if len(brokers) == 0 {
				return errors.New("the broker has not registered")
			}
			return ledPartitions(ctx, admin)
		})
	})
	if err != nil {
		k.Kill()
	}
	return err
}

// CreateTopic creates a topic and returns once it can be written.
func (k *Kafka) CreateTopic(ctx context.Context, topic string, partitions int) error {
	err := k.admin(func(admin *kadm.Client) error {
		_, err := admin.CreateTopic(ctx, int32(partitions), 1, nil, topic)
		return err
	})
	if err != nil {
		return fmt.Errorf("creating topic %s: %w", topic, err)
	}
	return k.awaitPartitions(ctx, topic, partitions)
}

// GrowTopic raises a topic's number of partitions and returns once the new
// ones can be written.
func (k *Kafka) GrowTopic(ctx context.Context, topic string, partitions int) error {
	err := k.admin(func(admin *kadm.Client) error {
		responses, err := admin.UpdatePartitions(ctx, partitions, topic)
		return errors.Join(err, responses.Error())
	})
	if err != nil {
		return fmt.Errorf("adding partitions to %s: %w", topic, err)
	}
	return k.awaitPartitions(ctx, topic, partitions)
}

// DeleteTopics deletes a topic, and those whose names start with its name and a dash.
func (k *Kafka) DeleteTopics(ctx context.Context, topic string) error {
	return k.admin(func(admin *kadm.Client) error {
		all, err := admin.ListTopics(ctx)
		if err != nil {
			return err
		}
		names := slices.DeleteFunc(all.Names(), func(name string) bool { return !strings.HasPrefix(name+"-", topic+"-") })
		responses, err := admin.DeleteTopics(ctx, names...)
		return errors.Join(err, responses.Error())
	})
}

// FirstSegment returns the file that holds the start of a topic's first partition.
func (k *Kafka) FirstSegment(topic string) string {
	return filepath.Join(k.dir, "kafka-data", topic+"-0", "00000000000000000000.log")
}

// ProduceKeys writes one record for each key, with an empty value, through
// the Java client and its default partitioner. No key may hold a line break.
func (k *Kafka) ProduceKeys(ctx context.Context, topic string, keys []string) error {
	path, err := compiled(ctx, "kafka.xml", "ProduceKeys.java")
	if err != nil {
		return err
	}
	cmd, err := javaCommand(ctx, path, quickStart, "ProduceKeys", k.Addr, topic)
	if err != nil {
		return err
	}
	cmd.Stdin = strings.NewReader(strings.Join(keys, "\n"))
	_, err = output(cmd)
	return err
}

func (k *Kafka) awaitPartitions(ctx context.Context, topic string, partitions int) error {
	return k.daemon.await(ctx, "topic "+topic, func(ctx context.Context) error {
		return k.admin(func(admin *kadm.Client) error {
			ends, err := admin.ListEndOffsets(ctx, topic)
			if err = errors.Join(err, ends.Error()); err == nil && len(ends[topic]) != partitions {
				err = fmt.Errorf("it has %d partitions", len(ends[topic]))
			}
			return err
		})
	})
}

// admin calls use with a new client, which has no stale metadata.
func (k *Kafka) admin(use func(*kadm.Client) error) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(k.Addr))
	if err != nil {
		return err
	}
	defer client.Close()
	return use(kadm.NewClient(client))
}

// ledPartitions fails unless every partition answers for its end offset.
func ledPartitions(ctx context.Context, admin *kadm.Client) error {
	ends, err := admin.ListEndOffsets(ctx)
	return errors.Join(err, ends.Error())
}
