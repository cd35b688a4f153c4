package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/asofdb/asof/bench/enrich"
)

// A workload is a job with its data. The engines that run it are compared with each other.
type workload struct {
	name string
	open func() (enrich.Data, error)
}

// A runner runs a case once, under the empty directory dir, and fails unless the output is right.
type runner func(ctx context.Context, data enrich.Data, dir string) (enrich.Usage, error)

// A benchCase is one engine on one workload.
type benchCase struct {
	workload
	engine string
	runs   int
	run    runner
}

func (c benchCase) name() string { return c.workload.name + "/" + c.engine }

// allCases lists the cases on files first, so that they do not share the machine with a broker.
func allCases(o options, b *broker) []benchCase {
	return slices.Concat(fileCases(o), kafkaCases(o, b), latencyCases(o, b))
}

func (o options) asof(flags ...string) enrich.Engine {
	return enrich.Asof(o.asofBinary, append(flags, strings.Fields(o.asofFlags)...)...)
}

func joining(name string, spec enrich.Spec) workload {
	return workload{name, func() (enrich.Data, error) { return enrich.Open(spec) }}
}

func onFiles(engine enrich.Engine) runner {
	return func(ctx context.Context, data enrich.Data, dir string) (enrich.Usage, error) {
		return data.RunFiles(ctx, engine, dir)
	}
}

// shapes each have a share of the size, so that Flink takes about as long for each.
var shapes = []struct {
	shape   enrich.Shape
	percent int
}{{enrich.StringKeys, 40}, {enrich.CompositeKeys, 40}, {enrich.Wide, 30}, {enrich.Chained, 30}}

func fileCases(o options) []benchCase {
	skewed, manyFacts, manyKeys := o.spec, o.spec.Pinned(), o.spec.Pinned()
	skewed.Zipf = true
	manyFacts.Orders *= 10
	manyKeys.Keys *= 10
	manySkewed := manyKeys
	manySkewed.Zipf = true

	limit := func(size string) runner { return onFiles(o.asof("--set", "state.memory-limit="+size)) }
	asof, heap, rocks := onFiles(o.asof()), onFiles(enrich.Flink{}.Run), onFiles(enrich.Flink{RocksDB: true}.Run)
	file, zipf := joining("file", o.spec), joining("zipf", skewed)
	cases := []benchCase{
		{file, "asof", o.runs, asof},
		{file, "asof-100ms", o.runs, onFiles(o.asof().Checkpointing(100 * time.Millisecond))},
		{file, "asof-limited", o.runs, limit(o.limit)},
		{file, "flink-heap", o.peerRuns, heap},
		{file, "flink-rocksdb", 1, rocks},
		{zipf, "asof", o.runs, asof},
		{zipf, "asof-limited", o.runs, limit(o.limit)},
		{zipf, "flink-rocksdb", 1, rocks},
		{joining("many-facts", manyFacts), "asof", 1, asof},
		{joining("many-keys", manyKeys), "asof-512mib", 1, limit("512MB")},
		{joining("many-keys-zipf", manySkewed), "asof-512mib", 1, limit("512MB")},
	}
	var others []workload
	for _, s := range shapes {
		spec := o.spec.Share(s.percent)
		spec.Shape = s.shape
		others = append(others, joining(string(s.shape), spec))
	}
	for _, q := range enrich.Queries {
		others = append(others, workload{q.Name, func() (enrich.Data, error) { return q.Open(o.spec) }})
	}
	for _, w := range others {
		cases = append(cases, benchCase{w, "asof", o.runs, asof}, benchCase{w, "flink-heap", o.peerRuns, heap})
	}
	return cases
}

func kafkaCases(o options, b *broker) []benchCase {
	join := func(engine enrich.Engine) runner {
		return b.with(func(ctx context.Context, data enrich.Data, dir string) (enrich.Usage, error) {
			return data.RunKafka(ctx, engine, dir, b.kafka)
		}, customers, orders)
	}
	streams := func(grace time.Duration) runner {
		return b.with(func(ctx context.Context, data enrich.Data, dir string) (enrich.Usage, error) {
			return data.RunStreams(ctx, grace, dir, b.kafka)
		}, keyedInputs)
	}
	kafka := joining("kafka", o.spec)
	return []benchCase{
		{kafka, "asof", o.runs, join(o.asof())},
		{kafka, "copy", o.runs, b.with(func(ctx context.Context, data enrich.Data, dir string) (enrich.Usage, error) {
			return data.RunCopy(ctx, o.copyBinary, dir, b.kafka)
		}, orders)},
		{kafka, "asof-100ms", o.runs, join(o.asof().Checkpointing(100 * time.Millisecond))},
		{kafka, "asof-avro", o.runs, b.with(func(ctx context.Context, data enrich.Data, dir string) (enrich.Usage, error) {
			return data.RunKafkaAvro(ctx, o.asof(), dir, b.kafka, b.registry)
		}, customers, avroOrders)},
		{kafka, "flink-heap", o.peerRuns, join(enrich.Flink{}.Run)},
		{kafka, "flink-aligned", o.peerRuns, join(enrich.Flink{Aligned: true}.Run)},
		{kafka, "streams", o.peerRuns, streams(5 * time.Second)},
		{kafka, "streams-no-grace", o.peerRuns, streams(0)},
	}
}

func latencyCases(o options, b *broker) []benchCase {
	join := func(engine enrich.Engine, guarantee string) runner {
		return b.with(func(ctx context.Context, data enrich.Data, dir string) (enrich.Usage, error) {
			return data.PaceJoin(ctx, engine, guarantee, dir, b.kafka)
		}, customers)
	}
	latency := workload{"latency", func() (enrich.Data, error) { return enrich.OpenPaced(o.spec, o.paced) }}
	return []benchCase{
		{latency, "copy", 1, b.with(func(ctx context.Context, data enrich.Data, dir string) (enrich.Usage, error) {
			return data.PaceCopy(ctx, o.copyBinary, dir, b.kafka)
		})},
		{latency, "asof-at-least-once", 1, join(o.asof().Checkpointing(time.Second), enrich.AtLeastOnce)},
		{latency, "asof-exactly-once", 1, join(o.asof().Checkpointing(100*time.Millisecond), enrich.ExactlyOnce)},
	}
}

func (c benchCase) matches(word string) bool {
	return word == c.workload.name || word == c.engine || word == c.name()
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
