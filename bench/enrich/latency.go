package enrich

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/asofdb/asof/interop/peers"
)

// These are the values of a Kafka sink's delivery guarantee.
const (
	AtLeastOnce = "at-least-once"
	ExactlyOnce = "exactly-once"
)

// Rate is the orders a second of a paced run.
const Rate = 50_000

// silence is how long a paced run waits for a record, which covers loading the customers.
const silence = 5 * time.Minute

// Latency sums up how long orders took from being due at the producer to
// reaching a consumer of committed records.
type Latency struct{ P50, P99, Max time.Duration }

// OpenPaced returns the orders for a paced run that is measured for a time,
// after a warm-up of half as long. They are joined by processing time to the
// customers of spec.
func OpenPaced(spec Spec, measured time.Duration) (Data, error) {
	spec = spec.Pinned()
	spec.Orders, spec.latest = max(3, int(1.5*measured.Seconds()*Rate)), true
	return Open(spec)
}

// PaceJoin feeds the orders to an engine at Rate. The broker must hold the customers.
func (d Data) PaceJoin(ctx context.Context, engine Engine, guarantee, dir string, kafka *peers.Kafka) (Usage, error) {
	return d.pace(ctx, kafka, dir, (*Answer).Add, d.Answer, func(ctx context.Context, input, output string) (Usage, error) {
		return engine(ctx, d.kafkaScript(kafkaJob{
			broker: kafka.Addr, ordersTopic: input, ordersFormat: jsonOrders, output: output, guarantee: guarantee,
		}), dir)
	})
}

// PaceCopy feeds them to the program of bench/copy, which uses no transactions.
func (d Data) PaceCopy(ctx context.Context, binary, dir string, kafka *peers.Kafka) (Usage, error) {
	var right Answer
	if err := d.eachOrder(right.addCopy); err != nil {
		return Usage{}, err
	}
	return d.pace(ctx, kafka, dir, (*Answer).addCopy, right, func(ctx context.Context, input, output string) (Usage, error) {
		return timed(ctx, binary, "-broker", kafka.Addr, "-from", input, "-to", output)
	})
}

// pace runs a process between a producer and a consumer, and interrupts it once every order has come out.
func (d Data) pace(ctx context.Context, kafka *peers.Kafka, dir string, add func(*Answer, []byte) error, right Answer,
	process func(ctx context.Context, input, output string) (Usage, error),
) (Usage, error) {
	return intoTopic(ctx, kafka, dir, add, right, func(output string) (Usage, error) {
		input := output + "-input"
		if err := kafka.CreateTopic(ctx, input, Partitions); err != nil {
			return Usage{}, err
		}
		s := newSchedule(d.spec.Orders)
		group, ctx := errgroup.WithContext(ctx)
		running, interrupt := context.WithCancel(ctx)
		defer interrupt()
		group.Go(func() error {
			_, err := process(running, input, output)
			if running.Err() == nil && err == nil {
				return errors.New("the process ended before the last order")
			}
			if errors.Is(err, context.Canceled) {
				return nil
			}
			return err
		})
		group.Go(func() error { return d.send(ctx, kafka, input, s) })
		group.Go(func() error {
			err := receive(ctx, kafka, output, s)
			if err == nil {
				interrupt()
			}
			return err
		})
		if err := group.Wait(); err != nil {
			return Usage{}, err
		}
		return Usage{Latency: s.latency()}, nil
	})
}

// A schedule says when each order is due. It starts when the first order has
// come out, which shows that the process is ready, and after that nothing moves
// it. Latency counts from when an order was due and not from when it was sent,
// so a stall anywhere is charged to every order that it held up.
type schedule struct {
	// started is closed once start is set.
	started chan struct{}
	start   time.Time
	// took has the latency of each order, by its id less 1. The consumer owns it.
	took    []time.Duration
	arrived int
}

func newSchedule(orders int) *schedule {
	return &schedule{started: make(chan struct{}), took: make([]time.Duration, orders)}
}

func (s *schedule) due(id int) time.Time {
	return s.start.Add(time.Duration(id-1) * (time.Second / Rate))
}

// arrive notes that a record of output was seen at a time.
func (s *schedule) arrive(record []byte, now time.Time) error {
	id, err := strconv.Atoi(string(fieldOf(record, `"order_id":`)))
	if err != nil || id < 1 || id > len(s.took) {
		return fmt.Errorf("output row %s names no order", record)
	}
	if s.arrived++; s.arrived == 1 {
		s.start = now
		close(s.started)
	}
	s.took[id-1] = now.Sub(s.due(id))
	return nil
}

// latency leaves out the warm-up.
func (s *schedule) latency() Latency {
	took := slices.Sorted(slices.Values(s.took[len(s.took)/3:]))
	return Latency{P50: took[len(took)/2], P99: took[len(took)*99/100], Max: took[len(took)-1]}
}

// send produces each order when it is due, with the Java client's linger.
func (d Data) send(ctx context.Context, kafka *peers.Kafka, topic string, s *schedule) error {
	return write(ctx, kafka, topic, func(produce func(*kgo.Record) error) error {
		id := 0
		return d.eachOrder(func(line []byte) error {
			if id++; id > 1 {
				select {
				case <-s.started:
				case <-ctx.Done():
					return ctx.Err()
				}
				// Orders that fall due during a short sleep go together.
				if early := time.Until(s.due(id)); early > 0 {
					time.Sleep(max(early, time.Millisecond))
				}
			}
			return produce(&kgo.Record{Partition: int32((id - 1) % Partitions), Value: bytes.Clone(line)})
		})
	}, kgo.ProducerLinger(5*time.Millisecond))
}

// receive returns once there have been as many committed records as there are orders.
func receive(ctx context.Context, kafka *peers.Kafka, topic string, s *schedule) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(kafka.Addr), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if err != nil {
		return err
	}
	defer client.Close()
	for s.arrived < len(s.took) {
		patient, cancel := context.WithTimeout(ctx, silence)
		fetches := client.PollFetches(patient)
		now := time.Now()
		cancel()
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("after %d of %d orders: %w", s.arrived, len(s.took), err)
		}
		for record := range fetches.RecordsAll() {
			if err := s.arrive(record.Value, now); err != nil {
				return err
			}
		}
	}
	return nil
}

// fieldOf returns the value after the first occurrence of a field's name and
// colon. It must not be the object's last field.
func fieldOf(record []byte, name string) []byte {
	_, after, _ := bytes.Cut(record, []byte(name))
	value, _, _ := bytes.Cut(after, []byte(","))
	return value
}
