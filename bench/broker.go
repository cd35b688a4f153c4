package main

import (
	"context"
	"fmt"
	"os"
	"syscall"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/asofdb/asof/bench/enrich"
	"github.com/asofdb/asof/interop/peers"
)

// An input is topics that cases read.
type input string

const (
	customers   input = "the customers"
	orders      input = "the orders"
	avroOrders  input = "the orders as Avro"
	keyedInputs input = "the inputs of Kafka Streams"
)

// A broker is shared by the cases. It starts, and is given each input, when the first one needs that.
type broker struct {
	dir      string
	kafka    *peers.Kafka
	registry *srfake.Registry
	// loaded has the outcome of each load that was tried.
	loaded map[input]error
}

// with returns a runner that first makes sure of the broker and of inputs.
func (b *broker) with(run runner, inputs ...input) runner {
	return func(ctx context.Context, data enrich.Data, dir string) (enrich.Usage, error) {
		if b.kafka == nil {
			kafka, err := peers.StartKafka(ctx, b.dir)
			if err != nil {
				return enrich.Usage{}, err
			}
			b.kafka, b.registry, b.loaded = kafka, srfake.New(), map[input]error{}
		}
		for _, in := range inputs {
			if _, tried := b.loaded[in]; !tried {
				fmt.Fprintf(os.Stderr, "Loading %s.\n", in)
				b.loaded[in] = b.load(ctx, data, in)
				syscall.Sync()
			}
			if err := b.loaded[in]; err != nil {
				return enrich.Usage{}, fmt.Errorf("loading %s: %w", in, err)
			}
		}
		return run(ctx, data, dir)
	}
}

func (b *broker) load(ctx context.Context, data enrich.Data, in input) error {
	switch in {
	case customers:
		return data.LoadCustomers(ctx, b.kafka)
	case orders:
		return data.LoadOrders(ctx, b.kafka)
	case avroOrders:
		return data.LoadAvro(ctx, b.kafka, b.registry)
	default:
		return data.LoadKeyed(ctx, b.kafka)
	}
}

func (b *broker) stop() {
	if b.kafka != nil {
		b.kafka.Kill()
		b.registry.Close()
	}
}
