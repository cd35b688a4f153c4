package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/asofdb/asof/bench/enrich"
	"github.com/asofdb/asof/interop/peers"
)

const (
	viaFile  = "file"
	viaKafka = "kafka"

	// reference is the engine that the others' times are divided by.
	reference = "asof"
	// frequent is the reference with a hundred times as many checkpoints.
	frequent = "asof-100ms"
	// withAvro is the same engine, reading the orders as Avro.
	withAvro = "asof-avro"
)

// A benchCase is one engine on one transport. The name of a query stands for a transport too: from file to file.
type benchCase struct {
	transport, engine string
	run               enrich.Engine
	once              bool // too slow to repeat
}

func allCases(binary string) []benchCase {
	var queries []benchCase
	for _, q := range enrich.Queries {
		queries = append(queries, benchCase{q.Name, reference, enrich.Asof(binary), false}, benchCase{q.Name, "flink-heap", enrich.Flink{}.Run, false})
	}
	return slices.Concat([]benchCase{
		{viaFile, reference, enrich.Asof(binary), false},
		{viaFile, frequent, enrich.Asof(binary).Checkpointing(100 * time.Millisecond), false},
		{viaFile, "flink-heap", enrich.Flink{}.Run, false},
		{viaFile, "flink-rocksdb", enrich.Flink{RocksDB: true}.Run, true},
	}, queries, []benchCase{
		{viaKafka, reference, enrich.Asof(binary), false},
		{viaKafka, frequent, enrich.Asof(binary).Checkpointing(100 * time.Millisecond), false},
		{viaKafka, withAvro, enrich.Asof(binary), false},
		{viaKafka, "flink-heap", enrich.Flink{}.Run, false},
		{viaKafka, "flink-aligned", enrich.Flink{Aligned: true}.Run, false},
	})
}

// open returns the data that the case runs on.
func (c benchCase) open(spec enrich.Spec) (enrich.Data, error) {
	for _, q := range enrich.Queries {
		if q.Name == c.transport {
			return q.Open(spec)
		}
	}
	return enrich.Open(spec)
}

func (c benchCase) name() string { return c.transport + "/" + c.engine }

func (c benchCase) matches(word string) bool {
	return word == c.transport || word == c.engine || word == c.name()
}

// selectCases keeps, in their order, the cases that a word of list matches.
// An empty list keeps all.
func selectCases(cases []benchCase, list string) ([]benchCase, error) {
	if list == "" {
		return cases, nil
	}
	words := strings.Split(list, ",")
	var selected []benchCase
	var names []string
	for _, c := range cases {
		names = append(names, c.name())
		if slices.ContainsFunc(words, c.matches) {
			selected = append(selected, c)
		}
	}
	for _, word := range words {
		if !slices.ContainsFunc(cases, func(c benchCase) bool { return c.matches(word) }) {
			return nil, fmt.Errorf("no case matches %q: there are %s", word, strings.Join(names, ", "))
		}
	}
	return selected, nil
}

// runOnce runs the case in a new directory under work, and removes it if the
// output was right.
func (c benchCase) runOnce(ctx context.Context, data enrich.Data, kafka *peers.Kafka, registry *srfake.Registry, work string) (enrich.Usage, error) {
	dir, err := os.MkdirTemp(work, c.engine+"-")
	if err != nil {
		return enrich.Usage{}, err
	}
	var usage enrich.Usage
	switch {
	case c.engine == withAvro:
		usage, err = data.RunKafkaAvro(ctx, c.run, dir, kafka, registry)
	case c.transport == viaKafka:
		usage, err = data.RunKafka(ctx, c.run, dir, kafka)
	default:
		usage, err = data.RunFiles(ctx, c.run, dir)
	}
	if err != nil {
		return enrich.Usage{}, err
	}
	return usage, os.RemoveAll(dir)
}
